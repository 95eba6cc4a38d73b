package match

import (
	"math"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/hash"
	"github.com/shardarium/shardarium/internal/query/bounds"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/value"
)

// Bounds returns, for each field, sorted and disjoint intervals such that every matching
// document has one of its [fieldpath.IndexValues] in them. A hashed field's intervals hold hashes.
// A collated field's hold collation keys. An empty list is a contradiction.
//
// usable says that the filter has a condition on the first field that an index can serve.
// If not, MongoDB ignores the other fields too, and each gets [MinKey, MaxKey].
func (f *Filter) Bounds(fields []bounds.Field) (perField [][]bounds.Interval, usable bool) {
	perField = make([][]bounds.Interval, len(fields))
	for i, field := range fields {
		bounded := false
		if (i == 0 || usable) && !f.hasText {
			perField[i], bounded = f.root.bounds(field)
		}
		if !bounded {
			perField[i] = []bounds.Interval{bounds.Everything}
		}
		usable = usable || bounded
	}
	return perField, usable
}

// bounds returns the intervals that the node allows a field, or false if it says nothing of it.
func (n *node) bounds(field bounds.Field) ([]bounds.Interval, bool) {
	switch {
	case n.op == opAnd:
		return n.conjunctionBounds(field)
	case n.op == opOr:
		return n.disjunctionBounds(field)
	case n.op == opNor:
		return n.negationBounds(field)
	case n.op == opElemMatchDocument:
		return n.elementFieldBounds(field)
	case n.op == opDocument:
		return n.impliedBounds(field)
	case n.path != field.Path || !n.comparesAs(field):
		return nil, false
	case field.Hashed:
		return n.hashedBounds()
	case n.op == opElemMatchValue:
		return n.elementBounds(field)
	case n.acrossTypes:
		return n.expressionBounds(), true
	}
	return n.valueBounds()
}

// comparesAs reports whether the node orders its operands as the field orders its values.
func (n *node) comparesAs(field bounds.Field) bool {
	switch {
	case n.collated:
		// A pattern speaks of strings' bytes, which a collated index does not hold.
		return n.collator.Equal(field.Collator) && len(n.patterns) == 0
	case field.Collator == nil:
		return true
	case n.op == opIn || n.op == opRegex:
		return len(n.patterns) == 0 && !slices.ContainsFunc(n.set, collation.Collatable)
	}
	return !collation.Collatable(n.operand)
}

// impliedBounds serves an $expr. That compares an array whole, so a multikey index is of no use to it.
func (n *node) impliedBounds(field bounds.Field) ([]bounds.Interval, bool) {
	if n.implied == nil || field.Multikey {
		return nil, false
	}
	return n.implied.bounds(field)
}

// expressionBounds serves a comparison in an $expr, which orders values of all types.
func (n *node) expressionBounds() []bounds.Interval {
	i := bounds.Everything
	if n.op <= opLte {
		// A missing field is below null, but an index holds it as null.
		i.High, i.HighOpen = n.operand, n.op == opLt && n.operand.Type != bson.TypeNull
	} else {
		i.Low, i.LowOpen = n.operand, n.op == opGt
	}
	return slices.DeleteFunc([]bounds.Interval{i}, bounds.Interval.IsEmpty)
}

func (n *node) conjunctionBounds(field bounds.Field) ([]bounds.Interval, bool) {
	var lists [][]bounds.Interval
	for i := range n.children {
		if intervals, ok := n.children[i].bounds(field); ok {
			if field.Multikey {
				// Different elements of an array may meet different conditions, so only one can count.
				return intervals, true
			}
			lists = append(lists, intervals)
		}
	}
	if len(lists) == 0 {
		return nil, false
	}
	return bounds.Intersect(lists), true
}

func (n *node) disjunctionBounds(field bounds.Field) ([]bounds.Interval, bool) {
	var all []bounds.Interval
	for i := range n.children {
		intervals, ok := n.children[i].bounds(field)
		if !ok {
			return nil, false
		}
		all = append(all, intervals...)
	}
	return bounds.Unite(all), !n.isAlwaysFalse()
}

// negationBounds complements a single condition whose bounds are exact.
func (n *node) negationBounds(field bounds.Field) ([]bounds.Interval, bool) {
	child := &n.children[0]
	if len(n.children) > 1 || child.isLogical() || child.path != field.Path || !child.comparesAs(field) {
		return nil, false
	}
	if child.op == opExists {
		isNull := node{op: opEq, path: field.Path, operand: value.Null}
		return isNull.bounds(field)
	}
	if field.Hashed || !child.comparesWithScalars() {
		return nil, false
	}
	excluded, _ := child.valueBounds()
	if field.Multikey && holdsNull(excluded) {
		return nil, false
	}
	return bounds.Complement(excluded), true
}

// holdsNull matters among arrays: an index holds null for paths that a filter does not see as null.
func holdsNull(intervals []bounds.Interval) bool {
	return slices.ContainsFunc(intervals, func(i bounds.Interval) bool { return i.Contains(value.Null) })
}

func (n *node) comparesWithScalars() bool {
	if n.op == opIn {
		return len(n.patterns) == 0 && !slices.ContainsFunc(n.set, value.IsArray)
	}
	return n.isComparison() && !value.IsArray(n.operand)
}

// elementBounds serves {a: {$elemMatch: {$gt: 1, $lt: 5}}}, where one element meets every condition.
func (n *node) elementBounds(field bounds.Field) ([]bounds.Interval, bool) {
	if n.children[0].opensArray() {
		return nil, false
	}
	field.Multikey = false
	return n.children[0].bounds(field)
}

// opensArray reports $size or $elemMatch, which inside an $elemMatch look deeper than an index does.
func (n *node) opensArray() bool {
	if n.isLogical() {
		return slices.ContainsFunc(n.children, func(child node) bool { return child.opensArray() })
	}
	return !n.testsElements()
}

// elementFieldBounds serves {a: {$elemMatch: {b: 1}}} for the field "a.b".
func (n *node) elementFieldBounds(field bounds.Field) ([]bounds.Interval, bool) {
	rest, ok := fieldpath.Below(field.Path, n.path)
	name, _, _ := strings.Cut(rest, ".")
	if _, isPosition := value.Position(name); !ok || isPosition || field.Hashed {
		return nil, false
	}
	field.Path = rest
	intervals, ok := n.children[0].bounds(field)
	return intervals, ok && (!field.Multikey || !holdsNull(intervals))
}

// hashedBounds serves only equalities, since hashing keeps no order. An array, which no hashed
// field can hold, keeps its plain bounds: they find nothing, but MongoDB routes by them.
func (n *node) hashedBounds() ([]bounds.Interval, bool) {
	values := []bson.RawValue{n.operand}
	switch {
	case n.op == opIn && len(n.patterns) == 0:
		values = n.set
	case n.op != opEq:
		return nil, false
	case n.orUndefined:
		values = append(values, value.Undefined)
	}
	points := make([]bounds.Interval, 0, len(values))
	for _, v := range values {
		if !value.IsArray(v) {
			v = value.Int64(hash.Raw(v))
		}
		points = appendEquality(points, v)
	}
	return bounds.Unite(points), true
}

func (n *node) valueBounds() ([]bounds.Interval, bool) {
	var intervals []bounds.Interval
	if n.orUndefined {
		intervals = append(intervals, bounds.Point(value.Undefined))
	}
	switch n.op {
	case opEq:
		intervals = appendEquality(intervals, n.operand)
	case opLt, opLte, opGt, opGte:
		if i := n.comparisonBounds(); !i.IsEmpty() {
			intervals = append(intervals, i)
		}
	case opIn, opRegex:
		intervals = make([]bounds.Interval, 0, len(n.set))
		for _, v := range n.set {
			intervals = appendEquality(intervals, v)
		}
		for _, p := range n.patterns {
			intervals = append(intervals, stringsBeginning(p.compiled.Prefix()), bounds.Point(p.source))
		}
	case opExists:
		intervals = append(intervals, bounds.Everything)
	case opMod:
		intervals = append(intervals, *bounds.Bracket(bson.TypeDouble))
	case opType:
		for _, t := range n.types {
			if t == bson.TypeArray {
				return []bounds.Interval{bounds.Everything}, true
			}
			intervals = append(intervals, *bounds.Bracket(t))
		}
	default:
		return nil, false
	}
	return bounds.Unite(intervals), true
}

// appendEquality adds the index values of a field that equals v. An array may be an element
// of the field, or the field itself, which is found by its first element.
func appendEquality(intervals []bounds.Interval, v bson.RawValue) []bounds.Interval {
	if value.IsArray(v) {
		_, first := value.FirstField(v.Value)
		if value.IsMissing(first) {
			first = value.Undefined
		}
		intervals = append(intervals, bounds.Point(first))
	}
	return append(intervals, bounds.Point(v))
}

var lowestNumber = value.Double(math.Inf(-1))

func (n *node) comparisonBounds() bounds.Interval {
	i := *bounds.Bracket(n.operand.Type)
	switch {
	case value.IsArray(n.operand):
		return n.arrayComparisonBounds()
	case spansAllTypes(n.operand):
		i = bounds.Everything
	case value.IsNaN(n.operand):
		i = bounds.Point(n.operand)
	case n.operand.IsNumber():
		i.Low = lowestNumber
	}
	if n.op <= opLte {
		i.High, i.HighOpen = n.operand, n.op == opLt
	} else {
		i.Low, i.LowOpen = n.operand, n.op == opGt
	}
	return i
}

// arrayComparisonBounds reaches far enough for the array itself and for its first element.
func (n *node) arrayComparisonBounds() bounds.Interval {
	ends := bounds.Unite(appendEquality(nil, n.operand))
	switch {
	case n.op <= opLte:
		return bounds.Interval{Low: value.MinKey, High: ends[len(ends)-1].High}
	case value.IsEmpty(n.operand.Value):
		return bounds.Everything
	}
	return bounds.Interval{Low: ends[0].Low, High: value.MaxKey}
}

func stringsBeginning(prefix string) bounds.Interval {
	if prefix == "" {
		return *bounds.Bracket(bson.TypeString)
	}
	above := []byte(prefix)
	above[len(above)-1]++ // UTF-8 has no byte 0xFF, so this cannot wrap
	return bounds.UpTo(value.String(prefix), value.String(string(above)))
}
