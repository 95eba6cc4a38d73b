package keystats

import (
	"bytes"
	"fmt"
	"iter"
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/parallel"
	"github.com/shardarium/shardarium/shardkey"
)

// MongoDB's defaults.
const (
	CommonValues = 5   // how many are listed
	monotonicAt  = 0.7 // the least correlation, up or down
)

// Keys are made, and kept, in blocks of so many documents.
const blockLength = 1 << 13

// A Census is some documents in the order of a key.
type Census struct {
	key    shardkey.Pattern
	docs   []bson.Raw
	blocks []block
	sorted []entry
}

type block struct {
	keys   []byte // with room for a word after the last
	ends   []int  // of each key, after a leading 0
	bytes  int64  // of the documents
	common int    // how many leading bytes they all share with the first document's key
	err    error
}

// Take sorts valid documents, which are in order of insertion. It fails if there are none,
// or if one has an array where the key needs a value.
func Take(key shardkey.Pattern, docs []bson.Raw) (*Census, error) {
	switch {
	case key.IsZero():
		return nil, mongoerr.New(mongoerr.BadValue, "the shard key is empty; make one with shardkey.Parse")
	case len(docs) == 0:
		return nil, mongoerr.New(mongoerr.IllegalOperation, "there are no documents to analyze a key on")
	}
	c := &Census{key: key, docs: docs, blocks: make([]block, (len(docs)+blockLength-1)/blockLength), sorted: make([]entry, len(docs))}
	first, _ := key.AppendKey(nil, docs[0]) // its block reports a failure
	parallel.Runs(len(docs), blockLength, func(from, to int) { c.blocks[from/blockLength] = c.makeBlock(from, to, first) })
	common := len(first)
	for _, b := range c.blocks {
		if b.err != nil {
			return nil, b.err
		}
		common = min(common, b.common)
	}
	parallel.Runs(len(docs), blockLength, func(from, to int) {
		for doc := int32(from); doc < int32(to); doc++ {
			c.sorted[doc] = entry{word: wordAt(c.keyOf(doc), common), doc: doc}
		}
	})
	c.sort(c.sorted, make([]entry, len(docs)), common)
	return c, nil
}

func (c *Census) makeBlock(from, to int, first []byte) block {
	const usualKey = 16
	b := block{keys: make([]byte, 0, usualKey*(to-from)), ends: make([]int, 1, to-from+1), common: len(first)}
	for i := from; i < to; i++ {
		start := len(b.keys)
		if b.keys, b.err = c.key.AppendKey(b.keys, c.docs[i]); b.err != nil {
			return block{err: fmt.Errorf("document %d: %w", i+1, b.err)}
		}
		if key := b.keys[start:]; !bytes.HasPrefix(key, first[:b.common]) {
			b.common = 0
			for key[b.common] == first[b.common] { // no key begins with another
				b.common++
			}
		}
		b.ends, b.bytes = append(b.ends, len(b.keys)), b.bytes+int64(len(c.docs[i]))
	}
	b.keys = slices.Grow(b.keys, wordSize)
	return b
}

func (c *Census) keyOf(doc int32) []byte {
	b, i := &c.blocks[doc/blockLength], doc%blockLength
	return b.keys[b.ends[i]:b.ends[i+1]]
}

// values gives, in key order, the entries of each distinct value.
func (c *Census) values() iter.Seq[[]entry] {
	return func(yield func([]entry) bool) {
		from := 0
		for to := 1; to <= len(c.sorted); to++ {
			if to == len(c.sorted) || c.sorted[to].first {
				if !yield(c.sorted[from:to]) {
					return
				}
				from = to
			}
		}
	}
}

// Characteristics describes the documents as a whole collection, without a unique index.
// Of values that are equally common, the lowest come first.
func (c *Census) Characteristics() Characteristics {
	n := int64(len(c.docs))
	result := Characteristics{NumDocsTotal: n, NumDocsSampled: n, Monotonicity: c.Monotonicity()}
	for _, b := range c.blocks {
		result.AvgDocSizeBytes += b.bytes
	}
	result.AvgDocSizeBytes /= n

	var commonest [][]entry
	for value := range c.values() {
		result.NumDistinctValues++
		place := len(commonest)
		for place > 0 && len(commonest[place-1]) < len(value) {
			place--
		}
		if place < CommonValues {
			commonest = slices.Insert(commonest[:min(len(commonest), CommonValues-1)], place, value)
		}
	}
	plain := AsIndexed(c.key, nil)
	for _, value := range commonest {
		key, _ := plain.KeyOf(c.docs[value[0].doc]) // Take has seen that it has one
		result.MostCommonValues = append(result.MostCommonValues, CommonValue{key.Document(), int64(len(value))})
	}
	return result
}

// Monotonicity correlates the documents' places in the key's order with their places in the order of insertion.
func (c *Census) Monotonicity() Monotonicity {
	if c.key.HashedField() >= 0 {
		return MonotonicityOfHashed(c.key)
	}
	if !slices.ContainsFunc(c.sorted[1:], func(e entry) bool { return e.first }) {
		return Monotonicity{new(0.0), NotMonotonic}
	}
	// Both are the numbers 0 to n-1 in some order, so Pearson's coefficient is Spearman's.
	var squares float64
	for place, e := range c.sorted {
		gap := int64(place) - int64(e.doc)
		squares += float64(gap * gap)
	}
	n := float64(len(c.sorted))
	correlation := math.Round((1-6*squares/((n-1)*n*(n+1)))*precision) / precision
	if math.Abs(correlation) >= monotonicAt {
		return Monotonicity{&correlation, Monotonic}
	}
	return Monotonicity{&correlation, NotMonotonic}
}

// MonotonicityOfHashed is what MongoDB says of a key with a hashed field, without looking at documents.
func MonotonicityOfHashed(key shardkey.Pattern) Monotonicity {
	if key.HashedField() > 0 {
		return Monotonicity{Type: Unknown}
	}
	return Monotonicity{new(0.0), NotMonotonic}
}

// MongoDB gives ten decimal places.
const precision = 1e10

// Cuts returns the keys that part the documents into so many ranges of equal count.
// There are fewer where one value spans several of those places.
func (c *Census) Cuts(ranges int) []shardkey.Key {
	var cuts []shardkey.Key
	for i := 1; i < ranges; i++ {
		key, _ := c.key.KeyOf(c.docs[c.sorted[int64(i)*int64(len(c.sorted))/int64(ranges)].doc]) // Take has seen that it has one
		if !key.IsMin() && !key.IsMax() {
			cuts = append(cuts, key)
		}
	}
	return slices.CompactFunc(cuts, func(a, b shardkey.Key) bool { return a.Compare(b) == 0 })
}

// Thin returns n of the documents, evenly spaced and in order, or all if there are no more.
func Thin(docs []bson.Raw, n int) []bson.Raw {
	if n >= len(docs) {
		return docs
	}
	kept := make([]bson.Raw, n)
	for i := range kept {
		// A place that varies within each stretch keeps step with no cycle in the data.
		from, to := int64(i)*int64(len(docs))/int64(n), int64(i+1)*int64(len(docs))/int64(n)
		kept[i] = docs[from+int64((uint64(i)*0x9E3779B97F4A7C15>>32)*uint64(to-from)>>32)]
	}
	return kept
}
