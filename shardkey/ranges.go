package shardkey

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/bounds"
	"github.com/shardarium/shardarium/internal/query/match"
)

// A Span is the keys from Min to Max. Unlike a chunk's range it includes both ends, as MongoDB's routing does.
type Span struct{ Min, Max Key }

// String prints a span as [{age: 25}, {age: 35}], or as its key if it has only one.
func (s Span) String() string {
	if s.Min.Compare(s.Max) == 0 {
		return s.Min.String()
	}
	return "[" + s.Min.String() + ", " + s.Max.String() + "]"
}

// maxRepeatedBytes caps what one filter's spans spend on the values that each of them repeats.
const maxRepeatedBytes = 32 << 20

// Ranges returns, in order, the spans in which the key of every document that matches the filter
// lies. The filter is a bson.D, bson.M, bson.Raw or struct. No span means that it contradicts itself;
// one from [Pattern.Min] to [Pattern.Max] means that it cannot be targeted.
//
// The spans are those that MongoDB routes by, which are wider than they might be:
//   - $lt and $gt count as $lte and $gte.
//   - Only equality narrows a hashed field.
//   - $or unites its branches field by field.
//   - The first field that can have several values gets a span for each value or range. Each field
//     after it counts only from its least value to its greatest, so lists of $in never multiply.
//   - A filter with an empty $in allows every key. So does one with $text, unless it fixes the whole key.
//   - In $expr, only a comparison of a field with a constant counts.
//
// If the other fields' values are so long that repeating them in each span would take more than
// 32 MB, neighbouring spans are joined.
func (p Pattern) Ranges(filter any) ([]Span, error) {
	if p.IsZero() {
		return nil, errNoPattern
	}
	f, err := match.CompileForRouting(filter, nil)
	if err != nil {
		return nil, err
	}
	if values, ok := p.equalities(make([]bson.RawValue, 0, usualFields), f); ok {
		for i, v := range values {
			values[i] = p.fields[i].keyValue(v)
		}
		k := p.key(values)
		return []Span{{k, k}}, nil
	}
	fields := make([]bounds.Field, len(p.fields))
	for i, field := range p.fields {
		fields[i] = bounds.Field{Path: field.Path, Hashed: field.Hashed}
	}
	perField, usable := f.Bounds(fields)
	if !usable || f.AlwaysFalse() {
		return []Span{{p.Min(), p.Max()}}, nil
	}
	return p.spans(perField), nil
}

// spans turns the intervals of each field into spans of whole keys.
func (p Pattern) spans(perField [][]bounds.Interval) []Span {
	low, high := make([]bson.RawValue, len(perField)), make([]bson.RawValue, len(perField))
	for i, intervals := range perField {
		if len(intervals) == 0 {
			return nil
		}
		low[i], high[i] = intervals[0].Low, intervals[len(intervals)-1].High
	}
	varying := 0
	for varying < len(perField)-1 && order.Compare(low[varying], high[varying]) == 0 {
		varying++
	}
	repeated := 1
	for i, f := range p.fields {
		if i != varying {
			repeated += len(low[i].Value) + len(high[i].Value)
		}
		repeated += 2 * len(f.Path)
	}
	intervals := perField[varying]
	perSpan := 1 + int(int64(len(intervals))*int64(repeated)/maxRepeatedBytes)
	spans := make([]Span, 0, len(intervals)/perSpan+1)
	for group := range slices.Chunk(intervals, perSpan) {
		low[varying], high[varying] = group[0].Low, group[len(group)-1].High
		spans = append(spans, p.span(low, high))
	}
	return spans
}

func (p Pattern) span(low, high []bson.RawValue) Span {
	first := p.key(low)
	if slices.EqualFunc(low, high, bson.RawValue.Equal) {
		return Span{first, first}
	}
	return Span{first, p.key(high).asBound()}
}

// AppendExactKey appends the [Key.Ordered] bytes of the one key that the filter's equalities fix,
// and reports whether they do. {a: {b: 1}} fixes the field "a.b". A filter that is invalid fixes
// nothing; [Pattern.Ranges] says why.
func (p Pattern) AppendExactKey(dst []byte, filter any) ([]byte, bool) {
	f, err := match.CompileForRouting(filter, nil)
	if err != nil {
		return dst, false
	}
	values, ok := p.equalities(make([]bson.RawValue, 0, usualFields), f)
	for i, v := range values {
		dst = p.fields[i].appendOrdered(dst, v.Type, v.Value)
	}
	return dst, ok
}

// equalities appends the value that the filter fixes for each field, or returns nil and false.
func (p Pattern) equalities(values []bson.RawValue, f *match.Filter) ([]bson.RawValue, bool) {
	if p.IsZero() || f.AlwaysFalse() {
		return nil, false
	}
	for i := range p.fields {
		path := p.fields[i].Path
		v, ok := f.Equality(path)
		if !ok || v.Type == bson.TypeArray || f.RepeatsEquality(path) {
			return nil, false
		}
		values = append(values, v)
	}
	return values, true
}
