package cluster

import (
	"github.com/shardarium/shardarium/chunk"
)

// AddShardToZone puts a shard in a zone. A shard may be in several, and a zone on several shards.
func (c *Cluster) AddShardToZone(id ShardID, zone string) error {
	return c.d.ChangeMetadata(func() error { return c.d.Config.AddShardToZone(id, zone) })
}

// RemoveShardFromZone takes a shard out of a zone. The last shard of a zone that has ranges must stay.
func (c *Cluster) RemoveShardFromZone(id ShardID, zone string) error {
	return c.d.ChangeMetadata(func() error { return c.d.Config.RemoveShardFromZone(id, zone) })
}

// UpdateZoneKeyRange assigns the keys from min up to, but not including, max to a zone. The bounds
// may give only the key's leading fields. The collection need not be sharded yet, but then they must give
// every field of its future key, in order. The balancer moves the data.
func (c *Cluster) UpdateZoneKeyRange(ns string, min, max any, zone string) error {
	bounds, err := Bounds{min, max}.marshal()
	if err != nil {
		return err
	}
	return c.d.ChangeMetadata(func() error { return c.d.Config.AddZoneRange(Namespace(ns), bounds, zone) })
}

// RemoveRangeFromZone frees the zone range that has exactly these bounds, if there is one.
func (c *Cluster) RemoveRangeFromZone(ns string, min, max any) error {
	bounds, err := Bounds{min, max}.marshal()
	if err != nil {
		return err
	}
	return c.d.ChangeMetadata(func() error { return c.d.Config.RemoveZoneRange(Namespace(ns), bounds) })
}

// ZoneRanges returns the zone ranges of each collection that has any, in key order.
func (c *Cluster) ZoneRanges() map[Namespace][]chunk.Zone {
	defer c.lockToRead()()
	return c.d.Config.AllZones()
}
