package sample

import (
	"encoding/binary"
	"math"
	"sort"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// usualKey sizes the scratch space that stays on the stack.
const usualKey = 64

// A cell is a run of places that holds evenly spaced values of one size. Its
// first value is a sampled key and the rest are offsets from that key, unless it
// is a run of hashes.
type cell struct {
	start, end int64 // places
	each       int64 // documents of each value; the last may have fewer
	hashes     *hashRun
	row        int32 // its first
	whole      bool  // its first value surely repeats, and stands for itself
}

// A hashRun is the hashes that a cell is spread over.
type hashRun struct {
	prefix    []byte // the ordered bytes of the fields before the hashed one
	elements  []byte // the same fields in BSON
	low, high int64
}

// span returns the distance from the lowest hash to the highest, which need not fit an int64.
func (h *hashRun) span() uint64 { return uint64(h.high - h.low) }

func (c *cell) values() int64             { return (c.end - c.start + c.each - 1) / c.each }
func (c *cell) placeOf(value int64) int64 { return min(c.start+value*c.each, c.end) }

func (c *cell) fraction(value int64) uint64 {
	return uint64(value) * (math.MaxUint64 / uint64(c.values()))
}

func (c *cell) hash(value int64) int64 {
	return c.hashes.low + int64(uint64(value)*(c.hashes.span()/uint64(c.values())))
}

// valueAt returns the cell of a place, and which of its values the document there has.
func (c *collection) valueAt(place int64) (*cell, int64) {
	in := &c.cells[c.cellOf[c.rowAt(place)]]
	return in, (place - in.start) / in.each
}

// keyOf returns one of a cell's values.
func (c *collection) keyOf(in *cell, value int64) shardkey.Key {
	if in.hashes == nil {
		return c.key(int(in.row)).Offset(in.fraction(value))
	}
	hash := bsoncore.AppendInt64Element(nil, c.fields[c.pattern.HashedField()].Path, in.hash(value))
	// These are the key's own leading fields.
	key, _ := c.pattern.PrefixBound(bson.Raw(bsoncore.BuildDocument(nil, in.hashes.elements, hash)))
	return key
}

// appendKey appends the ordered bytes of what keyOf returns, without making the key.
func (c *collection) appendKey(dst []byte, in *cell, value int64) []byte {
	if in.hashes == nil {
		dst = append(dst, c.ordered(int(in.row))...)
		if value > 0 {
			dst = binary.BigEndian.AppendUint64(dst, in.fraction(value))
		}
		return dst
	}
	dst = order.AppendInt64(append(dst, in.hashes.prefix...), in.hash(value))
	for range c.fields[c.pattern.HashedField()+1:] {
		dst = order.Append(dst, bson.RawValue{Type: bson.TypeMinKey})
	}
	return dst
}

// indexCells lays the cells' first keys end to end, so that a search among them stays in the cache.
func (c *collection) indexCells() {
	var keys []byte
	c.firstKeyEnds = make([]int, 1, len(c.cells)+1)
	for i := range c.cells {
		keys = c.appendKey(keys, &c.cells[i], 0)
		c.firstKeyEnds = append(c.firstKeyEnds, len(keys))
	}
	c.firstKeys = string(keys)
}

func (c *collection) firstKey(cell int) string {
	return c.firstKeys[c.firstKeyEnds[cell]:c.firstKeyEnds[cell+1]]
}

// cellsBelow counts the cells that begin below a bound. It looks first around the cell near.
func (c *collection) cellsBelow(bound string, near int) int {
	const around = 4
	low, high := max(near-around, 0), min(near+around, len(c.cells)-1)
	if c.firstKey(low) >= bound || c.firstKey(high) < bound {
		low, high = 0, len(c.cells)
	}
	return low + sort.Search(high-low, func(i int) bool { return c.firstKey(low+i) >= bound })
}

// below returns the number of documents whose keys are below a bound.
func (m *Model) below(bound shardkey.Key) int64 {
	c := m.collection
	above := c.cellsBelow(bound.Ordered(), m.lastCell)
	if above == 0 {
		return 0
	}
	in := &c.cells[above-1]
	if in.hashes != nil {
		return in.placeOf(c.hashesBelow(in, bound))
	}
	// The cell's values differ only in the fraction that follows its first key.
	suffix, within := strings.CutPrefix(bound.Ordered(), c.firstKey(above-1))
	if !within {
		return in.end
	}
	var fraction [8]byte
	copy(fraction[:], suffix)
	return in.placeOf(in.firstToReach(binary.BigEndian.Uint64(fraction[:])/in.fraction(1), func(value int64) bool {
		return string(binary.BigEndian.AppendUint64(fraction[:0], in.fraction(value))) >= suffix
	}))
}

func (c *collection) hashesBelow(in *cell, bound shardkey.Key) int64 {
	hash, _ := rawbson.Lookup(bound.Document(), c.fields[c.pattern.HashedField()].Path).Int64OK()
	key := make([]byte, 0, usualKey)
	return in.firstToReach(uint64(hash-in.hashes.low)/max(uint64(in.hash(1)-in.hashes.low), 1), func(value int64) bool {
		return string(c.appendKey(key, in, value)) >= bound.Ordered()
	})
}

// firstToReach searches the values after the first, and tries a guess and its neighbours before it halves.
func (c *cell) firstToReach(guess uint64, reaches func(value int64) bool) int64 {
	low, high := int64(1), c.values() // more than an int may hold
	near := int64(min(guess, uint64(high)))
	for low < high {
		middle := min(max(near, low), high-1)
		if middle < near-1 || middle > near+1 {
			middle = low + (high-low)/2
		}
		if reaches(middle) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}
