package chunk

import (
	"encoding/binary"
	"sync"

	"github.com/google/btree"

	"github.com/shardarium/shardarium/shardkey"
)

// An entry files a chunk under its lower bound.
type entry struct {
	head  uint64 // the first eight bytes of min, which settle most comparisons
	min   string
	chunk *Chunk // never changed once filed, so that clones can share it
}

type index = btree.BTreeG[entry]

// A mark lists a chunk's lower bound in a group, such as the chunks of one shard.
// It stays as it is while the chunk shrinks or takes new versions.
type mark struct {
	group, head uint64
	min         string
}

type marks = btree.BTreeG[mark]

// degree weighs the cache misses of a large table against the first write after a clone, which copies a node on each level.
const degree = 32

func newTree[T any](less btree.LessFunc[T]) *btree.BTreeG[T] {
	return btree.NewWithFreeListG(degree, less, btree.NewFreeListG[T](0))
}

func newIndex() *index {
	return newTree(func(a, b entry) bool { return a.head < b.head || a.head == b.head && a.min < b.min })
}

func newMarks() *marks {
	return newTree(func(a, b mark) bool {
		return a.group < b.group || a.group == b.group && (a.head < b.head || a.head == b.head && a.min < b.min)
	})
}

func headOf(ordered string) uint64 {
	var head [8]byte
	copy(head[:], ordered)
	return binary.BigEndian.Uint64(head[:])
}

func inKeyOrder(ordered string, c *Chunk) entry { return entry{headOf(ordered), ordered, c} }

func inGroup(group uint64, bound shardkey.Key) mark {
	return mark{group, headOf(bound.Ordered()), bound.Ordered()}
}

// firstFrom returns the lowest bound of a group that is not below from.
func firstFrom(tree *marks, from mark) (bound string, found bool) {
	tree.AscendGreaterOrEqual(from, func(m mark) bool {
		bound, found = m.min, m.group == from.group
		return false
	})
	return bound, found
}

// cloning lets readers clone side by side: a B-tree's Clone writes to the original.
var cloning sync.Mutex

func cloneTree[T any](tree *btree.BTreeG[T]) *btree.BTreeG[T] {
	cloning.Lock()
	defer cloning.Unlock()
	return tree.Clone()
}
