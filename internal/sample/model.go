// Package sample lets some documents stand for a much larger collection, so that
// the real balancer and split rules can run on terabytes that are not there.
//
// A weight for each document is not enough: at 10 TB one document in 10,000
// outweighs seven chunks, and would look like a jumbo chunk. So each sampled key
// is read in one of three ways:
//
//   - Frequent: it repeats more than chance explains, and recurs through the file,
//     as an airport or a tenant does. It grows with the collection and cannot be cut.
//     If nearly all of a key's values repeat, it has few values, and each repeat counts,
//     less what luck explains where thousands of values are each seen a few times.
//   - Confined: its repeats fall in a short stretch of the file, as those of a day or
//     a session do. A larger collection has more such values, not larger ones.
//   - Rare: anything else.
//
// A confined or rare key stands for many keys of its own size, spread evenly up to
// the next sampled key, and chunks may be cut between them. Under a hash they are
// spread evenly over the real hashes instead. The whole key is judged, so a frequent
// airport followed by a date can be cut. [Model.Doubts] lists what these readings assume.
//
// Each sampled document arrives as many grains. Where keys rise or fall with the
// file's order, overall or under one prefix, the grains arrive strictly in key order.
// Elsewhere they are mingled with their neighbours' over the time that those span, so
// that no range is busy merely because one sampled document is heavy.
//
// A model no larger than its sample is exactly the documents, in their order.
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
	arrived fenwick // by grain
	turn    int     // grains of earlier turns have arrived
	partial int64   // documents of this turn's grain that have arrived
	size    chunk.Size
	fetched int64 // keeps the compiler from dropping prefetch's reads
}

// New returns a model of totalBytes, or of the documents' own size if that is more.
// The documents are in order of arrival and must not change afterwards. Nothing has arrived yet.
func New(p shardkey.Pattern, docs []bson.Raw, totalBytes int64) (*Model, error) {
	return NewThinned(p, docs, totalBytes, int64(len(docs)))
}

// NewThinned is [New] for documents that were drawn evenly from so many. A
// confined value is then known to be that many times larger than it looks.
func NewThinned(p shardkey.Pattern, docs []bson.Raw, totalBytes, drawnFrom int64) (*Model, error) {
	switch {
	case p.IsZero():
		return nil, mongoerr.New(mongoerr.BadValue, "a sample needs a shard key")
	case len(docs) == 0:
		return nil, mongoerr.New(mongoerr.BadValue, "a sample needs at least one document")
	case totalBytes > MaxBytes:
		return nil, mongoerr.New(mongoerr.BadValue, "a sample can stand for at most %d bytes, not %d", int64(MaxBytes), totalBytes)
	}
	s, err := sortSample(p, docs)
	if err != nil {
		return nil, err
	}
	c := newCollection(s, totalBytes, drawnFrom)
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

// Arrived returns what has arrived so far.
func (m *Model) Arrived() chunk.Size { return m.size }

// Arrive lets grains arrive until they amount to at least bytes, or none is
// left. It reports each piece with the chunk of t that takes it. At every report the
// model holds exactly what has been reported, so landed may consult it and change t.
//
// Room, unless nil, says how many bytes a chunk takes before something happens to
// it. A piece ends with the document that exceeds them, however large grains are.
func (m *Model) Arrive(bytes int64, t *chunk.Table, room func(chunk.Chunk) int64, landed func(c chunk.Chunk, s chunk.Size)) {
	key := make([]byte, 0, usualKey)
	for start := m.size.Bytes; m.size.Bytes-start < bytes && m.turn < m.grains; {
		if m.turn%lookAhead == 0 && m.partial == 0 {
			m.prefetch(m.queue[m.turn:min(m.turn+lookAhead, m.grains)])
		}
		grain := int(m.queue[m.turn])
		from, end := m.grainStart(grain)+m.partial, m.grainStart(grain+1)
		key = m.appendKeyAt(key[:0], from)
		c, to := t.Locate(key), end
		if key = m.appendKeyAt(key[:0], end-1); string(key) >= c.Max.Ordered() {
			to = m.below(c.Max)
		}
		piece := m.between(from, to)
		if room != nil {
			if free := max(room(c), 0); free < piece.Bytes {
				to = min(to, from+scale(free, piece.Documents, piece.Bytes)+1)
				piece = m.between(from, to)
			}
		}
		m.arrived.add(grain, piece)
		m.size = m.size.Add(piece)
		if m.partial += piece.Documents; to == end {
			m.turn, m.partial = m.turn+1, 0
		}
		landed(c, piece)
	}
}

const lookAhead = 64

// prefetch reads what the coming grains will need. They lie all over a large
// model, and cache misses that are met side by side cost little more than one.
func (m *Model) prefetch(grains []int32) {
	for _, grain := range grains {
		row := int(grain) / m.grainsPerRow
		m.fetched += m.cells[m.cellOf[row]].each + int64(m.keys[m.ends[row]]) + m.bytesBefore[row] + m.arrived[grain].Bytes
	}
}

// SizeOf returns what has arrived in r.
func (m *Model) SizeOf(r chunk.Range) chunk.Size {
	if r.IsEmpty() {
		return chunk.Size{}
	}
	return m.arrivedBefore(m.below(r.Max)).Sub(m.arrivedBefore(m.below(r.Min)))
}

// Count implements [chunk.Contents].
func (m *Model) Count(r chunk.Range, limit int64) int64 { return min(m.SizeOf(r).Documents, limit) }

// Nth implements [chunk.Contents].
func (m *Model) Nth(r chunk.Range, n int64) (key shardkey.Key, earlier int64, ok bool) {
	rank := m.arrivedBefore(m.below(r.Min)).Documents
	if n < 0 || n >= m.size.Documents-rank {
		return shardkey.Key{}, 0, false
	}
	rank += n
	grain, within := m.arrived.find(rank)
	c, value := m.valueAt(m.grainStart(grain) + within)
	if string(m.appendKey(make([]byte, 0, usualKey), c, value)) >= r.Max.Ordered() {
		return shardkey.Key{}, 0, false
	}
	return m.keyOf(c, value), rank - m.arrivedBefore(c.placeOf(value)).Documents, true
}

// arrivedBefore returns what has arrived of the documents before a place.
func (m *Model) arrivedBefore(place int64) chunk.Size {
	if place == m.total.Documents {
		return m.size
	}
	grain := m.grainAt(place)
	start := m.grainStart(grain)
	switch turn := int(m.turns[grain]); {
	case turn > m.turn:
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
