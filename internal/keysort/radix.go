package keysort

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/shardarium/shardarium/internal/parallel"
)

// An entry stands for one item while keys are sorted.
type entry struct {
	word  uint64 // eight bytes of its key
	item  int32
	first bool // once sorted: its key differs from the one before
}

const (
	wordSize = 8
	buckets  = 256
	// Fewer entries than this, or keys that agree for longer, are sorted by comparison.
	fewEntries = 32
	deepest    = 8 * wordSize
	// So many entries are worth sharing among the cores.
	manyEntries = 1 << 15
)

// sort orders entries whose keys agree up to depth, and whose words are from there. It keeps
// equal keys in the items' order. Spare is scratch space of the same length.
func (o *Order) sort(entries, spare []entry, depth int) {
	var differing, falls uint64
	for i := 1; i < len(entries); i++ {
		_, fall := bits.Sub64(entries[i].word, entries[i-1].word, 0)
		differing, falls = differing|(entries[i].word^entries[i-1].word), falls|fall
	}
	switch {
	case falls == 0:
	case len(entries) < fewEntries:
		insertionSort(entries)
	default:
		bounds := distribute(entries, spare, max(bits.Len64(differing)-8, 0))
		if len(entries) >= manyEntries {
			shared := bounds // or every call's would be on the heap
			parallel.Each(buckets, func(b int) { o.sortBucket(entries, spare, shared[b], shared[b+1], depth) })
			return
		}
		for b := range buckets {
			o.sortBucket(entries, spare, bounds[b], bounds[b+1], depth)
		}
		return
	}
	for from, to := 0, 1; from < len(entries); from, to = to, to+1 {
		for to < len(entries) && entries[to].word == entries[from].word {
			to++
		}
		// No key begins with another, so if one of these ends within the word, all are equal.
		if to-from > 1 && len(o.keyOf(entries[from].item)) > depth+wordSize {
			o.sortFrom(entries[from:to], spare[from:to], depth+wordSize)
		} else {
			entries[from].first = true
		}
	}
}

// sortBucket takes one bucket back from spare, and sorts it.
func (o *Order) sortBucket(entries, spare []entry, from, to int32, depth int) {
	if from < to {
		copy(entries[from:to], spare[from:to])
		o.sort(entries[from:to], spare[from:to], depth)
	}
}

// sortFrom is sort for entries whose words are yet to be fetched.
func (o *Order) sortFrom(entries, spare []entry, depth int) {
	if depth >= deepest {
		o.sortByComparison(entries)
		return
	}
	for i := range entries {
		entries[i].word = wordAt(o.keyOf(entries[i].item), depth)
	}
	o.sort(entries, spare, depth)
}

// wordAt pads a key with zeros. It may look at the eight bytes that follow the key.
func wordAt(key []byte, depth int) uint64 {
	return binary.BigEndian.Uint64(key[depth:depth+wordSize]) &^ (math.MaxUint64 >> (8 * uint(len(key)-depth)))
}

func insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].word > e.word; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
}

// distribute copies entries in the order of eight bits of their words, and returns where each bucket starts.
func distribute(from, to []entry, shift int) (bounds [buckets + 1]int32) {
	var places [buckets]int32
	for i := range from {
		places[byte(from[i].word>>shift)]++
	}
	for b, count := range places {
		places[b], bounds[b+1] = bounds[b], bounds[b]+count
	}
	for i := range from {
		b := byte(from[i].word >> shift)
		to[places[b]] = from[i]
		places[b]++
	}
	return bounds
}

func (o *Order) sortByComparison(entries []entry) {
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(bytes.Compare(o.keyOf(a.item), o.keyOf(b.item)), cmp.Compare(a.item, b.item))
	})
	for i := range entries {
		entries[i].first = i == 0 || !bytes.Equal(o.keyOf(entries[i-1].item), o.keyOf(entries[i].item))
	}
}
