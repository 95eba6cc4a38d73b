package rawbson_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// FuzzParse reads its input as BSON, as the shell's syntax and as a shard key.
func FuzzParse(f *testing.F) {
	for _, field := range everyType {
		f.Add([]byte(marshal(f, bson.D{field})))
	}
	for _, text := range []string{
		`{region: 1, "user.id": 'hashed'}`, `{a.$id: 1.5, größe: NumberLong(1),}`, `customer`,
		`{a: [+1, -.5e3, 4294967296, -Infinity, NaN, -0.0], b: {c: null, d: [[], {}]}}`,
		"{a: 'it\\'s\\n' + \"\\u00e9\\x07\\udb40\\udc01\" + `x`}", `{a: /^a[/]\//mi, b: RegExp("[", "")}`,
		`{a: ISODate("2024-01-31 09:30:00.25+01:00"), b: new Date(-1), c: Timestamp({t: 1, i: 2})}`,
		`{a: UUID("3b241101-e2bb-4255-8caf-4136c566a962"), b: BinData(2, "AQID"), c: HexData(128, "ff")}`,
		`{a: DBRef("c", ObjectId("5ea77f07fcb94966883f5d5e")), b: NumberDecimal("1.50"), c: MinKey(), d: Code("f")}`,
		`{"a": {"$date": {"$numberLong": "1"}}, "b": {"$type": 2}, "c": {"$regex": "a", "$options": "i"}}`,
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		const enough = 1000 // too few bytes of BSON to reach the limit on depth
		input = input[:min(len(input), enough)]
		if err := rawbson.Validate(input); err != nil {
			require.ErrorIs(t, err, mongoerr.InvalidBSON)
		} else {
			requireReadAsTheDriverReads(t, input)
			requireExtendedJSONReadsAsInTheDriver(t, input)
			require.NotEmpty(t, rawbson.FormatDocument(input))
		}
		if doc, err := rawbson.ParseShell(string(input)); err != nil {
			require.NotEqual(t, mongoerr.UnknownError, mongoerr.CodeOf(err))
		} else {
			requireReadAsTheDriverReads(t, doc)
			requirePrintedFormReadsBack(t, doc)
		}
		if pattern, err := shardkey.Parse(string(input)); err == nil {
			again, err := shardkey.Parse(pattern.String())
			require.NoError(t, err)
			require.Equal(t, pattern.Fields(), again.Fields())
		}
	})
}

func requireReadAsTheDriverReads(t *testing.T, doc bson.Raw) {
	want, err := doc.Elements()
	require.NoError(t, err)
	require.Len(t, rawbson.Names(doc), len(want))
	for name, v := range rawbson.Elements(doc) {
		require.Equal(t, want[0].Key(), string(name))
		require.True(t, want[0].Value().Equal(v))
		require.True(t, doc.Lookup(string(name)).Equal(rawbson.Lookup(doc, string(name))))
		if v.Type == bson.TypeEmbeddedDocument || v.Type == bson.TypeArray {
			requireReadAsTheDriverReads(t, v.Value)
		}
		want = want[1:]
	}
}

func requireExtendedJSONReadsAsInTheDriver(t *testing.T, doc bson.Raw) {
	var want bson.Raw
	text, err := bson.MarshalExtJSON(doc, true, false)
	isJSON := err == nil && json.Valid(text) && utf8.Valid(text)
	if !isJSON || bson.UnmarshalExtJSON(text, false, &want) != nil || !slices.Equal(doc, want) {
		return // the driver cannot write this document faithfully
	}
	got, err := rawbson.ParseShell(string(text))
	require.NoError(t, err, "%s", text)
	require.Equal(t, want, got, "%s", text)
}

// retiredTypes matches a DBPointer and code with a scope, which are printed but cannot be typed.
var retiredTypes = regexp.MustCompile(`DBPointer\(|Code\(".*", \{`)

func requirePrintedFormReadsBack(t *testing.T, doc bson.Raw) {
	text := rawbson.FormatDocument(doc)
	if retiredTypes.MatchString(text) {
		return
	}
	again, err := rawbson.ParseShell(text)
	require.NoError(t, err, text)
	require.Equal(t, text, rawbson.FormatDocument(again))
}
