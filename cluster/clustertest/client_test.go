package clustertest_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/clustertest"
	"github.com/shardarium/shardarium/cluster/wire"
)

// A synctest bubble fails if a goroutine outlives it, and its clock moves only if something waits on a timer.
func TestCleanupLeavesNothingAndWaitsForNothing(t *testing.T) {
	var client *mongo.Client
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		t.Cleanup(func() { assert.Zero(t, time.Since(start)) })
		s := newShop(t, cluster.Options{})
		client = s.orders.Database().Client()
		_, err := s.orders.Find(t.Context(), bson.M{}, options.Find().SetBatchSize(1)) // left open
		require.NoError(t, err)
		assert.Equal(t, s.Options().Start, s.Now())
	})
	assert.ErrorIs(t, client.Ping(t.Context(), nil), mongo.ErrClientDisconnected)
}

func TestTheCodeUnderTestMayCloseTheClient(t *testing.T) {
	client, _ := clustertest.New(t)
	assert.NoError(t, client.Disconnect(t.Context()))
}

func TestAnOpenCursorSeesEachDocumentOnceAcrossAMigration(t *testing.T) {
	for _, sort := range []bson.D{nil, {{Key: "user", Value: -1}}} {
		s := newShop(t, cluster.Options{})
		require.NoError(t, s.SplitAt(ns, bson.M{"user": 100}))
		m, err := s.StartMoveChunk(ns, bson.M{"user": 100}, "shard1")
		require.NoError(t, err)

		// A cursor opens in each phase, and all read a batch in each later one.
		seen := map[*mongo.Cursor][]int{}
		read := func(most int) {
			for cursor := range seen {
				for n := 0; n < most && cursor.Next(t.Context()); n++ {
					seen[cursor] = append(seen[cursor], int(cursor.Current.Lookup("_id").AsInt64()))
				}
				require.NoError(t, cursor.Err())
			}
		}
		for phase := cluster.Cloning; phase != cluster.Done; {
			last := phase == cluster.DeletingRange
			cursor, err := s.orders.Find(t.Context(), bson.M{}, options.Find().SetBatchSize(10).SetSort(append(bson.D{}, sort...)))
			require.NoError(t, err)
			seen[cursor] = nil
			read(10)
			require.NotZero(t, cursor.ID())
			if last { // the cursors from before the commit keep the donor's orphans, however long they stay open
				s.Advance(time.Hour)
				require.EqualValues(t, 100, s.Collection(ns).Distribution().Shards[0].Orphans.Documents)
				_, err = m.Step()
				require.ErrorIs(t, err, cluster.ErrConflictingOperation)
				read(1000)
			}
			phase, err = m.Step()
			require.NoError(t, err)
		}
		donor := s.Collection(ns).Distribution().Shards[0]
		require.Equal(t, []int64{100, 0}, []int64{donor.Documents, donor.Orphans.Documents})

		require.Len(t, seen, 4)
		for _, ids := range seen {
			assert.Len(t, ids, 200)
			assert.Len(t, slices.Compact(slices.Sorted(slices.Values(ids))), 200)
		}
	}
}

func TestTheDriverSeesAnOutage(t *testing.T) {
	s := newShop(t, cluster.Options{})
	s.moveUpperHalf()
	require.NoError(t, s.Stop("shard1", 0, 1))
	s.finds(bson.M{"user": 1})()
	var refusal mongo.ServerError
	require.ErrorAs(t, s.orders.FindOne(t.Context(), bson.M{"user": 150}).Err(), &refusal)
	assert.True(t, refusal.HasErrorCode(133))
	require.NoError(t, s.Start("shard1"))
	s.finds(bson.M{"user": 150})()
}

func TestAnElectionFailsNoWrite(t *testing.T) {
	s := newShop(t, cluster.Options{})
	s.moveUpperHalf()
	for user := range 200 {
		if user%50 == 0 {
			require.NoError(t, s.Start("shard1"))
			require.NoError(t, s.StopPrimary("shard1"))
		}
		_, err := s.orders.UpdateOne(t.Context(), bson.M{"user": 199 - user}, bson.M{"$set": bson.M{"paid": true}})
		require.NoError(t, err)
	}
	paid, err := s.orders.CountDocuments(t.Context(), bson.M{"paid": true})
	require.NoError(t, err)
	assert.EqualValues(t, 200, paid)
}

func TestDocumentsFollowTheApplicationsClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, err := cluster.New(cluster.Options{})
		require.NoError(t, err)
		clustertest.Connect(t, c.Router())
		stamp := func() time.Time {
			touched, err := c.Collection(ns).FindOneAndUpdate(nil, bson.M{"$currentDate": bson.M{"at": true}},
				cluster.ModifyOptions{Upsert: true, ReturnNew: true})
			require.NoError(t, err)
			return touched.Doc.Lookup("at").Time()
		}
		assert.WithinDuration(t, time.Now(), stamp(), 0)

		ctx, stop := context.WithTimeout(t.Context(), 3*time.Second)
		defer stop()
		wire.Pace(ctx, c, wire.DefaultPace)
		require.NoError(t, c.Settle())
		assert.WithinDuration(t, time.Now(), stamp(), 0, "neither the pace nor Settle moves it")

		c.Advance(time.Hour)
		assert.WithinDuration(t, time.Now().Add(time.Hour), stamp(), 0)
	})
}
