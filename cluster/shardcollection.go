package cluster

import (
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/shardkey"
)

// ShardOptions apply to ShardCollection.
type ShardOptions struct {
	// Unique makes the key's index unique.
	Unique bool
	// InitialChunks is how many chunks an empty hashed collection starts with. MongoDB 8.0 ignores it.
	InitialChunks int
	// PresplitHashedZones cuts each zone range of an empty collection on the hash, over the zone's shards.
	PresplitHashedZones bool
	// SimpleCollation is MongoDB's collation: {locale: "simple"}, which a collection with a default collation needs.
	SimpleCollation bool
}

// ShardCollection shards a collection on a key, and creates it if need be. An empty collection gets
// an index on the key; one that holds documents must have an index that begins with the key.
func (c *Cluster) ShardCollection(ns string, key shardkey.Pattern, options ...ShardOptions) (*Collection, error) {
	return withOptions(options, func(o ShardOptions) (*Collection, error) {
		err := c.changeCollection(ns, func() error { return c.d.ShardCollection(Namespace(ns), key, deployment.ShardOptions(o)) })
		if err != nil {
			return nil, err
		}
		return c.Collection(ns), nil
	})
}

// RefineCollectionShardKey adds fields to the end of a key. No data moves, but chunks of
// one old value can then be split, so jumbo flags are cleared. The new key needs an index.
func (c *Cluster) RefineCollectionShardKey(ns string, key shardkey.Pattern) error {
	return c.changeSharded(ns, func(col *configserver.Collection) error { return c.d.Refine(col, key) })
}
