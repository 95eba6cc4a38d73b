package chunk

import (
	"slices"
)

// replace swaps a run of chunks for pieces that cover the same keys.
func (t *Table) replace(run []*Chunk, pieces ...*Chunk) {
	t.unshare()
	for _, c := range run[1:] {
		t.unfile(c)
		t.byKey.Delete(inKeyOrder(c.Min.Ordered(), nil))
	}
	t.refile(run[0], pieces[0])
	for _, c := range pieces[1:] {
		t.file(c)
	}
	if t.derived.seams != nil {
		t.replaceSeams(run, pieces)
	}
}

// placedAlike reports whether the indexes and the seams treat two chunks the same.
func placedAlike(a, b *Chunk) bool { return a.Shard == b.Shard && a.Jumbo == b.Jumbo }

// refile swaps a chunk for one with the same lower bound. Marks that the two share stay in place.
func (t *Table) refile(old, c *Chunk) {
	if !placedAlike(old, c) {
		t.unfile(old)
		t.file(c)
		return
	}
	slot := t.roster.slots[c.Shard]
	t.derived.grouping.supersede(slot, old, c)
	t.enter(slot, c)
}

// unshare takes a private copy of what the trees' own copy-on-write does not cover.
func (t *Table) unshare() {
	if t.shared.Swap(false) {
		t.holdings = slices.Clone(t.holdings)
		t.derived = t.derived.clone()
		t.sharedRoster = true
	}
}

func (t *Table) file(c *Chunk) {
	slot, known := t.roster.slots[c.Shard]
	if !known {
		slot = t.enrol(c.Shard)
	}
	t.byShard.ReplaceOrInsert(inGroup(shardGroup(slot, c.Jumbo), c.Min))
	t.derived.grouping.file(slot, c)
	if t.holdings[slot].chunks++; t.holdings[slot].chunks == 1 {
		t.owners++
	}
	if c.Jumbo {
		t.jumbo++
		t.holdings[slot].jumbo++
	}
	t.enter(slot, c)
}

func (t *Table) enrol(shard ShardID) (slot int) {
	if t.sharedRoster {
		t.roster, t.sharedRoster = t.roster.clone(), false
	}
	t.roster.enrol(shard)
	t.holdings = append(t.holdings, holding{})
	return len(t.holdings) - 1
}

// enter puts a chunk in place of any other with its lower bound.
func (t *Table) enter(slot int, c *Chunk) {
	t.byKey.ReplaceOrInsert(inKeyOrder(c.Min.Ordered(), c))
	// Whenever a shard loses its newest chunk and keeps others, it gets a newer one.
	h := &t.holdings[slot]
	h.version, t.version = newer(h.version, c.Version), newer(t.version, c.Version)
	if c.MovedAt.After(t.movedAt) {
		t.movedAt = c.MovedAt
	}
}

// unfile leaves the chunk in byKey, where another often takes its place.
func (t *Table) unfile(c *Chunk) {
	slot := t.roster.slots[c.Shard]
	t.byShard.Delete(inGroup(shardGroup(slot, c.Jumbo), c.Min))
	t.derived.grouping.unfile(slot, c)
	if t.holdings[slot].chunks--; t.holdings[slot].chunks == 0 {
		t.owners--
	}
	if c.Jumbo {
		t.jumbo--
		t.holdings[slot].jumbo--
	}
}

// below returns the chunk that ends at a bound, or nil for MinKey.
func (t *Table) below(bound string) (lower *Chunk) {
	t.byKey.DescendLessOrEqual(inKeyOrder(bound, nil), func(e entry) bool {
		if e.min != bound {
			lower = e.chunk
		}
		return lower == nil
	})
	return lower
}
