package balancer

import (
	"cmp"
	"slices"

	"github.com/shardarium/shardarium/chunk"
)

// A Ledger follows one collection's shards from round to round, and keeps them in order of their loads.
// A policy plans its snapshots as it would any other, but need not look at every shard to do so.
// It is not safe for concurrent use.
type Ledger struct {
	table    *chunk.Table
	shards   []Shard
	draining []int            // positions in shards
	zones    map[string][]int // the same, of each zone's shards
	leaps    []leap           // to each shard's lot

	rankings  [measures]*ranking    // each is made when a policy first asks for it
	positions map[chunk.ShardID]int // made when a shard is first named
	busy      []int
}

// NewLedger takes over the shards. Make a new ledger when one is added, removed, drained or zoned.
func NewLedger(table *chunk.Table, shards []Shard) *Ledger {
	l := &Ledger{table: table, shards: shards, leaps: leapsFor(len(shards))}
	for i, shard := range shards {
		if shard.Draining {
			l.draining = append(l.draining, i)
		}
		if shard.Busy {
			l.busy = append(l.busy, i)
		}
		if l.zones == nil && len(shard.Zones) > 0 {
			l.zones = map[string][]int{}
		}
		for _, zone := range shard.Zones {
			l.zones[zone] = append(l.zones[zone], i)
		}
	}
	return l
}

// Update sets a shard's bytes, and counts its chunks again. Call it whenever either has changed.
func (l *Ledger) Update(name chunk.ShardID, bytes int64) {
	i, known := l.position(name)
	if !known {
		return
	}
	l.shards[i].Bytes = bytes
	for by, r := range l.rankings {
		if r != nil {
			r.set(i, l.load(measure(by), i))
		}
	}
}

// Snapshot returns the table and the shards, of which only those named are busy. The caller fills
// in the rest. It is valid until the ledger is next used.
func (l *Ledger) Snapshot(busy ...chunk.ShardID) Snapshot {
	for _, i := range l.busy {
		l.shards[i].Busy = false
	}
	l.busy = l.busy[:0]
	for _, name := range busy {
		if i, known := l.position(name); known {
			l.shards[i].Busy = true
			l.busy = append(l.busy, i)
		}
	}
	return Snapshot{Table: l.table, Shards: l.shards, ledger: l}
}

// ledgerOf makes a new ledger unless the snapshot still has the very table and shards of the one that it came from.
func ledgerOf(s Snapshot) *Ledger {
	l := s.ledger
	if l != nil && l.table == s.Table && len(s.Shards) == len(l.shards) && len(s.Shards) > 0 && &s.Shards[0] == &l.shards[0] {
		return l
	}
	return NewLedger(s.Table, s.Shards)
}

func (l *Ledger) position(name chunk.ShardID) (int, bool) {
	if l.positions == nil {
		l.positions = make(map[chunk.ShardID]int, len(l.shards))
		for i, shard := range l.shards {
			l.positions[shard.Name] = i
		}
	}
	i, known := l.positions[name]
	return i, known
}

// A measure is what a policy weighs a shard by.
type measure int

const (
	inBytes measure = iota
	inChunks
	measures
)

func (l *Ledger) load(by measure, position int) int64 {
	if by == inChunks {
		return int64(l.table.CountOn(l.shards[position].Name))
	}
	return l.shards[position].Bytes
}

// A ranking has the shards in order of one measure.
type ranking struct {
	members []member // by position
	order   []int32  // positions, the lightest first
	total   int64
}

// A member is a shard with its load.
type member struct {
	*Shard
	position int
	load     int64
}

func (l *Ledger) ranking(by measure) *ranking {
	if l.rankings[by] == nil {
		r := &ranking{members: make([]member, len(l.shards)), order: make([]int32, len(l.shards))}
		for i := range l.shards {
			r.members[i] = member{&l.shards[i], i, l.load(by, i)}
			r.order[i] = int32(i)
			r.total += r.members[i].load
		}
		slices.SortFunc(r.order, r.compare)
		l.rankings[by] = r
	}
	return l.rankings[by]
}

func (r *ranking) compare(a, b int32) int {
	return cmp.Or(cmp.Compare(r.members[a].load, r.members[b].load), cmp.Compare(a, b))
}

// set changes a member's load, and shifts only those that it passes.
func (r *ranking) set(position int, load int64) {
	m := &r.members[position]
	change := load - m.load
	if change == 0 {
		return
	}
	from, _ := slices.BinarySearchFunc(r.order, int32(position), r.compare)
	m.load = load
	r.total += change
	if change > 0 {
		passed, _ := slices.BinarySearchFunc(r.order[from+1:], int32(position), r.compare)
		copy(r.order[from:], r.order[from+1:from+1+passed])
		r.order[from+passed] = int32(position)
		return
	}
	to, _ := slices.BinarySearchFunc(r.order[:from], int32(position), r.compare)
	copy(r.order[to+1:], r.order[to:from])
	r.order[to] = int32(position)
}
