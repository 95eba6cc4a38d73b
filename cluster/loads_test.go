package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/cluster"
)

func TestANewDatabaseGoesToTheEmptiestShard(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	emptiest := func() cluster.ShardID {
		route, err := c.Fork().Collection("new.c").Target(nil)
		require.NoError(t, err)
		again, err := c.Collection("new.c").Target(nil)
		require.NoError(t, err)
		assert.Equal(t, route.Shards, again.Shards)
		return route.Shards[0]
	}
	load(t, col, 0, 250, 100, rising)
	assert.EqualValues(t, "shard2", emptiest())
	load(t, c.Collection("plain.c"), 0, 100, 100, rising)
	assert.EqualValues(t, "shard0", emptiest())
	require.NoError(t, c.MovePrimary("plain", "shard0"))
	assert.EqualValues(t, "shard2", emptiest())
	require.NoError(t, c.MoveChunk(ns, d("k", 100), "shard2"))
	assert.EqualValues(t, "shard1", emptiest())
	require.NoError(t, c.DropDatabase("plain"))
	_, err := col.DeleteMany(d("k", d("$lt", 100)))
	require.NoError(t, err)
	assert.EqualValues(t, "shard0", emptiest())
}
