// Package arrival finds the order in which a file's documents were inserted.
//
// The file's own order is poor evidence: $sample shuffles, and an export may follow an index. Yet
// every verdict on a hotspot rests on that order. [Recover] takes the first of these that applies:
//
//  1. The field that the user names.
//  2. _id, if it carries time or counts up.
//  3. The file's order, if a date or a gapless counter rises along it.
//  4. A guess: the date that looks most like a time of insertion, or else the file's order.
//
// Only the last leaves the order unknown. [Order.Field] then tells which fields might rise unseen.
package arrival

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/keysort"
	"github.com/shardarium/shardarium/internal/keystats"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/splitmix"
)

// Natural names the file's own order, as $natural does in MongoDB.
const Natural = "$natural"

// Evidence on the order is taken from so many documents, evenly spaced.
const surveyed = 2000

type basis int

const (
	unknown basis = iota
	given
	byID
	byFile
)

// An Order is some documents in their order of insertion, as far as that can be told.
type Order struct {
	Docs []bson.Raw
	// Text says in a sentence how the order was found.
	Text string

	basis   basis
	guessed bool   // unknown, but sorted by the likeliest date
	clock   *clock // tells when a document was inserted; nil if nothing does
}

// Known reports whether the order rests on evidence.
func (o *Order) Known() bool { return o.basis != unknown }

// Recover orders valid documents, by the field at a path if one is given. It leaves docs as they are.
// Leave out _ids that were made up, since they only repeat the file's order.
func Recover(docs []bson.Raw, by string) (*Order, error) {
	switch by {
	case Natural:
		return settle(docs, given, "The file's own order is taken as the order of insertion, as asked."), nil
	case "":
		return infer(docs), nil
	}
	field := fieldAt(by)
	if found := len(field.values(keystats.Thin(docs, surveyed))); 2*found < min(len(docs), surveyed) {
		return nil, mongoerr.New(mongoerr.BadValue, "cannot order by %q, since most documents have no single value "+
			"there; the first has %s",
			by, prose.FirstFew(rawbson.Names(docs[0]), 20))
	}
	o := settle(sortBy(docs, field.key), given, fmt.Sprintf("The order of insertion is that of %s, as asked.", by))
	if c := clockAt(by, keystats.Thin(o.Docs, surveyed)); c != nil {
		o.clock = c
	}
	return o, nil
}

func infer(docs []bson.Raw) *Order {
	some := keystats.Thin(docs, surveyed)
	dates := datesOf(some)
	if kind, ok := kindOfIDs(some, dates); ok {
		return settle(kind.sort(docs), byID, fmt.Sprintf("The order of insertion is that of _id, which is %s.",
			kind.name))
	}
	if len(dates) == 0 {
		if path, ok := counterAlong(docs); ok {
			return settle(docs, byFile, fmt.Sprintf("The file is in order of insertion, since %s counts up along it.",
				path))
		}
		return &Order{Docs: docs, Text: "The order of insertion is unknown, since no _id or date tells it. " +
			"The file's order stands in."}
	}
	best := dates[0]
	sorted := sortBy(docs, best.key)
	if trend := best.trend(some); trend >= follows || trend <= -follows {
		return settle(sorted, byFile, fmt.Sprintf("The order of insertion is that of %s, which the file follows.",
			best.path))
	}
	return &Order{Docs: sorted, guessed: true, clock: best, Text: fmt.Sprintf(
		"The order of insertion is unknown, since neither _id nor the file's order tells it. %s stands in; "+
			"if it is right, give --order-by %s.",
		best.path, best.path)}
}

// settle returns a known order, with the best clock that rises along it.
func settle(docs []bson.Raw, b basis, text string) *Order {
	o := &Order{Docs: docs, basis: b, Text: text}
	some := keystats.Thin(docs, surveyed)
	for _, c := range append([]*clock{clockAt("_id", some)}, datesOf(some)...) {
		// The _ids of imported data tell only how long the import took.
		if c != nil && c.trend(some) >= follows && (o.clock == nil || c.span > 2*o.clock.span) {
			o.clock = c
		}
	}
	return o
}

// Span returns when the first and the last document were inserted, if some field tells.
func (o *Order) Span() (first, last time.Time, ok bool) {
	if o.clock == nil {
		return first, last, false
	}
	// The medians of a few pass over a stray date.
	const few = 3
	ends := min(few, len(o.Docs))
	early, late := o.clock.times(o.Docs[:ends]), o.clock.times(o.Docs[len(o.Docs)-ends:])
	if len(early) == 0 || len(late) == 0 {
		return first, last, false
	}
	slices.Sort(early)
	slices.Sort(late)
	return time.UnixMilli(early[(len(early)-1)/2]).UTC(), time.UnixMilli(late[len(late)/2]).UTC(), true
}

// InsertedAt returns when a document was inserted, if some field tells.
func (o *Order) InsertedAt(doc bson.Raw) (time.Time, bool) {
	if o.clock == nil {
		return time.Time{}, false
	}
	return TimeOf(o.clock.in(doc))
}

// A sortKey appends the bytes by which a document sorts, or reports that it has none.
type sortKey func(dst []byte, doc bson.Raw) ([]byte, bool)

// A field reads one path of documents.
type field struct {
	path  string
	steps []string
}

func fieldAt(path string) field { return field{path, strings.Split(path, ".")} }

func (f field) in(doc bson.Raw) bson.RawValue { return rawbson.Follow(doc, f.steps) }

func isSingle(v bson.RawValue) bool {
	return !v.IsZero() && v.Type != bson.TypeNull && v.Type != bson.TypeArray
}

func (f field) key(dst []byte, doc bson.Raw) ([]byte, bool) {
	v := f.in(doc)
	if !isSingle(v) {
		return dst, false
	}
	return order.Append(dst, v), true
}

func (f field) values(docs []bson.Raw) (values []bson.RawValue) {
	for _, doc := range docs {
		if v := f.in(doc); isSingle(v) {
			values = append(values, v)
		}
	}
	return values
}

// sortBy returns docs itself if they are in order. Otherwise it shuffles the ties, which the file may
// hold sorted by something else. A document without a key stays beside the one before it in the file.
func sortBy(docs []bson.Raw, key sortKey) []bson.Raw {
	standIn := make([]int32, len(docs))
	var this, previous []byte
	latest, sorted := int32(-1), true
	for i, doc := range docs {
		if next, ok := key(this[:0], doc); ok {
			sorted = sorted && string(previous) <= string(next)
			this, previous = previous, next
			latest = int32(i)
		}
		standIn[i] = latest
	}
	if sorted {
		return docs
	}
	byKey, _ := keysort.Sort(len(docs), func(dst []byte, i int) ([]byte, error) {
		from := standIn[i]
		if from < 0 {
			from = latest
		}
		dst, _ = key(dst, docs[from])
		return binary.BigEndian.AppendUint64(dst, splitmix.Scramble(uint64(i))), nil
	})
	ordered := make([]bson.Raw, len(docs))
	for place := range ordered {
		ordered[place] = docs[byKey.Item(place)]
	}
	return ordered
}
