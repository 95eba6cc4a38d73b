package sample

import (
	"math/bits"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/shardkey"
)

// MaxBytes is the largest collection that a model stands for: 1,024 PB.
const MaxBytes = 1 << 60

// The number of grains sets the cost of a run, and how finely data arrives.
const (
	grainBytes = 16 << 20 // well under a chunk of either version
	minGrains  = 1 << 15
	maxGrains  = 1 << 20
)

// A Model is a collection that is filling up. It implements [chunk.Contents] over
// what has arrived. Reads may run side by side, but not beside [Model.Arrive].
type Model struct {
	*collection
	arrived fenwick    // by grain
	turn    int        // grains of earlier turns have arrived
	partial int64      // documents of this turn's grain that have arrived
	oldest  int        // grains of earlier turns have expired
	size    chunk.Size // of all that has arrived
	held    chunk.Size // of what has not expired since

	lastCell int // that data arrived in; the next questions are mostly about its chunk
}

// Options say more about the collection that a sample stands for.
type Options struct {
	// DrawnFrom is how many documents the collection has now, if the sample is not all of them.
	// Anything beyond that lies in the future.
	DrawnFrom int64
	// Retain is the most bytes that Expire leaves. At 0 nothing expires.
	Retain int64
	// Movable is the most documents that a migration takes.
	Movable int64
}

// New returns a model of totalBytes, or of the documents' own size if that is more.
// The documents are in order of arrival and must not change afterwards. Nothing has arrived yet.
func New(p shardkey.Pattern, docs []bson.Raw, totalBytes int64, o Options) (*Model, error) {
	switch {
	case p.IsZero():
		return nil, mongoerr.New(mongoerr.BadValue, "a sample needs a shard key")
	case len(docs) == 0:
		return nil, mongoerr.New(mongoerr.BadValue, "a sample needs at least one document")
	case totalBytes > MaxBytes:
		return nil, mongoerr.New(mongoerr.BadValue, "a sample can stand for at most %d bytes, not %d",
			int64(MaxBytes), totalBytes)
	}
	s, err := sortSample(p, docs)
	if err != nil {
		return nil, err
	}
	c := newCollection(s, totalBytes, o)
	return &Model{collection: c, arrived: make(fenwick, c.grains)}, nil
}

// Clone returns a model that fills up independently from here on.
func (m *Model) Clone() *Model {
	clone := *m
	clone.arrived = slices.Clone(m.arrived)
	return &clone
}

// Total returns the size of the collection once it has all arrived.
func (m *Model) Total() chunk.Size { return m.total }

// Arrived returns what has arrived so far, even if it has expired since.
func (m *Model) Arrived() chunk.Size { return m.size }

// Held returns what has arrived and not expired.
func (m *Model) Held() chunk.Size { return m.held }

// Arrive lets grains arrive until they amount to at least bytes, or none is
// left. It reports each piece with the chunk of t that takes it. At every report the
// model holds exactly what has been reported, so landed may consult it and change t.
//
// Room, unless nil, says how many bytes a chunk takes before something happens to
// it. A piece ends with the document that exceeds them, however large grains are.
func (m *Model) Arrive(
	bytes int64,
	t *chunk.Table,
	room func(chunk.Chunk) int64,
	landed func(c chunk.Chunk, s chunk.Size),
) {
	key := make([]byte, 0, usualKey)
	for start := m.size.Bytes; m.size.Bytes-start < bytes && m.turn < m.grains; {
		grain := int(m.queue[m.turn])
		from, end := m.grainStart(grain)+m.partial, m.grainStart(grain+1)
		m.lastCell = int(m.cellOf[grain/m.grainsPerRow])
		c, to := m.firstPiece(t, from, end, key)
		piece := m.between(from, to)
		if room != nil {
			if free := max(room(c), 0); free < piece.Bytes {
				to = min(to, from+scale(free, piece.Documents, piece.Bytes)+1)
				piece = m.between(from, to)
			}
		}
		m.arrived.add(grain, piece)
		m.size = m.size.Add(piece)
		m.held = m.held.Add(piece)
		m.partial += piece.Documents
		if to == end {
			m.turn, m.partial = m.turn+1, 0
		}
		landed(c, piece)
	}
}

// Expire deletes the oldest grains until no more than Options.Retain is held.
// It reports each piece with the chunk of t that loses it.
func (m *Model) Expire(t *chunk.Table, deleted func(c chunk.Chunk, s chunk.Size)) {
	key := make([]byte, 0, usualKey)
	for m.Retain > 0 && m.held.Bytes > m.Retain && m.oldest < m.turn {
		grain := int(m.queue[m.oldest])
		from, end := m.grainStart(grain), m.grainStart(grain+1)
		m.arrived.add(grain, chunk.Size{}.Sub(m.between(from, end)))
		m.held = m.held.Sub(m.between(from, end))
		m.oldest++
		for from < end {
			c, to := m.firstPiece(t, from, end, key)
			deleted(c, m.between(from, to))
			from = to
		}
	}
}

// firstPiece returns the chunk of the place from, and where its share of the places up to end stops.
func (m *Model) firstPiece(t *chunk.Table, from, end int64, scratch []byte) (chunk.Chunk, int64) {
	in, first := m.valueAt(from)
	last := (end - 1 - in.start) / in.each // a grain lies within one cell
	c := t.Locate(m.appendKey(scratch, in, first))
	if last > first && string(m.appendKey(scratch, in, last)) >= c.Max.Ordered() && !c.Max.IsMax() {
		return c, m.below(c.Max)
	}
	return c, end
}

// SizeOf returns what is held in r.
func (m *Model) SizeOf(r chunk.Range) chunk.Size {
	if r.IsEmpty() {
		return chunk.Size{}
	}
	return m.heldBefore(m.below(r.Max)).Sub(m.heldBefore(m.below(r.Min)))
}

// HoldsOneValue reports whether r begins at a value and will never hold another, so that it can never be split.
func (m *Model) HoldsOneValue(r chunk.Range) bool {
	last := m.cellsBelow(r.Max.Ordered(), m.lastCell) - 1
	return last >= 0 && m.cells[last].values() == 1 && m.firstKey(last) == r.Min.Ordered()
}

// Count implements [chunk.Contents].
func (m *Model) Count(r chunk.Range, limit int64) int64 { return min(m.SizeOf(r).Documents, limit) }

// Nth implements [chunk.Contents].
func (m *Model) Nth(r chunk.Range, n int64) (key shardkey.Key, earlier int64, ok bool) {
	rank := m.heldBefore(m.below(r.Min)).Documents
	if n < 0 || n >= m.held.Documents-rank {
		return shardkey.Key{}, 0, false
	}
	rank += n
	grain, within := m.arrived.find(rank)
	c, value := m.valueAt(m.grainStart(grain) + within)
	if string(m.appendKey(make([]byte, 0, usualKey), c, value)) >= r.Max.Ordered() {
		return shardkey.Key{}, 0, false
	}
	return m.keyOf(c, value), rank - m.heldBefore(c.placeOf(value)).Documents, true
}

// heldBefore returns what is held of the documents before a place.
func (m *Model) heldBefore(place int64) chunk.Size {
	if place == m.total.Documents {
		return m.held
	}
	grain := m.grainAt(place)
	start := m.grainStart(grain)
	switch turn := int(m.turns[grain]); {
	case turn > m.turn || turn < m.oldest:
		place = start
	case turn == m.turn:
		place = min(place, start+m.partial)
	}
	return m.arrived.sum(grain).Add(m.between(start, place))
}

// A fenwick holds a size for each grain, and sums any prefix of them in O(log n).
type fenwick []chunk.Size

func (f fenwick) add(i int, s chunk.Size) {
	for ; i < len(f); i |= i + 1 {
		f[i] = f[i].Add(s)
	}
}

// sum adds up the first n sizes.
func (f fenwick) sum(n int) (total chunk.Size) {
	for ; n > 0; n &= n - 1 {
		total = total.Add(f[n-1])
	}
	return total
}

// find returns the grain that holds the document of that rank, and its rank within the grain.
func (f fenwick) find(rank int64) (grain int, within int64) {
	for step := 1 << bits.Len(uint(len(f))); step > 0; step /= 2 {
		if next := grain + step; next <= len(f) && f[next-1].Documents <= rank {
			grain, rank = next, rank-f[next-1].Documents
		}
	}
	return grain, rank
}
