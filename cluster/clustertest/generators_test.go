package clustertest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/clustertest"
)

func TestAClusterAcceptsWhatTheGeneratorsDraw(t *testing.T) {
	paths := []string{"user", "address.city", "address.zip"}
	seen := map[string]bool{}
	note := func(what string, happened bool) { seen[what] = seen[what] || happened }
	rapid.Check(t, func(t *rapid.T) {
		c, err := cluster.New(clustertest.Topologies().Draw(t, "topology"))
		require.NoError(t, err)
		key := clustertest.Keys(paths...).Draw(t, "key")
		orders, err := c.ShardCollection(ns, key)
		require.NoError(t, err)
		zones := clustertest.Zones(key).Draw(t, "zones")
		for _, zone := range zones {
			require.NoError(t, c.AddShardToZone("shard0", zone.Zone))
			require.NoError(t, c.UpdateZoneKeyRange(ns, zone.Min, zone.Max, zone.Zone))
		}
		_, err = orders.InsertMany(rapid.SliceOfN(clustertest.Documents(paths...), 10, 10).Draw(t, "documents"))
		require.NoError(t, err)
		matches, err := orders.CountDocuments(clustertest.Filters(paths...).Draw(t, "filter"))
		require.NoError(t, err)
		missing, err := orders.CountDocuments(bson.M{"address.city": bson.M{"$exists": false}})
		require.NoError(t, err)
		fault := clustertest.Faults(c.Options()).Draw(t, "fault")
		require.NoError(t, c.Schedule(fault))

		note("a hashed key", key.HashedField() >= 0)
		note("a compound ranged key", key.HashedField() < 0 && len(key.Fields()) > 1)
		note("several zones", len(zones) > 1)
		note("a filter that matches some", matches > 0 && matches < 10)
		note("a missing field", missing > 0 && missing < 10)
		note("a later fault of the config server", fault.Set == cluster.ConfigServer && fault.After > 0)
		note("5.0", c.Options().Version == cluster.MongoDB50)
	})
	for what, happened := range seen {
		assert.True(t, happened, "never drew %s", what)
	}
}
