package cluster_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
)

func TestBadOptionsAreRefused(t *testing.T) {
	for _, o := range []cluster.Options{{Shards: -1}, {Shards: cluster.MaxShards + 1}, {ChunkSize: -1}, {ChunkSize: 2 << 30}, {Version: "6.0"}, {Members: 8}, {OrphanDelay: -5}} {
		_, err := cluster.New(o)
		assert.ErrorIs(t, err, cluster.ErrInvalidOptions, "%+v", o)
	}
}

func TestARefusedDocumentChangesNothing(t *testing.T) {
	deep := d("k", 1)
	for range 300 {
		deep = d("a", deep)
	}
	refusals := map[string]any{
		"array":     d("k", bson.A{1}),
		"BSON":      bson.Raw{9, 0, 0, 0, 16, 'k', 0, 1, 0},
		"16 MB":     d("k", 1, "pad", strings.Repeat("x", 16*mb)),
		"nest":      deep,
		"_id":       d("_id", bson.A{1}),
		"nil":       nil,
		"int":       7,
		"two _id":   d("k", 1, "_id", 1, "_id", 2),
		"duplicate": d("_id", 0, "k", 3),
	}
	c, col := byHand(t, cluster.Options{})
	load(t, col, 0, 1, 0, rising)
	before := c.Status().String()
	for cause, doc := range refusals {
		_, err := col.InsertOne(doc)
		var refusal *cluster.Error
		require.ErrorAs(t, err, &refusal, cause)
		assert.Contains(t, refusal.Message, cause)
	}
	assert.Equal(t, before, c.Status().String())

	_, err := c.Collection("fresh.c").InsertOne(refusals["BSON"])
	require.Error(t, err)
	_, err = c.ShardCollection("fresh.c", shardkey.MustParse(`{k: "hashed"}`), cluster.ShardOptions{Unique: true})
	require.Error(t, err)
	assert.Len(t, c.Databases(), 1)
}

func TestBadCallsNameTheirCause(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	require.NoError(t, c.AddShardToZone("shard0", "A"))
	require.NoError(t, c.UpdateZoneKeyRange(ns, d("k", 0), d("k", 10), "A"))
	second := func(_ any, err error) error { return err }
	for cause, err := range map[string]error{
		"overlap":     c.UpdateZoneKeyRange(ns, d("k", 5), d("k", 20), "A"),
		`"B"`:         c.UpdateZoneKeyRange(ns, d("k", 50), d("k", 60), "B"),
		`"shard9"`:    c.MoveChunk(ns, d("k", 0), "shard9"),
		"$near2":      second(col.Find(d("k", d("$near2", 1)))),
		"$search":     second(col.Aggregate([]bson.D{d("$search", d())})),
		"ReplaceOne":  second(col.UpdateOne(d("k", 1), d("v", 1))),
		"UpdateOne":   second(col.ReplaceOne(d("k", 1), d("$set", d("v", 1)))),
		"slice":       second(col.InsertMany(d("k", 1))),
		"negative":    second(col.Find(nil, cluster.FindOptions{Skip: -1})),
		"in one":      second(col.Find(nil, cluster.FindOptions{}, cluster.FindOptions{})),
		"bson.D":      second(col.CreateIndex(bson.M{"a": 1, "b": 1})),
		"order":       second(col.Find(nil, cluster.FindOptions{Sort: bson.M{"b": 1, "a": 1}})),
		"namespace":   second(c.ShardCollection("orders", col.Key())),
		"key is empt": second(c.ShardCollection("t.d", shardkey.Pattern{})),
	} {
		assert.ErrorContains(t, err, cause)
	}
}

func TestCallersCannotReachStoredBytes(t *testing.T) {
	_, col := byHand(t, cluster.Options{})
	given := documents(t, 0, 2, 50, rising)
	_, err := col.InsertMany(given)
	require.NoError(t, err)
	want := documents(t, 0, 2, 50, rising)

	modified, err := col.FindOneAndUpdate(d("k", 0), d("$set", d("k", int64(0))))
	require.NoError(t, err)
	distinct, err := col.Distinct("pad", nil)
	require.NoError(t, err)
	piped, err := col.Aggregate([]bson.D{})
	require.NoError(t, err)
	for _, handed := range [][]byte{given[0], find(t, col, nil)[0], modified.Doc, distinct.Values[0].Value, piped.Docs[1], col.Chunks()[1].Min.Document()} {
		clear(handed)
	}
	assert.Equal(t, want, find(t, col, nil))
	assert.Equal(t, "{k: 100}", col.Chunks()[1].Min.String())
}

func TestARefusalNeverRestsOnAnOldKey(t *testing.T) {
	c, col := sharded(t, cluster.Options{}, `{k: 1}`)
	stale := c.NewRouter().Collection(ns)
	count(t, stale, nil)
	require.NoError(t, col.Drop())
	_, err := stale.InsertOne(d("k", bson.A{1}))
	assert.NoError(t, err)
}

func heap() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func TestMemoryReturns(t *testing.T) {
	const docs, size = 20_000, 500
	for name, shrink := range map[string]func(*cluster.Collection) error{
		"delete": func(col *cluster.Collection) error {
			_, err := col.DeleteMany(d("_id", d("$gte", 100)))
			return err
		},
		"update": func(col *cluster.Collection) error {
			_, err := col.UpdateMany(nil, d("$unset", d("pad", 1)))
			return err
		},
		"drop": (*cluster.Collection).Drop,
	} {
		empty := heap()
		c, col := sharded(t, cluster.Options{ChunkSize: 256 * kb}, `{k: 1}`)
		load(t, col, 0, docs, size, func(i int) bson.D { return d("k", i*7919%docs) })
		require.NoError(t, c.Settle())
		assert.Less(t, heap()-empty, int64(2*docs*size), "dead documents never outweigh the living")
		require.NoError(t, shrink(col))
		assert.Less(t, heap()-empty, int64(docs*size/3), name)
	}
}

func TestCallersCannotReachIndexesOrFigures(t *testing.T) {
	c, col := sharded(t, cluster.Options{}, `{k: 1}`)
	load(t, col, 0, 10, 0, func(int) bson.D { return d("k", "same") })
	key, err := bson.Marshal(d("pad", 1))
	require.NoError(t, err)
	partial, err := bson.Marshal(d("k", "same"))
	require.NoError(t, err)
	_, err = col.CreateIndex(bson.Raw(key), cluster.IndexOptions{PartialFilter: bson.Raw(partial)})
	require.NoError(t, err)
	indexes, err := col.Indexes()
	require.NoError(t, err)
	analysis, err := col.AnalyzeShardKey(col.Key())
	require.NoError(t, err)

	clear(key)
	clear(partial)
	clear(analysis.KeyCharacteristics.MostCommonValues[0].Value)

	after, err := col.Indexes()
	require.NoError(t, err)
	require.Equal(t, fmt.Sprint(indexes), fmt.Sprint(after))
	require.EqualValues(t, 10, count(t, col, d("k", "same")))
	require.NoError(t, c.Check())
}

func TestCurrentDateIsTheVirtualTime(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	_, err := col.InsertOne(d("k", 1))
	require.NoError(t, err)
	c.Advance(90 * time.Minute)
	_, err = col.UpdateOne(d("k", 1), d("$currentDate", d("at", true, "stamp", d("$type", "timestamp"))))
	require.NoError(t, err)

	found, err := col.Find(d("at", c.Now(), "stamp", d("$gt", bson.Timestamp{T: uint32(c.Now().Unix())}, "$lt", bson.Timestamp{T: uint32(c.Now().Unix()) + 1})))
	require.NoError(t, err)
	assert.Len(t, found.Docs, 1)
}

func TestBatchesThatAreTakenBackLeaveNoWaste(t *testing.T) {
	_, col := sharded(t, cluster.Options{}, `{k: "hashed"}`)
	docs := documents(t, 0, 1000, 100, rising)
	_, err := col.InsertOne(docs[0])
	require.NoError(t, err)
	before := heap()
	for range 200 {
		_, err := col.InsertMany(docs)
		require.ErrorIs(t, err, cluster.ErrDuplicateKey)
	}
	assert.Less(t, heap()-before, int64(512*kb))
}
