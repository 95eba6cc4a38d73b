package cluster_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/router"
	"github.com/shardarium/shardarium/shardkey"
)

func TestAgesLandInFourChunks(t *testing.T) {
	onBothVersions(t, func(t *testing.T, v cluster.Version) {
		c, people := sharded(t, cluster.Options{Version: v}, `{age: 1}`)
		for i, to := range []cluster.ShardID{"shard1", "shard2", "shard3"} {
			at := bson.M{"age": 20 * (i + 1)}
			require.NoError(t, c.SplitAt(ns, at))
			require.NoError(t, c.MoveChunk(ns, at, to))
		}
		load(t, people, 0, 81, 0, func(i int) bson.D { return d("age", i) })
		assert.Equal(t, []int64{20, 20, 20, 21}, perChunk(people))

		found, err := people.Find(bson.M{"age": bson.M{"$gte": 25, "$lte": 35}})
		require.NoError(t, err)
		assert.Len(t, found.Docs, 11)
		assert.Equal(t, "single-shard: shard1 (index age_1, keys 11, documents 11)", found.Route.String())
	})
}

func TestNeighboursShareARangedChunkAndNotAHashedOne(t *testing.T) {
	onBothVersions(t, func(t *testing.T, v cluster.Version) {
		chunksUsed := func(col *cluster.Collection) (used int) {
			load(t, col, 25, 28, 0, rising)
			for _, n := range perChunk(col) {
				used += int(min(n, 1))
			}
			return used
		}
		c, ranged := sharded(t, cluster.Options{Version: v}, `{k: 1}`)
		for _, at := range []int{20, 40, 60} {
			require.NoError(t, c.SplitAt(ns, bson.M{"k": at}))
		}
		_, hashed := sharded(t, cluster.Options{Version: v}, `{k: "hashed"}`)
		assert.Equal(t, 1, chunksUsed(ranged))
		assert.Greater(t, chunksUsed(hashed), 1)
	})
}

func TestAFilledCollectionNeedsAnIndex(t *testing.T) {
	onBothVersions(t, func(t *testing.T, v cluster.Version) {
		c, key := newCluster(t, cluster.Options{Version: v}), shardkey.MustParse(`{name: "hashed"}`)
		load(t, c.Collection(ns), 1, 5, 0, func(i int) bson.D { return d("name", i) })
		_, err := c.ShardCollection(ns, key)
		require.ErrorIs(t, err, cluster.ErrInvalidOptions)
		assert.Empty(t, c.Collection(ns).Chunks())

		_, err = c.Collection(ns).CreateIndex(key)
		require.NoError(t, err)
		col, err := c.ShardCollection(ns, key)
		require.NoError(t, err)
		require.Len(t, col.Chunks(), 1)
		only := col.Chunks()[0]
		assert.True(t, only.Min.IsMin() && only.Max.IsMax())
		assert.Equal(t, "1|0", only.Version.String())
		assert.Equal(t, []int64{4}, perChunk(col))
	})
}

func TestARisingKeyIsAHotspotAndItsHashIsNot(t *testing.T) {
	onBothVersions(t, func(t *testing.T, v cluster.Version) {
		options := cluster.Options{Version: v, ChunkSize: 16 * kb}
		c, ranged := sharded(t, options, `{k: 1}`)
		_, hashed := sharded(t, options, `{k: "hashed"}`)
		for from := 0; from < 8000; from += 200 {
			result, err := ranged.InsertMany(documents(t, from, from+200, 100, rising))
			require.NoError(t, err)
			assert.Len(t, result.Route.Shards, 1)
			c.Advance(time.Minute)
		}
		assert.NotContains(t, perShard(ranged), int64(0), "the balancer spreads old invoices")
		for _, s := range load(t, hashed, 0, 8000, 100, rising).Shards {
			assert.InDelta(t, 2000, s.Inserts, 150)
		}
	})
}

func TestFewOrHotValuesEndInJumboChunks(t *testing.T) {
	values := map[string]func(i int) any{
		"a handful": func(i int) any { return i % 3 },
		"nine in ten": func(i int) any {
			if i%10 > 0 {
				return 0
			}
			return i + 1
		},
	}
	for name, value := range values {
		t.Run(name, func(t *testing.T) {
			onBothVersions(t, func(t *testing.T, v cluster.Version) {
				settled := func(key string) (*cluster.Cluster, *cluster.Collection) {
					c, col := sharded(t, cluster.Options{Version: v, ChunkSize: 16 * kb}, key)
					load(t, col, 0, 6000, 100, func(i int) bson.D { return d("k", value(i), "serial", i) })
					require.NoError(t, c.Settle())
					return c, col
				}
				c, col := settled(`{k: 1}`)
				require.NotEmpty(t, col.Oversized())
				biggest := col.Oversized()[0]
				assert.True(t, biggest.Flagged)
				assert.Equal(t, chunk.ShardID("shard0"), biggest.Shard)
				assert.Equal(t, count(t, col, biggest.Key.Document()), biggest.Documents)
				assert.ErrorIs(t, c.MoveChunk(ns, biggest.Key.Document(), "shard1"), cluster.ErrChunkTooBig)
				assert.Greater(t, col.Distribution().Spread().Imbalance, 3.5)

				c, cured := settled(`{k: 1, serial: 1}`)
				assert.Empty(t, cured.Oversized())
				assert.Empty(t, eventsOf(c, cluster.JumboFlagged))
				assert.Less(t, cured.Distribution().Spread().Imbalance, 1.3)
			})
		})
	}
}

func TestRoutesUnderAHashedKey(t *testing.T) {
	onBothVersions(t, func(t *testing.T, v cluster.Version) {
		_, col := sharded(t, cluster.Options{Version: v}, `{k: "hashed"}`)
		load(t, col, 0, 100, 0, func(i int) bson.D { return d("k", i, "other", i) })

		found, err := col.Find(bson.M{"k": 7})
		require.NoError(t, err)
		assert.Equal(t, router.SingleShard, found.Route.Kind)
		assert.Equal(t, router.Work{Shard: found.Route.Shards[0], Index: "k_hashed", Keys: 1, Documents: 1, Returned: 1}, found.Route.Work[0])

		for _, filter := range []bson.M{{"k": bson.M{"$gt": 5, "$lt": 7}}, {"other": 6}} {
			found, err = col.Find(filter)
			require.NoError(t, err)
			assert.Len(t, found.Docs, 1)
			assert.Equal(t, router.ScatterGather, found.Route.Kind)
			assert.Len(t, found.Route.Shards, 4)
			keys, docs := found.Route.Examined()
			assert.Equal(t, [2]int{0, 100}, [2]int{keys, docs})
		}
	})
}

func TestZonesKeepEachRegionOnItsShards(t *testing.T) {
	onBothVersions(t, func(t *testing.T, v cluster.Version) {
		c, users := sharded(t, cluster.Options{Version: v, ChunkSize: 16 * kb}, `{region: 1, user: 1}`)
		homes := map[string][]cluster.ShardID{"EU": {"shard0", "shard1"}, "US": {"shard2", "shard3"}}
		for region, shards := range homes {
			for _, shard := range shards {
				require.NoError(t, c.AddShardToZone(shard, region))
			}
			require.NoError(t, c.UpdateZoneKeyRange(ns, d("region", region, "user", bson.MinKey{}), d("region", region, "user", bson.MaxKey{}), region))
		}
		load(t, users, 0, 4000, 100, func(i int) bson.D { return d("region", []string{"EU", "US"}[i%2], "user", i) })
		require.NoError(t, c.Settle())
		for region, shards := range homes {
			found, err := users.Find(bson.M{"region": region})
			require.NoError(t, err)
			assert.Len(t, found.Docs, 2000)
			var holders []cluster.ShardID
			for _, w := range found.Route.Work {
				if w.Returned > 0 {
					holders = append(holders, w.Shard)
				}
			}
			assert.Equal(t, shards, holders)
		}
	})
}

// The figures are real MongoDB 8.0's.
func TestTwelveThousandDocumentsSettleAsOnMongoDB(t *testing.T) {
	for seed := range uint64(3) {
		c, col := sharded(t, cluster.Options{Shards: 3, ChunkSize: mb, Seed: seed}, `{k: 1}`)
		load(t, col, 0, 12_000, 1000, rising)
		require.NoError(t, c.Settle())
		assert.Equal(t, []int64{5718, 3141, 3141}, perShard(col))
		assert.Equal(t, []int64{1047, 1047, 1047, 1047, 1047, 1047, 5718}, perChunk(col))
	}
}
