package clustertest_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/clustertest"
	"github.com/shardarium/shardarium/shardkey"
)

const ns = "shop.orders"

// A shop has orders for users 0 to 199, all on shard0 of two.
type shop struct {
	*testing.T
	*cluster.Cluster
	orders *mongo.Collection
}

func newShop(t *testing.T, o cluster.Options) shop {
	o.Shards = 2
	client, c := clustertest.New(t, o)
	_, err := c.ShardCollection(ns, shardkey.MustParse(`{user: 1}`))
	require.NoError(t, err)
	s := shop{t, c, client.Database("shop").Collection("orders")}
	s.insert(200, func(i int) bson.M { return bson.M{"_id": i, "user": i} })
	return s
}

func (s shop) insert(n int, doc func(i int) bson.M) {
	docs := make([]bson.M, n)
	for i := range docs {
		docs[i] = doc(i)
	}
	_, err := s.orders.InsertMany(s.Context(), docs)
	require.NoError(s, err)
}

// moveUpperHalf sends users from 100 on to shard1.
func (s shop) moveUpperHalf() {
	require.NoError(s, s.SplitAt(ns, bson.M{"user": 100}))
	require.NoError(s, s.MoveChunk(ns, bson.M{"user": 100}, "shard1"))
}

func (s shop) finds(filters ...bson.M) func() {
	return func() {
		for _, filter := range filters {
			require.NoError(s, s.orders.FindOne(s.Context(), filter).Err())
		}
	}
}

// complaint is a test that keeps its failure.
type complaint string

func (*complaint) Helper() {}

func (c *complaint) Errorf(format string, args ...any) { *c += complaint(fmt.Sprintf(format, args...)) }

func failure(t *testing.T, assertion func(clustertest.T) bool) string {
	t.Helper()
	var c complaint
	assert.False(t, assertion(&c))
	return string(c)
}

func TestAssertSingleShard(t *testing.T) {
	s := newShop(t, cluster.Options{})
	s.moveUpperHalf()
	assert.True(t, clustertest.AssertSingleShard(t, s.Cluster, s.finds(bson.M{"user": 1}, bson.M{"user": 2})))
	fails := func(block func()) string {
		return failure(t, func(t clustertest.T) bool { return clustertest.AssertSingleShard(t, s.Cluster, block) })
	}
	assert.Equal(t, `the block touched 2 shards, not one:
  find {user: 1} on shop.orders reached [shard0]
  find {user: 150} on shop.orders reached [shard1]`, fails(s.finds(bson.M{"user": 1}, bson.M{"user": 2}, bson.M{"user": 150})))
	assert.Equal(t, "the block ran nothing on a sharded collection", fails(func() {}))
}

func TestAssertTargetedFiresWhileTheDataIsOnOneShard(t *testing.T) {
	s := newShop(t, cluster.Options{})
	for range 2 {
		assert.True(t, clustertest.AssertTargeted(t, s.Cluster, s.finds(bson.M{"user": 1}, bson.M{"user": bson.M{"$gt": 5}})))
		assert.Equal(t, `scatter-gather: these go to every shard that holds their collection:
  find {_id: 7} on shop.orders does not narrow the shard key {user: 1}
  update {paid: true} on shop.orders does not narrow the shard key {user: 1}`, failure(t, func(c clustertest.T) bool {
			return clustertest.AssertTargeted(c, s.Cluster, func() {
				s.finds(bson.M{"user": 1}, bson.M{"_id": 7})()
				_, err := s.orders.UpdateMany(t.Context(), bson.M{"paid": true}, bson.M{"$set": bson.M{"sent": true}})
				require.NoError(t, err)
			})
		}))
		if len(s.Collection(ns).Chunks()) == 1 {
			s.moveUpperHalf()
		}
	}
}

func TestAssertTargetedSeesThroughAnyLayout(t *testing.T) {
	client, c := clustertest.New(t, cluster.Options{Shards: 1})
	_, err := c.ShardCollection(ns, shardkey.MustParse(`{user: "hashed", day: 1}`))
	require.NoError(t, err)
	counts := func(filter bson.M) func() {
		return func() {
			_, err := client.Database("shop").Collection("orders").CountDocuments(t.Context(), filter)
			require.NoError(t, err)
		}
	}
	clustertest.AssertTargeted(t, c, counts(bson.M{"user": bson.M{"$in": bson.A{1, 2}}}))
	for _, filter := range []bson.M{{}, {"day": 1}, {"user": bson.M{"$gt": 1}}, {"$or": bson.A{bson.M{"user": 1}, bson.M{"day": 1}}}} {
		assert.Contains(t, failure(t, func(t clustertest.T) bool { return clustertest.AssertTargeted(t, c, counts(filter)) }), `key {user: "hashed", day: 1}`)
	}
}

func TestAssertionsSeeJoins(t *testing.T) {
	s := newShop(t, cluster.Options{})
	s.moveUpperHalf()
	joinsOn := func(field string) func() {
		return func() {
			_, err := s.orders.Aggregate(t.Context(), []bson.M{
				{"$match": bson.M{"user": 1}},
				{"$lookup": bson.M{"from": "orders", "localField": field, "foreignField": field, "as": "same"}},
			})
			require.NoError(t, err)
		}
	}
	assert.True(t, clustertest.AssertTargeted(t, s.Cluster, joinsOn("user")))
	assert.True(t, clustertest.AssertSingleShard(t, s.Cluster, joinsOn("user")))
	assert.Contains(t, failure(t, func(c clustertest.T) bool {
		return clustertest.AssertTargeted(c, s.Cluster, joinsOn("_id"))
	}), "uses shop.orders without its shard key")
	assert.Contains(t, failure(t, func(c clustertest.T) bool {
		return clustertest.AssertSingleShard(c, s.Cluster, joinsOn("_id"))
	}), "touched 2 shards")
}

func TestAssertBalanced(t *testing.T) {
	s := newShop(t, cluster.Options{})
	require.NoError(t, s.Settle())
	message := failure(t, func(t clustertest.T) bool { return clustertest.AssertBalanced(t, s.Cluster, ns, 1.2) })
	assert.Contains(t, message, "shop.orders is not balanced: its fullest shard holds 2.00 times the mean, over the limit of 1.2")
	assert.Contains(t, message, "the balancer waits for a gap")
	assert.Contains(t, message, "shard0: 200 documents, 4800 bytes, 1 chunks") // 5 + 9 + 10 bytes each

	require.NoError(t, s.Configure(func(s *cluster.Settings) { s.ChunkSize = 100 }))
	require.NoError(t, s.Settle())
	assert.True(t, clustertest.AssertBalanced(t, s.Cluster, ns, 1.2))
}

func TestAssertNoJumbo(t *testing.T) {
	s := newShop(t, cluster.Options{ChunkSize: 240})
	assert.True(t, clustertest.AssertNoJumbo(t, s.Cluster, ns))
	fails := func() string {
		return failure(t, func(t clustertest.T) bool { return clustertest.AssertNoJumbo(t, s.Cluster, ns) })
	}
	s.insert(50, func(i int) bson.M { return bson.M{"_id": 1000 + i, "user": 7} })
	assert.Equal(t, "shop.orders has jumbo chunks:\n  {user: 7} on shard0 has 51 documents, and a migration takes 20", fails())
	require.NoError(t, s.Settle())
	assert.Contains(t, fails(), "[{user: 7}, {user: 8}) on shard0 is flagged")
}

func TestAssertZonesHold(t *testing.T) {
	s := newShop(t, cluster.Options{})
	fails := func() string {
		return failure(t, func(t clustertest.T) bool { return clustertest.AssertZonesHold(t, s.Cluster, ns) })
	}
	assert.Equal(t, "shop.orders has no zone ranges", fails())
	require.NoError(t, s.AddShardToZone("shard1", "eu"))
	require.NoError(t, s.UpdateZoneKeyRange(ns, bson.M{"user": 10}, bson.M{"user": 20}, "eu"))
	assert.Equal(t, `the zones of shop.orders do not hold:
  the chunk [{user: MinKey}, {user: MaxKey}) has keys of zone "eu" and lies on shard0, which is not in it`, fails())
	require.NoError(t, s.Settle())
	assert.True(t, clustertest.AssertZonesHold(t, s.Cluster, ns))
}

func TestAMisspeltCollectionPassesNothing(t *testing.T) {
	c := newShop(t, cluster.Options{}).Cluster
	for _, assertion := range []func(clustertest.T) bool{
		func(t clustertest.T) bool { return clustertest.AssertBalanced(t, c, "shop.order", 2) },
		func(t clustertest.T) bool { return clustertest.AssertNoJumbo(t, c, "shop.order") },
		func(t clustertest.T) bool { return clustertest.AssertZonesHold(t, c, "shop.order") },
	} {
		assert.Equal(t, `"shop.order" is not a sharded collection`, failure(t, assertion))
	}
}

func TestAnAssertionThatSawNoRoutingFails(t *testing.T) {
	s := newShop(t, cluster.Options{Version: cluster.MongoDB70})
	s.moveUpperHalf()
	blocks := map[string]func(){
		"ran nothing":  func() {},
		"not sharded":  func() { _ = s.orders.Database().Collection("ordres").FindOne(t.Context(), bson.M{}) },
		"were refused": func() { _, _ = s.orders.DeleteOne(t.Context(), bson.M{"status": "open"}) },
	}
	for want, block := range blocks {
		assert.Contains(t, failure(t, func(t clustertest.T) bool { return clustertest.AssertTargeted(t, s.Cluster, block) }), want)
		assert.Contains(t, failure(t, func(t clustertest.T) bool { return clustertest.AssertSingleShard(t, s.Cluster, block) }), want)
	}
}
