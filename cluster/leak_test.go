package cluster

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/shardkey"
)

func TestAStoppedBalancerForgetsDroppedCollections(t *testing.T) {
	c, err := New(Options{})
	require.NoError(t, err)
	require.NoError(t, c.StopBalancer())
	for i := range 10 {
		col, err := c.ShardCollection(fmt.Sprint("t.c", i), shardkey.MustParse(`{k: 1}`))
		require.NoError(t, err)
		require.NoError(t, col.Drop())
	}
	require.Empty(t, c.balancing.awake)
}

func TestAMigrationRemembersEachWrittenDocumentOnce(t *testing.T) {
	c, err := New(Options{})
	require.NoError(t, err)
	col, err := c.ShardCollection("t.c", shardkey.MustParse(`{_id: 1}`))
	require.NoError(t, err)
	one := bson.M{"_id": 1}
	_, err = col.InsertOne(one)
	require.NoError(t, err)
	m, err := c.StartMoveChunk("t.c", one, "shard1")
	require.NoError(t, err)
	for range 100 {
		_, err := col.UpdateOne(one, bson.M{"$inc": bson.M{"n": 1}})
		require.NoError(t, err)
	}
	require.Len(t, m.state.changed, 1)
}
