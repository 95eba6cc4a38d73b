package store

import (
	"bytes"
	"iter"

	"github.com/google/btree"
)

const treeDegree = 16

// A tree is a sorted set of entries, each a key and a record: a B-tree of pages, none of them empty.
type tree struct {
	pages   *btree.BTreeG[fence]
	owner   *owner
	entries int
	removed int // entries taken out so far
}

// An owner is an identity. It has a size because Go may give all empty values one address.
type owner struct{ _ byte }

// A fence lies at or below every entry of its page, and above those of the page before.
type fence struct {
	head   uint64
	key    []byte
	record RecordID
	page   *page
}

func fenceAt(key []byte, record RecordID) fence {
	return fence{head: headOf(key), key: key, record: record}
}

func fenceLess(a, b fence) bool {
	if a.head != b.head {
		return a.head < b.head
	}
	sign := bytes.Compare(a.key, b.key)
	return sign < 0 || sign == 0 && a.record < b.record
}

func newTree() *tree {
	return &tree{pages: btree.NewWithFreeListG(treeDegree, fenceLess, btree.NewFreeListG[fence](0)), owner: new(owner)}
}

// clone leaves the pages to neither tree, so that each copies a page before it first changes it.
func (t *tree) clone() *tree {
	t.owner = new(owner)
	return &tree{pages: t.pages.Clone(), owner: new(owner), entries: t.entries, removed: t.removed}
}

// locate returns the fence of the page that an entry belongs in, or the zero fence if all lie above it.
func (t *tree) locate(key []byte, record RecordID) (found fence) {
	t.pages.DescendLessOrEqual(fenceAt(key, record), func(f fence) bool {
		found = f
		return false
	})
	return found
}

func (t *tree) writable(f fence) *page {
	switch {
	case f.page == nil:
		f.page = newPage(t.owner, nil, nil, nil)
	case f.page.owner != t.owner:
		f.page = f.page.copyFor(t.owner)
	default:
		return f.page
	}
	t.pages.ReplaceOrInsert(f)
	return f.page
}

func (t *tree) insert(key []byte, record RecordID) {
	p := t.writable(t.locate(key, record))
	i := p.search(key, record)
	if p.full() {
		cut := len(p.slots) / 2
		if i == len(p.slots) { // keys that rise would leave every page half empty
			cut = len(p.slots) * 7 / 8
		}
		next, lowest := p.split(cut)
		f := fenceAt(lowest, next.slots[0].record)
		f.page = next
		t.pages.ReplaceOrInsert(f)
		if i > cut {
			p, i = next, i-cut
		}
	}
	p.insert(i, key, record)
	t.entries++
}

// remove takes out an entry that the tree holds.
func (t *tree) remove(key []byte, record RecordID) {
	f := t.locate(key, record)
	i := f.page.search(key, record)
	t.removeRun(run{f, i, i + 1})
}

func (t *tree) removeRun(r run) {
	t.entries -= r.high - r.low
	t.removed += r.high - r.low
	if r.high-r.low == len(r.page.slots) {
		t.pages.Delete(r.fence)
		return
	}
	t.writable(r.fence).remove(r.low, r.high)
}

// A run is the part of one page that lies in a range of keys.
type run struct {
	fence
	low, high int
}

func (r run) slots() []slot { return r.page.slots[r.low:r.high] }

// aboveAll is higher than any key: no encoded value begins with this byte, nor does its complement.
var aboveAll = []byte{0xFF}

func runOf(f fence, from, to []byte) run {
	low := f.page.search(from, 0)
	return run{f, low, max(low, f.page.search(to, 0))}
}

// ascend returns the entries with from <= key < to.
func (t *tree) ascend(from, to []byte) iter.Seq[run] {
	return func(yield func(run) bool) {
		visit := func(f fence) bool {
			r := runOf(f, from, to)
			return yield(r) && r.high == len(f.page.slots)
		}
		first := t.locate(from, 0)
		if first.page != nil && !visit(first) { // most look-ups end here, after one descent
			return
		}
		t.pages.AscendGreaterOrEqual(first, func(f fence) bool { return f.page == first.page || visit(f) })
	}
}

// descend returns the runs that ascend does, last first.
func (t *tree) descend(from, to []byte) iter.Seq[run] {
	return func(yield func(run) bool) {
		t.pages.DescendLessOrEqual(fenceAt(to, 0), func(f fence) bool {
			r := runOf(f, from, to)
			return yield(r) && r.low == 0
		})
	}
}

// wasteful says whether removals have left the pages mostly empty.
func (t *tree) wasteful() bool {
	return t.removed > t.entries && t.pages.Len() > 8+t.entries/(pageEntries/8)
}

// renumbered returns a tightly packed copy. The new numbers must be in the order of the old.
func (t *tree) renumbered(numbers []RecordID) *tree {
	fresh := newTree()
	var key []byte
	for r := range t.ascend(nil, aboveAll) {
		for i, s := range r.slots() {
			key = r.page.appendKey(key[:0], i)
			fresh.insert(key, numbers[s.record])
		}
	}
	return fresh
}

// walk visits the entries with from <= key < to one by one, until visit returns false.
func (t *tree) walk(from, to []byte, backward bool, visit func(p *page, i int) bool) {
	if backward {
		for r := range t.descend(from, to) {
			for i := r.high - 1; i >= r.low; i-- {
				if !visit(r.page, i) {
					return
				}
			}
		}
		return
	}
	for r := range t.ascend(from, to) {
		for i := r.low; i < r.high; i++ {
			if !visit(r.page, i) {
				return
			}
		}
	}
}
