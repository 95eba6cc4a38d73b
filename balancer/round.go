package balancer

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/shardarium/shardarium/chunk"
)

// A round is a plan in the making.
type round struct {
	Snapshot
	plan      Plan
	placement chunk.Placement
	everyone  []*member
	zones     map[string][]*member // nil if the collection has no zones
	rankings  map[string]*ranking
}

// A member is a shard as the round sees it.
type member struct {
	*Shard
	load int64  // bytes or chunks, as the policy weighs
	lot  uint64 // settles ties
	free bool
}

func (m *member) lighterThan(o *member) bool {
	return m.load < o.load || m.load == o.load && m.lot < o.lot
}

func (m *member) mayHold(zone string) bool { return zone == "" || slices.Contains(m.Zones, zone) }

// spareRounds saves a large simulation from allocating its shards anew for every migration.
var spareRounds = sync.Pool{New: func() any { return new(round) }}

// newRound returns a round, which the caller must end.
func newRound(s Snapshot, load func(*Shard) int64) *round {
	r := spareRounds.Get().(*round)
	r.Snapshot = s
	r.everyone = slices.Grow(r.everyone, len(s.Shards))[:len(s.Shards)]
	if s.Zones.Len() > 0 {
		r.zones = map[string][]*member{}
	}
	var lots rand.PCG
	lots.Seed(s.Seed, s.Seed)
	for i := range s.Shards {
		if r.everyone[i] == nil {
			r.everyone[i] = new(member)
		}
		shard, m := &s.Shards[i], r.everyone[i]
		*m = member{Shard: shard, load: load(shard), lot: lots.Uint64(), free: !shard.Busy}
		if r.zones != nil {
			for _, zone := range shard.Zones {
				r.zones[zone] = append(r.zones[zone], m)
			}
		}
	}
	return r
}

func (r *round) end() {
	*r = round{everyone: r.everyone[:0]}
	spareRounds.Put(r)
}

// plan applies the priorities that MongoDB's policies share. They differ in how
// they weigh a shard, and in how they even out a zone.
func plan(s Snapshot, load func(*Shard) int64, even func(r *round, zones []string)) Plan {
	if s.Table == nil {
		return Plan{}
	}
	placement := s.Table.Placement(s.Zones)
	if bounds := placement.Uncut(); len(bounds) > 0 {
		return Plan{Splits: bounds}
	}
	r := newRound(s, load)
	defer r.end()
	r.placement = placement
	for _, m := range r.everyone {
		if m.Draining {
			r.evict(m, Draining)
		}
	}
	if r.zones != nil {
		for _, m := range r.everyone {
			if !m.Draining {
				r.evict(m, ZoneViolation)
			}
		}
	}
	even(r, append(placement.Zones(), ""))
	return r.plan
}

// evict moves the lowest chunk that may not stay on a shard and has somewhere to go.
func (r *round) evict(from *member, reason Reason) {
	var (
		lowest  chunk.Chunk
		to      *member
		blocked []Stay
	)
	for group := range r.placement.Groups(from.Name) {
		if reason == ZoneViolation && from.mayHold(group.Zone) {
			continue
		}
		if group.Jumbo > 0 {
			cause := JumboOutOfZone
			if reason == Draining {
				cause = DrainStuck
			}
			r.plan.Stays = append(r.plan.Stays, Stay{Cause: cause, Zone: group.Zone, Shard: from.Name, Chunks: group.Jumbo})
		}
		c, movable := r.placement.Lowest(from.Name, group.Zone)
		if !movable || !from.free || to != nil && lowest.Min.Compare(c.Min) < 0 {
			continue
		}
		if recipient := r.recipient(group.Zone); recipient != nil {
			lowest, to = c, recipient
		} else {
			blocked = append(blocked, Stay{Cause: NoRecipient, Zone: group.Zone, Shard: from.Name})
		}
	}
	if to == nil {
		r.plan.Stays = append(r.plan.Stays, blocked...)
		return
	}
	r.move(lowest, from, to, reason)
}

// move adds a migration. Only a drain is forced: the shard has to go, however big its chunks are.
func (r *round) move(c chunk.Chunk, from, to *member, reason Reason) {
	from.free, to.free = false, false
	r.plan.Moves = append(r.plan.Moves, Move{Chunk: c, To: to.Name, Reason: reason, Force: reason == Draining})
}

// membersOf returns the shards that may hold a zone's chunks.
func (r *round) membersOf(zone string) []*member {
	if zone == "" {
		return r.everyone
	}
	return r.zones[zone]
}

// A ranking is a zone's shards from the least loaded to the most. Loads do not change within a round,
// and a shard that is taken stays so, and so both ends only ever move inwards.
type ranking struct {
	looks     int
	members   []*member // nil until it pays to sort them
	low, high int       // no recipient lies below low, and no free shard at or above high
}

// rankingOf sorts a zone's shards once the round has scanned them about as often as that costs. It returns nil until then.
func (r *round) rankingOf(zone string) *ranking {
	const scansPerSort = 16
	members := r.membersOf(zone)
	if len(members) < 2*scansPerSort {
		return nil
	}
	if r.rankings == nil {
		r.rankings = map[string]*ranking{}
	}
	k := r.rankings[zone]
	if k == nil {
		k = &ranking{high: len(members)}
		r.rankings[zone] = k
	}
	if k.looks++; k.looks < scansPerSort {
		return nil
	}
	if k.members == nil {
		k.members = slices.Clone(members)
		slices.SortFunc(k.members, func(a, b *member) int { return cmp.Or(cmp.Compare(a.load, b.load), cmp.Compare(a.lot, b.lot)) })
	}
	return k
}

// fullest returns the most loaded shard of the zone that is still free, or nil.
func (r *round) fullest(zone string) (most *member) {
	if k := r.rankingOf(zone); k != nil {
		for ; k.high > 0; k.high-- {
			if m := k.members[k.high-1]; m.free {
				return m
			}
		}
		return nil
	}
	for _, m := range r.membersOf(zone) {
		if m.free && (most == nil || most.lighterThan(m)) {
			most = m
		}
	}
	return most
}

// recipient returns the least loaded shard that can take a chunk of the zone now, or nil.
func (r *round) recipient(zone string) (least *member) {
	if k := r.rankingOf(zone); k != nil {
		for ; k.low < len(k.members); k.low++ {
			if m := k.members[k.low]; m.free && !m.Draining {
				return m
			}
		}
		return nil
	}
	for _, m := range r.membersOf(zone) {
		if m.free && !m.Draining && (least == nil || m.lighterThan(least)) {
			least = m
		}
	}
	return least
}
