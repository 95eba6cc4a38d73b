package cluster

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// AddShardToZone puts a shard in a zone. A shard may be in several, and a zone on several shards.
func (c *Cluster) AddShardToZone(id ShardID, zone string) error {
	return c.change(func() error {
		s, err := c.shard(id)
		if err != nil || slices.Contains(s.zones, zone) {
			return err
		}
		if zone == "" {
			return mongoerr.New(mongoerr.BadValue, "a zone needs a name")
		}
		s.zones = append(slices.Clip(s.zones), zone)
		c.emit(Event{Kind: ZoneChanged, Shard: id, Zone: zone, Reason: "the shard joined"})
		c.wakeAll()
		return nil
	})
}

// RemoveShardFromZone takes a shard out of a zone. The last shard of a zone that has ranges must stay.
func (c *Cluster) RemoveShardFromZone(id ShardID, zone string) error {
	return c.change(func() error {
		s, err := c.shard(id)
		if err != nil || !slices.Contains(s.zones, zone) {
			return err
		}
		if err := c.zoneCanSpare(zone, s); err != nil {
			return err
		}
		s.zones = slices.DeleteFunc(slices.Clone(s.zones), func(z string) bool { return z == zone })
		c.emit(Event{Kind: ZoneChanged, Shard: id, Zone: zone, Reason: "the shard left"})
		c.wakeAll()
		return nil
	})
}

func (c *Cluster) zoneCanSpare(zone string, leaving *shard) error {
	if slices.ContainsFunc(c.shards, func(s *shard) bool { return s != leaving && slices.Contains(s.zones, zone) }) {
		return nil
	}
	for _, zones := range c.zones {
		if zones.Uses(zone) {
			return mongoerr.New(mongoerr.ZoneStillInUse, "%s is the last shard of zone %q, which has ranges; remove them or add another shard", leaving.name, zone)
		}
	}
	return nil
}

func (c *Cluster) zoneExists(zone string) error {
	if !slices.ContainsFunc(c.shards, func(s *shard) bool { return slices.Contains(s.zones, zone) }) {
		return mongoerr.New(mongoerr.ZoneNotFound, "no shard is in zone %q; add one to it first", zone)
	}
	return nil
}

// zoneShards lists the shards of each zone that may be given data.
func (c *Cluster) zoneShards() map[string][]ShardID {
	shards := map[string][]ShardID{}
	for _, s := range c.shards {
		for _, zone := range s.zones {
			if !s.draining {
				shards[zone] = append(shards[zone], s.name)
			}
		}
	}
	return shards
}

// UpdateZoneKeyRange assigns the keys from min up to, but not including, max to a zone. The bounds
// may give only the key's leading fields. The collection need not be sharded yet, but then they must give
// every field of its future key, in order. The balancer moves the data.
func (c *Cluster) UpdateZoneKeyRange(ns string, min, max any, zone string) error {
	return c.changeZones(Namespace(ns), min, max, func(zones *chunk.Zones, r chunk.Range) error {
		if err := c.zoneExists(zone); err != nil {
			return err
		}
		had := zones.Len()
		if err := zones.Add(chunk.Zone{Range: r, Name: zone}); err != nil || zones.Len() == had {
			return err
		}
		c.emit(Event{Kind: ZoneChanged, Namespace: Namespace(ns), Range: r, Zone: zone, Reason: "the range was added"})
		return nil
	})
}

// RemoveRangeFromZone frees the zone range that has exactly these bounds, if there is one.
func (c *Cluster) RemoveRangeFromZone(ns string, min, max any) error {
	return c.changeZones(Namespace(ns), min, max, func(zones *chunk.Zones, r chunk.Range) error {
		if zone := zones.Of(r); zones.Remove(r) {
			c.emit(Event{Kind: ZoneChanged, Namespace: Namespace(ns), Range: r, Zone: zone, Reason: "the range was removed"})
		}
		return nil
	})
}

func (c *Cluster) changeZones(ns Namespace, min, max any, alter func(*chunk.Zones, chunk.Range) error) error {
	return c.change(func() error {
		pattern, err := c.zonePattern(ns, min)
		if err != nil {
			return err
		}
		r, err := zoneRange(pattern, min, max)
		if err != nil {
			return err
		}
		zones := c.zones[ns]
		if zones == nil {
			zones = &chunk.Zones{}
		}
		if err := alter(zones, r); err != nil {
			return err
		}
		if c.zones[ns] = zones; zones.Len() == 0 {
			delete(c.zones, ns)
		}
		if col := c.collections[ns]; col != nil {
			c.wake(col)
		}
		return nil
	})
}

// zonePattern is the collection's key or, before it has one, the fields that the bound names.
func (c *Cluster) zonePattern(ns Namespace, bound any) (shardkey.Pattern, error) {
	if col := c.collections[ns]; col != nil && col.table != nil {
		return col.table.Pattern(), nil
	}
	if err := checkNamespace(ns); err != nil {
		return shardkey.Pattern{}, err
	}
	doc, err := rawbson.From(boundDocument(bound))
	if err != nil {
		return shardkey.Pattern{}, err
	}
	var fields bson.D
	for name := range rawbson.Elements(doc) {
		fields = append(fields, bson.E{Key: string(name), Value: 1})
	}
	return shardkey.FromDocument(fields)
}

func zoneRange(pattern shardkey.Pattern, min, max any) (r chunk.Range, err error) {
	if r.Min, err = pattern.PrefixBound(boundDocument(min)); err != nil {
		return r, err
	}
	if r.Max, err = pattern.PrefixBound(boundDocument(max)); err != nil {
		return r, err
	}
	if r.IsEmpty() {
		return r, mongoerr.New(mongoerr.FailedToParse, "a zone's min must lie below its max, and %s does not lie below %s", r.Min, r.Max)
	}
	if !pattern.ValidHash(r.Min) || !pattern.ValidHash(r.Max) {
		return r, badOption("in %s, the hashed field of %s must be a 64-bit hash, MinKey or MaxKey", r, pattern)
	}
	return r, nil
}

// zonesFit checks zones that were set before the collection had a key.
func zonesFit(zones *chunk.Zones, pattern shardkey.Pattern) error {
	for zone := range zones.All() {
		r, err := zoneRange(pattern, zone.Min, zone.Max)
		if err != nil || r.Min.Ordered() != zone.Min.Ordered() || r.Max.Ordered() != zone.Max.Ordered() {
			return badOption("the range %s of zone %q does not fit the key %s; remove it first", zone.Range, zone.Name, pattern)
		}
	}
	return nil
}

// ZoneRanges returns the zone ranges of each collection that has any, in key order.
func (c *Cluster) ZoneRanges() map[Namespace][]chunk.Zone {
	defer c.lock()()
	all := make(map[Namespace][]chunk.Zone, len(c.zones))
	for ns, zones := range c.zones {
		all[ns] = slices.Collect(zones.All())
	}
	return all
}
