package keystats_test

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/internal/keystats"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/proptest"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
	"github.com/shardarium/shardarium/shardkey"
)

func TestMain(m *testing.M) { proptest.Main(m) }

func documents(n int, fields func(i int) bson.M) []bson.Raw {
	docs := make([]bson.Raw, n)
	for i := range docs {
		docs[i], _ = rawbson.From(fields(i))
	}
	return docs
}

func take(t require.TestingT, key string, docs []bson.Raw) *keystats.Census {
	census, err := keystats.Take(shardkey.MustParse(key), docs)
	require.NoError(t, err)
	return census
}

func TestFiguresAgreeWithAPlainSort(t *testing.T) {
	values := rapid.OneOf(
		rapid.Int64().AsAny(), rapid.Int32Range(-3, 3).AsAny(), rapid.Just[any](2.0), rapid.Just[any](nil),
		rapid.Custom(func(t *rapid.T) any {
			return strings.Repeat("x", rapid.SampledFrom([]int{0, 6, 7, 14, 70}).Draw(t, "shared")) + rapid.StringOfN(rapid.RuneFrom([]rune("\x00ab")), 0, 3, -1).Draw(t, "rest")
		}))
	key := shardkey.MustParse(`{a: 1, b: 1}`)
	rapid.Check(t, func(t *rapid.T) {
		pool, stride := rapid.SliceOfN(values, 1, 30).Draw(t, "pool"), rapid.IntRange(1, 50).Draw(t, "stride")
		docs := documents(rapid.SampledFrom([]int{1, 2, 30, 600}).Draw(t, "n"), func(i int) bson.M {
			return bson.M{"a": pool[i*i/stride%len(pool)], "b": pool[i/stride%len(pool)]}
		})
		keys, places, counts := make([]string, len(docs)), make([]int, len(docs)), map[string]int64{}
		for i, doc := range docs {
			k, _ := key.KeyOf(doc)
			keys[i], places[i] = k.Ordered(), i
			counts[keys[i]]++
		}
		slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) })

		got := take(t, key.String(), docs).Characteristics()
		require.EqualValues(t, len(counts), got.NumDistinctValues)
		require.Len(t, got.MostCommonValues, min(5, len(counts)))
		for _, v := range got.MostCommonValues {
			k, _ := key.KeyOf(v.Value)
			require.Equal(t, counts[k.Ordered()], v.Frequency)
			for _, other := range counts {
				require.LessOrEqual(t, other, v.Frequency)
			}
			delete(counts, k.Ordered())
		}
		if got.NumDistinctValues > 1 {
			require.InDelta(t, pearson(places), *got.Monotonicity.Correlation, 1e-9)
		}
	})
}

func pearson(places []int) float64 {
	var products, squares float64
	mean := float64(len(places)-1) / 2
	for i, place := range places {
		products += (float64(i) - mean) * (float64(place) - mean)
		squares += math.Pow(float64(i)-mean, 2)
	}
	return products / squares
}

func TestCharacteristicsUseMongoDBsNames(t *testing.T) {
	docs := documents(20_000, func(i int) bson.M { return bson.M{"n": bson.M{"a": int32(-min(i, 1))}, "f": 2 + float64(i%4)/4} })
	text, err := json.Marshal(take(t, `{"n.a": 1, f: "hashed"}`, docs).Characteristics())
	require.NoError(t, err)
	assert.JSONEq(t, `{"numDocsTotal": 20000, "avgDocSizeBytes": 31, "numDocsSampled": 20000, "isUnique": false, "numDistinctValues": 2,
		"mostCommonValues": [{"value": {"n.a": -1, "f": 2.25}, "frequency": 19999}, {"value": {"n.a": 0, "f": 2.0}, "frequency": 1}],
		"monotonicity": {"type": "unknown"}}`, string(text))
}

func TestTakeNamesTheFirstArray(t *testing.T) {
	docs := documents(20_000, func(i int) bson.M {
		if i%9000 == 8999 {
			return bson.M{"k": bson.A{}}
		}
		return bson.M{}
	})
	_, err := keystats.Take(shardkey.MustParse(`{k: 1}`), docs)
	require.ErrorIs(t, err, mongoerr.ShardKeyNotFound)
	assert.ErrorContains(t, err, "document 9000:")
}

func statement(t *testing.T, command router.Command, filter, update string) keystats.Statement {
	parse := func(text string) bson.Raw {
		doc, err := rawbson.ParseShell(text)
		require.NoError(t, err)
		return doc
	}
	op := router.Operation{Command: command, Filter: parse(filter)}
	if stage, isPipeline := strings.CutPrefix(update, "stage "); isPipeline {
		op.Pipeline = []bson.Raw{parse(stage)}
	} else if update != "" {
		op.Update = parse(update)
	}
	s, err := keystats.NewStatement(op, 1)
	require.NoError(t, err)
	return s
}

func TestDistributions(t *testing.T) {
	census := take(t, `{k: 1}`, documents(1000, func(i int) bson.M { return bson.M{"k": i} }))
	many := statement(t, router.Delete, `{k: {$gte: 990}}`, "")
	many.Multi, many.Weight = true, 2
	reads, writes := census.Distributions([]keystats.Statement{
		statement(t, router.Find, `{k: 10}`, ""),
		statement(t, router.Count, `{k: {$in: [11, 12, 35]}}`, ""),
		statement(t, router.Aggregate, `{other: 1}`, ""),
		statement(t, router.Insert, `{}`, ""),
		statement(t, router.Update, `{_id: 1}`, `{k: 5}`),
		statement(t, router.FindAndModify, `{_id: 1}`, `{$inc: {k: 1}}`),
		many,
	})
	assert.Equal(t, []int64{1, 3, 1, 2, 1}, reads.ByRange[:5])
	assert.Equal(t, []int64{2, 1, 3}, []int64{writes.ByRange[0], writes.ByRange[98], writes.ByRange[99]})
	reads.ByRange, writes.ByRange = nil, nil
	const third = 33.3333333334
	assert.Equal(t, shardkey.ReadDistribution{
		SampleSize: shardkey.ReadCounts{Total: 3, Find: 1, Aggregate: 1, Count: 1}, SingleShard: third, MultiShard: third, ScatterGather: third,
	}, reads)
	assert.Equal(t, shardkey.WriteDistribution{
		SampleSize:  shardkey.WriteCounts{Total: 4, Update: 1, Delete: 2, FindAndModify: 1},
		SingleShard: 25, MultiShard: 50, ScatterGather: 25, ShardKeyUpdates: 25, SingleWithoutKey: 25, MultiWithoutKey: 50,
	}, writes)
}

func TestWhichUpdatesChangeTheKey(t *testing.T) {
	census := take(t, `{"a.b": 1}`, documents(1, func(int) bson.M { return bson.M{} }))
	for update, changes := range map[string]bool{
		`{$set: {"a.b": 2}}`: true, `{$set: {"a.b": 1}}`: false, `{$unset: {a: ""}}`: true, `{$set: {"a.b.c": 1}}`: true,
		`{$set: {"a.bc": 2}}`: false, `{$setOnInsert: {"a.b": 2}}`: false, `{$rename: {x: "a"}}`: true, `{$set: {x: "a"}}`: false,
		`{a: {b: 1}, x: 1}`: false, `{a: {b: 2}}`: true, `{x: 1}`: true,
		`stage {$unset: ["x", "a"]}`: true, `stage {$addFields: {x: 1}}`: false,
	} {
		_, writes := census.Distributions([]keystats.Statement{statement(t, router.Update, `{"a.b": 1}`, update)})
		assert.Equal(t, changes, writes.ShardKeyUpdates == 100, update)
		assert.Nil(t, writes.ByRange, "one value makes no ranges")
	}
}

func TestThinKeepsOrderAndNoCycle(t *testing.T) {
	thinned := keystats.Thin(documents(10_000, func(i int) bson.M { return bson.M{"i": i, "cycle": i % 10} }), 1000)
	assert.InDelta(t, 1, *take(t, `{i: 1}`, thinned).Monotonicity().Correlation, 0)
	figures := take(t, `{cycle: 1}`, thinned).Characteristics()
	assert.EqualValues(t, 10, figures.NumDistinctValues)
	assert.InDelta(t, 100, figures.MostCommonValues[0].Frequency, 10)
}

func BenchmarkCharacteristics(b *testing.B) {
	docs := documents(1_000_000, func(i int) bson.M { return bson.M{"user": i * 7919 % 50_000, "at": bson.DateTime(i * 1000)} })
	for _, key := range []string{`{at: 1}`, `{user: 1, at: 1}`, `{at: "hashed"}`} {
		b.Run(key, func(b *testing.B) {
			for b.Loop() {
				take(b, key, docs).Characteristics()
			}
		})
	}
}
