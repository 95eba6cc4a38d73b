package cluster

import (
	"bytes"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/option"
	"github.com/shardarium/shardarium/internal/rawbson"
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

// ReshardOptions apply to ReshardCollection.
type ReshardOptions struct {
	// InitialChunks is how many chunks of equal count to make. The default is 90 on 8.0, and before that as many
	// as there are. As on MongoDB, a key with under a third more values than that is refused, and so is a collection
	// with under about ten documents for each.
	InitialChunks int
	// Zones replaces the collection's zone ranges, and is needed if it has any.
	Zones []ZoneRange
	// Force rewrites the collection even if the key is the present one. It needs 8.0.
	Force bool
	// Sample is for a collection that was restored from a snapshot, and has no documents: some of them, which tell how the
	// key divides it. Without one, each document is taken to have a key of its own.
	Sample []bson.Raw
}

// A ZoneRange assigns the keys from Min up to Max to a zone. It is a chunk.Zone as a caller writes it:
// each end is a document, which may give only the key's leading fields.
type ZoneRange struct {
	Zone     string
	Min, Max any
}

// A ReshardResult is the cost of a change of key: every document is written again.
type ReshardResult struct {
	Rewritten chunk.Size
	Took      time.Duration
}

// ReshardCollection rewrites a collection under another key, and advances the clock by as long as that takes.
func (c *Cluster) ReshardCollection(ns string, key shardkey.Pattern, options ...ReshardOptions) (result ReshardResult, err error) {
	o, err := withOptions(options, c.marshalReshardOptions)
	if err != nil {
		return result, err
	}
	err = c.changeCollection(ns, func() error {
		done, err := c.d.Reshard(Namespace(ns), key, o)
		if done != nil {
			result = ReshardResult{Rewritten: done.Size, Took: done.Took}
		}
		return err
	})
	return result, err
}

func (c *Cluster) marshalReshardOptions(given ReshardOptions) (deployment.ReshardOptions, error) {
	o := deployment.ReshardOptions{InitialChunks: given.InitialChunks, Force: given.Force}
	for _, doc := range given.Sample {
		if err := rawbson.Validate(doc); err != nil {
			return o, err
		}
		o.Sample = append(o.Sample, bytes.Clone(doc))
	}
	if given.Zones != nil {
		o.Zones = make([]deployment.ZoneRange, len(given.Zones))
	}
	for i, zone := range given.Zones {
		bounds, err := Bounds{zone.Min, zone.Max}.marshal()
		if err != nil {
			return o, err
		}
		o.Zones[i] = deployment.ZoneRange{Zone: zone.Zone, Bounds: bounds}
	}
	if o.Force {
		return o, c.d.Release.CheckOption("reshardCollection", "forceRedistribution")
	}
	return o, nil
}

// MoveCollection carries an unsharded collection to another shard, where it stays when its database's primary moves.
// It needs 8.0, and advances the clock as ReshardCollection does.
func (c *Cluster) MoveCollection(ns string, to ShardID) error {
	return c.changeCollection(ns, func() error { return c.d.MoveCollection(Namespace(ns), to) })
}

// UnshardCollection gathers a sharded collection on the shard given, or else the emptiest, and drops its zone ranges.
// It needs 8.0, and advances the clock as ReshardCollection does.
func (c *Cluster) UnshardCollection(ns string, to ...ShardID) error {
	home, err := option.One(to)
	if err != nil {
		return err
	}
	return c.changeCollection(ns, func() error { return c.d.UnshardCollection(Namespace(ns), home) })
}
