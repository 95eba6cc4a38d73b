// Package sizes stands in for a collection of which only the sizes of its chunks are known.
//
// The balancer never reads a document. It asks how many a range holds, and what the key of the nth is, so that it
// can cut there. A [Model] answers both by pretending that each chunk's documents are equally large and evenly
// spaced between its bounds:
//
//	chunk [{n: 100}, {n: 200}) with 4 documents   has the keys {n: 100}, {n: 125}, {n: 150} and {n: 175}
//
// The invented keys are real values of the bounds' own type wherever that type has values in between, so a cut
// can be printed, stored and given back in a command like any other. A model never changes: which shard owns a
// range is the routing table's business, and so all shards and all forks of a cluster share one.
package sizes

import (
	"math/bits"
	"slices"
	"sort"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/shardkey"
)

// A Piece is the documents from a key up to the next piece's.
type Piece struct {
	Min  shardkey.Key
	Size chunk.Size
	// Indivisible says that they all have one key, as in a jumbo chunk.
	Indivisible bool
}

// A Model is a collection's documents, numbered in key order. Such a number is called a place.
// It is safe for concurrent use.
type Model struct {
	pattern     shardkey.Pattern
	fields      []shardkey.Field
	bounds      []shardkey.Key // piece i lies from bounds[i] up to bounds[i+1]
	before      []chunk.Size   // all that lies below bounds[i]
	indivisible map[int]bool
}

// New returns the model of the pieces, which must ascend from the pattern's lowest key.
func New(pattern shardkey.Pattern, pieces []Piece) *Model {
	m := &Model{
		pattern: pattern, fields: pattern.Fields(), indivisible: map[int]bool{},
		bounds: make([]shardkey.Key, 0, len(pieces)+1), before: make([]chunk.Size, 1, len(pieces)+1),
	}
	for i, piece := range pieces {
		if cut, found := m.startOfNextPrefix(pieces, i); found {
			tail := chunk.Size{Documents: piece.Size.Documents / 2, Bytes: piece.Size.Bytes / 2}
			if endsPrefix(piece.Min) || tail.Documents == 0 {
				tail = chunk.Size{}
			}
			m.add(Piece{Min: piece.Min, Size: tail})
			piece = Piece{Min: cut, Size: piece.Size.Sub(tail)}
		}
		m.add(piece)
	}
	m.bounds = append(m.bounds, pattern.Max())
	return m
}

func (m *Model) add(piece Piece) {
	if piece.Indivisible {
		m.indivisible[len(m.bounds)] = true
	}
	m.bounds = append(m.bounds, piece.Min)
	m.before = append(m.before, m.Total().Add(piece.Size))
}

// Total returns the size of the whole collection.
func (m *Model) Total() chunk.Size { return m.before[len(m.before)-1] }

// SizeOf returns the size of the documents in r.
func (m *Model) SizeOf(r chunk.Range) chunk.Size {
	if r.IsEmpty() {
		return chunk.Size{}
	}
	return m.below(r.Max).Sub(m.below(r.Min))
}

// Count returns the number of documents in r, or limit if there are more.
func (m *Model) Count(r chunk.Range, limit int64) int64 { return min(m.SizeOf(r).Documents, limit) }

// Nth returns the key of document n of r, and how many documents before it have the same key.
func (m *Model) Nth(r chunk.Range, n int64) (key shardkey.Key, earlier int64, ok bool) {
	start := m.below(r.Min).Documents
	if n < 0 || n >= m.below(r.Max).Documents-start {
		return shardkey.Key{}, 0, false
	}
	place := start + n
	i := sort.Search(len(m.before), func(i int) bool { return m.before[i].Documents > place }) - 1
	within, line := place-m.before[i].Documents, m.lineOf(i)
	step := line.stepOf(within)
	return line.keyAt(step), within - line.firstAt(step), true
}

// below returns the size of all documents with lower keys.
func (m *Model) below(key shardkey.Key) chunk.Size {
	i, isBound := slices.BinarySearchFunc(m.bounds, key, shardkey.Key.Compare)
	if isBound || i == 0 {
		return m.before[i]
	}
	if i == len(m.bounds) {
		return m.Total()
	}
	i--
	size := m.before[i+1].Sub(m.before[i])
	if size.Documents == 0 {
		return m.before[i]
	}
	line := m.lineOf(i)
	documents := line.firstAt(line.firstStepFrom(key))
	bytes, _ := multiplyDivide(uint64(documents), uint64(size.Bytes), uint64(size.Documents))
	return m.before[i].Add(chunk.Size{Documents: documents, Bytes: int64(bytes)})
}

// multiplyDivide returns a·b/c and its remainder, without overflow on the way. The quotient must fit.
func multiplyDivide(a, b, c uint64) (quotient, remainder uint64) {
	high, low := bits.Mul64(a, b)
	return bits.Div64(high, low, c)
}

// Uniform returns the model of a collection of which only the total is known.
func Uniform(pattern shardkey.Pattern, total chunk.Size) *Model {
	return New(pattern, []Piece{{Min: pattern.Min(), Size: total}})
}
