package chunk

import (
	"iter"
	"slices"

	"github.com/google/btree"

	"github.com/shardarium/shardarium/shardkey"
)

// A Placement is a table's chunks grouped by shard and zone: what a balancer
// needs to know, without a walk over the chunks. It is valid until the table changes.
type Placement struct {
	table  *Table
	groups *grouping // nil without zones, when the table's own indexes tell all
}

// A Group is the chunks that one shard has in one zone.
type Group struct {
	Zone   string // "" for chunks outside every zone
	Chunks int
	Jumbo  int // how many of them are flagged
}

// Placement groups the chunks by the zones. The first call walks the table; from
// then on the table and its clones keep the grouping current as they change, so
// later calls with unchanged zones take constant time.
func (t *Table) Placement(zones *Zones) Placement {
	cache := t.derived
	cache.Lock()
	defer cache.Unlock()
	if zones.Len() == 0 {
		cache.grouping = nil
	} else if cache.grouping == nil || cache.grouping.zones.ranges() != zones.ranges() {
		cache.grouping = newGrouping(t, zones)
	}
	return Placement{t, cache.grouping}
}

// Zones returns the names of the zones that have ranges, sorted.
func (p Placement) Zones() []string {
	if p.groups == nil {
		return []string{}
	}
	return slices.Clone(p.groups.names[1:])
}

// Uncut returns the zone bounds that fall inside a chunk, in key order.
func (p Placement) Uncut() []shardkey.Key {
	if p.groups == nil || p.groups.straddlers == 0 {
		return nil
	}
	var bounds []shardkey.Key
	for zone := range p.groups.zones.All() {
		for _, bound := range [...]shardkey.Key{zone.Min, zone.Max} {
			if !bound.IsMax() && p.table.Find(bound).Min.Compare(bound) != 0 {
				bounds = append(bounds, bound)
			}
		}
	}
	return slices.CompactFunc(bounds, func(a, b shardkey.Key) bool { return a.Compare(b) == 0 })
}

// Groups yields a shard's groups, in the order of their zones' names.
func (p Placement) Groups(shard ShardID) iter.Seq[Group] {
	return func(yield func(Group) bool) {
		if p.groups == nil {
			if h := p.table.holding(shard); h.chunks > 0 {
				yield(Group{Chunks: h.chunks, Jumbo: h.jumbo})
			}
		} else if slot, known := p.table.roster.slots[shard]; known {
			p.groups.tallies.AscendRange(tally{rank: groupRank(slot, 0)}, tally{rank: groupRank(slot+1, 0)}, func(t tally) bool { return yield(t.Group) })
		}
	}
}

// Lowest returns the lowest chunk that a shard has in a zone and that is not flagged jumbo.
func (p Placement) Lowest(shard ShardID, zone string) (Chunk, bool) {
	slot, found := p.table.roster.slots[shard]
	var bound string
	switch {
	case !found:
	case p.groups != nil:
		bound, found = p.groups.lowest(slot, zone)
	case zone == "":
		bound, found = firstFrom(p.table.byShard, mark{group: shardGroup(slot, false)})
	default:
		found = false
	}
	if !found {
		return Chunk{}, false
	}
	return *p.table.locate(bound), true
}

type grouping struct {
	zones      *Zones
	names      []string // sorted; the first is ""
	unflagged  *marks   // grouped by groupRank
	tallies    *btree.BTreeG[tally]
	straddlers int // chunks with a zone bound inside them; they count as outside every zone
}

type tally struct {
	rank uint64
	Group
}

func groupRank(slot, zone int) uint64 { return uint64(slot)<<32 | uint64(zone) }

func newGrouping(t *Table, zones *Zones) *grouping {
	names := []string{""}
	for zone := range zones.All() {
		names = append(names, zone.Name)
	}
	slices.Sort(names)
	g := &grouping{
		zones: zones.Clone(), names: slices.Compact(names),
		unflagged: newMarks(), tallies: newTree(func(a, b tally) bool { return a.rank < b.rank }),
	}
	t.byKey.Ascend(func(e entry) bool {
		g.file(t.roster.slots[e.chunk.Shard], e.chunk)
		return true
	})
	return g
}

func (g *grouping) lowest(slot int, zone string) (bound string, found bool) {
	if number, known := slices.BinarySearch(g.names, zone); known {
		return firstFrom(g.unflagged, mark{group: groupRank(slot, number)})
	}
	return "", false
}

func (g *grouping) file(slot int, c *Chunk) {
	if g == nil {
		return
	}
	if rank := g.count(slot, c, +1); !c.Jumbo {
		g.unflagged.ReplaceOrInsert(inGroup(rank, c.Min))
	}
}

func (g *grouping) unfile(slot int, c *Chunk) {
	if g != nil {
		g.unflagged.Delete(inGroup(g.count(slot, c, -1), c.Min))
	}
}

// supersede swaps a chunk for one that is placed alike, which matters only if their zones may differ.
func (g *grouping) supersede(slot int, old, next *Chunk) {
	if g != nil && !old.Equal(next.Range) {
		g.unfile(slot, old)
		g.file(slot, next)
	}
}

// count adds a chunk to its group's tally, or takes it off, and returns the group's rank.
func (g *grouping) count(slot int, c *Chunk, change int) uint64 {
	number := 0
	if zone, overlaps := g.zones.overlapping(c.Range); overlaps && zone.Covers(c.Range) {
		number, _ = slices.BinarySearch(g.names, zone.Name)
	} else if overlaps {
		g.straddlers += change
	}
	rank := groupRank(slot, number)
	t, _ := g.tallies.Get(tally{rank: rank})
	t.rank, t.Zone = rank, g.names[number]
	t.Chunks += change
	if c.Jumbo {
		t.Jumbo += change
	}
	if t.Chunks == 0 {
		g.tallies.Delete(t)
	} else {
		g.tallies.ReplaceOrInsert(t)
	}
	return rank
}
