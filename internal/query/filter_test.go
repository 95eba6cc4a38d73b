package query

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/bounds"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func compile(t require.TestingT, text string) *match.Filter {
	f, err := match.Compile(parse(t, text), nil)
	require.NoError(t, err, text)
	return f
}

func TestEquality(t *testing.T) {
	for filter, want := range map[string]string{
		`{"a.b": 1}`:                          "1",
		`{v: 2, $and: [{"a.b": {$eq: "x"}}]}`: `"x"`,
		`{a: {b: 3, c: 4}}`:                   "3",
		`{"a.b": {$in: [5, 5.0]}}`:            "5",
		`{$or: [{"a.b": 6}]}`:                 "6",
		`{"a.b": {$all: [7]}}`:                "7",
		`{a: {c: 4}}`:                         "",
		`{a: [{b: 1}]}`:                       "",
		`{"a.b": /x/}`:                        "",
		`{"a.b.c": 1}`:                        "",
		`{"a.b": {$gte: 1, $lte: 1}}`:         "",
		`{"a.b": 1, v: {$in: []}}`:            "",
	} {
		got := ""
		if v, ok := compile(t, filter).Equality("a.b"); ok {
			got = rawbson.Format(v)
		}
		assert.Equal(t, want, got, filter)
	}
	assert.True(t, compile(t, `{$and: [{k: 5}, {k: 5}]}`).AsWritten().RepeatsEquality("k"))
	assert.False(t, compile(t, `{$and: [{k: 5}, {v: 5}]}`).AsWritten().RepeatsEquality("k"))
}

func TestDescriptions(t *testing.T) {
	f := compile(t, `{origin: "ORD", date: {$gte: 1, $lt: 9}, n: {$ne: 1}, $or: [{a: {b: 1}}, {c: {$elemMatch: {d: 1}}}], $comment: "x"}`)
	assert.Equal(t, "{origin: ?, date: {$gte: ?, $lt: ?}, n: {$ne: ?}, $or: [{a: ?}, {c: {$elemMatch: {d: ?}}}]}", f.Shape())
	assert.Equal(t, []match.Condition{{Path: "origin", Equality: true}, {Path: "date"}, {Path: "n"}}, f.Conditions())
	assert.True(t, compile(t, `{$comment: "x", $and: [{}]}`).IsEmpty())
}

func TestBoundsOfSeveralFields(t *testing.T) {
	for filter, want := range map[string]string{
		`{$or: [{a: 10, b: 40}, {a: 7, b: 60}]}`: "[[[7, 7] [10, 10]] [[40, 40] [60, 60]]] true",
		`{a: 10, $or: [{b: 60}, {v: 1}]}`:        "[[[10, 10]] [[MinKey, MaxKey]]] true",
		`{a: 12, b: {$gt: 5, $lt: 1}}`:           "[[[12, 12]] []] true",
		`{b: 50}`:                                "[[[MinKey, MaxKey]] [[MinKey, MaxKey]]] false",
	} {
		assert.Equal(t, want, fmt.Sprint(compile(t, filter).Bounds([]bounds.Field{{Path: "a"}, {Path: "b"}})), filter)
	}
}

func TestMultikeyBoundsIntersectOnlyWithinAnElement(t *testing.T) {
	field := []bounds.Field{{Path: "a", Multikey: true}}
	assert.Equal(t, "[[(3, inf.0]]] true", fmt.Sprint(compile(t, `{a: {$gt: 3, $lt: 6}}`).Bounds(field)))
	assert.Equal(t, "[[(3, 6)]] true", fmt.Sprint(compile(t, `{a: {$elemMatch: {$gt: 3, $lt: 6}}}`).Bounds(field)))
}

const anOrder = `{_id: NumberLong(7), k: NumberLong(12345), city: "Oslo", who: {age: 31}, tags: ["a", "b"], qty: 5}`

func TestHotPathsAllocateLittle(t *testing.T) {
	doc, equality := parse(t, anOrder), parse(t, `{k: 12345}`)
	var f *match.Filter
	assert.Equal(t, 1.0, testing.AllocsPerRun(10, func() { f, _ = match.Compile(equality, nil) }))
	assert.Zero(t, testing.AllocsPerRun(10, func() { f.Equality("k") }))
	f = compile(t, `{"who.age": {$gt: 2.5}, tags: {$in: ["b", "c"], $elemMatch: {$ne: "x"}}, $or: [{v: 1}, {qty: {$mod: [2, 1]}}]}`)
	assert.True(t, matches(f, doc))
	assert.Zero(t, testing.AllocsPerRun(10, func() { matches(f, doc) }))
}

func BenchmarkCompileEquality(b *testing.B) {
	filter := parse(b, `{k: NumberLong(12345)}`)
	for b.Loop() {
		_, _ = match.Compile(filter, nil)
	}
}

func BenchmarkMatches(b *testing.B) {
	doc := parse(b, anOrder)
	for _, field := range []string{"k", "qty"} {
		b.Run(field+"/lookup", func(b *testing.B) {
			for b.Loop() {
				if n, _ := doc.Lookup(field).AsInt64OK(); n == 9 {
					b.Fatal("matched")
				}
			}
		})
		for name, condition := range map[string]string{"equal": "9", "range": "{$lt: 3}"} {
			f := compile(b, fmt.Sprintf("{%s: %s}", field, condition))
			b.Run(field+"/"+name, func(b *testing.B) {
				for b.Loop() {
					matches(f, doc)
				}
			})
		}
	}
}

func TestABoundPrintsWhateverItsBinaryHolds(t *testing.T) {
	noInnerLength := bson.RawValue{Type: bson.TypeBinary, Value: []byte{1, 0, 0, 0, bson.TypeBinaryBinaryOld, 0xab}}
	assert.Equal(t, "[BinData(2, AB), BinData(2, AB)]", bounds.Interval{Low: noInnerLength, High: noInnerLength}.String())
}

func TestAShapeHoldsNoValue(t *testing.T) {
	for filter, want := range map[string]string{
		`{a: {$eq: {$secret: 1}}}`:                 `{a: {$eq: ?}}`,
		`{a: {$ref: "secret", $id: 1}}`:            `{a: ?}`,
		`{a: {$not: {$in: ["secret"]}}}`:           `{a: {$not: {$in: ?}}}`,
		`{$jsonSchema: {required: ["secret"]}}`:    `{$jsonSchema: ?}`,
		`{$text: {$search: "secret"}}`:             `{$text: ?}`,
		`{$expr: {$in: ["$a", ["secret", 1]]}}`:    `{$expr: {$in: ["$a", ?]}}`,
		`{$expr: {$eq: ["$a", {secret: 1}]}}`:      `{$expr: {$eq: ["$a", ?]}}`,
		`{$expr: {$eq: ["$a", {$literal: "$5"}]}}`: `{$expr: {$eq: ["$a", ?]}}`,
	} {
		f, err := match.CompileForRouting(parse(t, filter), nil)
		require.NoError(t, err, filter)
		assert.Equal(t, want, f.Shape())
	}
}

func TestWhatCanOnlyBeRoutedIsNeverRun(t *testing.T) {
	for _, filter := range []string{`{$where: "true"}`, `{a: {$elemMatch: {$geoWithin: {}}}}`, `{$nor: [{a: /(?R)/}]}`} {
		f, err := match.CompileForRouting(parse(t, filter), nil)
		require.NoError(t, err, filter)
		_, err = f.Matches(parse(t, `{a: [1]}`))
		assert.ErrorIs(t, err, mongoerr.CommandNotSupported, filter)
	}
}

func TestSampleRateDrawsOnTheEnvironment(t *testing.T) {
	for draw, want := range map[float64]bool{0.2: true, 0.3: false} {
		f, err := match.Compile(parse(t, `{$sampleRate: 0.25}`), &expr.Env{Random: func() float64 { return draw }})
		require.NoError(t, err)
		assert.Equal(t, want, matches(f, parse(t, `{}`)))
	}
}

func TestAlternativesAndExpressionConditions(t *testing.T) {
	f := compile(t, `{v: 1, $or: [{a: 1}, {b: 1}], $expr: {$and: [{$eq: ["$k", 5]}, {$gt: ["$x", "$y"]}]}}`)
	require.Len(t, f.Alternatives(), 1)
	assert.Len(t, f.Alternatives()[0], 2)
	assert.Len(t, compile(t, `{$or: [{a: 1}, {$or: [{b: 1}, {c: 1}]}, {d: {$in: []}}]}`).Alternatives()[0], 3)
	assert.Equal(t, []match.Condition{{Path: "v", Equality: true}, {Path: "k", Equality: true}}, f.Conditions())
}
