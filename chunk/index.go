package chunk

import (
	"encoding/binary"
	"sync"

	"github.com/google/btree"
)

// An entry files a chunk under a rank and then under its lower bound. Each of a
// table's indexes is a tree of entries, and differs only in what the rank means.
type entry struct {
	rank  uint64
	min   string
	chunk *Chunk // never changed once filed, so that clones can share it
}

type index = btree.BTreeG[entry]

// degree is small because the first write after a clone copies a node on each level.
const degree = 8

func newTree[T any](less btree.LessFunc[T]) *btree.BTreeG[T] {
	return btree.NewWithFreeListG(degree, less, btree.NewFreeListG[T](0))
}

func newIndex() *index {
	return newTree(func(a, b entry) bool { return a.rank < b.rank || a.rank == b.rank && a.min < b.min })
}

// inKeyOrder ranks a key by its first eight bytes, which settle most comparisons.
func inKeyOrder(ordered string, c *Chunk) entry {
	var head [8]byte
	copy(head[:], ordered)
	return entry{binary.BigEndian.Uint64(head[:]), ordered, c}
}

// lowestOfRank returns the lowest chunk filed under rank, or nil.
func lowestOfRank(tree *index, rank uint64) (lowest *Chunk) {
	tree.AscendGreaterOrEqual(entry{rank: rank}, func(e entry) bool {
		if e.rank == rank {
			lowest = e.chunk
		}
		return false
	})
	return lowest
}

// cloning lets readers clone side by side: a B-tree's Clone writes to the original.
var cloning sync.Mutex

func cloneTree[T any](tree *btree.BTreeG[T]) *btree.BTreeG[T] {
	cloning.Lock()
	defer cloning.Unlock()
	return tree.Clone()
}
