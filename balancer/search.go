package balancer

import (
	"cmp"
	"slices"
	"sort"
)

// fullest returns the most loaded shard of the zone that is still free, or nil.
func (r *round) fullest(zone string) *member {
	if l := r.lineupOf(zone); l != nil {
		for len(l.donors) > 0 && !r.isFree(l.donors[len(l.donors)-1].member) {
			l.donors = l.donors[:len(l.donors)-1]
		}
		if len(l.donors) == 0 {
			return nil
		}
		return l.donors[len(l.donors)-1].member
	}
	return r.scan(zone, false)
}

// recipient returns the least loaded shard that can take a chunk of the zone now, or nil.
func (r *round) recipient(zone string) *member {
	if l := r.lineupOf(zone); l != nil {
		for len(l.recipients) > 0 && !r.mayReceive(l.recipients[0].member) {
			l.recipients = l.recipients[1:]
		}
		if len(l.recipients) == 0 {
			return nil
		}
		return l.recipients[0].member
	}
	return r.scan(zone, true)
}

func (r *round) mayReceive(m *member) bool { return r.isFree(m) && !m.Draining }

// lot settles ties: the higher counts as the fuller.
func (r *round) lot(m *member) uint64 { return r.ledger.leaps[m.position].draw(r.Seed) }

// A contender is a member that has drawn its lot.
type contender struct {
	*member
	lot uint64
}

func (c contender) lighterThan(o contender) bool {
	return c.load < o.load || c.load == o.load && c.lot < o.lot
}

// scan goes through a zone's shards, or else through the ranking from one end until the loads get worse.
func (r *round) scan(zone string, forRecipient bool) *member {
	var best contender
	consider := func(m *member) {
		if !r.isFree(m) || forRecipient && m.Draining {
			return
		}
		if c := (contender{m, r.lot(m)}); best.member == nil || c.lighterThan(best) == forRecipient {
			best = c
		}
	}
	if zone != "" {
		for _, i := range r.ledger.zones[zone] {
			consider(&r.members[i])
		}
		return best.member
	}
	for rest := r.order; len(rest) > 0 && best.member == nil; {
		var tied []int32
		tied, rest = r.cutTied(rest, forRecipient)
		// Thousands may tie. Then only a run of them, from a place that is drawn too, take part in the draw.
		const enough = 512
		start := int(r.lot(&r.members[tied[0]]) % uint64(len(tied)))
		for i := 0; i < len(tied) && (i < enough || best.member == nil); i++ {
			consider(&r.members[tied[(start+i)%len(tied)]])
		}
	}
	return best.member
}

// cutTied cuts the lightest shards, or else the heaviest, off a part of the ranking.
func (r *round) cutTied(order []int32, lightest bool) (tied, rest []int32) {
	load := func(i int) int64 { return r.members[order[i]].load }
	if lightest {
		end := sort.Search(len(order), func(i int) bool { return load(i) > load(0) })
		return order[:end], order[end:]
	}
	start := sort.Search(len(order), func(i int) bool { return load(i) == load(len(order)-1) })
	return order[start:], order[:start]
}

// A lineup is a zone's shards from the least loaded to the most, with their ties settled. Loads do not
// change within a round, and a shard that is taken stays so, and so those at the ends can be dropped.
type lineup struct{ donors, recipients []contender }

// lineupOf sorts a zone's shards once the round has scanned about as often as that costs. It returns nil until then.
func (r *round) lineupOf(zone string) *lineup {
	const scansPerSort = 16
	if r.looks++; r.looks < scansPerSort || len(r.members) < 2*scansPerSort {
		return nil
	}
	if l := r.lineups[zone]; l != nil {
		return l
	}
	var sorted []contender
	enter := func(m *member) { sorted = append(sorted, contender{m, r.lot(m)}) }
	if zone == "" {
		sorted = make([]contender, 0, len(r.order))
		for _, i := range r.order {
			enter(&r.members[i])
		}
	} else {
		for _, i := range r.ledger.zones[zone] {
			enter(&r.members[i])
		}
	}
	slices.SortFunc(sorted, func(a, b contender) int {
		return cmp.Or(cmp.Compare(a.load, b.load), cmp.Compare(a.lot, b.lot))
	})
	if r.lineups == nil {
		r.lineups = map[string]*lineup{}
	}
	r.lineups[zone] = &lineup{donors: sorted, recipients: sorted}
	return r.lineups[zone]
}
