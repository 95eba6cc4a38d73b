package workload_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

var fullSize = flag.Bool("full-size", false, "hold samples against far more documents, which takes minutes")

// sortedShares ignores the shards' names, since which of two equal shards gets a chunk is chance.
func sortedShares(o *workload.Outcome) (shares []float64) {
	for _, s := range o.Shards {
		shares = append(shares, 100*float64(s.Bytes)/float64(o.Bytes))
	}
	slices.Sort(shares)
	slices.Reverse(shares)
	return shares
}

func TestOnePercentPredictsTheWhole(t *testing.T) {
	documents, chunkSize := 100_000, int64(128<<10)
	if *fullSize {
		documents, chunkSize = 5_000_000, 1<<20
	}
	docs, err := workload.Orders().Documents(documents)
	require.NoError(t, err)
	var sample []bson.Raw
	for random, i := rand.New(rand.NewPCG(1, 1)), 0; i < documents; i += 100 {
		sample = append(sample, docs[i+random.IntN(100)])
	}
	for _, key := range []string{"{createdAt: 1}", "{country: 1}", "{customerId: 1, createdAt: 1}"} {
		s := workload.Simulation{Docs: docs, Key: shardkey.MustParse(key), Cluster: cluster.Options{ChunkSize: chunkSize}}
		whole, err := workload.Simulate(t.Context(), s)
		require.NoError(t, err)
		s.Docs, s.Size = sample, whole.Bytes
		predicted := simulate(t, s)

		var worst float64
		for i, share := range sortedShares(whole) {
			worst = max(worst, math.Abs(share-sortedShares(predicted)[i]))
		}
		describe := func(o *workload.Outcome) string {
			return fmt.Sprintf("%.1f, %d jumbo, %d oversized, hotspot %t", sortedShares(o), len(o.Jumbo), len(o.Oversized), o.Hotspot)
		}
		t.Logf("%s: whole %s; sample %s; off by %.1f points", key, describe(whole), describe(predicted), worst)
		assert.LessOrEqual(t, worst, 5.0, key)
		assert.Equal(t, len(whole.Jumbo) > 0, len(predicted.Jumbo) > 0, key)
		assert.Len(t, predicted.Oversized, len(whole.Oversized), key)
		assert.Equal(t, whole.Hotspot, predicted.Hotspot, key)
	}
}

func TestScalingInventsNothing(t *testing.T) {
	// Each time repeats, and one sampled document outweighs a chunk.
	w := workload.New(
		workload.Field("_id", workload.ObjectID()),
		workload.Field("airport", workload.Label("A", workload.Zipf(50, 1.1))),
		workload.Field("at", workload.Time()),
	)
	w.Rate = 4000 // four documents to each millisecond
	for _, n := range []int{200, 2000} {
		docs, err := w.Documents(n)
		require.NoError(t, err)
		for key, want := range map[string]struct{ oversized, hotspot bool }{
			"{at: 1}":             {hotspot: true},
			"{airport: 1}":        {oversized: true},
			"{airport: 1, at: 1}": {},
			`{_id: "hashed"}`:     {},
		} {
			o := simulate(t, workload.Simulation{Docs: docs, Key: shardkey.MustParse(key), GrowTo: 300 << 30})
			assert.EqualValues(t, int64(300<<30), o.Bytes)
			assert.Equal(t, want.oversized, len(o.Oversized) > 0, "%s of %d", key, n)
			assert.Equal(t, want.hotspot, o.Hotspot, "%s of %d", key, n)
			assert.True(t, want.oversized || len(o.Jumbo) == 0, "%s of %d", key, n)
		}
	}
}

func TestThinnedSampleKnowsTheSizeOfADay(t *testing.T) {
	// Each of 40 days has 2,000 documents, of which every hundredth is kept. A migration takes about 1,200.
	var sample []bson.Raw
	for i := range 40 * 20 {
		sample = append(sample, shell(t, fmt.Sprintf("{_id: %d, day: %d}", i, i/20))...)
	}
	s := workload.Simulation{Docs: sample, GrowTo: int64(100 * len(sample) * len(sample[0])), Cluster: cluster.Options{ChunkSize: int64(600 * len(sample[0]))}}
	for _, key := range []string{"{day: 1}", `{day: "hashed"}`} {
		s.Key, s.Size = shardkey.MustParse(key), 0
		assert.Empty(t, simulate(t, s).Oversized, "a whole file grows by gaining days")
		s.Size = s.GrowTo
		days := simulate(t, s).Oversized
		require.Len(t, days, 40, key)
		assert.EqualValues(t, 2000, days[0].Documents)
	}
}

func TestTinySampleInventsNoHotspot(t *testing.T) {
	docs, err := workload.Orders().Documents(99)
	require.NoError(t, err)
	for _, n := range []int{1, 10, 40, 99} {
		for _, key := range []string{`{_id: "hashed"}`, "{customerId: 1}"} {
			o := simulate(t, workload.Simulation{Docs: docs[:n], Key: shardkey.MustParse(key), Size: 20 << 30})
			if n == 1 && key == "{customerId: 1}" {
				assert.Contains(t, o.Conclusion, "So few documents")
			} else {
				assert.False(t, o.Hotspot, "%s of %d", key, n)
			}
		}
	}
}

func TestValuesTooBigByChanceAreDoubted(t *testing.T) {
	// At 100 GB, each of 500 equally likely users has 205 MB and can move; each of 400 is at the limit; each of 5 has 20 GB.
	for users, doubted := range map[int64]bool{500: false, 400: true, 5: false} {
		docs, err := workload.New(workload.Field("user", workload.Uniform(1, users))).Documents(3000)
		require.NoError(t, err)
		o := simulate(t, workload.Simulation{Docs: docs, Key: shardkey.MustParse("{user: 1}"), Size: 100 << 30})
		assert.Equal(t, doubted, strings.Contains(o.Conclusion, "chance could explain"), o.Conclusion)
	}
}

// Each of 5,000 equal users has a five-thousandth of the data, and 256 MB can move.
func TestLuckInASampleMakesNoValueTooBig(t *testing.T) {
	docs, err := workload.New(workload.Field("user", workload.Uniform(1, 5000))).Documents(14_000)
	require.NoError(t, err)
	oversizedAt := func(eachMB int64) int {
		return len(simulate(t, workload.Simulation{Docs: docs, Key: shardkey.MustParse("{user: 1}"), Size: 5000 * eachMB << 20}).Oversized)
	}
	assert.Zero(t, oversizedAt(150))
	assert.InDelta(t, 5000, oversizedAt(400), 1250)
}

func TestValuesThatShareAHashAreNamedByIt(t *testing.T) {
	var docs []bson.Raw
	for i := range 100 {
		docs = append(docs, shell(t, fmt.Sprintf("{_id: %d, price: 2.%02d}", i, i))...)
	}
	o := simulate(t, workload.Simulation{Docs: docs, Key: shardkey.MustParse(`{price: "hashed"}`), Size: 1 << 30})
	require.Len(t, o.Oversized, 1)
	assert.Equal(t, "the hash of {price: 2.99}", o.Oversized[0].Value)
}

// One byte more than the documents' own size makes the collection a model, with its grains and its smoothing.
// That takes away chance, which causes a few of 5.0's migrations.
func TestAModelMigratesAsItsDocumentsDo(t *testing.T) {
	keys, rates := []string{"{createdAt: 1}", `{_id: "hashed"}`}, []float64{20}
	if *fullSize {
		keys, rates = append(keys, "{customerId: 1, createdAt: 1}", "{country: 1}"), append(rates, 0, 1, 5000)
	}
	docs, err := workload.Orders().Documents(8000)
	require.NoError(t, err)
	for _, version := range allVersions {
		for _, key := range keys {
			for _, rate := range rates {
				s := workload.Simulation{Docs: docs, Key: shardkey.MustParse(key), Rate: rate}
				s.Cluster = cluster.Options{Version: version, ChunkSize: 16 << 10}
				stored := simulate(t, s)
				s.Size = stored.Bytes + 1
				model := simulate(t, s)

				name := fmt.Sprintf("%s on %s at %g", key, version, rate)
				moved := func(o *workload.Outcome) float64 { return float64(o.Migrated.Bytes) / float64(o.Bytes) }
				t.Logf("%s: %d and %d migrations moved %.2f and %.2f; busiest %.2f and %.2f",
					name, stored.Migrations, model.Migrations, moved(stored), moved(model), stored.BusiestShare, model.BusiestShare)
				assert.InDelta(t, stored.Migrations, model.Migrations, 10+0.2*float64(stored.Migrations), name)
				assert.InDelta(t, moved(stored), moved(model), 0.1, name)
				assert.InDelta(t, stored.BusiestShare, model.BusiestShare, 0.1, name)
			}
		}
	}
}

func TestAValueThatArrivesLateIsTooBigOnlyFromThen(t *testing.T) {
	docs := make([]bson.Raw, 1000)
	for i := range docs {
		tenant := int32(i)
		if i >= 800 {
			tenant = -1
		}
		var err error
		docs[i], err = bson.Marshal(bson.M{"tenant": tenant})
		require.NoError(t, err)
	}
	const size = 64 << 30
	o, err := workload.Simulate(t.Context(), workload.Simulation{Docs: docs, Key: shardkey.MustParse(`{tenant: 1}`), Size: size})
	require.NoError(t, err)
	require.NotEmpty(t, o.Oversized)
	assert.InEpsilon(t, 0.8*size+2*float64(o.ChunkSize), o.Oversized[0].TooBigAt, 0.01)
}
