package chunk

import "sync"

// derived holds the indexes that are made when they are first asked for, and kept current from then on.
// Routers never ask. Tables with the same chunks share them, so what is made for a clone also serves the original.
type derived struct {
	sync.Mutex
	grouping *grouping // by zone
	seams    *index    // chunks that could merge with the one below them
}

func (d *derived) clone() *derived {
	d.Lock()
	defer d.Unlock()
	clone := &derived{}
	if d.grouping != nil {
		g := *d.grouping
		g.unflagged, g.tallies = cloneTree(g.unflagged), cloneTree(g.tallies)
		clone.grouping = &g
	}
	if d.seams != nil {
		clone.seams = cloneTree(d.seams)
	}
	return clone
}

func (t *Table) seams() *index {
	t.derived.Lock()
	defer t.derived.Unlock()
	if t.derived.seams == nil {
		t.derived.seams = newIndex()
		var lower *Chunk
		t.byKey.Ascend(func(e entry) bool {
			t.markSeam(lower, e.chunk)
			lower = e.chunk
			return true
		})
	}
	return t.derived.seams
}

// replaceSeams follows the swap of a run of chunks for pieces.
func (t *Table) replaceSeams(run, pieces []*Chunk) {
	for _, c := range run[1:] {
		t.unmarkSeam(c)
	}
	for i, c := range pieces[1:] {
		t.markSeam(pieces[i], c)
	}
	first, last := pieces[0], pieces[len(pieces)-1]
	if !placedAlike(run[0], first) {
		t.unmarkSeam(first)
		t.markSeam(t.below(first.Min.Ordered()), first)
	}
	if placedAlike(run[len(run)-1], last) {
		return
	}
	if upper := t.locate(last.Max.Ordered()); upper != last {
		t.unmarkSeam(upper)
		t.markSeam(last, upper)
	}
}

func (t *Table) markSeam(lower, upper *Chunk) {
	if lower != nil && lower.Shard == upper.Shard && !lower.Jumbo && !upper.Jumbo {
		t.derived.seams.ReplaceOrInsert(inKeyOrder(upper.Min.Ordered(), nil))
	}
}

func (t *Table) unmarkSeam(upper *Chunk) {
	t.derived.seams.Delete(inKeyOrder(upper.Min.Ordered(), nil))
}
