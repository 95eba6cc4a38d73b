package clustertest

import (
	"slices"

	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// More shards would only spread a history's few documents more thinly.
const mostShards = 6

func (s *State) addShard(t *rapid.T) {
	// A name that was used before is one that stale routers remember.
	name := choose(t, []cluster.ShardID{"shard0", "shard1", "shard2", "shard3", "shard4", "shard10"})
	if len(s.view.shards) < mostShards && !slices.Contains(s.view.shardIDs(), name) {
		s.Logf("sh.addShard(%s)", name)
		_, err := s.cluster.AddShard(name)
		s.expectChange(err, nil)
	}
}

func (s *State) removeShard(t *rapid.T) {
	shard := choose(t, s.view.shards)
	draining := slices.DeleteFunc(slices.Clone(s.view.shards), func(other cluster.Shard) bool { return !other.Draining })
	if coin.Draw(t, "go on with a drain") && len(draining) > 0 {
		shard = draining[0]
	}
	s.Logf("removeShard(%s)", shard.Name)
	last := !shard.Draining && len(draining) == len(s.view.shards)-1
	needed := !shard.Draining && slices.ContainsFunc(shard.Zones, func(zone string) bool { return s.zoneNeeds(zone, shard) })
	_, err := s.cluster.RemoveShard(shard.Name)
	s.expectChange(err, nil, shall(cluster.ErrIllegalOperation, last), shall(mongoerr.ZoneStillInUse, needed))
}

func (s *State) movePrimary(t *rapid.T) {
	database, to := choose(t, s.cluster.Databases()), choose(t, s.view.shards)
	if database.Name != "" && database.Primary != to.Name {
		s.Logf("movePrimary(%q, %s)", database.Name, to.Name)
		s.expectChange(s.cluster.MovePrimary(database.Name, to.Name), []cluster.ShardID{database.Primary, to.Name},
			shall(cluster.ErrShardNotFound, to.Draining && s.release.RejectsDrainingPrimary))
	}
}

func (v *view) shardsOf(zone string) []cluster.Shard {
	return slices.DeleteFunc(slices.Clone(v.shards), func(shard cluster.Shard) bool { return !slices.Contains(shard.Zones, zone) })
}

// zoneNeeds reports whether a shard is the last of a zone that has ranges.
func (s *State) zoneNeeds(zone string, shard cluster.Shard) bool {
	if members := s.view.shardsOf(zone); len(members) != 1 || members[0].Name != shard.Name {
		return false
	}
	for _, zones := range s.cluster.ZoneRanges() {
		if slices.ContainsFunc(zones, func(z chunk.Zone) bool { return z.Name == zone }) {
			return true
		}
	}
	return false
}

func (s *State) changeZoneShards(t *rapid.T) {
	shard, zone := choose(t, s.view.shards), zoneNames.Draw(t, "zone")
	if !slices.Contains(shard.Zones, zone) {
		s.joinZone(shard.Name, zone)
		return
	}
	s.Logf("sh.removeShardFromZone(%s, %q)", shard.Name, zone)
	needed := s.zoneNeeds(zone, shard)
	s.expectChange(s.cluster.RemoveShardFromZone(shard.Name, zone), nil, shall(mongoerr.ZoneStillInUse, needed))
}

func (s *State) joinZone(shard cluster.ShardID, zone string) bool {
	s.Logf("sh.addShardToZone(%s, %q)", shard, zone)
	return s.expectChange(s.cluster.AddShardToZone(shard, zone), nil)
}

func (s *State) addZoneRange(t *rapid.T) {
	p, _, found := s.view.chooseChunk(t)
	r, zone, shard := chunk.Range{Min: s.chooseKey(t, p), Max: s.chooseKey(t, p)}, zoneNames.Draw(t, "zone"), choose(t, s.view.shards)
	if r.Min.Compare(r.Max) > 0 {
		r.Min, r.Max = r.Max, r.Min
	}
	if !found || r.Min.Compare(r.Max) == 0 || len(s.view.shardsOf(zone)) == 0 && !s.joinZone(shard.Name, zone) {
		return
	}
	s.Logf("sh.updateZoneKeyRange(%q, %v, %q)", p.ns, r, zone)
	overlaps := slices.ContainsFunc(s.cluster.Collection(p.ns).Zones(), func(z chunk.Zone) bool {
		return z.Overlaps(r) && (z.Name != zone || !z.Equal(r))
	})
	s.expectChange(s.cluster.UpdateZoneKeyRange(p.ns, r.Min, r.Max, zone), nil, shall(cluster.ErrZoneOverlap, overlaps))
}

func (s *State) removeZoneRange(t *rapid.T) {
	p, _, _ := s.view.chooseChunk(t)
	h := s.cluster.Collection(p.ns)
	zones := h.Zones()
	if zone := choose(t, zones); zone.Name != "" {
		s.Logf("sh.removeRangeFromZone(%q, %v)", p.ns, zone.Range)
		if s.expectChange(s.cluster.RemoveRangeFromZone(p.ns, zone.Min, zone.Max), nil) && len(h.Zones()) != len(zones)-1 {
			s.failf("the zone range is still there")
		}
	}
}
