package store

import (
	"bytes"
	"iter"
	"math"

	"github.com/google/btree"
)

const treeDegree = 16

// A tree is a sorted set of entries, each a key and a record: a B-tree of pages, none of them empty.
type tree struct {
	pages   *btree.BTreeG[fence]
	owner   *owner
	prefix  []byte // what the keys of all fences but the lowest begin with; never changed in place
	entries int
	removed int // entries taken out so far

	// The last few inserts wait here, to reach their pages together. Whatever looks at pages flushes them first.
	waiting     []bound
	waitingKeys []byte
	pivot       bound // what a search compares the fences with
}

// A bound is a place among the entries.
type bound struct {
	key    []byte
	record RecordID
}

// An owner is an identity. It has a size because Go may give all empty values one address.
type owner struct{ _ byte }

// A fence lies at or below every entry of its page, and above those of the page before.
type fence struct {
	head uint64 // see [tree.headOf]
	*bound
	page *page
}

// fenceAt returns a fence to search with, which is valid until the next.
func (t *tree) fenceAt(key []byte, record RecordID) fence {
	t.pivot = bound{key, record}
	return fence{head: t.headOf(key), bound: &t.pivot}
}

// headOf returns the eight bytes after the fences' prefix, which settle most comparisons without a look at the keys.
func (t *tree) headOf(key []byte) uint64 {
	if suffix, shared := bytes.CutPrefix(key, t.prefix); shared {
		return headOf(suffix)
	}
	if bytes.Compare(key, t.prefix) < 0 {
		return 0
	}
	return math.MaxUint64
}

// A prefix only shrinks, so this also limits how often the fences are filed anew.
const maxFencePrefix = 64

func (t *tree) addFence(at *bound, p *page) {
	if first := t.pages.Len() == 1; first || !bytes.HasPrefix(at.key, t.prefix) {
		if first {
			t.prefix = at.key[:min(len(at.key), maxFencePrefix)]
			if only, _ := t.pages.Min(); len(only.key) > 0 {
				t.prefix = commonPrefix(t.prefix, only.key)
			}
		}
		old := t.pages
		t.prefix, t.pages = commonPrefix(t.prefix, at.key), newFences()
		old.Ascend(func(f fence) bool {
			f.head = t.headOf(f.key)
			t.pages.ReplaceOrInsert(f)
			return true
		})
	}
	t.pages.ReplaceOrInsert(fence{t.headOf(at.key), at, p})
}

func fenceLess(a, b fence) bool {
	if a.head != b.head {
		return a.head < b.head
	}
	sign := bytes.Compare(a.key, b.key)
	return sign < 0 || sign == 0 && a.record < b.record
}

func newFences() *btree.BTreeG[fence] {
	return btree.NewWithFreeListG(treeDegree, fenceLess, btree.NewFreeListG[fence](0))
}

func newTree() *tree { return &tree{pages: newFences(), owner: new(owner)} }

// clone leaves the pages to neither tree, so that each copies a page before it first changes it.
func (t *tree) clone() *tree {
	t.flush()
	t.owner = new(owner)
	return &tree{pages: t.pages.Clone(), owner: new(owner), prefix: t.prefix, entries: t.entries, removed: t.removed}
}

// locate returns the fence of the page that an entry belongs in, or the zero fence if all lie above it.
func (t *tree) locate(key []byte, record RecordID) fence {
	t.flush()
	return t.descendTo(key, record)
}

func (t *tree) descendTo(key []byte, record RecordID) (found fence) {
	t.pages.DescendLessOrEqual(t.fenceAt(key, record), func(f fence) bool {
		found = f
		return false
	})
	return found
}

func (t *tree) writable(f fence) *page {
	switch {
	case f.page == nil:
		f.bound, f.page = &bound{}, newPage(t.owner, nil, nil, nil)
	case f.page.owner != t.owner:
		f.page = f.page.copyFor(t.owner)
	default:
		return f.page
	}
	t.pages.ReplaceOrInsert(f)
	return f.page
}

// writeGroup is about as many reads from memory as a core can have under way at once.
const writeGroup = 16

func (t *tree) insert(key []byte, record RecordID) {
	start := len(t.waitingKeys)
	t.waitingKeys = append(t.waitingKeys, key...)
	t.waiting = append(t.waiting, bound{t.waitingKeys[start:], record})
	if t.entries++; len(t.waiting) == writeGroup || len(t.waitingKeys) > pageTails {
		t.flush()
	}
}

// flush places the waiting entries. It first touches all their pages, so that their cache misses overlap.
// BenchmarkInsertMany in package cluster, with indexes, shows its worth.
func (t *tree) flush() {
	if len(t.waiting) == 0 {
		return
	}
	var fences [writeGroup]fence
	for i, e := range t.waiting {
		fences[i] = t.descendTo(e.key, e.record)
	}
	for _, f := range fences[:len(t.waiting)] {
		if f.page != nil {
			f.page.warm()
		}
	}
	pages := t.pages.Len()
	for i, e := range t.waiting {
		f := fences[i]
		if f.page == nil || f.page.owner != t.owner || t.pages.Len() != pages {
			f = t.descendTo(e.key, e.record) // an earlier entry may have made, copied or split its page
		}
		t.place(t.writable(f), e.key, e.record)
	}
	t.waiting, t.waitingKeys = t.waiting[:0], t.waitingKeys[:0]
}

func (t *tree) place(p *page, key []byte, record RecordID) {
	i := p.search(key, record)
	if p.full() {
		cut := len(p.slots) / 2
		if i == len(p.slots) { // keys that rise would leave every page half empty
			cut = len(p.slots) * 7 / 8
		}
		next, lowest := p.split(cut)
		t.addFence(&bound{lowest, next.slots[0].record}, next)
		if i > cut {
			p, i = next, i-cut
		}
	}
	p.insert(i, key, record)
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

func runOf(f fence, from, to bound) run {
	low := f.page.search(from.key, from.record)
	return run{f, low, max(low, f.page.search(to.key, to.record))}
}

// ascend returns the entries with from <= key < to.
func (t *tree) ascend(from, to []byte) iter.Seq[run] {
	return t.ascendBetween(bound{key: from}, bound{key: to})
}

// ascendBetween returns the entries from one place up to, but not including, another.
func (t *tree) ascendBetween(from, to bound) iter.Seq[run] {
	return func(yield func(run) bool) {
		visit := func(f fence) bool {
			r := runOf(f, from, to)
			return yield(r) && r.high == len(f.page.slots)
		}
		first := t.locate(from.key, from.record)
		if first.page != nil && !visit(first) { // most look-ups end here, after one descent
			return
		}
		if first.page == nil {
			first.bound = &bound{}
		}
		t.pages.AscendGreaterOrEqual(first, func(f fence) bool { return f.page == first.page || visit(f) })
	}
}

// descendBetween returns the runs that ascendBetween does, last first.
func (t *tree) descendBetween(from, to bound) iter.Seq[run] {
	return func(yield func(run) bool) {
		t.flush()
		t.pages.DescendLessOrEqual(t.fenceAt(to.key, to.record), func(f fence) bool {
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

// walk visits the entries between two places one by one, until visit returns false.
func (t *tree) walk(from, to bound, backward bool, visit func(p *page, i int) bool) {
	if backward {
		for r := range t.descendBetween(from, to) {
			for i := r.high - 1; i >= r.low; i-- {
				if !visit(r.page, i) {
					return
				}
			}
		}
		return
	}
	for r := range t.ascendBetween(from, to) {
		for i := r.low; i < r.high; i++ {
			if !visit(r.page, i) {
				return
			}
		}
	}
}
