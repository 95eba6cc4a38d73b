package chunk

import (
	"encoding/binary"
	"sync"

	"github.com/google/btree"

	"github.com/shardarium/shardarium/shardkey"
)

// A head is the first sixteen bytes of a bound. They settle most comparisons, without a cache miss.
type head struct{ first, second uint64 }

func (h head) before(o head) bool {
	return h.first < o.first || h.first == o.first && h.second < o.second
}

// An entry files a chunk under its lower bound.
type entry struct {
	head  head
	min   string
	chunk *Chunk // never changed once filed, so that clones can share it
}

type index = btree.BTreeG[entry]

// A mark lists a chunk's lower bound in a group, such as the chunks of one shard.
// It stays as it is while the chunk shrinks or takes new versions.
type mark struct {
	group uint64
	head  head
	min   string
}

type marks = btree.BTreeG[mark]

// degree weighs the cache misses of a large table against the first write after a clone, which copies a node on each level.
const degree = 16

func newTree[T any](less btree.LessFunc[T]) *btree.BTreeG[T] {
	return btree.NewWithFreeListG(degree, less, btree.NewFreeListG[T](0))
}

func newIndex() *index {
	return newTree(func(a, b entry) bool { return a.head.before(b.head) || a.head == b.head && a.min < b.min })
}

func newMarks() *marks {
	return newTree(func(a, b mark) bool {
		return a.group < b.group || a.group == b.group && (a.head.before(b.head) || a.head == b.head && a.min < b.min)
	})
}

func headOf(ordered string) head {
	var bytes [16]byte
	copy(bytes[:], ordered)
	return head{binary.BigEndian.Uint64(bytes[:]), binary.BigEndian.Uint64(bytes[8:])}
}

func inKeyOrder(ordered string, c *Chunk) entry { return entry{headOf(ordered), ordered, c} }

func inGroup(group uint64, bound shardkey.Key) mark {
	return mark{group, headOf(bound.Ordered()), bound.Ordered()}
}

// shardGroup keeps a shard's flagged chunks apart from its others, so that the lowest movable one is found at once.
func shardGroup(slot int, jumbo bool) uint64 {
	if jumbo {
		return uint64(2*slot + 1)
	}
	return uint64(2 * slot)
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
