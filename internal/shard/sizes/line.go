package sizes

import (
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// A line is the keys that one piece's documents may have: so many steps, of which step 0 is the piece's lower
// bound. The others share the leading values in prefix, and take their next field from a ruler.
type line struct {
	model     *Model
	first     shardkey.Key
	documents uint64
	prefix    []bson.RawValue
	ruler     // without a value function, the keys are offsets from first
}

// offsetSteps is how finely a piece is cut when no values lie between its bounds.
const offsetSteps = 1 << 62

func (m *Model) lineOf(i int) line {
	l := line{model: m, first: m.bounds[i], documents: uint64(m.before[i+1].Documents - m.before[i].Documents)}
	if m.indivisible[i] {
		l.steps = 1
		return l
	}
	low, high := valuesOf(m.bounds[i]), valuesOf(m.bounds[i+1])
	field := sharedFields(low, high)
	if field == len(low) { // the bounds are offsets from one key already
		l.steps = 1
		return l
	}
	from, to := low[field], high[field]
	if m.continuesPrefix(i, low, field) {
		field++
		from, to = low[field], bson.RawValue{Type: bson.TypeMaxKey}
	}
	l.prefix = low[:field]
	isLast := field == len(low)-1
	if m.fields[field].Hashed {
		l.ruler = hashRuler(from, to)
	} else {
		from, to = m.closeEnds(i, l.prefix, from, to)
		l.ruler = rulerBetween(from, to, l.documents, isLast)
	}
	if l.steps == 0 || l.steps == 1 && !isLast {
		l.ruler = ruler{steps: offsetSteps}
	}
	return l
}

// continuesPrefix reports whether a piece's documents are taken to share their lower bound's value of a field,
// because the bound before has it too. Above {region: "us", n: 900} come more of "us", not other regions.
func (m *Model) continuesPrefix(i int, low []bson.RawValue, field int) bool {
	return i > 0 && field+1 < len(low) && low[field+1].Type != bson.TypeMaxKey &&
		sharedFields(valuesOf(m.bounds[i-1]), low) > field
}

// startOfNextPrefix finds where, inside piece i, the leading values of its upper bound begin, if the bound after
// has them too. A chunk from {region: "eu", n: 900} to {region: "us", n: 100} is the end of one region and the
// start of the next.
func (m *Model) startOfNextPrefix(pieces []Piece, i int) (shardkey.Key, bool) {
	if len(m.fields) == 1 || i+2 >= len(pieces) || pieces[i].Indivisible {
		return shardkey.Key{}, false
	}
	high := valuesOf(pieces[i+1].Min)
	field := sharedFields(valuesOf(pieces[i].Min), high)
	if field+1 >= len(high) || sharedFields(high, valuesOf(pieces[i+2].Min)) <= field {
		return shardkey.Key{}, false
	}
	start := m.keyOf(high[:field], high[field])
	return start, start.Compare(pieces[i+1].Min) < 0
}

// endsPrefix reports whether no documents follow a bound with its leading values, as after {region: "eu", n: MaxKey}.
func endsPrefix(bound shardkey.Key) bool {
	values := valuesOf(bound)
	return bound.IsMin() || values[len(values)-1].Type == bson.TypeMaxKey
}

// closeEnds replaces an end that no ruler reaches, such as MaxKey, by a value of the other end's type.
// It puts it as far away as makes the piece as dense as its neighbour on the other side.
func (m *Model) closeEnds(i int, prefix []bson.RawValue, from, to bson.RawValue) (bson.RawValue, bson.RawValue) {
	documents := func(i int) float64 { return float64(m.before[i+1].Documents - m.before[i].Documents) }
	// reach is how far the piece goes beyond one of its ends, given the neighbour that lies at that end.
	reach := func(end bson.RawValue, neighbour, farBound int) float64 {
		if neighbour < 0 || neighbour >= len(m.bounds)-1 || documents(neighbour) == 0 {
			return documents(i)
		}
		far := valuesOf(m.bounds[farBound])
		width := math.Abs(magnitude(end) - magnitude(far[len(prefix)]))
		if sharedFields(prefix, far) < len(prefix) || !(width > 0) {
			return documents(i)
		}
		return width * documents(i) / documents(neighbour)
	}
	switch {
	case rawbson.Rank(from.Type) == rawbson.Rank(to.Type):
		return from, to
	case from.Type == bson.TypeMinKey && to.Type == bson.TypeMaxKey:
		from = integerValue(bson.TypeInt64, 0)
		return from, beyond(from, documents(i))
	case isMeasurable(from.Type):
		return from, beyond(from, reach(from, i-1, i-1))
	}
	return beyond(to, -reach(to, i+1, i+2)), to
}

func valuesOf(key shardkey.Key) (values []bson.RawValue) {
	for _, v := range rawbson.Elements(key.Document()) {
		values = append(values, v)
	}
	return values
}

// sharedFields counts the leading values of a that b has too.
func sharedFields(a, b []bson.RawValue) int {
	for i := range a {
		if order.Compare(a[i], b[i]) != 0 {
			return i
		}
	}
	return len(a)
}

// keyOf returns the lowest key that begins with the prefix and then the value.
func (m *Model) keyOf(prefix []bson.RawValue, next bson.RawValue) shardkey.Key {
	start, doc := bsoncore.ReserveLength(make([]byte, 0, 64))
	for i, v := range append(prefix[:len(prefix):len(prefix)], next) {
		doc = append(bsoncore.AppendHeader(doc, bsoncore.Type(v.Type), m.fields[i].Path), v.Value...)
	}
	key, _ := m.pattern.PrefixBound(bson.Raw(rawbson.End(doc, start))) // it has the pattern's leading fields
	return key
}

func (l line) keyAt(step uint64) shardkey.Key {
	switch {
	case step == 0:
		return l.first
	case l.value == nil:
		return l.first.Offset(l.first.Fraction() + step)
	}
	return l.model.keyOf(l.prefix, l.value(step))
}

// stepOf returns the step of the piece's nth document.
func (l line) stepOf(n int64) uint64 {
	step, _ := multiplyDivide(uint64(n), l.steps, l.documents)
	return step
}

// firstAt returns how many of the piece's documents lie before a step.
func (l line) firstAt(step uint64) int64 {
	n, remainder := multiplyDivide(step, l.documents, l.steps)
	return int64(n + min(remainder, 1))
}

// firstStepFrom returns the first step whose key is not below the given one, or the number of steps.
func (l line) firstStepFrom(key shardkey.Key) uint64 {
	// Nearly every key that is asked about is one of the line's own, where the balancer cut.
	guess := key.Fraction() - l.first.Fraction()
	if l.value != nil {
		guess = l.step(valuesOf(key)[len(l.prefix)])
	}
	if guess < l.steps && l.keyAt(guess).Compare(key) == 0 {
		return guess
	}
	low, high := uint64(0), l.steps
	for low < high {
		if middle := low + (high-low)/2; l.keyAt(middle).Compare(key) < 0 {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}
