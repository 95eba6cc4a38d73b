package cluster_test

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/router"
)

// happened returns the events that a stream has ready, without waiting.
func happened(t *testing.T, stream *router.Cursor) router.Batch {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	batch, err := stream.Next(ctx, math.MaxInt32)
	require.NoError(t, err)
	return batch
}

func kinds(batch router.Batch) (names []string) {
	for _, event := range batch.Docs {
		names = append(names, event.Lookup("operationType").StringValue())
	}
	return names
}

func TestAStreamSeesItsScope(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	watch := func(stream *router.Cursor, err error) *router.Cursor {
		require.NoError(t, err)
		t.Cleanup(stream.Close)
		return stream
	}
	database := col.Namespace().Database()
	ofCollection, ofDatabase, ofCluster := watch(col.Watch(nil)), watch(c.Watch(database, nil)), watch(c.Watch("", nil))

	load(t, col, 0, 1, 0, rising)
	require.NoError(t, c.MoveChunk(ns, d("k", 0), "shard1", cluster.MoveOptions{WaitForDelete: true}))
	_, err := col.UpdateOne(d("k", 0), d("$set", d("k", 250)))
	require.NoError(t, err)
	load(t, c.Collection("other.c"), 0, 1, 0, rising)
	require.NoError(t, c.DropDatabase(database))

	first := happened(t, ofCollection)
	assert.Equal(t, []string{"insert", "delete", "insert", "drop", "invalidate"}, kinds(first))
	assert.True(t, first.Last)
	assert.Equal(t, []string{"insert", "delete", "insert", "drop", "dropDatabase", "invalidate"}, kinds(happened(t, ofDatabase)))
	assert.Equal(t, []string{"insert", "delete", "insert", "insert", "drop", "dropDatabase"}, kinds(happened(t, ofCluster)))

	for i, event := range first.Docs[:4] {
		resumed := watch(col.Watch(nil, cluster.WatchOptions{ResumeAfter: event.Lookup("_id").Document()}))
		assert.Equal(t, kinds(first)[i+1:], kinds(happened(t, resumed)))
	}
	_, err = col.Watch(nil, cluster.WatchOptions{ResumeAfter: first.ResumeToken})
	assert.ErrorIs(t, err, cluster.Code(260))
	again := watch(col.Watch(nil, cluster.WatchOptions{StartAfter: first.ResumeToken}))
	load(t, col, 0, 1, 0, rising)
	assert.Equal(t, []string{"insert"}, kinds(happened(t, again)))
}

func TestALargeBatchIsLoggedInItsOwnOrder(t *testing.T) {
	_, col := sharded(t, cluster.Options{}, `{k: "hashed"}`)
	stream, err := col.Watch(nil)
	require.NoError(t, err)
	load(t, col, 0, 2000, 0, rising)
	events := happened(t, stream).Docs
	require.Len(t, events, 2000)
	for i, event := range events {
		require.EqualValues(t, i, event.Lookup("documentKey", "_id").Int64())
	}
}

func TestAStreamWaitsForAnEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, col := byHand(t, cluster.Options{})
		stream, err := col.Watch([]bson.D{d("$match", d("fullDocument.k", 2))})
		require.NoError(t, err)
		go func() {
			for i := range 3 {
				time.Sleep(time.Second)
				load(t, col, i, i+1, 0, rising)
			}
		}()
		batch, err := stream.Next(t.Context(), 10)
		require.NoError(t, err)
		require.Len(t, batch.Docs, 1)
		assert.EqualValues(t, 2, batch.Docs[0].Lookup("documentKey", "k").Int64())
	})
}

func TestAStreamCannotStartBeforeTheHistory(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	start := &bson.Timestamp{T: uint32(c.Now().Unix())}
	load(t, col, 0, 2, 0, rising)
	recent, err := c.Fork().Collection(ns).Watch(nil, cluster.WatchOptions{StartAtOperationTime: start})
	require.NoError(t, err)
	events := happened(t, recent).Docs
	require.Len(t, events, 2)

	load(t, col, 2, 30, 100_000, rising)
	_, err = col.Watch(nil, cluster.WatchOptions{StartAtOperationTime: start})
	assert.ErrorIs(t, err, cluster.Code(286))
	_, err = col.Watch(nil, cluster.WatchOptions{ResumeAfter: events[0].Lookup("_id").Document()})
	assert.ErrorIs(t, err, cluster.Code(286))
}
