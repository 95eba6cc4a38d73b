package query

import (
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/order"
)

// An accumulator folds one group's values into a result.
type accumulator interface {
	// add returns how many more bytes the accumulator holds than before.
	add(v value) (grown int)
	result() (value, error)
}

var accumulators = map[string]func() accumulator{
	"$sum":      func() accumulator { return &sum{} },
	"$avg":      func() accumulator { return &mean{} },
	"$min":      func() accumulator { return &choice{prefers: extreme(-1)} },
	"$max":      func() accumulator { return &choice{prefers: extreme(+1)} },
	"$first":    func() accumulator { return &choice{prefers: func(_, kept value) bool { return isMissing(kept) }} },
	"$last":     func() accumulator { return &choice{prefers: func(_, _ value) bool { return true }} },
	"$push":     func() accumulator { return &list{array: newArray()} },
	"$addToSet": func() accumulator { return &list{array: newArray(), seen: valueSet{}} },
}

// A choice keeps one of the values.
type choice struct {
	kept    value
	prefers func(next, kept value) bool
}

func extreme(direction int) func(next, kept value) bool {
	return func(next, kept value) bool {
		return !isNullish(next) && (isMissing(kept) || order.Compare(next, kept)*direction > 0)
	}
}

func (c *choice) add(v value) int {
	before := len(c.kept.Value)
	if c.prefers(v, c.kept) {
		c.kept = orNull(v)
	}
	return len(c.kept.Value) - before
}

func (c *choice) result() (value, error) { return c.kept, nil }

// A list keeps every value or, if it has a set, every different one.
type list struct {
	array *builder
	seen  valueSet
}

func (l *list) add(v value) int {
	if isMissing(v) || l.array.overflow || l.seen != nil && !l.seen.add(v) {
		return 0
	}
	l.array.add("", v)
	return len(v.Value) + itemOverhead
}

func (l *list) result() (value, error) { return l.array.finish() }

// A sum adds the numbers and ignores the rest. Integers stay exact while they fit an int64.
// Doubles carry their rounding error along, so that the order of the shards hardly matters.
type sum struct {
	kind          bson.Type
	count         int64
	integers      int64
	doubles, lost float64
	decimals      value
}

func (s *sum) add(v value) int {
	switch v.Type {
	case bson.TypeInt32, bson.TypeInt64:
		n := v.AsInt64()
		if overflows := (s.integers+n > s.integers) != (n > 0); overflows {
			s.moveIntegers()
		}
		s.integers += n
	case bson.TypeDouble:
		s.addDouble(v.Double())
	case bson.TypeDecimal128:
		if !isMissing(s.decimals) {
			v, _ = addition.of(s.decimals, v)
		}
		s.decimals = v
	default:
		return 0
	}
	s.kind = wider(s.kind, v.Type)
	s.count++
	return 0
}

// moveIntegers adds the integers to the doubles, in two halves so that no bit is dropped.
func (s *sum) moveIntegers() {
	low := s.integers & math.MaxUint32
	s.addDouble(float64(s.integers - low))
	s.addDouble(float64(low))
	s.integers = 0
}

// addDouble is Knuth's two-sum, which yields the exact error of an addition.
func (s *sum) addDouble(f float64) {
	total := s.doubles + f
	part := total - s.doubles
	if lost := (s.doubles - (total - part)) + (f - part); !math.IsNaN(lost) {
		s.lost += lost
	}
	s.doubles = total
}

func (s *sum) result() (value, error) {
	if s.kind == bson.TypeDecimal128 {
		total, _ := addition.of(s.decimals, int64Value(s.integers))
		total, _ = addition.of(total, nearestDecimal(s.doubles+s.lost))
		return total, nil
	}
	if s.kind != bson.TypeDouble && s.doubles == 0 && s.lost == 0 {
		return integerValue(s.integers, wider(s.kind, bson.TypeInt32)), nil
	}
	s.moveIntegers()
	return doubleValue(s.doubles + s.lost), nil
}

type mean struct{ sum }

func (m *mean) result() (value, error) {
	if m.count == 0 {
		return null, nil
	}
	total, err := m.sum.result()
	count := int64Value(m.count)
	if total.Type != bson.TypeDecimal128 {
		count = doubleValue(float64(m.count))
	}
	quotient, _ := division.of(total, count)
	return quotient, err
}
