package cluster_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
	"github.com/shardarium/shardarium/shardkey"
)

func TestAnOperationWaitsForAPrimary(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	load(t, col, 0, 300, 0, rising)
	waited := func(operation func() error) (time.Duration, error) {
		began := c.Now()
		err := operation()
		return c.Now().Sub(began), err
	}
	read := func(o cluster.CallOptions) func() error {
		return func() error {
			_, err := col.With(o).Find(d("k", 150))
			return err
		}
	}
	for _, operation := range []func() error{
		read(cluster.CallOptions{}),
		func() error { return c.SplitAt(ns, d("k", 150)) },
		func() error { _, err := col.CreateIndex(d("other", 1)); return err },
		func() error { _, err := col.UpdateOne(d("k", 1), d("$set", d("k", 101))); return err }, // moves there
	} {
		require.NoError(t, c.Start("shard1"))
		require.NoError(t, c.StopPrimary("shard1"))
		took, err := waited(operation)
		require.NoError(t, err)
		assert.Equal(t, cluster.ElectionTime, took)
	}

	require.NoError(t, c.StopPrimary("shard1")) // one member is left
	took, err := waited(read(cluster.CallOptions{}))
	assert.ErrorIs(t, err, cluster.ErrNoPrimary)
	assert.Equal(t, 15*time.Second, took)
	took, err = waited(read(cluster.CallOptions{MaxTime: 2 * time.Second}))
	assert.ErrorIs(t, err, cluster.Code(50))
	assert.Equal(t, 2*time.Second, took)
	took, err = waited(read(cluster.CallOptions{ReadPreference: router.SecondaryPreferred}))
	assert.NoError(t, err)
	assert.Zero(t, took)
}

func TestACallbackMayReadTheCluster(t *testing.T) {
	var c *cluster.Cluster
	looks := 0
	look := func() {
		looks++
		assert.Len(t, c.Status().Collections, 1)
		assert.EqualValues(t, 300, count(t, c.Collection(ns), nil))
	}
	c, col := sharded(t, cluster.Options{Shards: 2, ChunkSize: 1000, Policy: func(s balancer.Snapshot) balancer.Plan {
		look()
		return balancer.BySize(s)
	}}, `{k: 1}`)
	load(t, col, 0, 300, 100, rising)
	require.NoError(t, c.Settle())
	assert.Positive(t, looks)
	assert.Positive(t, perShard(col)[1])

	require.NoError(t, c.Configure(func(s *cluster.Settings) {
		look()
		s.ChunkSize = 2000
	}))
	require.NoError(t, c.ConfigureCollectionBalancing(ns, func(s *cluster.CollectionSettings) {
		look()
		s.NoBalance = true
	}))
	assert.EqualValues(t, 2000, c.Settings().ChunkSize)
	assert.True(t, c.Collections()[0].Settings.NoBalance)
}

func TestAUniqueIndexThatFailsOnOneShardStaysOnTheOthers(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	_, err := col.InsertMany([]bson.D{d("k", 1), d("k", 250), d("k", 250)})
	require.NoError(t, err)
	_, err = col.CreateIndex(d("k", 1, "u", 1), cluster.IndexOptions{Unique: true})
	require.ErrorIs(t, err, cluster.ErrDuplicateKey)

	_, err = col.InsertOne(d("k", 250))
	assert.NoError(t, err)
	assert.ErrorIs(t, c.MoveChunk(ns, d("k", 1), "shard2"), cluster.ErrOperationFailed, "shard2 lacks the index")
	_, err = col.InsertOne(d("k", 1))
	var refusal *cluster.Error
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, "E11000 duplicate key error collection: "+ns+" index: k_1_u_1 dup key: { k: 1, u: null }", refusal.Message)
	assert.Equal(t, "{keyPattern: {k: 1, u: 1}, keyValue: {k: 1, u: null}}", rawbson.FormatDocument(refusal.Details))
}

func TestAWriteThatNeedsSeveralShardsGoesToAll(t *testing.T) {
	for version, modified := range map[cluster.Version]int64{cluster.MongoDB80: 150, cluster.MongoDB70: 150, cluster.MongoDB50: 250} {
		c, col := byHand(t, cluster.Options{Version: version})
		load(t, col, 0, 300, 0, rising)
		touch := func(filter bson.D) cluster.WriteResult {
			result, err := col.UpdateMany(filter, d("$inc", d("n", 1)))
			require.NoError(t, err)
			return result
		}
		assert.Equal(t, []cluster.ShardID{"shard0"}, touch(d("k", d("$lt", 50))).Route.Shards)

		require.NoError(t, c.MoveChunk(ns, d("k", 0), "shard2")) // leaves 100 orphans, which only 5.0 writes
		result := touch(d("k", d("$lt", 150)))
		assert.True(t, result.Route.Broadcast)
		assert.Equal(t, []cluster.ShardID{"shard0", "shard1", "shard2"}, result.Route.Shards)
		assert.Equal(t, modified, result.Modified, version)
	}
}

func TestDrainingByDeleteOneExaminesOneDocumentEach(t *testing.T) {
	c := newCluster(t, cluster.Options{})
	col := c.Collection(ns)
	load(t, col, 0, 200, 0, rising)
	for range 200 {
		result, err := col.DeleteOne(nil)
		require.NoError(t, err)
		require.Equal(t, 1, result.Route.Work[0].Documents)
	}
	assert.Zero(t, estimate(t, col))
}

// BenchmarkGrowth times jobs whose cost must follow their size. Compare each at its two sizes.
func BenchmarkGrowth(b *testing.B) {
	jobs := map[string]func(n int) (job func()){
		"an $or of compound keys": func(n int) func() {
			_, col := sharded(b, cluster.Options{}, `{a: 1, b: 1}`)
			load(b, col, 0, n, 0, func(i int) bson.D { return d("a", i, "b", i) })
			var keys bson.A
			for i := range n {
				keys = append(keys, d("a", i, "b", i))
			}
			return func() { require.EqualValues(b, n, count(b, col, d("$or", keys))) }
		},
		"creating and dropping databases": func(n int) func() {
			c := newCluster(b, cluster.Options{})
			return func() {
				for i := range n {
					_, err := c.ShardCollection(fmt.Sprintf("db%d.c", i), shardkey.MustParse(`{k: 1}`))
					require.NoError(b, err)
				}
				for i := range n {
					require.NoError(b, c.DropDatabase(fmt.Sprint("db", i)))
				}
			}
		},
		"draining by DeleteOne": func(n int) func() {
			_, col := sharded(b, cluster.Options{}, `{k: "hashed"}`)
			docs := documents(b, 0, n, 0, rising)
			return func() {
				_, err := col.InsertMany(docs)
				for i := 0; err == nil && i < n; i++ {
					_, err = col.DeleteOne(nil)
				}
				require.NoError(b, err)
			}
		},
	}
	for _, name := range slices.Sorted(maps.Keys(jobs)) {
		for _, n := range []int{3000, 30_000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				job := jobs[name](n)
				for b.Loop() {
					job()
				}
			})
		}
	}
}
