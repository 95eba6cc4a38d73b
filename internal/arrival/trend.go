package arrival

import (
	"bytes"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/keystats"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A Trend tells how one field's values behave over the order of insertion.
type Trend struct {
	// Values counts the distinct ones, among so many Documents.
	Values, Documents int
	// InTurn is set if the values repeat, and each gives way to the next for good, as days do.
	InTurn bool
	// Period is how long a value lasts if it is InTurn or a rounded time, and otherwise 0.
	Period time.Duration

	// MayRise is set if the field might follow the order of insertion, and the documents cannot show it.
	MayRise bool
	// MayTakeTurns is the same for values that might come one at a time, which a hash does not spread.
	MayTakeTurns bool
}

// Field returns the trend of the field at a path.
func (o *Order) Field(path string) Trend {
	docs, f := keystats.Thin(o.Docs, surveyed), fieldAt(path)
	seen, changes := map[string]bool{}, 0
	var previous string
	for _, doc := range docs {
		v := f.in(doc)
		if v.IsZero() {
			v.Type = bson.TypeNull
		}
		value := string(order.Append(nil, v))
		if value != previous {
			changes++
		}
		seen[value], previous = true, value
	}
	t := Trend{Values: len(seen), Documents: len(docs)}
	repeats := t.Values > 1 && 2*t.Values <= t.Documents
	// At the turn of two values, a few documents may be out of order.
	t.InTurn = repeats && changes <= t.Values+t.Documents/50

	c := clockAt(path, docs)
	first, last, timed := o.Span()
	if c != nil && c.kind == aDate && c.distinct > 1 {
		times := c.times(docs)
		t.Period = commonUnit(times)
		t.InTurn = t.InTurn || t.Period > time.Minute && slices.IsSorted(times)
	}
	if t.InTurn && timed && t.Period == 0 {
		t.Period = last.Sub(first) / time.Duration(t.Values)
	}

	switch {
	case t.Values == 1:
	case o.basis == byFile: // the file may have been sorted by the wrong date
		t.MayRise = c != nil && c.kind == aDate && c.span <= longestSpan && c.trend(docs) < follows
	case o.basis == unknown:
		t.MayRise = c != nil || o.couldCount(f.values(docs), repeats)
	}
	t.MayTakeTurns = t.MayRise && (t.Period > time.Minute || repeats && !o.guessed)
	return t
}

// commonUnit returns the longest duration that divides every gap between the times.
func commonUnit(times []int64) time.Duration {
	var unit int64
	for _, t := range times {
		for gap := max(t-times[0], times[0]-t); gap > 0; {
			unit, gap = gap, unit%gap
		}
	}
	return time.UnixMilli(unit).Sub(time.UnixMilli(0))
}

// couldCount reports whether values that carry no time could still be handed out in order.
// Random UUIDs and words cannot. Nor can labels that recur all through the guessed order.
func (o *Order) couldCount(values []bson.RawValue, repeats bool) bool {
	counting := 0
	for _, v := range values {
		switch v.Type {
		case bson.TypeBoolean:
		case bson.TypeBinary:
			if _, data := v.Binary(); uuidVersion(data) != 4 {
				counting++
			}
		case bson.TypeString:
			text := rawbson.Text(v)
			label := repeats && o.guessed
			if !label && bytes.ContainsAny(text, "0123456789") && uuidVersion(uuidOfText(string(text))) != 4 {
				counting++
			}
		default:
			counting++
		}
	}
	return 2*counting > len(values)
}
