package workload_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

func sharded(t testing.TB, key string, options cluster.Options) *cluster.Collection {
	c, err := cluster.New(options)
	require.NoError(t, err)
	collection, err := c.ShardCollection("shop.orders", shardkey.MustParse(key))
	require.NoError(t, err)
	return collection
}

type historySums struct {
	cluster.Activity
	splits, migrations int
	heat               int64
}

// addUp also checks that the intervals follow each other.
func addUp(t *testing.T, h *workload.History) (sum historySums) {
	for i, in := range h.Intervals {
		require.Equal(t, h.Intervals[max(i-1, 0)].End, in.Start)
		require.Len(t, in.Shards, len(h.Shards))
		require.Len(t, in.Writes, len(h.Bands))
		require.LessOrEqual(t, len(in.Events), workload.MaxIntervalEvents)
		sum.splits, sum.migrations = sum.splits+in.Splits, sum.migrations+in.Migrations
		for _, s := range in.Shards {
			sum.Inserts, sum.Reads, sum.Writes = sum.Inserts+s.Inserts, sum.Reads+s.Reads, sum.Writes+s.Writes
			sum.Received, sum.Donated = sum.Received+s.Received, sum.Donated+s.Donated
		}
		for _, n := range in.Writes {
			sum.heat += n
		}
	}
	return sum
}

func TestHistoryAddsUpToTheOutcome(t *testing.T) {
	for _, size := range []int64{0, 50 << 20} {
		s := under("{_id: 1}", numbered(t, 6000))
		s.Size = size
		o := simulate(t, s)
		sum := addUp(t, o.History)
		assert.Equal(t, o.Documents, sum.Inserts)
		assert.InEpsilon(t, o.Documents, sum.heat, 0.001)
		assert.Equal(t, []int{o.Splits, o.Migrations}, []int{sum.splits, sum.migrations})
		assert.Equal(t, []int64{o.Migrated.Bytes, o.Migrated.Bytes}, []int64{sum.Received, sum.Donated})

		kept, omitted := o.History.Events()
		latest := o.Collection.Cluster().Events()
		const beforeTheLoad = 2 // the database and the collection were made
		assert.Equal(t, latest[len(latest)-1].Serial-beforeTheLoad, int64(len(kept))+omitted)
		assert.Equal(t, size > 0, omitted > 0)

		// A rising key's writes climb through the bands.
		require.Len(t, o.History.Bands, workload.MaxBands)
		for i, in := range o.History.Intervals[1:61] {
			assert.InDelta(t, i*workload.MaxBands/60, slices.Index(in.Writes, slices.Max(in.Writes)), 1)
		}
	}
}

func TestHistoryShowsAHotspotThatHopsWithinAnInterval(t *testing.T) {
	s := under("{_id: 1}", numbered(t, 6000))
	s.Size, s.Cluster.Version = 20<<20, cluster.MongoDB50
	h := simulate(t, s).History
	for step := 30; step < 60; step++ {
		in, before := h.Intervals[step], h.Intervals[step-1].Table
		require.Len(t, in.Keys, workload.MaxIntervalKeys)
		assert.True(t, slices.IsSortedFunc(in.Keys, shardkey.Key.Compare))
		top := slices.Index(h.Shards, before.Find(in.Keys[len(in.Keys)-1]).Shard)
		assert.Greater(t, in.Shards[top].Momentary, 0.9)
		assert.Less(t, float64(in.Shards[top].Inserts), 0.6*float64(in.Size().Documents-h.Intervals[step-1].Size().Documents))
	}
}

func TestHistoryThinsLargeTables(t *testing.T) {
	collection := sharded(t, `{_id: "hashed"}`, cluster.Options{Version: cluster.MongoDB50})
	collection, err := collection.Cluster().ShardCollection("shop.many", collection.Key(), cluster.ShardOptions{InitialChunks: 20_000})
	require.NoError(t, err)
	r := workload.Record(collection)
	r.Mark()
	first, last := r.History().Intervals[0], r.History().Intervals[1]
	assert.Equal(t, []bool{true, false}, []bool{first.Thinned, last.Thinned})
	assert.Equal(t, 20_000, last.Table.Len())
	assert.Equal(t, 5000, first.Shards[0].Chunks)
	require.NoError(t, first.Table.Check())
	assert.Less(t, first.Table.Len(), 3000)
	assert.InEpsilon(t, first.Table.Len()/4, first.Table.CountOn("shard0"), 0.2)
}

func TestRunSendsEachOperationWhenItIsDue(t *testing.T) {
	w := workload.New(workload.Field("n", workload.Counter(0)), workload.Field("seen", false))
	w.Rate = 4
	w.Mix = []workload.Action{workload.Inserts(2), workload.Finds(1, workload.Equal("n")), workload.Updates(1, workload.Field("seen", true), workload.Equal("n"))}
	collection := sharded(t, "{n: 1}", cluster.Options{ChunkSize: 4096})
	start := collection.Cluster().Now()
	h, err := workload.Run(t.Context(), collection, w, 10*time.Minute)
	require.NoError(t, err)
	require.NoError(t, collection.Cluster().Check())
	require.Len(t, h.Intervals, 61)
	assert.Equal(t, start.Add(10*time.Minute), h.Intervals[60].End)
	for i, in := range h.Intervals {
		assert.EqualValues(t, 20*i, in.Size().Documents, "two inserts a second")
	}
	sum := addUp(t, h)
	assert.EqualValues(t, 1200, sum.Reads+sum.Writes, "each query reaches one shard")
	assert.Positive(t, sum.migrations)
	seen, err := collection.CountDocuments(bson.M{"seen": true})
	require.NoError(t, err)
	assert.Equal(t, 1200+seen, sum.heat, "an update that changes a document heats its band")
}

func TestRunStopsAtARefusal(t *testing.T) {
	w := workload.New(workload.Field("_id", 1))
	h, err := workload.Run(t.Context(), sharded(t, "{_id: 1}", cluster.Options{}), w, time.Minute)
	assert.ErrorIs(t, err, cluster.ErrDuplicateKey)
	assert.EqualValues(t, 1, addUp(t, h).Inserts)
}

func TestRecorderSendsCollationsVariablesAndPipelines(t *testing.T) {
	orders := sharded(t, `{_id: 1}`, cluster.Options{})
	capture, err := workload.ReadQueries(t.Context(), strings.NewReader(`
		{insert: "orders", documents: [{_id: 1, name: "Ada"}]}
		{update: "orders", let: {n: 7}, updates: [
			{q: {name: "ADA"}, u: [{$set: {n: "$$n"}}], collation: {locale: "en", strength: 2}}]}
		{find: "orders", filter: {$expr: {$eq: ["$n", "$$n"]}}, let: {n: 7}}`))
	require.NoError(t, err)
	require.Len(t, capture.Operations, 3)
	recorder := workload.Record(orders)
	for _, op := range capture.Operations {
		require.NoError(t, recorder.Do(op), op)
	}
	updated, err := orders.CountDocuments(bson.M{"n": 7})
	require.NoError(t, err)
	assert.EqualValues(t, 1, updated)
}

func TestRecorderStaysBoundedAndFollowsChanges(t *testing.T) {
	c, err := cluster.New(cluster.Options{Shards: 2, ChunkSize: 1000})
	require.NoError(t, err)
	collection := c.Collection("shop.orders")
	r := workload.Record(collection)
	for i, doc := range numbered(t, 500) {
		require.NoError(t, r.InsertOne(doc))
		switch i {
		case 9:
			_, err = c.ShardCollection("shop.orders", shardkey.MustParse("{_id: 1}"))
		case 200:
			_, err = c.AddShard()
		}
		require.NoError(t, err)
		c.Advance(time.Minute)
		r.Mark()
	}
	h := r.History()
	assert.Len(t, h.Intervals, workload.MaxIntervals)
	assert.Nil(t, h.Intervals[0].Table)
	assert.Equal(t, []cluster.ShardID{"shard0", "shard1", "shard2"}, h.Shards)
	sum := addUp(t, h)
	assert.EqualValues(t, 500, sum.Inserts)
	assert.Equal(t, collection.Distribution().Migrations, sum.migrations)
}

func ExampleRecord() {
	c, _ := cluster.New(cluster.Options{Shards: 2})
	people, _ := c.ShardCollection("town.people", shardkey.MustParse("{age: 1}"))
	recorder := workload.Record(people)
	for age := range 80 {
		_ = recorder.InsertOne(bson.M{"age": age})
	}
	recorder.Mark()
	_ = c.SplitAt("town.people", bson.M{"age": 60})
	_ = c.MoveChunk("town.people", bson.M{"age": 60}, "shard1")
	recorder.Mark()
	for _, in := range recorder.History().Intervals {
		fmt.Println(in.Shards[0].Documents, in.Shards[1].Documents)
	}
	// Output:
	// 0 0
	// 80 0
	// 60 20
}
