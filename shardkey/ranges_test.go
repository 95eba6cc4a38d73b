package shardkey_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/shardkey"
)

type recordedChunk struct {
	Min   bson.Raw
	Shard int
}

// The file holds chunk layouts, each followed by filters and the shards to which MongoDB 8.0.23
// sent them. Where MongoDB placed the chunks at random, it holds the count of shards.
func TestRoutesAgreeWithMongoDB(t *testing.T) {
	recorded, err := os.ReadFile("testdata/routes.jsonl")
	require.NoError(t, err)
	var p shardkey.Pattern
	var chunks []recordedChunk
	for line := range bytes.Lines(recorded) {
		var step struct {
			Key, Filter, Collation bson.Raw
			Chunks                 []recordedChunk
			Shards                 []int
			Count                  int
		}
		require.NoError(t, bson.UnmarshalExtJSON(line, false, &step))
		switch {
		case step.Key != nil:
			p, err = shardkey.FromDocument(step.Key)
			require.NoError(t, err)
			chunks = step.Chunks
		case step.Count > 0:
			assert.Len(t, route(t, p, chunks, step.Filter, step.Collation), step.Count, "%v: %s", p, line)
		default:
			assert.Equal(t, step.Shards, route(t, p, chunks, step.Filter, step.Collation), "%v: %s", p, line)
		}
	}
}

func route(t *testing.T, p shardkey.Pattern, chunks []recordedChunk, filter, collationSpec bson.Raw) []int {
	t.Helper()
	collator, err := collation.Parse(collationSpec)
	require.NoError(t, err)
	f, err := match.CompileForRouting(filter, &expr.Env{Collator: collator})
	require.NoError(t, err)
	spans, err := p.Ranges(f)
	require.NoError(t, err)
	if len(spans) == 0 {
		return []int{chunks[0].Shard}
	}
	var shards []int
	end := p.Max()
	for _, c := range slices.Backward(chunks) {
		start, err := p.Bound(c.Min)
		require.NoError(t, err)
		if slices.ContainsFunc(spans, func(s shardkey.Span) bool { return s.Min.Compare(end) < 0 && start.Compare(s.Max) <= 0 }) {
			shards = append(shards, c.Shard)
		}
		end = start
	}
	slices.Sort(shards)
	return slices.Compact(shards)
}

func holds(spans []shardkey.Span, k shardkey.Key) bool {
	return slices.ContainsFunc(spans, func(s shardkey.Span) bool { return s.Min.Compare(k) <= 0 && k.Compare(s.Max) <= 0 })
}

// Values are few, so that filters often match.
var values = []string{
	`1`, `2`, `2.0`, `2.5`, `NaN`, `NumberDecimal("2.9")`, `null`, `""`, `"a"`, `"ab"`, `true`, `MinKey`, `MaxKey`,
	`{}`, `{x: 1}`, `{x: 2.5}`, `{x: null}`, `{x: MaxKey}`, `ISODate("2024-01-01")`,
}

func filters(depth int) *rapid.Generator[string] {
	condition := rapid.Custom(func(t *rapid.T) string {
		template := rapid.SampledFrom([]string{
			`V`, `V`, `{$in: [V, W]}`, `{$gt: V}`, `{$gte: V}`, `{$lt: V}`, `{$lte: V}`, `{$gte: V, $lt: W}`, `{$ne: V}`,
			`{$nin: [V, W]}`, `{$not: {$gt: V}}`, `{$not: {$lte: V}}`, `{$exists: false}`, `{$exists: true}`, `{$all: [V]}`,
			`{$type: "number"}`, `{$type: "null"}`, `/^a/`, `{$in: [/^ab?/, V]}`, `{$in: []}`, `[V]`, `{$not: {$type: "string"}}`,
		}).Draw(t, "operator")
		value := rapid.SampledFrom(values)
		operand := strings.NewReplacer("V", value.Draw(t, "V"), "W", value.Draw(t, "W")).Replace(template)
		return rapid.SampledFrom([]string{"a", "b", "a.x"}).Draw(t, "path") + ": " + operand
	})
	if depth > 0 {
		condition = rapid.OneOf(condition, rapid.Custom(func(t *rapid.T) string {
			branches := rapid.SliceOfN(filters(depth-1), 1, 3).Draw(t, "branches")
			return rapid.SampledFrom([]string{"$or", "$and", "$nor"}).Draw(t, "logic") + ": [" + strings.Join(branches, ", ") + "]"
		}))
	}
	return rapid.Map(rapid.SliceOfN(condition, 1, 2), func(all []string) string { return "{" + strings.Join(all, ", ") + "}" })
}

func TestNoMatchFallsOutsideTheRanges(t *testing.T) {
	docs := []bson.Raw{document(t, `{}`)}
	for _, a := range values {
		docs = append(docs, document(t, "{a: "+a+"}"), document(t, "{b: "+a+"}"))
		for _, b := range values {
			docs = append(docs, document(t, "{a: "+a+", b: "+b+"}"))
		}
	}
	for _, text := range []string{`{a: 1}`, `{a: "hashed"}`, `{a: 1, b: 1}`, `{b: "hashed", a.x: 1}`, `{a.x: 1, b: "hashed"}`, `{b: 1, a: 1, a.x: 1}`} {
		p := shardkey.MustParse(text)
		rapid.Check(t, func(t *rapid.T) {
			for _, written := range rapid.SliceOfN(filters(2), 5, 5).Draw(t, "filters") {
				f, err := match.Compile(document(t, written), nil)
				require.NoError(t, err)
				spans, err := p.Ranges(f)
				require.NoError(t, err)
				require.True(t, slices.IsSortedFunc(spans, func(a, b shardkey.Span) int { return a.Min.Compare(b.Min) }))
				exact, isExact := p.AppendExactKey(nil, f)
				for _, doc := range docs {
					matches, err := f.Matches(doc)
					require.NoError(t, err)
					if !matches {
						continue
					}
					k, err := p.KeyOf(doc)
					require.NoError(t, err)
					require.True(t, holds(spans, k), "%s matches %v, outside %v", written, k, spans)
					require.True(t, !isExact || string(exact) == k.Ordered(), "%s matches %v", written, k)
				}
			}
		})
	}
}

func TestExactKey(t *testing.T) {
	p := shardkey.MustParse(`{a.x: 1, b: "hashed"}`)
	want, dst := keyOf(t, p, `{a: {x: 1}, b: 2}`).Ordered(), make([]byte, 0, 64)
	for _, text := range []string{`{b: 2, a.x: 1}`, `{a: {x: 1, y: 2}, b: {$eq: 2}}`, `{$and: [{a.x: 1}, {b: 2, c: 3}]}`} {
		f, err := match.Compile(document(t, text), nil)
		require.NoError(t, err)
		got, ok := p.AppendExactKey(nil, f)
		assert.True(t, ok, text)
		assert.Equal(t, want, string(got), text)
		assert.Zero(t, testing.AllocsPerRun(10, func() { p.AppendExactKey(dst, f) }), text)
	}
	for _, text := range []string{
		`{a.x: 1}`, `{a.x: [1], b: 2}`, `{a.x: /^a/, b: 2}`, `{a.x: 1, b: 2, c: {$in: []}}`, `{a.x: 1, b: 2, $and: [{b: 3}]}`, `{$bad: 1}`,
	} {
		got, ok := p.AppendExactKey(nil, document(t, text))
		assert.False(t, ok, text)
		assert.Empty(t, got)
	}
	_, err := p.Ranges(bson.M{"$bad": 1})
	assert.ErrorIs(t, err, mongoerr.BadValue)
}

func in(n int) bson.M {
	list := make(bson.A, n)
	for i := range list {
		list[i] = i
	}
	return bson.M{"$in": list}
}

func TestListsDoNotMultiply(t *testing.T) {
	spans, err := shardkey.MustParse(`{a: 1, b: 1, c: 1}`).Ranges(bson.M{"a": in(5000), "b": in(5000), "c": in(5000)})
	require.NoError(t, err)
	require.Len(t, spans, 5000)
	assert.Equal(t, "[{a: 7, b: 0, c: 0}, {a: 7, b: 4999, c: 4999}]", spans[7].String())
}

func TestLongValueIsNotRepeatedForEachSpan(t *testing.T) {
	p, long := shardkey.MustParse(`{a: 1, b: 1}`), strings.Repeat("x", 1<<20)
	spans, err := p.Ranges(bson.M{"a": long, "b": in(10_000)})
	require.NoError(t, err)
	assert.LessOrEqual(t, len(spans), 16)
	for b, want := range map[int]bool{-1: false, 0: true, 5000: true, 9999: true, 10_000: false} {
		k, err := p.KeyOf(bson.M{"a": long, "b": b})
		require.NoError(t, err)
		assert.Equal(t, want, holds(spans, k), b)
	}
}

func BenchmarkRangesOfThreeLists(b *testing.B) {
	p := shardkey.MustParse(`{a: 1, b: 1, c: 1}`)
	for _, n := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			filter := bson.M{"a": in(n), "b": in(n), "c": in(n)}
			for b.Loop() {
				_, _ = p.Ranges(filter)
			}
		})
	}
}
