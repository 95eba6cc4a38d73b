package cluster_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/proptest"
	"github.com/shardarium/shardarium/shardkey"
)

func TestMain(m *testing.M) { proptest.Main(m) }

const (
	ns = "t.c"
	kb = 1 << 10
	mb = 1 << 20
)

func onBothVersions(t *testing.T, test func(*testing.T, cluster.Version)) {
	for _, v := range []cluster.Version{cluster.MongoDB80, cluster.MongoDB50} {
		t.Run(string(v), func(t *testing.T) { test(t, v) })
	}
}

// newCluster makes a cluster whose invariants are checked when the test ends.
func newCluster(t testing.TB, options cluster.Options) *cluster.Cluster {
	t.Helper()
	c, err := cluster.New(options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Check()) })
	return c
}

func sharded(t testing.TB, options cluster.Options, key string) (*cluster.Cluster, *cluster.Collection) {
	t.Helper()
	c := newCluster(t, options)
	col, err := c.ShardCollection(ns, shardkey.MustParse(key))
	require.NoError(t, err)
	return c, col
}

// byHand makes a collection on {k: 1} with the balancer off, and a chunk on each shard: k < 100, k < 200, and the rest.
func byHand(t testing.TB, options cluster.Options) (*cluster.Cluster, *cluster.Collection) {
	t.Helper()
	options.Shards = 3
	c, col := sharded(t, options, `{k: 1}`)
	require.NoError(t, c.StopBalancer())
	for i, to := range []cluster.ShardID{"shard1", "shard2"} {
		at := bson.M{"k": 100 * (i + 1)}
		require.NoError(t, c.SplitAt(ns, at))
		require.NoError(t, c.MoveChunk(ns, at, to, cluster.MoveOptions{WaitForDelete: true}))
	}
	return c, col
}

// d builds a document from names and values.
func d(pairs ...any) bson.D {
	doc := bson.D{}
	for i := 0; i < len(pairs); i += 2 {
		doc = append(doc, bson.E{Key: pairs[i].(string), Value: pairs[i+1]})
	}
	return doc
}

// documents makes those numbered from to to-1, each with its number as _id and padded to size bytes.
func documents(t testing.TB, from, to, size int, fields func(i int) bson.D) []bson.Raw {
	t.Helper()
	var docs []bson.Raw
	for i := from; i < to; i++ {
		doc := append(append(d("_id", int64(i)), fields(i)...), bson.E{Key: "pad", Value: ""})
		raw, err := bson.Marshal(doc)
		require.NoError(t, err)
		doc[len(doc)-1].Value = strings.Repeat("x", max(size-len(raw), 0))
		raw, err = bson.Marshal(doc)
		require.NoError(t, err)
		docs = append(docs, raw)
	}
	return docs
}

func rising(i int) bson.D { return d("k", int64(i)) }

func load(t testing.TB, col *cluster.Collection, from, to, size int, fields func(i int) bson.D) cluster.Distribution {
	t.Helper()
	_, err := col.InsertMany(documents(t, from, to, size, fields))
	require.NoError(t, err)
	return col.Distribution()
}

func find(t testing.TB, col *cluster.Collection, filter any) []bson.Raw {
	t.Helper()
	found, err := col.Find(filter, cluster.FindOptions{Sort: d("_id", 1)})
	require.NoError(t, err)
	return found.Docs
}

func count(t testing.TB, col *cluster.Collection, filter any) int64 {
	t.Helper()
	n, err := col.CountDocuments(filter)
	require.NoError(t, err)
	return n
}

func estimate(t testing.TB, col *cluster.Collection) int64 {
	t.Helper()
	n, err := col.EstimatedDocumentCount()
	require.NoError(t, err)
	return n
}

func perShard(col *cluster.Collection) (docs []int64) {
	for _, s := range col.Distribution().Shards {
		docs = append(docs, s.Documents)
	}
	return docs
}

func perChunk(col *cluster.Collection) (docs []int64) {
	for _, size := range col.ChunkSizes() {
		docs = append(docs, size.Documents)
	}
	return docs
}

func eventsOf(c *cluster.Cluster, kind cluster.EventKind) (events []cluster.Event) {
	for _, e := range c.Events() {
		if e.Kind == kind {
			events = append(events, e)
		}
	}
	return events
}
