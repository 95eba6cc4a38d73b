package rawbson_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/proptest"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func TestMain(m *testing.M) { proptest.Main(m) }

func field(name string, v any) bson.E { return bson.E{Key: name, Value: v} }

func marshal(t require.TestingT, doc any) bson.Raw {
	raw, err := bson.Marshal(doc)
	require.NoError(t, err)
	return raw
}

var everyType = bson.D{
	field("int", 1), field("wide", math.MaxInt), field("int32", int32(-1)), field("int64", int64(2)), field("double", 2.5),
	field("decimal", bson.NewDecimal128(0x3040000000000000, 15)), field("string", "a\x00b"), field("symbol", bson.Symbol("s")),
	field("doc", bson.D{field("a", bson.M{"b": nil})}), field("array", bson.A{1, []any{"x"}, []int{2}}),
	field("binary", bson.Binary{Subtype: 2, Data: []byte{1}}), field("bytes", []byte{1, 2}), field("id", bson.ObjectID{1}),
	field("bool", true), field("date", bson.DateTime(-1)), field("time", time.Unix(1, 5e8)),
	field("timestamp", bson.Timestamp{T: 1, I: 2}), field("regex", bson.Regex{Pattern: "^a", Options: "i"}),
	field("pointer", bson.DBPointer{DB: "t.c"}), field("code", bson.JavaScript("f")),
	field("scoped", bson.CodeWithScope{Code: "f", Scope: bson.D{field("a", 1)}}), field("undefined", bson.Undefined{}),
	field("min", bson.MinKey{}), field("max", bson.MaxKey{}), field("", bson.Null{}),
	field("nilD", bson.D(nil)), field("nilM", bson.M(nil)), field("nilA", bson.A(nil)),
	field("struct", &struct{ A uint8 }{1}), field("raw", bson.Raw{5, 0, 0, 0, 0}),
}

func TestEncodesAndReadsAsTheDriverDoes(t *testing.T) {
	doc, err := rawbson.From(everyType)
	require.NoError(t, err)
	require.Equal(t, marshal(t, everyType), doc)
	i := 0
	for name, v := range rawbson.Elements(doc) {
		assert.Equal(t, everyType[i].Key, string(name))
		assert.True(t, doc.Lookup(string(name)).Equal(v), "%s", name)
		assert.Equal(t, v, rawbson.Lookup(doc, string(name)))
		i++
	}
	assert.Len(t, everyType, i)
	assert.Zero(t, rawbson.Lookup(doc, "in"))
}

func TestMapsAreSortedAtAnyDepth(t *testing.T) {
	type holder struct {
		Z     []map[string]int
		Extra bson.M `bson:",inline"`
	}
	letters := map[string]int{"d": 1, "c": 1, "b": 1, "a": 1}
	for range 20 {
		doc, err := rawbson.From(bson.M{"y": &holder{[]map[string]int{letters}, bson.M{"q": 1, "p": 1, "o": 1}}, "x": 1})
		require.NoError(t, err)
		require.Equal(t, "{x: 1, y: {z: [{a: 1, b: 1, c: 1, d: 1}], o: 1, p: 1, q: 1}}", rawbson.FormatDocument(doc))
	}
}

func TestNilIsTheEmptyDocument(t *testing.T) {
	for _, doc := range []any{nil, bson.M(nil), bson.D(nil), map[string]any(nil), bson.Raw(nil)} {
		raw, err := rawbson.FromCommand(doc)
		require.NoError(t, err)
		assert.Equal(t, bson.Raw{5, 0, 0, 0, 0}, raw)
	}
}

type link struct{ Left, Right *link }

func TestFromRefuses(t *testing.T) {
	cyclicMap, cyclicFields, cyclicLink, cyclicSlice := bson.M{}, bson.D{{}}, &link{}, []any{nil}
	cyclicMap["a"], cyclicFields[0].Value, cyclicLink.Left, cyclicSlice[0] = cyclicMap, cyclicFields, cyclicLink, cyclicSlice
	doubling := bson.A{strings.Repeat("x", 1000)}
	for range 60 {
		doubling = bson.A{doubling, doubling}
	}
	for code, docs := range map[mongoerr.Code][]any{
		mongoerr.Overflow: {
			cyclicMap, cyclicFields, cyclicLink,
			struct{ A any }{cyclicMap}, struct{ A any }{cyclicFields}, struct{ A any }{cyclicSlice},
		},
		mongoerr.BSONObjectTooLarge: {bson.M{"a": doubling}},
		mongoerr.TypeMismatch:       {1, "{}", bson.A{1}, (*link)(nil)},
		mongoerr.BadValue:           {bson.M{"a\x00": 1}, bson.M{"a": func() {}}},
		mongoerr.InvalidBSON: {
			bson.Raw(nil), []byte("text"), bson.Raw{5, 0, 0, 0, 0, 0}, bson.Raw{5, 0, 0, 0, 1},
			bson.Raw{9, 0, 0, 0, 8, 'a', 0, 2, 0}, bson.Raw{8, 0, 0, 0, 0x42, 'a', 0, 0}, bson.Raw{7, 0, 0, 0, 10, 'a', 0},
			bson.M{"a": bson.RawValue{Type: bson.TypeNull, Value: []byte{10, 'b', 0}}}, bson.M{"a": bson.Raw{1}},
		},
	} {
		for i, doc := range docs {
			_, err := rawbson.From(doc)
			assert.ErrorIs(t, err, code, "case %d", i)
		}
	}
}

func TestDepthLimit(t *testing.T) {
	nested := func(levels int, innermost bson.M) bson.Raw {
		for range levels - 1 {
			innermost = bson.M{"a": innermost}
		}
		return marshal(t, innermost)
	}
	require.NoError(t, rawbson.Validate(nested(180, bson.M{"x": 1})))
	require.NoError(t, rawbson.Validate(nested(181, bson.M{})))
	require.ErrorIs(t, rawbson.Validate(nested(181, bson.M{"x": 1})), mongoerr.Overflow)
	require.NoError(t, rawbson.ValidateCommand(nested(200, bson.M{"x": 1})))
	require.ErrorIs(t, rawbson.ValidateCommand(nested(201, bson.M{"x": 1})), mongoerr.Overflow)
}

func TestSizeLimit(t *testing.T) {
	const framing = 13
	text := strings.Repeat("x", rawbson.MaxSize-framing+1)
	doc, err := rawbson.From(bson.M{"a": text[1:]})
	require.NoError(t, err)
	assert.Len(t, doc, rawbson.MaxSize)
	_, err = rawbson.From(bson.M{"a": text})
	assert.ErrorIs(t, err, mongoerr.BSONObjectTooLarge)
}

// Whatever damage Validate lets through must leave a document that the driver and we can both read.
func TestDamageIsRefusedOrHarmless(t *testing.T) {
	whole := marshal(t, everyType)
	rapid.Check(t, func(t *rapid.T) {
		replacement := rapid.Byte().Draw(t, "byte")
		for at := range whole {
			doc := slices.Clone(whole)
			doc[at] = replacement
			if err := rawbson.Validate(doc); err != nil {
				require.ErrorIs(t, err, mongoerr.InvalidBSON)
			} else if at%4 == int(replacement%4) {
				require.NoError(t, doc.Validate())
				require.NotEmpty(t, rawbson.FormatDocument(doc))
			}
		}
	})
}

var order = bson.D{
	field("_id", int64(1)), field("customer", int64(2)), field("total", 9.5), field("note", strings.Repeat("x", 38)),
}

func TestAllocations(t *testing.T) {
	doc := marshal(t, order)
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		_ = rawbson.Validate(doc)
		for range rawbson.Elements(doc) {
			rawbson.Lookup(doc, "note")
		}
	}))
	for _, filter := range []any{bson.M{"a": 1, "b": bson.M{"$gt": "x"}}, order} {
		assert.InDelta(t, 1, testing.AllocsPerRun(10, func() { _, _ = rawbson.From(filter) }), 0)
	}
}

// besideTheDriver times our way of doing something, and the driver's.
func besideTheDriver(b *testing.B, ours, drivers func()) {
	for i, do := range []func(){ours, drivers} {
		b.Run([]string{"rawbson", "driver"}[i], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				do()
			}
		})
	}
}

// BenchmarkValidate takes a flat document, since the driver does not look inside nested ones.
func BenchmarkValidate(b *testing.B) {
	doc := marshal(b, order)
	besideTheDriver(b, func() { _ = rawbson.Validate(doc) }, func() { _ = bsoncore.Document(doc).Validate() })
}

func BenchmarkLookup(b *testing.B) {
	doc := marshal(b, order)
	var found []byte
	besideTheDriver(b,
		func() { found = rawbson.Lookup(doc, "total").Value },
		func() { found = bsoncore.Document(doc).Lookup("total").Data })
	_ = found // so that the compiler keeps the look-ups
}

func BenchmarkFrom(b *testing.B) {
	for _, c := range []bson.E{
		field("D", order),
		field("M", bson.M{"customer": 7, "total": bson.M{"$gt": 9.5}}),
		field("struct", struct{ Customer, Total int }{7, 9}),
	} {
		b.Run(c.Key, func(b *testing.B) {
			besideTheDriver(b, func() { _, _ = rawbson.From(c.Value) }, func() { _, _ = bson.Marshal(c.Value) })
		})
	}
}
