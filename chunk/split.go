package chunk

import (
	"math"

	"github.com/shardarium/shardarium/shardkey"
)

// Contents is all that the split rules ask about a shard's documents. No rule
// returns a chunk's own bound, or MaxKey, as a place to cut.
type Contents interface {
	// Count returns the number of documents in r, or limit if there are more.
	Count(r Range, limit int64) int64
	// Nth returns the key of document n of r, counting from 0 in key order, and
	// how many documents before it have the same key.
	Nth(r Range, n int64) (key shardkey.Key, earlier int64, ok bool)
}

// MigrationCut returns where MongoDB 8.0 ends a range that leaves from the low
// end of chunk r: after about a chunk size of documents, or halfway if that would
// leave a small remainder. With no cut, the whole chunk moves. held is all that
// the shard has of the collection, orphans included.
func MigrationCut(c Contents, r Range, held Size, chunkSize int64) (shardkey.Key, bool) {
	return migrationCut(walkUp(c, r), held, chunkSize)
}

// MigrationCutBackward is [MigrationCut] from the high end: it returns where the range begins.
func MigrationCutBackward(c Contents, r Range, held Size, chunkSize int64) (shardkey.Key, bool) {
	return migrationCut(walkDown(c, r), held, chunkSize)
}

func migrationCut(start walk, held Size, chunkSize int64) (shardkey.Key, bool) {
	if !worthCutting(held, chunkSize) {
		return shardkey.Key{}, false
	}
	full := max(1, documentsIn(chunkSize, held))
	first, ok := start.cut(full)
	if !ok {
		return shardkey.Key{}, false
	}
	rest := first.remaining(full)
	if 5*rest >= 4*full { // as it always is when a second cut would follow
		return first.key, true
	}
	shortfall := (full - rest) / 2
	if rest < shortfall {
		return shardkey.Key{}, false
	}
	even, ok := start.cut(full - shortfall)
	return even.key, ok
}

// SplitPoints returns where MongoDB 5.0 cuts chunk r: into pieces of half a chunk size.
func SplitPoints(c Contents, r Range, held Size, chunkSize int64) []shardkey.Key {
	if !worthCutting(held, chunkSize) {
		return nil
	}
	step := documentsIn(chunkSize, held)/2 + 1
	var points []shardkey.Key
	for w, ok := walkUp(c, r).cut(step); ok; w, ok = w.cut(step) {
		points = append(points, w.key)
	}
	return points
}

// AutoSplitPoints is [SplitPoints] as inserts set it off. It expects a ranged key
// to go on rising or falling, so it cuts a chunk at either end of the key space
// right beside its outermost document. That leaves top nearly empty and cheap to
// move before the inserts fill it. For any other chunk top is the zero Range.
func AutoSplitPoints(c Contents, p shardkey.Pattern, r Range, held Size, chunkSize int64) (points []shardkey.Key, top Range) {
	points = SplitPoints(c, r, held, chunkSize)
	if len(points) == 0 || p.HashedField() >= 0 {
		return points, Range{}
	}
	switch last := len(points) - 1; {
	case r.Min.IsMin():
		if second, _, ok := c.Nth(r, 1); ok && inside(r, second) {
			points[0] = second
		}
		top = Range{r.Min, points[0]}
	case r.Max.IsMax():
		tail := Range{points[last], r.Max}
		if highest, _, ok := c.Nth(tail, c.Count(tail, math.MaxInt64)-1); ok && inside(r, highest) {
			points[last] = highest
		}
		top = Range{points[last], r.Max}
	}
	return points, top
}

// Median returns the key that halves the documents of r, as a split by hand
// does. There is none if they all share one key.
func Median(c Contents, r Range) (shardkey.Key, bool) {
	w, ok := walkUp(c, r).cut(c.Count(r, math.MaxInt64)/2 + 1)
	return w.key, ok
}

// worthCutting is false until the shard, not the chunk, holds a chunk size of the collection.
func worthCutting(held Size, chunkSize int64) bool {
	return held.Documents > 0 && held.Bytes >= chunkSize
}

// documentsIn returns how many documents of the shard's mean size fit in so many bytes.
func documentsIn(bytes int64, held Size) int64 { return bytes / max(1, held.Bytes/held.Documents) }

func inside(r Range, k shardkey.Key) bool { return r.Min.Compare(k) < 0 && !k.IsMax() }

// A walk counts a chunk's documents from one end. It leaps from cut to cut, so
// its cost is that of a few questions to the Contents for each.
type walk struct {
	contents Contents
	chunk    Range
	down     bool

	ahead Range        // the part of the chunk that holds the last document counted and all the rest
	at    int64        // that document's place in ahead
	key   shardkey.Key // its key; zero before the first cut
}

func walkUp(c Contents, r Range) walk { return walk{contents: c, chunk: r, ahead: r, at: -1} }

func walkDown(c Contents, r Range) walk {
	return walk{contents: c, chunk: r, down: true, ahead: r, at: c.Count(r, math.MaxInt64)}
}

// cut counts n more documents, and then passes over any that share the key of
// the last cut or of the first document: equal keys cannot be parted.
func (w walk) cut(n int64) (walk, bool) {
	key, earlier, ok := w.peek(n)
	if !ok {
		return walk{}, false
	}
	repeated := key.Compare(w.key) == 0
	if w.key.IsZero() && w.down {
		first, _, _ := w.peek(1)
		repeated = key.Compare(first) == 0
	} else if w.key.IsZero() {
		repeated = earlier == n-1
	}
	switch {
	case w.down && repeated:
		w.at -= n + earlier
		key, _, ok = w.peek(1)
		w.at--
	case w.down:
		w.at -= n
	case repeated:
		key, _, ok = w.contents.Nth(Range{key.After(), w.chunk.Max}, 0)
		w.ahead.Min, w.at = key, 0
	default:
		w.ahead.Min, w.at = key, earlier
	}
	if !ok || !inside(w.chunk, key) {
		return walk{}, false
	}
	w.key = key
	return w, true
}

// peek looks at the document n places on.
func (w walk) peek(n int64) (key shardkey.Key, earlier int64, ok bool) {
	if !w.down {
		return w.contents.Nth(w.ahead, w.at+n)
	}
	if n > w.at {
		return shardkey.Key{}, 0, false
	}
	return w.contents.Nth(w.ahead, w.at-n)
}

// remaining returns the number of documents not yet counted, or limit if there are more.
func (w walk) remaining(limit int64) int64 {
	if w.down {
		return min(w.at, limit)
	}
	return w.contents.Count(w.ahead, w.at+1+limit) - w.at - 1
}
