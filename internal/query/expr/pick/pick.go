// Package pick holds the rules of the operators that pick from many values: $firstN, $lastN, $minN, $maxN,
// $median and $percentile. Each is both an expression, which is given an array, and an accumulator, which is given
// one value at a time.
package pick

import (
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/value"
)

// Count reads the n of an operator such as $minN.
func Count(operator string, v bson.RawValue) (int64, error) {
	n, ok := number.Of(v)
	if !ok {
		return 0, mongoerr.New(5787902, "the n of %s must be a number, not %s", operator, value.TypeName(v.Type))
	}
	count, whole := n.Whole()
	switch {
	case !whole:
		return 0, mongoerr.New(5787903, "the n of %s must be a whole number, not %v", operator, n.Float64())
	case count < 1:
		return 0, mongoerr.New(5787908, "the n of %s must be at least 1, not %d", operator, count)
	}
	return count, nil
}

// Fractions reads the p of $percentile.
func Fractions(array bson.RawValue) ([]float64, error) {
	if !value.IsArray(array) || value.FieldCount(array.Value) == 0 {
		return nil, mongoerr.New(7750301, "the p of $percentile must be an array of numbers from 0 to 1")
	}
	var fractions []float64
	for _, v := range value.ElementsOf(array) {
		n, ok := number.Of(v)
		if !ok {
			return nil, mongoerr.New(7750302, "the p of $percentile takes numbers, not %s", value.TypeName(v.Type))
		}
		p := n.Float64()
		if inRange := p >= 0 && p <= 1; !inRange {
			return nil, mongoerr.New(7750303, "the p of $percentile takes numbers from 0 to 1, not %v", p)
		}
		fractions = append(fractions, p)
	}
	return fractions, nil
}

// A Sample is the numbers of which percentiles are taken.
type Sample []float64

// Add adds a value if it is a number other than NaN, and reports whether it did.
func (s *Sample) Add(v bson.RawValue) bool {
	n, ok := number.Of(v)
	if !ok || n.IsNaN() {
		return false
	}
	*s = append(*s, n.Float64())
	return true
}

// Percentile returns the least value that at least the fraction p of a sorted sample does not exceed.
// An empty sample gives null.
func (s Sample) Percentile(p float64) bson.RawValue {
	if len(s) == 0 {
		return value.Null
	}
	rank := int(math.Ceil(p * float64(len(s))))
	return value.Double(s[max(rank, 1)-1])
}
