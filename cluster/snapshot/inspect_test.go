package snapshot

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
)

func TestEachFindingAppearsWhenItsStateDoes(t *testing.T) {
	k := func(n any) bson.M { return bson.M{"k": n} }
	for _, test := range []struct {
		causes, warnings []string
		arrange          func(c *cluster.Cluster) error
	}{
		{nil, nil, (*cluster.Cluster).Settle},
		{[]string{"collection-disabled a.b"}, nil, func(c *cluster.Cluster) error { return c.DisableBalancing("a.b") }},
		{nil, []string{"balancer-off "}, func(c *cluster.Cluster) error {
			require.NoError(t, c.Settle())
			return c.StopBalancer()
		}},
		{[]string{"zone a.b"}, nil, func(c *cluster.Cluster) error {
			require.NoError(t, c.AddShardToZone("shard0", "Z"))
			require.NoError(t, c.UpdateZoneKeyRange("a.b", k(bson.MinKey{}), k(bson.MaxKey{}), "Z"))
			return c.Settle()
		}},
		{nil, []string{"outside-zone a.b"}, func(c *cluster.Cluster) error {
			require.NoError(t, c.AddShardToZone("shard1", "Z"))
			return c.UpdateZoneKeyRange("a.b", k(bson.MinKey{}), k(bson.MaxKey{}), "Z")
		}},
		{nil, []string{"fragmentation a.b"}, func(c *cluster.Cluster) error {
			for n := 1; n < 150; n++ {
				require.NoError(t, c.SplitAt("a.b", k(n)))
			}
			return nil
		}},
		{nil, []string{"failing-migrations a.b"}, func(c *cluster.Cluster) error {
			for range 3 {
				require.ErrorIs(t, c.MoveChunk("a.b", k(0), "shard1"), cluster.ErrChunkTooBig)
			}
			return nil
		}},
		{nil, []string{"rising-key a.b"}, func(c *cluster.Cluster) error {
			for n := 200; n < 2000; n++ {
				if _, err := c.Collection("a.b").InsertOne(k(n)); err != nil {
					return err
				}
				c.Advance(time.Second)
			}
			return c.Settle()
		}},
	} {
		c, err := cluster.New(cluster.Options{Shards: 2, ChunkSize: testChunkSize})
		require.NoError(t, err)
		fill(t, c, "a.b", "{k: 1}", 200)
		require.NoError(t, test.arrange(c))
		report := Take(c).Inspect()
		causes := slices.DeleteFunc(report.Causes, func(f Finding) bool { return f.Kind == BelowThreshold })
		assert.Equal(t, test.causes, subjects(causes))
		assert.Equal(t, test.warnings, subjects(report.Warnings))
	}
}

func Example() {
	c, _ := cluster.New(cluster.Options{Shards: 2})
	_, _ = c.ShardCollection("shop.orders", shardkey.MustParse("{customer: 1}"))
	_, _ = c.RemoveShard("shard0")
	_ = c.Settle()
	for _, cause := range Take(c).Inspect().Causes { // for a real cluster, ReadServer or ReadFile in place of Take
		fmt.Println(cause.Kind, cause.Command)
	}
	// Output: primary-of-database db.adminCommand({movePrimary: "shop", to: "shard1"})
}
