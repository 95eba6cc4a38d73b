package arrival

import (
	"encoding/binary"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/order"
)

var id = fieldAt("_id")

// An idKind is a form of _id that tells the order of insertion.
type idKind struct {
	name  string
	clock *clock // nil if it carries no time
}

// kindOfIDs reports whether the documents' _ids tell their order. dates are the documents' own.
func kindOfIDs(docs []bson.Raw, dates []*clock) (idKind, bool) {
	ids := id.values(docs)
	if float64(len(ids)) < nearlyAll*float64(len(docs)) {
		return idKind{}, false
	}
	kind := idKind{name: "a counter"}
	if c := clockAt("_id", docs); c != nil && c.span <= longestSpan {
		kind = idKind{c.kind, c}
	}
	byID := sortBy(docs, kind.key)
	if slices.ContainsFunc(dates, func(date *clock) bool { return date.trend(byID) >= follows }) {
		return kind, true
	}
	if kind.clock != nil {
		// _ids made in a moment, for documents of many days, are those of an import in any order.
		const importSpeed = 100
		imported := func(date *clock) bool { return date.span/importSpeed > max(kind.clock.span, time.Second) }
		return kind, !slices.ContainsFunc(dates, imported)
	}
	low, high, ok := wholeRange(ids)
	if !ok {
		return kind, false
	}
	// A sampled counter looks like random numbers. A date that it does not follow counts against it.
	gapless := uint64(high-low) < 2*uint64(len(ids))
	return kind, gapless || len(dates) == 0 && !looksRandom(low, high)
}

// wholeRange returns the lowest and the highest value, if all are whole numbers.
func wholeRange(values []bson.RawValue) (low, high int64, ok bool) {
	for i, v := range values {
		n, isNumber := v.AsInt64OK()
		if !isNumber || v.Type == bson.TypeDouble && v.Double() != float64(n) {
			return 0, 0, false
		}
		if i == 0 {
			low, high = n, n
		}
		low, high = min(low, n), max(high, n)
	}
	return low, high, len(values) > 0
}

// looksRandom reports whether numbers fill the range of some type of integer.
func looksRandom(low, high int64) bool {
	fills := func(bits int) bool {
		top := float64(uint64(1) << bits)
		return float64(low) < 0.02*top && float64(high) > 0.98*top && float64(high) <= top
	}
	return low < 0 || slices.ContainsFunc([]int{31, 32, 48, 53, 60, 62, 63}, fills)
}

// key sorts by the time in an _id, and then by the rest, which often counts up.
func (k idKind) key(dst []byte, doc bson.Raw) ([]byte, bool) {
	if k.clock != nil {
		var ok bool
		if dst, ok = k.clock.key(dst, doc); !ok {
			return dst, false
		}
	}
	return id.key(dst, doc)
}

// sort keeps a file that is in order already, as that tells more than the _ids of one second can.
func (k idKind) sort(docs []bson.Raw) []bson.Raw {
	if k.clock == nil || k.clock.span == 0 {
		return sortBy(docs, k.key)
	}
	// Clients' clocks differ a little.
	skew := min(2*time.Second, k.clock.span/100).Milliseconds()
	var latest int64
	for _, doc := range docs {
		t, ok := TimeOf(id.in(doc))
		if !ok {
			continue
		}
		if t.UnixMilli() < latest-skew {
			return sortBy(docs, k.key)
		}
		latest = max(latest, t.UnixMilli())
	}
	return docs
}

// counterAlong returns a field that goes up by one from each document to the next.
func counterAlong(docs []bson.Raw) (path string, ok bool) {
	for _, path := range pathsOf(docs) {
		if len(docs) >= fewestToJudge && shareOfSteps(fieldAt(path), docs) >= nearlyAll {
			return path, true
		}
	}
	return "", false
}

// Consecutive reports whether the documents were inserted one right after another, as their _ids show.
// They are then a stretch of the collection, or all of it, and no sample.
func (o *Order) Consecutive() bool {
	return len(o.Docs) >= fewestToJudge && shareOfSteps(id, o.Docs) > 0.5
}

// shareOfSteps returns how often, among the first documents, a field is one more than in the document before.
func shareOfSteps(f field, docs []bson.Raw) float64 {
	values := f.values(docs[:min(len(docs), surveyed)])
	steps := 0
	for i := 1; i < len(values); i++ {
		if order.Compare(values[i-1], values[i]) < 0 && serial(values[i])-serial(values[i-1]) == 1 {
			steps++
		}
	}
	return float64(steps) / float64(min(len(docs), surveyed)-1)
}

// serial returns a number, or the part of an ObjectId that counts. It is 0 for anything else.
func serial(v bson.RawValue) int64 {
	if v.Type == bson.TypeObjectID {
		return int64(binary.BigEndian.Uint64(v.Value[4:]))
	}
	n, _ := v.AsInt64OK()
	return n
}
