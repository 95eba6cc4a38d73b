package clustertest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
)

// These are the cases in which MongoDB itself differs from one unsharded server, so the machine avoids or allowed them.

func (s shop) count(filter bson.M) int64 {
	n, err := s.Collection(ns).CountDocuments(filter)
	require.NoError(s, err)
	return n
}

func TestAnIDMayRepeatAcrossShards(t *testing.T) {
	s := newShop(t, cluster.Options{OrphanDelay: cluster.NoDelay})
	s.moveUpperHalf()
	orders := s.Collection(ns)
	_, err := orders.InsertOne(bson.M{"_id": 1, "user": 2})
	assert.ErrorIs(t, err, cluster.ErrDuplicateKey)
	_, err = orders.InsertOne(bson.M{"_id": 1, "user": 150})
	require.NoError(t, err)
	assert.EqualValues(t, 2, s.count(bson.M{"_id": 1}))

	assert.ErrorIs(t, s.MoveChunk(ns, bson.M{"user": 150}, "shard0"), cluster.ErrOperationFailed)
	result, err := orders.DeleteOne(bson.M{"_id": 1})
	require.NoError(t, err)
	assert.EqualValues(t, 2, result.Deleted)
}

func TestAnOrphanKeepsItsIDAndInflatesTheEstimate(t *testing.T) {
	s := newShop(t, cluster.Options{})
	s.moveUpperHalf()
	orders := s.Collection(ns)
	estimate, err := orders.EstimatedDocumentCount()
	require.NoError(t, err)
	assert.Equal(t, []int64{300, 200}, []int64{estimate, s.count(nil)})

	moveBack := func() error {
		_, err := orders.UpdateOne(bson.M{"user": 150}, bson.M{"$set": bson.M{"user": 5}})
		return err
	}
	assert.ErrorIs(t, moveBack(), cluster.ErrDuplicateKey)
	assert.EqualValues(t, 1, s.count(bson.M{"user": 150}))
	s.Advance(15 * time.Minute)
	assert.NoError(t, moveBack())
}

func TestALimitWithoutASortDependsOnTheLayout(t *testing.T) {
	s := newShop(t, cluster.Options{})
	first := func() int64 {
		found, err := s.Collection(ns).FindOne(nil)
		require.NoError(t, err)
		return found.Docs[0].Lookup("user").AsInt64()
	}
	before := first()
	require.NoError(t, s.SplitAt(ns, bson.M{"user": 100}))
	require.NoError(t, s.MoveChunk(ns, bson.M{"user": 0}, "shard1"))
	assert.NotEqual(t, before, first())
}

func TestWritesThatOnlyMongoDB50Refuses(t *testing.T) {
	paid, some := bson.M{"$set": bson.M{"paid": true}}, bson.M{"user": bson.M{"$gte": 0}}
	for version, refuses := range map[cluster.Version]bool{cluster.MongoDB50: true, cluster.MongoDB80: false} {
		s := newShop(t, cluster.Options{Version: version})
		s.moveUpperHalf()
		orders := s.Collection(ns)
		check := func(code cluster.Code) func(any, error) {
			return func(_ any, err error) {
				t.Helper()
				if refuses {
					assert.ErrorIs(t, err, code)
				} else {
					assert.NoError(t, err)
				}
			}
		}
		check(cluster.ErrInvalidOptions)(orders.UpdateOne(some, paid))
		check(cluster.ErrShardKeyNotFound)(orders.DeleteOne(some))
		check(cluster.ErrShardKeyNotFound)(orders.FindOneAndUpdate(bson.M{"_id": 5}, paid))
		check(cluster.ErrShardKeyNotFound)(orders.UpdateOne(bson.M{"_id": 500}, paid, cluster.UpdateOptions{Upsert: true}))
		check(cluster.Code(31025))(orders.UpdateOne(bson.M{"_id": 6}, bson.M{"$set": bson.M{"user": 7}}))
	}
}

func TestOnMongoDB50AReplacementGoesWhereItsOwnKeyPoints(t *testing.T) {
	s := newShop(t, cluster.Options{Version: cluster.MongoDB50})
	s.moveUpperHalf()
	result, err := s.Collection(ns).ReplaceOne(bson.M{"_id": 1}, bson.M{"user": 150})
	require.NoError(t, err)
	assert.Zero(t, result.Matched)
}

// A gap of three chunk sizes is no margin if one document outweighs it.
func TestDocumentsLargerThanAChunkKeepTheBalancerGoing(t *testing.T) {
	s := newShop(t, cluster.Options{ChunkSize: 1000})
	_, err := s.Collection(ns).DeleteMany(nil)
	require.NoError(t, err)
	s.insert(1, func(int) bson.M { return bson.M{"user": 1, "text": strings.Repeat("x", 4000)} })
	assert.ErrorContains(t, s.Settle(), "goes in circles")
	assert.EqualValues(t, 1, s.count(nil))
}
