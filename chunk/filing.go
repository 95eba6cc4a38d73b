package chunk

import (
	"slices"
)

// replace swaps a run of chunks for pieces that cover the same keys.
func (t *Table) replace(run []*Chunk, pieces ...*Chunk) {
	t.unshare()
	first, last := pieces[0], pieces[len(pieces)-1]
	for _, c := range run[1:] {
		t.unfile(c)
		t.byKey.Delete(inKeyOrder(c.Min.Ordered(), nil))
		t.seams.Delete(inKeyOrder(c.Min.Ordered(), nil))
	}
	t.refile(run[0], first)
	for i, c := range pieces[1:] {
		t.file(c)
		t.markSeam(pieces[i], c)
	}
	t.flatten()
	if !placedAlike(run[0], first) {
		t.seams.Delete(inKeyOrder(first.Min.Ordered(), nil))
		t.markSeam(t.below(first.Min.Ordered()), first)
	}
	if placedAlike(run[len(run)-1], last) {
		return
	}
	if upper := t.locate(last.Max.Ordered()); upper != last {
		t.seams.Delete(inKeyOrder(upper.Min.Ordered(), nil))
		t.markSeam(last, upper)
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
	t.placement.current.supersede(slot, old, c)
	t.enter(slot, c)
}

// restamp swaps a chunk for one that differs only in its version.
func (t *Table) restamp(c *Chunk) {
	t.refile(c, c)
	t.flatten()
}

// unshare takes a private copy of what the trees' own copy-on-write does not cover.
func (t *Table) unshare() {
	if t.shared.Swap(false) {
		t.holdings = slices.Clone(t.holdings)
		t.placement = t.placement.clone()
	}
}

func (t *Table) file(c *Chunk) {
	slot, known := t.roster.slots[c.Shard]
	if !known {
		slot, t.roster, t.holdings = len(t.holdings), t.roster.with(c.Shard), append(t.holdings, holding{})
	}
	t.byShard.ReplaceOrInsert(inGroup(uint64(slot), c.Min))
	t.placement.current.file(slot, c)
	if t.holdings[slot].chunks++; t.holdings[slot].chunks == 1 {
		t.owners++
	}
	if c.Jumbo {
		t.jumbo++
	}
	t.enter(slot, c)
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
	t.byShard.Delete(inGroup(uint64(slot), c.Min))
	t.placement.current.unfile(slot, c)
	if t.holdings[slot].chunks--; t.holdings[slot].chunks == 0 {
		t.owners--
	}
	if c.Jumbo {
		t.jumbo--
	}
}

func (t *Table) markSeam(lower, upper *Chunk) {
	if lower != nil && lower.Shard == upper.Shard && !lower.Jumbo && !upper.Jumbo {
		t.seams.ReplaceOrInsert(inKeyOrder(upper.Min.Ordered(), nil))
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

func (t *Table) flatten() {
	t.flat = nil
	if t.Len() <= flatLimit {
		t.flat = make([]entry, 0, t.Len())
		t.byKey.Ascend(func(e entry) bool {
			t.flat = append(t.flat, e)
			return true
		})
	}
}
