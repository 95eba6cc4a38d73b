package rawbson_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func TestParseShell(t *testing.T) {
	for typed, want := range map[string]any{
		`+1`: 1, `1.0`: 1.0, `.5`: 0.5, `-1e3`: -1000.0, `4294967296`: int64(1 << 32),
		`NumberInt(1)`: 1, `NumberLong("1")`: int64(1), `{"$numberLong": "1"}`: int64(1),
		`'it\'s "so"'`: `it's "so"`, `"\u00e9\ud83d\ude00\n\\'"`: "é😀\n\\'", `MinKey()`: bson.MinKey{},
		`[1, [], {b.c: null,},]`:                 bson.A{1, bson.A{}, bson.M{"b.c": nil}},
		`/^a[/]\//mi`:                            bson.Regex{Pattern: `^a[/]\/`, Options: "im"},
		`new Date(5)`:                            bson.DateTime(5),
		`ISODate("19700102")`:                    bson.DateTime(86_400_000),
		`new Date(19700102)`:                     bson.DateTime(19_700_102),
		`ISODate('1970-01-02')`:                  bson.DateTime(86_400_000),
		`ISODate("1970-01-01T01:00:00.5+01:00")`: bson.DateTime(500),
		`{$gt: 1, $regex: "a"}`:                  bson.D{field("$gt", 1), field("$regex", "a")},
		`{$type: "string"}`:                      bson.M{"$type": "string"},
		`{$type: 2}`:                             bson.M{"$type": 2},
		`{$regex: /a/}`:                          bson.M{"$regex": bson.Regex{Pattern: "a"}},
		`{$regex: "a", $options: "i"}`:           bson.D{field("$regex", "a"), field("$options", "i")},
	} {
		doc, err := rawbson.ParseShell(" { größe : " + typed + " } ")
		if assert.NoError(t, err, typed) {
			assert.Equal(t, marshal(t, bson.M{"größe": want}), doc, typed)
		}
	}
}

func TestParseShellReadsWhatFormatPrints(t *testing.T) {
	for _, text := range []string{
		`{}`, `{"a.b": -1, $c: [2.5, 1e+300, NaN, -Infinity], "": {d: "é\n\x00"}}`,
		`{a: MinKey, b: MaxKey, c: null, d: undefined, e: true, f: NumberDecimal("1.50")}`,
		`{a: ObjectId("5ea77f07fcb94966883f5d5e"), b: ISODate("2024-01-31T09:30:00.25Z"), c: new Date(-99999999999999)}`,
		`{a: UUID("3b241101-e2bb-4255-8caf-4136c566a962"), b: BinData(128, "AQID"), c: Timestamp(1, 2)}`,
		`{a: /^a\d/i, b: RegExp("a/b", ""), c: Code("f()"), d: BSONSymbol("s")}`,
	} {
		doc, err := rawbson.ParseShell(text)
		require.NoError(t, err, text)
		assert.Equal(t, text, rawbson.FormatDocument(doc))
	}
}

func TestParseShellSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		``: "begins with {", `{a 1}`: "character 4, expected a colon", `{a: 1`: "the end of the text", `{a: 1} x`: "nothing after",
		`{a: 1 b: 2}`: "a comma", `{a: "x}`: "closing quote", `{a: hashed}`: "in quotes", `{“a”: 1}`: "curly quotes",
		`{a: new Date()}`: "a fixed value", `{a: ISODate("May")}`: "a date such as", `{a: UUID("1")}`: "32 hex",
		`{a: ObjectId("1")}`: "cannot read", `{"\u0000": 1}`: "zero byte", `{a: NumberInt(4294967296)}`: "cannot read",
		`{a: {$regularExpression: {pattern: "\u0000", options: ""}}}`: "cannot read",
		"{a: /\x00/}": "character 5, expected a regular", `{a: Timestamp({t: 4294967296, i: 1})}`: "character 5, expected a timestamp",
	} {
		_, err := rawbson.ParseShell(text)
		assert.ErrorContains(t, err, want, text)
		assert.ErrorIs(t, err, mongoerr.FailedToParse, text)
	}
	_, err := rawbson.ParseShell("{a:" + strings.Repeat("[", 1<<20))
	assert.ErrorIs(t, err, mongoerr.Overflow)
}

func TestParseShellGivesValidBSONOrAnError(t *testing.T) {
	piece := rapid.SampledFrom([]string{
		"{", "}", "[", "]", ",", "a:", "1", `"`, "'", `\`, "/", "(", ")", "$date:", "$oid:", "$code:", "$scope:", "$binary:", "UUID", "''",
	})
	rapid.Check(t, func(t *rapid.T) {
		for _, pieces := range rapid.SliceOfN(rapid.SliceOfN(piece, 1, 6), 30, 30).Draw(t, "texts") {
			if doc, err := rawbson.ParseShell("{a:{" + strings.Join(pieces, "") + "}}"); err == nil {
				require.NoError(t, doc.Validate())
			} else {
				require.ErrorIs(t, err, mongoerr.FailedToParse)
			}
		}
	})
}
