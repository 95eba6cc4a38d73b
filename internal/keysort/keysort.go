// Package keysort puts many ordered keys in order, on every core.
//
// Comparing two keys costs two cache misses, so it is seldom done. Each item is stood for by eight
// bytes of its key, from where the keys first differ, and a radix sort orders those. Only items
// that still tie fetch eight more. No key may begin with another, which holds for documents' keys.
//
// Sorting is the largest part of advising on a large file. BenchmarkSort shows the gain over slices.SortFunc.
package keysort

import (
	"bytes"
	"slices"

	"github.com/shardarium/shardarium/internal/parallel"
)

// Keys are made, and kept, in blocks of so many items.
const blockLength = 1 << 13

// An Order lists items, which are numbered from 0, by their keys and then by their numbers.
type Order struct {
	blocks []block
	sorted []entry
}

type block struct {
	keys   []byte // with room for a word after the last
	ends   []int  // of each key, after a leading 0
	common int    // how many leading bytes they all share with the first item's key
	err    error
}

// Sort orders n items, or returns the error of the first that has no key. It calls appendKey from several goroutines.
func Sort(n int, appendKey func(dst []byte, item int) ([]byte, error)) (*Order, error) {
	o := &Order{blocks: make([]block, (n+blockLength-1)/blockLength), sorted: make([]entry, n)}
	if n == 0 {
		return o, nil
	}
	first, err := appendKey(nil, 0)
	if err != nil {
		return nil, err
	}
	parallel.Runs(n, blockLength, func(from, to int) { o.blocks[from/blockLength] = makeBlock(from, to, first, appendKey) })
	common := len(first)
	for _, b := range o.blocks {
		if b.err != nil {
			return nil, b.err
		}
		common = min(common, b.common)
	}
	parallel.Runs(n, blockLength, func(from, to int) {
		for item := int32(from); item < int32(to); item++ {
			o.sorted[item] = entry{word: wordAt(o.keyOf(item), common), item: item}
		}
	})
	o.sort(o.sorted, make([]entry, n), common)
	return o, nil
}

func makeBlock(from, to int, first []byte, appendKey func([]byte, int) ([]byte, error)) block {
	const usualKey = 16
	b := block{keys: make([]byte, 0, usualKey*(to-from)), ends: make([]int, 1, to-from+1), common: len(first)}
	for item := from; item < to; item++ {
		start := len(b.keys)
		if b.keys, b.err = appendKey(b.keys, item); b.err != nil {
			return b
		}
		if key := b.keys[start:]; !bytes.HasPrefix(key, first[:b.common]) {
			b.common = Common(key, first)
		}
		b.ends = append(b.ends, len(b.keys))
	}
	b.keys = slices.Grow(b.keys, wordSize)
	return b
}

// Common returns how many leading bytes two keys share.
func Common(a, b []byte) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func (o *Order) keyOf(item int32) []byte {
	b, i := &o.blocks[item/blockLength], item%blockLength
	return b.keys[b.ends[i]:b.ends[i+1]]
}

// Item returns the item at a place in the order.
func (o *Order) Item(place int) int { return int(o.sorted[place].item) }

// Key returns the key at a place. The caller must not change it, or append to it.
func (o *Order) Key(place int) []byte { return o.keyOf(o.sorted[place].item) }

// Repeats reports whether the key at a place equals the one before.
func (o *Order) Repeats(place int) bool { return !o.sorted[place].first }
