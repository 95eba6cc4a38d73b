package cluster_test

// These tests are of places where two features meet.

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/cluster"
)

func TestMergingIntoTheSourceReachesEachDocumentOnce(t *testing.T) {
	col := newCluster(t, cluster.Options{}).Collection(ns)
	load(t, col, 0, 1000, 64*kb, rising) // several batches, and enough dead bytes to repack
	_, err := col.DeleteMany(d("k", d("$lt", 300)))
	require.NoError(t, err)
	_, err = col.Aggregate([]bson.D{d("$set", d("seen", true)), d("$merge", "c")})
	require.NoError(t, err)
	assert.EqualValues(t, 700, count(t, col, d("seen", true)))
}

func TestMergingNewDocumentsIntoASmallSourceEnds(t *testing.T) {
	col := newCluster(t, cluster.Options{}).Collection(ns)
	load(t, col, 0, 1000, 0, rising)
	_, err := col.Aggregate([]bson.D{d("$project", d("_id", 0)), d("$merge", "c")})
	require.NoError(t, err)
	assert.EqualValues(t, 2000, estimate(t, col))
}

func TestAUnionOutlivesTheContextOfItsFirstBatch(t *testing.T) {
	c := newCluster(t, cluster.Options{})
	load(t, c.Collection("t.other"), 0, 1000, 0, rising)
	load(t, c.Collection(ns), 0, 10, 0, rising)
	cursor, err := c.Collection(ns).AggregateCursor([]bson.D{d("$unionWith", "other")})
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	first, err := cursor.Next(ctx, 100)
	require.NoError(t, err)
	cancel()
	rest, err := cursor.Next(t.Context(), 2000)
	require.NoError(t, err)
	assert.Equal(t, 1010, len(first.Docs)+len(rest.Docs))
}

func TestOptionsDoNotTakeAHandleOutOfItsTransaction(t *testing.T) {
	c, accounts := bank(t, cluster.Options{})
	tx := c.StartTransaction()
	require.NoError(t, credit(accounts.In(tx).With(cluster.CallOptions{Context: t.Context()}), 1, 5))
	require.NoError(t, tx.Abort())
	assert.Equal(t, untouched, cash(t, accounts))
}

func TestAnInsertThatWaitsKeepsItsGeneratedIDToItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, cluster.Options{})
		col := c.Collection(ns)
		_, err := col.CreateIndex(d("u", 1), cluster.IndexOptions{Unique: true})
		require.NoError(t, err)
		tx := c.StartTransaction()
		_, err = col.In(tx).InsertOne(d("u", 1))
		require.NoError(t, err)
		waited := make(chan error)
		go func() {
			_, err := col.InsertOne(d("u", 1))
			waited <- err
		}()
		synctest.Wait()
		_, err = col.InsertOne(d("u", 2))
		require.NoError(t, err)
		require.NoError(t, tx.Abort())
		assert.NoError(t, <-waited)
	})
}

func TestAPolicyMayLookAtTransactions(t *testing.T) {
	var c *cluster.Cluster
	open := -1
	c, _ = sharded(t, cluster.Options{Policy: func(balancer.Snapshot) balancer.Plan {
		open = len(c.Transactions())
		return balancer.Plan{}
	}}, `{k: 1}`)
	c.StartTransaction()
	require.NoError(t, c.Settle())
	assert.Equal(t, 1, open)
}

func TestOutWaitsForATransactionOnlyAsLongAsItMay(t *testing.T) {
	c, accounts := bank(t, cluster.Options{})
	target := c.Collection("t.target")
	load(t, target, 0, 1, 0, rising)
	tx := c.StartTransaction()
	require.NoError(t, credit(target.In(tx), 0, 1))
	_, err := accounts.With(cluster.CallOptions{MaxTime: time.Millisecond}).Aggregate([]bson.D{d("$out", "target")})
	require.ErrorIs(t, err, cluster.Code(50))
	_, err = tx.Commit()
	assert.NoError(t, err)
}

func TestASnapshotOfWhatIsGoneIsRefused(t *testing.T) {
	for name, remove := range map[string]func(*cluster.Collection) error{
		"drop": (*cluster.Collection).Drop,
		"an empty $out": func(col *cluster.Collection) error {
			_, err := col.Aggregate([]bson.D{d("$match", d("k", -1)), d("$out", "c")})
			return err
		},
	} {
		c := newCluster(t, cluster.Options{})
		col := c.Collection(ns)
		load(t, col, 0, 3, 0, rising)
		then := col.With(cluster.CallOptions{AtClusterTime: c.KeepSnapshot()})
		require.NoError(t, remove(col))
		_, err := then.Find(nil)
		assert.ErrorIs(t, err, cluster.Code(246), name)
	}
}

func TestClosingAStreamWakesItsReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, accounts := bank(t, cluster.Options{})
		stream, err := accounts.Watch(nil)
		require.NoError(t, err)
		go func() {
			synctest.Wait()
			stream.Close()
		}()
		batch, err := stream.Next(context.Background(), 1)
		require.NoError(t, err)
		assert.True(t, batch.Last)
	})
}
