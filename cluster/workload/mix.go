package workload

import (
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/splitmix"
)

// An Action is one kind of operation in a mix. Weights are relative to each
// other. A query picks a document that was inserted before it, and asks for
// that document's values.
type Action struct {
	kind   Kind
	weight float64
	where  []Condition
	set    Generator
	multi  bool
	recent int
}

// Inserts adds the workload's next document.
func Inserts(weight float64) Action { return Action{kind: Insert, weight: weight} }

// Finds reads the documents that meet the conditions.
func Finds(weight float64, where ...Condition) Action {
	return Action{kind: Find, weight: weight, where: slices.Clone(where)}
}

// Updates sets a field in one document that meets the conditions.
func Updates(weight float64, set NamedValue, where ...Condition) Action {
	return Action{kind: Update, weight: weight, where: slices.Clone(where), set: Object(Field("$set", Object(set)))}
}

// Deletes removes one document that meets the conditions.
func Deletes(weight float64, where ...Condition) Action {
	return Action{kind: Delete, weight: weight, where: slices.Clone(where)}
}

// Many makes an update or a delete apply to every match.
func (a Action) Many() Action {
	a.multi = a.kind == Update || a.kind == Delete
	return a
}

// Recent makes a query pick among the latest n documents only.
func (a Action) Recent(n int) Action {
	a.recent = n
	return a
}

// A Condition is one part of a query's filter. Its path may be dotted.
type Condition struct {
	path   string
	ranged bool
	window time.Duration
}

// Equal asks for the picked document's value of a field.
func Equal(path string) Condition { return Condition{path: path} }

// During asks for the dates in a window that ends at the picked document's.
func During(path string, window time.Duration) Condition {
	return Condition{path: path, ranged: true, window: window}
}

func (c Condition) valueIn(doc bson.Raw) bson.RawValue {
	return doc.Lookup(strings.Split(c.path, ".")...)
}

// check holds the action against one of the workload's documents.
func (a Action) check(doc bson.Raw) error {
	if a.kind == "" || !isAmount(a.weight) || a.recent < 0 {
		return mongoerr.New(mongoerr.BadValue, "each action of a mix comes from Inserts, Finds, Updates or Deletes, with no negative number")
	}
	for _, c := range a.where {
		switch value := c.valueIn(doc); {
		case value.IsZero():
			return mongoerr.New(mongoerr.BadValue, "the mix asks for %q, which is not a field of the documents", c.path)
		case c.ranged && (value.Type != bson.TypeDateTime || c.window < 0):
			return mongoerr.New(mongoerr.BadValue, "During(%q, %s) needs a field of dates and a window of 0 or more", c.path, c.window)
		}
	}
	return a.set.err
}

// query makes the n-th query of a run, at a time when so many documents are present.
func (m *maker) query(n, present int64) Operation {
	stream := splitmix.Scramble(splitmix.Scramble(^m.Seed) + uint64(n))
	m.draw.follow(stream)
	action := m.queries[m.odds.pick(m.draw)]
	among := present
	if action.recent > 0 {
		among = min(present, int64(action.recent))
	}
	picked := m.document(present - 1 - m.draw.rand.Int64N(among))
	op := Operation{
		Kind: action.kind, Command: string(action.kind), Namespace: m.Namespace,
		Filter: action.filter(picked), Multi: action.multi, Weight: 1,
	}
	if action.kind == Update {
		m.moveTo(present)
		m.draw.follow(splitmix.Scramble(stream))
		op.Update, _ = action.set.write(nil, m.draw)
	}
	return op
}

func (a Action) filter(picked bson.Raw) bson.Raw {
	start, filter := bsoncore.AppendDocumentStart(make([]byte, 0, 96))
	for _, c := range a.where {
		value := c.valueIn(picked)
		if end, isDate := value.DateTimeOK(); c.ranged && isDate {
			var bounds int32
			bounds, filter = bsoncore.AppendDocumentElementStart(filter, c.path)
			filter = bsoncore.AppendDateTimeElement(filter, "$gte", end-c.window.Milliseconds())
			filter = rawbson.End(bsoncore.AppendDateTimeElement(filter, "$lte", end), bounds)
		} else if value.IsZero() { // a choice among objects may leave a path out, and null matches that
			filter = bsoncore.AppendNullElement(filter, c.path)
		} else {
			filter = append(bsoncore.AppendHeader(filter, bsoncore.Type(value.Type), c.path), value.Value...)
		}
	}
	return rawbson.End(filter, start)
}
