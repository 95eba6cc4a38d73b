package store

import (
	"bytes"
	"slices"
	"sort"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/bounds"
)

// A span is an interval of one field, in the index's own order. What is left of a key from that field on
// lies in it if from <= rest < to. A value followed by 0xFF stands above whatever begins with that value.
type span struct {
	from, to []byte
	// An end that includes its value can be narrowed by the next field's.
	fromIncluded, toIncluded bool
}

func spanOf(f field, in bounds.Interval) span {
	if f.descending {
		in = bounds.Interval{Low: in.High, High: in.Low, LowOpen: in.HighOpen, HighOpen: in.LowOpen}
	}
	s := span{f.appendBound(nil, in.Low), f.appendBound(nil, in.High), !in.LowOpen, !in.HighOpen}
	if !s.fromIncluded {
		s.from = append(s.from, aboveAll...)
	}
	if s.toIncluded {
		s.to = append(s.to, aboveAll...)
	}
	return s
}

func spansOf(f field, intervals []bounds.Interval) []span {
	spans := make([]span, len(intervals))
	for i, in := range intervals {
		spans[i] = spanOf(f, in)
	}
	if f.descending {
		slices.Reverse(spans)
	}
	return spans
}

func (s span) isPoint() bool {
	return s.fromIncluded && s.toIncluded && bytes.Equal(s.from, s.to[:len(s.to)-1])
}

// firstEndingAbove returns the position of the only span that could hold rest.
func firstEndingAbove(spans []span, rest []byte) int {
	return sort.Search(len(spans), func(i int) bool { return bytes.Compare(spans[i].to, rest) > 0 })
}

func covers(spans []span, s span) bool {
	i := firstEndingAbove(spans, s.from)
	return i < len(spans) && bytes.Compare(spans[i].from, s.from) <= 0 && bytes.Compare(s.to, spans[i].to) <= 0
}

func unbounded(intervals []bounds.Interval) bool {
	if len(intervals) != 1 {
		return false
	}
	in := intervals[0]
	return in.Low.Type == bson.TypeMinKey && in.High.Type == bson.TypeMaxKey && !in.LowOpen && !in.HighOpen
}

// A box is the spans of each field of an index, up to the last one that is bounded. None is empty.
type box [][]span

// contiguous says whether the keys in the box make one unbroken range.
func (b box) contiguous() bool {
	for i, spans := range b {
		if len(spans) > 1 || i < len(b)-1 && !spans[0].isPoint() {
			return false
		}
	}
	return true
}

// appendStart appends the lowest key that has field i in span s.
func (b box) appendStart(dst []byte, i int, s span) []byte {
	dst = append(dst, s.from...)
	if !s.fromIncluded || i+1 == len(b) {
		return dst
	}
	return b.appendStart(dst, i+1, b[i+1][0])
}

// appendEnd appends a key just above all that have field i in span s.
func (b box) appendEnd(dst []byte, i int, s span) []byte {
	if !s.toIncluded || i+1 == len(b) {
		return append(dst, s.to...)
	}
	next := b[i+1]
	return b.appendEnd(append(dst, s.to[:len(s.to)-1]...), i+1, next[len(next)-1])
}

// boxOf returns the keys that a plan's bounds allow, or false if there are none.
func boxOf(p *plan) (b box, ok bool) {
	bounded := func(intervals []bounds.Interval) bool { return !unbounded(intervals) }
	for i, intervals := range p.bounds {
		if len(intervals) == 0 {
			return nil, false
		}
		if i == 0 || slices.ContainsFunc(p.bounds[i:], bounded) {
			b = append(b, spansOf(p.index.fields[i], intervals))
		}
	}
	return b, true
}

// check says whether a key lies in the box. If not, it says where the scan goes on, or nil if it is over.
func (b box) check(p *plan, key []byte, r record) (inside bool, seek []byte) {
	offset := 0
	for i, spans := range b {
		prefix, rest := key[:offset:offset], key[offset:]
		n := firstEndingAbove(spans, rest)
		if n == len(spans) || bytes.Compare(rest, spans[n].from) < 0 {
			return false, b.skip(prefix, i, n, p.backward)
		}
		switch {
		case i+1 == len(b):
		case spans[n].isPoint():
			offset += len(spans[n].from)
		case p.index.multikey.has(i):
			return true, nil // the key does not say where this field ends; the filter checks the others
		default:
			var buffer [64]byte
			f := p.index.fields[i]
			offset += len(f.appendValue(buffer[:0], columnOf(r.document(), f.path).only))
		}
	}
	return true, nil
}

// skip returns where to seek from a key whose field i, which follows prefix, fell just below span n.
func (b box) skip(prefix []byte, i, n int, backward bool) []byte {
	switch {
	case backward && n > 0:
		return b.appendEnd(prefix, i, b[i][n-1])
	case !backward && n < len(b[i]):
		return b.appendStart(prefix, i, b[i][n])
	case i == 0:
		return nil
	case backward:
		return bytes.Clone(prefix)
	}
	return append(prefix, aboveAll...)
}
