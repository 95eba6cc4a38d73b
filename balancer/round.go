package balancer

import (
	"slices"

	"github.com/shardarium/shardarium/chunk"
)

// A round is a plan in the making.
type round struct {
	Snapshot
	*ranking
	plan      Plan
	placement chunk.Placement
	moving    []bool             // by position; nil until the first move
	looks     int                // for a donor or a recipient
	lineups   map[string]*lineup // by zone
}

func newRound(s Snapshot, by measure) *round {
	s.ledger = ledgerOf(s)
	return &round{Snapshot: s, ranking: s.ledger.ranking(by)}
}

func (m *member) mayHold(zone string) bool { return zone == "" || slices.Contains(m.Zones, zone) }

func (r *round) isFree(m *member) bool { return !m.Busy && (r.moving == nil || !r.moving[m.position]) }

// plan applies the priorities that MongoDB's policies share. They differ in how
// they weigh a shard, and in how they even out a zone.
func plan(s Snapshot, by measure, even func(r *round, zones []string)) Plan {
	if s.Table == nil {
		return Plan{}
	}
	placement := s.Table.Placement(s.Zones)
	if bounds := placement.Uncut(); len(bounds) > 0 {
		return Plan{Splits: bounds}
	}
	r := newRound(s, by)
	r.placement = placement
	for _, i := range r.ledger.draining {
		r.evict(&r.members[i], Draining)
	}
	if s.Zones.Len() > 0 {
		for i := range r.members {
			if m := &r.members[i]; !m.Draining {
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
		if !movable || !r.isFree(from) || to != nil && lowest.Min.Compare(c.Min) < 0 {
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
	if r.moving == nil {
		r.moving = make([]bool, len(r.members))
	}
	r.moving[from.position], r.moving[to.position] = true, true
	r.plan.Moves = append(r.plan.Moves, Move{Chunk: c, To: to.Name, Reason: reason, Force: reason == Draining})
}

// weigh returns the load and the number of the shards that may hold a zone's chunks.
func (r *round) weigh(zone string) (load, shards int64) {
	if zone == "" {
		return r.total, int64(len(r.members))
	}
	for _, i := range r.ledger.zones[zone] {
		load += r.members[i].load
		shards++
	}
	return load, shards
}
