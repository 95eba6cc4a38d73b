package snapshot

import (
	"encoding/json"
	"maps"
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

func plan(t *testing.T, s *Snapshot, change Change, options ...PlanOptions) *Forecast {
	t.Helper()
	f, err := s.Plan(t.Context(), change, options...)
	require.NoError(t, err)
	return f
}

func TestPlansAreWhatRealClustersDid(t *testing.T) {
	eachRealCluster(t, func(t *testing.T, s *Snapshot, want truth) {
		var made *struct {
			AddShards int
			Zones     []struct {
				Namespace, Name string
				Shards          []chunk.ShardID
				Min, Max        json.RawMessage
			}
		}
		if require.NoError(t, json.Unmarshal(want.Change, &made)); made == nil {
			return
		}
		change := Change{AddShards: made.AddShards}
		for _, z := range made.Zones {
			change.Zones = append(change.Zones,
				ZoneChange{z.Name, z.Shards, z.Namespace, shell(t, string(z.Min)), shell(t, string(z.Max))})
		}
		before := saved(t, s)
		got := plan(t, s, change)
		assert.InEpsilon(t, want.After.MovedBytes, got.After.MovedBytes, 0.3)
		for namespace, real := range want.After.Bytes { // MongoDB picks among equal shards at random
			assert.InDeltaSlice(t, slices.Sorted(maps.Values(real)),
				slices.Sorted(maps.Values(got.After.Bytes[namespace])), 1.5*(1<<20))
		}
		assert.True(t, got.Finishes)
		assert.Equal(t, before, saved(t, s), "a plan leaves the snapshot alone")
		assert.Equal(t, got.After, plan(t, s, change).After)
	})
}

func TestEveryRealClusterIsRestoredWhole(t *testing.T) {
	eachRealCluster(t, func(t *testing.T, s *Snapshot, _ truth) {
		c, err := s.Restore()
		require.NoError(t, err)
		require.NoError(t, c.Check())
		again := Take(c)
		assert.Equal(t, []any{s.Shards, s.Databases, s.Settings}, []any{again.Shards, again.Databases, again.Settings})
		for _, col := range s.Collections {
			if restored := again.Collection(string(col.Namespace)); assert.NotNil(t, restored) && col.Chunks != nil {
				assert.Equal(t, slices.Collect(col.Chunks.All()), slices.Collect(restored.Chunks.All()))
				assert.Equal(t, col.owned(), restored.owned())
			}
		}
		require.NoError(t, c.Settle())
		require.NoError(t, c.Fork().Check())
	})
}

func TestAChangeThatNeverFinishesSaysWhy(t *testing.T) {
	assert.Equal(t, []string{"jumbo shop.orders"}, subjects(plan(t, realCluster(t, "8.0-jumbo-drain"), Change{}).Obstacles))

	s := realCluster(t, "8.0-add-two")
	s.Settings.Balancer = false
	stopped := plan(t, s, Change{AddShards: 1})
	assert.Equal(t, []string{"balancer-off "}, subjects(stopped.Obstacles))
	assert.Zero(t, stopped.After.MovedBytes)
	s.Collection("shop.clicks").NoMigrations = true
	barred := plan(t, s, Change{RemoveShards: []chunk.ShardID{"shard0"}, StartBalancer: true})
	assert.Equal(t, []string{"migrations-disallowed shop.clicks", "primary-of-database shop"}, subjects(barred.Obstacles))
	assert.NotContains(t, barred.After.Bytes["shop.orders"], chunk.ShardID("shard0"))
}

func TestTimeFollowsTheRateAndTheWindowAndThePeakCountsOrphans(t *testing.T) {
	s, slow := realCluster(t, "8.0-add-two"), PlanOptions{MigrationRate: 1 << 10}
	drain := Change{RemoveShards: []chunk.ShardID{"shard1"}}
	f := plan(t, s, drain, slow)
	assert.Equal(t, f.Shards[1].Before, f.Shards[1].Peak)
	assert.InEpsilon(t, f.Shards[1].Before>>10, f.After.Seconds, 0.02, "one donor sends one range at a time")

	s.Settings.Window = balancer.Window{Start: time.Hour, Stop: 2 * time.Hour}
	assert.InDelta(t, 3, plan(t, s, drain, slow).After.Seconds/(24*3600), 1,
		"over three hours of work, at about an hour a day")
}

func TestTheTimelineShowsEveryMigrationBeforeTheLastEnds(t *testing.T) {
	for _, chunkSize := range []int64{16 << 10, 256} { // the second makes more moments than are kept
		c, err := cluster.New(cluster.Options{Shards: 2, ChunkSize: chunkSize})
		require.NoError(t, err)
		orders, err := c.ShardCollection("shop.orders", shardkey.MustParse(`{_id: "hashed"}`))
		require.NoError(t, err)
		for i := range 30_000 {
			_, err := orders.InsertOne(bson.M{"_id": i})
			require.NoError(t, err)
		}
		f := plan(t, Take(c), Change{AddShards: 2}, PlanOptions{OrphanDelay: 24 * time.Hour})
		require.Positive(t, f.After.Migrations)
		assert.LessOrEqual(t, len(f.Timeline), 256)
		later := slices.IndexFunc(f.Timeline, func(m Moment) bool { return m.Seconds > f.After.Seconds })
		for i, shard := range f.Shards {
			assert.Equal(t, shard.Before, f.Timeline[0].Bytes[i])
			assert.Equal(t, shard.Peak, f.Timeline[later-1].Bytes[i], "no orphan is deleted yet")
			assert.Equal(t, shard.After, f.Timeline[len(f.Timeline)-1].Bytes[i])
		}
	}
}

func TestReshardingRewritesAllAndNeedsRoomForBothCopies(t *testing.T) {
	s := realCluster(t, "8.0-add-two")
	var spread, few []bson.Raw
	for i := range 2000 {
		doc, _ := bson.Marshal(bson.M{"k": i * 7919 % 2003})
		same, _ := bson.Marshal(bson.M{"k": i % 5})
		spread, few = append(spread, doc), append(few, same)
	}
	key, total := shardkey.MustParse("{k: 1}"), s.Collection("shop.orders").owned().Bytes
	f := plan(t, s, Change{Reshard: []Resharding{{"shop.orders", key, spread}}})
	assert.Equal(t, total, f.After.MovedBytes)
	assert.GreaterOrEqual(t, f.After.Seconds, 300.0)
	for _, shard := range f.Shards {
		rewritten := f.After.Bytes["shop.orders"][shard.Name]
		assert.InEpsilon(t, total/3, rewritten, 0.05)
		assert.Equal(t, shard.Before+rewritten, shard.Peak)
	}
	_, err := s.Plan(t.Context(), Change{Reshard: []Resharding{{"shop.orders", shardkey.MustParse(`{typo: 1}`), spread}}})
	require.ErrorContains(t, err, `no document has the key's field "typo"`)
	_, err = s.Plan(t.Context(), Change{Reshard: []Resharding{{"shop.orders", key, few}}})
	assert.ErrorIs(t, err, cluster.Code(4952606))
}
