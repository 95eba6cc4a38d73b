package pipeline

import (
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/interim"
	"github.com/shardarium/shardarium/internal/query/value"
)

// An accumulator folds one group's values into a result.
type accumulator interface {
	// add returns how many more bytes the accumulator holds than before.
	add(v bson.RawValue) (grown int)
	result() (bson.RawValue, error)
}

var accumulators = map[string]func() accumulator{
	"$sum": func() accumulator { return &sum{} },
	"$avg": func() accumulator { return &mean{} },
	"$min": func() accumulator { return &choice{prefers: extreme(-1)} },
	"$max": func() accumulator { return &choice{prefers: extreme(+1)} },
	"$first": func() accumulator {
		return &choice{prefers: func(_, kept bson.RawValue) bool { return value.IsMissing(kept) }}
	},
	"$last":     func() accumulator { return &choice{prefers: func(_, _ bson.RawValue) bool { return true }} },
	"$push":     func() accumulator { return &list{array: value.NewArray()} },
	"$addToSet": func() accumulator { return &list{array: value.NewArray(), seen: value.Set{}} },
}

// A choice keeps one of the values.
type choice struct {
	kept    bson.RawValue
	prefers func(next, kept bson.RawValue) bool
}

func extreme(direction int) func(next, kept bson.RawValue) bool {
	return func(next, kept bson.RawValue) bool {
		return !value.IsNullish(next) && (value.IsMissing(kept) || order.Compare(next, kept)*direction > 0)
	}
}

func (c *choice) add(v bson.RawValue) int {
	before := len(c.kept.Value)
	if c.prefers(v, c.kept) {
		c.kept = value.OrNull(v)
	}
	return len(c.kept.Value) - before
}

func (c *choice) result() (bson.RawValue, error) { return c.kept, nil }

// A list keeps every value or, if it has a set, every different one.
type list struct {
	array *value.Builder
	seen  value.Set
}

func (l *list) add(v bson.RawValue) int {
	if value.IsMissing(v) || l.array.Overflow || l.seen != nil && !l.seen.Add(v) {
		return 0
	}
	l.array.Add("", v)
	return len(v.Value) + itemOverhead
}

func (l *list) result() (bson.RawValue, error) { return l.array.Finish() }

// A sum adds the numbers and ignores the rest. Integers stay exact while they fit an int64.
// Doubles carry their rounding error along, so that the order of the shards hardly matters.
type sum struct {
	kind          bson.Type
	count         int64
	integers      int64
	doubles, lost float64
	decimals      bson.RawValue
}

func (s *sum) add(v bson.RawValue) int {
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
		if !value.IsMissing(s.decimals) {
			v, _ = interim.Addition.Of(s.decimals, v)
		}
		s.decimals = v
	default:
		return 0
	}
	s.kind = interim.Wider(s.kind, v.Type)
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

func (s *sum) result() (bson.RawValue, error) {
	if s.kind == bson.TypeDecimal128 {
		total, _ := interim.Addition.Of(s.decimals, value.Int64(s.integers))
		total, _ = interim.Addition.Of(total, interim.NearestDecimal(s.doubles+s.lost))
		return total, nil
	}
	if s.kind != bson.TypeDouble && s.doubles == 0 && s.lost == 0 {
		return interim.IntegerValue(s.integers, interim.Wider(s.kind, bson.TypeInt32)), nil
	}
	s.moveIntegers()
	return value.Double(s.doubles + s.lost), nil
}

type mean struct{ sum }

func (m *mean) result() (bson.RawValue, error) {
	if m.count == 0 {
		return value.Null, nil
	}
	total, err := m.sum.result()
	count := value.Int64(m.count)
	if total.Type != bson.TypeDecimal128 {
		count = value.Double(float64(m.count))
	}
	quotient, _ := interim.Division.Of(total, count)
	return quotient, err
}
