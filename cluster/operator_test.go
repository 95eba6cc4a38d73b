package cluster_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
)

// lopsided has 100 documents of 128 bytes on the first of two shards, with so many values of the key.
func lopsided(t *testing.T, values int) (*cluster.Cluster, *cluster.Collection) {
	c, err := cluster.New(cluster.Options{Shards: 2, ChunkSize: 2 << 10})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Check()) })
	col, err := c.ShardCollection("a.b", shardkey.MustParse("{k: 1}"))
	require.NoError(t, err)
	for i := range 100 {
		_, err := col.InsertOne(bson.M{"_id": i, "k": i % values, "pad": strings.Repeat("x", 97)})
		require.NoError(t, err)
	}
	return c, col
}

func TestTheBalancerWaitsForItsWindowUnlessThatIsRemoved(t *testing.T) {
	c, col := lopsided(t, 100)
	require.NoError(t, c.Configure(func(s *cluster.Settings) { s.Window = balancer.Window{Start: 2 * time.Hour, Stop: 3 * time.Hour} }))
	c.Advance(time.Hour)
	assert.Zero(t, col.Distribution().Migrations)

	freed := c.Fork()
	require.NoError(t, freed.Configure(func(s *cluster.Settings) { s.Window = balancer.Window{} }))
	freed.Advance(time.Minute)
	assert.NotZero(t, freed.Collection("a.b").Distribution().Migrations)

	c.Advance(time.Hour - time.Second)
	assert.Zero(t, col.Distribution().Migrations)
	c.Advance(time.Minute)
	assert.NotZero(t, col.Distribution().Migrations)
}

func TestBalanceJumboMovesWhatWouldBeFlagged(t *testing.T) {
	for _, forced := range []bool{false, true} {
		c, col := lopsided(t, 3) // each value is just over two chunk sizes
		require.NoError(t, c.Configure(func(s *cluster.Settings) { s.BalanceJumbo = forced }))
		require.NoError(t, c.Settle())
		assert.Equal(t, forced, col.Distribution().Migrations > 0)
	}
}

func TestDefragmentingMergesNeighboursAndSmallChunks(t *testing.T) {
	c, col := lopsided(t, 100)
	for _, n := range []int{10, 20, 22, 30} {
		require.NoError(t, c.SplitAt("a.b", bson.M{"k": n}))
	}
	require.NoError(t, c.MoveChunk("a.b", bson.M{"k": 20}, "shard1", cluster.MoveOptions{WaitForDelete: true}))
	require.NoError(t, c.ConfigureCollectionBalancing("a.b", func(s *cluster.CollectionSettings) {
		s.ChunkSize, s.Defragment = 8<<10, true // so large that the balancer has nothing else to do
	}))
	require.NoError(t, c.Settle())
	assert.Len(t, col.Chunks(), 1)
	assert.False(t, c.Collections()[0].Settings.Defragment)
}

func TestMergeAllChunksOnShardSparesRecentChunks(t *testing.T) {
	c, col := lopsided(t, 100)
	require.NoError(t, c.StopBalancer())
	require.NoError(t, c.SplitAt("a.b", bson.M{"k": 10}))
	require.NoError(t, c.MergeAllChunksOnShard("a.b", "shard0"))
	assert.Len(t, col.Chunks(), 2)
	c.Advance(6 * time.Minute)
	require.NoError(t, c.MergeAllChunksOnShard("a.b", "shard1"))
	assert.Len(t, col.Chunks(), 2)
	require.NoError(t, c.MergeAllChunksOnShard("a.b", "shard0"))
	assert.Len(t, col.Chunks(), 1)
}

func TestAnUnshardedCollectionStaysWhereItWasPutAndHoldsUpADrain(t *testing.T) {
	c, col := lopsided(t, 100)
	require.NoError(t, c.Settle())
	require.NoError(t, c.UnshardCollection("a.b", "shard0"))
	require.NoError(t, c.MovePrimary("a", "shard1"))
	for range 2 {
		drain, err := c.RemoveShard("shard0")
		require.NoError(t, err)
		assert.Equal(t, []cluster.Namespace{"a.b"}, drain.Collections)
	}
	require.NoError(t, c.MoveCollection("a.b", "shard1"))
	drain, err := c.RemoveShard("shard0")
	require.NoError(t, err)
	assert.Equal(t, cluster.DrainCompleted, drain.State)
	found, err := col.Find(bson.M{"k": bson.M{"$gte": 0}})
	require.NoError(t, err)
	assert.Len(t, found.Docs, 100)
}
