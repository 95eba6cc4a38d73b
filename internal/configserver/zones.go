package configserver

import (
	"cmp"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// Zones returns a collection's zone ranges. Nil reads as none.
func (s *Server) Zones(ns chunk.Namespace) *chunk.Zones { return s.zones[ns.Database()][ns] }

// AllZones returns the zone ranges of each collection that has any, in key order.
func (s *Server) AllZones() map[chunk.Namespace][]chunk.Zone {
	all := map[chunk.Namespace][]chunk.Zone{}
	for _, ofDatabase := range s.zones {
		for ns, zones := range ofDatabase {
			all[ns] = slices.Collect(zones.All())
		}
	}
	return all
}

func (s *Server) setZones(ns chunk.Namespace, zones *chunk.Zones) {
	database := ns.Database()
	if zones.Len() == 0 {
		delete(s.zones[database], ns)
		return
	}
	if s.zones[database] == nil {
		s.zones[database] = map[chunk.Namespace]*chunk.Zones{}
	}
	s.zones[database][ns] = zones
}

// AddShardToZone puts a shard in a zone.
func (s *Server) AddShardToZone(id chunk.ShardID, zone string) error {
	shard, err := s.Shard(id)
	if err != nil || slices.Contains(shard.Zones, zone) {
		return err
	}
	if zone == "" {
		return mongoerr.New(mongoerr.BadValue, "a zone needs a name")
	}
	shard.Zones = append(slices.Clip(shard.Zones), zone)
	s.replaceShard(shard)
	s.Log(Event{Kind: ZoneChanged, Shard: id, Zone: zone, Reason: "the shard joined"})
	return nil
}

// RemoveShardFromZone takes a shard out of a zone.
func (s *Server) RemoveShardFromZone(id chunk.ShardID, zone string) error {
	shard, err := s.Shard(id)
	if err != nil || !slices.Contains(shard.Zones, zone) {
		return err
	}
	if err := s.checkZoneCanSpare(zone, id); err != nil {
		return err
	}
	shard.Zones = slices.DeleteFunc(slices.Clone(shard.Zones), func(other string) bool { return other == zone })
	s.replaceShard(shard)
	s.Log(Event{Kind: ZoneChanged, Shard: id, Zone: zone, Reason: "the shard left"})
	return nil
}

// checkZoneCanSpare refuses to take away the last shard of a zone that has ranges.
func (s *Server) checkZoneCanSpare(zone string, leaving chunk.ShardID) error {
	stays := func(shard Shard) bool { return shard.Name != leaving && slices.Contains(shard.Zones, zone) }
	if slices.ContainsFunc(s.shards, stays) {
		return nil
	}
	for _, ofDatabase := range s.zones {
		for _, zones := range ofDatabase {
			if zones.Uses(zone) {
				return mongoerr.New(mongoerr.ZoneStillInUse,
					"%s is the last shard of zone %q, which has ranges; remove them or add another shard", leaving, zone)
			}
		}
	}
	return nil
}

// CheckZone refuses a zone that no shard is in.
func (s *Server) CheckZone(zone string) error {
	if slices.ContainsFunc(s.shards, func(shard Shard) bool { return slices.Contains(shard.Zones, zone) }) {
		return nil
	}
	return mongoerr.New(mongoerr.ZoneNotFound, "no shard is in zone %q; add one to it first", zone)
}

// ZoneRecipients lists the shards of each zone that may be given data.
func (s *Server) ZoneRecipients() map[string][]chunk.ShardID {
	recipients := map[string][]chunk.ShardID{}
	for _, shard := range s.shards {
		if shard.Draining {
			continue
		}
		for _, zone := range shard.Zones {
			recipients[zone] = append(recipients[zone], shard.Name)
		}
	}
	return recipients
}

// AddZoneRange assigns the keys between two bounds to a zone.
func (s *Server) AddZoneRange(ns chunk.Namespace, bounds Bounds, zone string) error {
	r, err := s.zoneRangeOf(ns, bounds)
	if err != nil {
		return err
	}
	if err := s.CheckZone(zone); err != nil {
		return err
	}
	zones := cmp.Or(s.Zones(ns), &chunk.Zones{})
	had := zones.Len()
	if err := zones.Add(chunk.Zone{Range: r, Name: zone}); err != nil || zones.Len() == had {
		return err
	}
	s.setZones(ns, zones)
	s.Log(Event{Kind: ZoneChanged, Namespace: ns, Range: r, Zone: zone, Reason: "the range was added"})
	return nil
}

// RemoveZoneRange frees the zone range that has exactly these bounds, if there is one.
func (s *Server) RemoveZoneRange(ns chunk.Namespace, bounds Bounds) error {
	r, err := s.zoneRangeOf(ns, bounds)
	zones := s.Zones(ns)
	if err != nil || zones == nil {
		return err
	}
	zone := zones.Of(r)
	if zones.Remove(r) {
		s.setZones(ns, zones)
		s.Log(Event{Kind: ZoneChanged, Namespace: ns, Range: r, Zone: zone, Reason: "the range was removed"})
	}
	return nil
}

// zoneRangeOf reads bounds by the collection's key or, before it has one, by the fields that they name.
func (s *Server) zoneRangeOf(ns chunk.Namespace, bounds Bounds) (chunk.Range, error) {
	if col := s.collections[ns]; col != nil && col.IsSharded() {
		return bounds.ZoneRange(col.Key())
	}
	if err := CheckNamespace(ns); err != nil {
		return chunk.Range{}, err
	}
	lower, err := rawbson.From(bounds.Min)
	if err != nil {
		return chunk.Range{}, err
	}
	var fields bson.D
	for _, name := range rawbson.Names(lower) {
		fields = append(fields, bson.E{Key: name, Value: 1})
	}
	pattern, err := shardkey.FromDocument(fields)
	if err != nil {
		return chunk.Range{}, err
	}
	return bounds.ZoneRange(pattern)
}

// CheckZonesFit refuses a key that does not suit the zone ranges which were set before the collection had one.
func (s *Server) CheckZonesFit(ns chunk.Namespace, key shardkey.Pattern) error {
	for zone := range s.Zones(ns).All() {
		r, err := Bounds{zone.Min, zone.Max}.ZoneRange(key)
		if err != nil || !r.Equal(zone.Range) {
			return invalid("the range %s of zone %q does not fit the key %s; remove it first", zone.Range, zone.Name, key)
		}
	}
	return nil
}
