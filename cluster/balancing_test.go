package cluster_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
)

func TestSettleReportsCircles(t *testing.T) {
	restless := func(s balancer.Snapshot) balancer.Plan {
		ch := slices.Collect(s.Table.All())[0]
		to := map[chunk.ShardID]chunk.ShardID{"shard0": "shard1", "shard1": "shard0"}[ch.Shard]
		return balancer.Plan{Moves: []balancer.Move{{Chunk: ch, To: to}}}
	}
	for _, delay := range []time.Duration{0, cluster.NoDelay} {
		c, _ := sharded(t, cluster.Options{Policy: restless, OrphanDelay: delay}, `{k: 1}`)
		assert.ErrorContains(t, c.Settle(), "goes in circles")
	}
}

func TestAPolicyCannotBreakTheCluster(t *testing.T) {
	plans := map[string]func(chunk.Chunk) balancer.Plan{
		"unknown shard": func(ch chunk.Chunk) balancer.Plan { return balancer.Plan{Moves: []balancer.Move{{Chunk: ch, To: "x"}}} },
		"no chunk":      func(chunk.Chunk) balancer.Plan { return balancer.Plan{Moves: []balancer.Move{{To: "shard1"}}} },
		"no key":        func(chunk.Chunk) balancer.Plan { return balancer.Plan{Splits: []shardkey.Key{{}}} },
		"a bound":       func(ch chunk.Chunk) balancer.Plan { return balancer.Plan{Splits: []shardkey.Key{ch.Min}} },
	}
	for name, plan := range plans {
		c, col := sharded(t, cluster.Options{Policy: func(s balancer.Snapshot) balancer.Plan {
			ch := s.Table.SetJumbo(s.Table.Pattern().Min(), true)
			return plan(ch)
		}}, `{k: 1}`)
		assert.ErrorContains(t, c.Settle(), "keeps failing", name)
		assert.False(t, col.Chunks()[0].Jumbo, name)
	}
}

func TestARepeatedIDStopsTheBalancerUntilItIsMended(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	_, err := col.InsertMany([]bson.D{d("_id", 1, "k", 1), d("_id", 1, "k", 101), d("_id", 2, "k", 200), d("_id", 1, "k", 201)})
	require.NoError(t, err)
	_, err = c.RemoveShard("shard2")
	require.NoError(t, err)
	require.NoError(t, c.StartBalancer())
	assert.ErrorIs(t, c.Settle(), cluster.ErrOperationFailed)
	failed := col.Distribution().FailedMigrations
	c.Advance(365 * 24 * time.Hour)
	assert.Equal(t, failed, col.Distribution().FailedMigrations)
	assert.EqualValues(t, 4, count(t, col, nil))

	_, err = col.DeleteOne(d("k", 201))
	require.NoError(t, err)
	require.NoError(t, c.Settle())
	drain, err := c.RemoveShard("shard2")
	require.NoError(t, err)
	assert.Equal(t, cluster.DrainCompleted, drain.State)
}

func TestTheBalancerSwitch(t *testing.T) {
	c, col := sharded(t, cluster.Options{ChunkSize: 8 * kb}, `{k: 1}`)
	require.NoError(t, c.StopBalancer())
	load(t, col, 0, 1000, 100, rising)
	require.NoError(t, c.Settle())
	c.Advance(time.Hour)
	assert.Len(t, col.Chunks(), 1)
	assert.Zero(t, c.BalancerStatus().Rounds)

	require.NoError(t, c.StartBalancer())
	require.NoError(t, c.DisableBalancing(ns))
	require.NoError(t, c.Settle())
	assert.Len(t, col.Chunks(), 1)
	require.NoError(t, c.EnableBalancing(ns))
	require.NoError(t, c.Settle())
	assert.NotContains(t, perShard(col), int64(0))
}

func TestTheAutoMergerJoinsNeighboursWithinAZone(t *testing.T) {
	c, col := sharded(t, cluster.Options{}, `{k: 1}`)
	require.NoError(t, c.AddShardToZone("shard0", "low"))
	require.NoError(t, c.UpdateZoneKeyRange(ns, d("k", bson.MinKey{}), d("k", 20), "low"))
	for at := 10; at <= 40; at += 10 {
		require.NoError(t, c.SplitAt(ns, d("k", at)))
	}
	c.Advance(time.Hour - 1)
	assert.Len(t, col.Chunks(), 5)
	c.Advance(24 * time.Hour)
	assert.Len(t, col.Chunks(), 2)
	assert.Len(t, eventsOf(c, cluster.ChunksMerged), 2)
}

func TestReshardingRewritesEverything(t *testing.T) {
	c, col := sharded(t, cluster.Options{}, `{k: 1}`)
	stale := c.NewRouter().Collection(ns)
	load(t, stale, 0, 900, 100, func(i int) bson.D { return d("k", i, "few", i%3, "user", i*7%900) })
	before := find(t, col, nil)

	_, err := c.ReshardCollection(ns, shardkey.MustParse(`{few: 1}`))
	assert.ErrorIs(t, err, cluster.Code(4952606))
	indexes, err := col.Indexes()
	require.NoError(t, err)
	assert.Len(t, indexes, 2)

	result, err := c.ReshardCollection(ns, shardkey.MustParse(`{user: 1}`))
	require.NoError(t, err)
	assert.Equal(t, cluster.ReshardResult{Rewritten: chunk.Size{Documents: 900, Bytes: 90_000}, Took: 5 * time.Minute}, result)
	assert.Equal(t, slices.Repeat([]int64{10}, 90), perChunk(col))
	assert.Equal(t, before, find(t, stale, nil))
	route, err := stale.Target(d("user", 5))
	require.NoError(t, err)
	assert.Len(t, route.Shards, 1)
}

func TestRefiningKeepsOrphansHidden(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	load(t, col, 0, 300, 0, rising)
	require.NoError(t, c.MoveRange(ns, cluster.Bounds{Min: d("k", 50), Max: d("k", 60)}, "shard1"))
	key := shardkey.MustParse(`{k: 1, _id: 1}`)
	_, err := col.CreateIndex(key)
	require.NoError(t, err)
	require.NoError(t, c.RefineCollectionShardKey(ns, key))
	require.NoError(t, c.Check())
	assert.EqualValues(t, 300, count(t, col, nil))
	assert.EqualValues(t, 310, estimate(t, col))
	require.NoError(t, c.Settle())
	assert.EqualValues(t, 300, estimate(t, col))
}

func TestEventsAreBounded(t *testing.T) {
	c, _ := sharded(t, cluster.Options{EventLimit: 10}, `{k: 1}`)
	for at := range 100 {
		require.NoError(t, c.SplitAt(ns, d("k", at)))
	}
	events := c.Events()
	require.Len(t, events, 10)
	assert.EqualValues(t, 102, events[9].Serial)
	assert.Equal(t, events[7:], c.EventsAfter(99))
	assert.Empty(t, c.EventsAfter(1000))
}

// On 5.0 a tie between recipients can decide whether anything moves at all.
func TestAtRestTheStatusProposesNothing(t *testing.T) {
	for seed := range uint64(20) {
		c, _ := sharded(t, cluster.Options{Version: cluster.MongoDB50, Shards: 3, Seed: seed}, `{k: 1}`)
		require.NoError(t, c.AddShardToZone("shard2", "z"))
		require.NoError(t, c.UpdateZoneKeyRange(ns, d("k", 0), d("k", 1), "z"))
		for k := 2; k < 12; k++ {
			require.NoError(t, c.SplitAt(ns, d("k", k)))
			require.NoError(t, c.Settle())
			plan, err := c.BalancerCollectionStatus(ns)
			require.NoError(t, err)
			require.Empty(t, plan.Moves, "seed %d", seed)
		}
	}
}

func TestTheBalancerTriesAgainOnceTheOrphanInItsWayIsGone(t *testing.T) {
	c, col := sharded(t, cluster.Options{Shards: 2}, `{k: 1}`)
	load(t, col, 1, 2, 0, rising)
	require.NoError(t, c.SplitAt(ns, d("k", 50)))
	require.NoError(t, c.MoveChunk(ns, d("k", 50), "shard1", cluster.MoveOptions{WaitForDelete: true}))
	require.NoError(t, c.MoveChunk(ns, d("k", 1), "shard1")) // leaves an orphan with _id 1 on shard0
	_, err := col.UpdateOne(d("k", 1), d("$set", d("k", 50)))
	require.NoError(t, err)

	require.NoError(t, c.AddShardToZone("shard0", "z"))
	require.NoError(t, c.UpdateZoneKeyRange(ns, d("k", 50), d("k", bson.MaxKey{}), "z"))
	require.NoError(t, c.Settle())
	assert.Positive(t, col.Distribution().FailedMigrations)
	assert.Equal(t, []int64{1, 0}, perShard(col))
}
