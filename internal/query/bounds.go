package query

import (
	"math"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/hash"
)

// A BoundsField is one field of an index or a shard key.
// Multikey says that some document has an array on the path.
type BoundsField struct {
	Path             string
	Hashed, Multikey bool
}

// Bounds returns, for each field, sorted and disjoint intervals such that every matching
// document has one of its [IndexValues] in them. A hashed field's intervals hold hashes.
// An empty list is a contradiction.
//
// usable says that the filter has a condition on the first field that an index can serve.
// If not, MongoDB ignores the other fields too, and each gets [MinKey, MaxKey].
func (f *Filter) Bounds(fields []BoundsField) (perField [][]Interval, usable bool) {
	perField = make([][]Interval, len(fields))
	for i, field := range fields {
		bounded := false
		if i == 0 || usable {
			perField[i], bounded = f.root.bounds(field)
		}
		if !bounded {
			perField[i] = []Interval{everything}
		}
		usable = usable || bounded
	}
	return perField, usable
}

// bounds returns the intervals that the node allows a field, or false if it says nothing of it.
func (n *node) bounds(field BoundsField) ([]Interval, bool) {
	switch {
	case n.op == opAnd:
		return n.conjunctionBounds(field)
	case n.op == opOr:
		return n.disjunctionBounds(field)
	case n.op == opNor:
		return n.negationBounds(field)
	case n.op == opElemMatchDocument:
		return n.elementFieldBounds(field)
	case n.path != field.Path:
		return nil, false
	case field.Hashed:
		return n.hashedBounds()
	case n.op == opElemMatchValue:
		return n.elementBounds(field)
	}
	return n.valueBounds()
}

func (n *node) conjunctionBounds(field BoundsField) ([]Interval, bool) {
	var lists [][]Interval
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
	return intersect(lists), true
}

func (n *node) disjunctionBounds(field BoundsField) ([]Interval, bool) {
	var all []Interval
	for i := range n.children {
		intervals, ok := n.children[i].bounds(field)
		if !ok {
			return nil, false
		}
		all = append(all, intervals...)
	}
	return unite(all), !n.isAlwaysFalse()
}

// negationBounds complements a single condition whose bounds are exact.
func (n *node) negationBounds(field BoundsField) ([]Interval, bool) {
	child := &n.children[0]
	if len(n.children) > 1 || child.isLogical() || child.path != field.Path {
		return nil, false
	}
	if child.op == opExists {
		isNull := node{op: opEq, path: field.Path, operand: null}
		return isNull.bounds(field)
	}
	if field.Hashed || !child.comparesWithScalars() {
		return nil, false
	}
	excluded, _ := child.valueBounds()
	if field.Multikey && holdsNull(excluded) {
		return nil, false
	}
	return complement(excluded), true
}

// holdsNull matters among arrays: an index holds null for paths that a filter does not see as null.
func holdsNull(intervals []Interval) bool {
	return slices.ContainsFunc(intervals, func(i Interval) bool { return i.contains(null) })
}

func (n *node) comparesWithScalars() bool {
	if n.op == opIn {
		return len(n.patterns) == 0 && !slices.ContainsFunc(n.set, isArray)
	}
	return n.op >= opEq && n.op <= opGte && !isArray(n.operand)
}

// elementBounds serves {a: {$elemMatch: {$gt: 1, $lt: 5}}}, where one element meets every condition.
func (n *node) elementBounds(field BoundsField) ([]Interval, bool) {
	if n.children[0].opensArray() {
		return nil, false
	}
	field.Multikey = false
	return n.children[0].bounds(field)
}

// opensArray reports $size or $elemMatch, which inside an $elemMatch look deeper than an index does.
func (n *node) opensArray() bool {
	return n.op >= opSize || slices.ContainsFunc(n.children, func(child node) bool { return child.opensArray() })
}

// elementFieldBounds serves {a: {$elemMatch: {b: 1}}} for the field "a.b".
func (n *node) elementFieldBounds(field BoundsField) ([]Interval, bool) {
	rest, ok := below(field.Path, n.path)
	name, _, _ := strings.Cut(rest, ".")
	if _, isPosition := position(name); !ok || isPosition || field.Hashed {
		return nil, false
	}
	field.Path = rest
	intervals, ok := n.children[0].bounds(field)
	return intervals, ok && (!field.Multikey || !holdsNull(intervals))
}

// hashedBounds serves only equalities, since hashing keeps no order. An array, which no hashed
// field can hold, keeps its plain bounds: they find nothing, but MongoDB routes by them.
func (n *node) hashedBounds() ([]Interval, bool) {
	values := []value{n.operand}
	switch {
	case n.op == opIn && len(n.patterns) == 0:
		values = n.set
	case n.op != opEq:
		return nil, false
	}
	points := make([]Interval, 0, len(values))
	for _, v := range values {
		if !isArray(v) {
			v = int64Value(hash.Raw(v))
		}
		points = appendEquality(points, v)
	}
	return unite(points), true
}

func (n *node) valueBounds() ([]Interval, bool) {
	var intervals []Interval
	switch n.op {
	case opEq:
		intervals = appendEquality(nil, n.operand)
	case opLt, opLte, opGt, opGte:
		if i := n.comparisonBounds(); !i.isEmpty() {
			intervals = append(intervals, i)
		}
	case opIn, opRegex:
		intervals = make([]Interval, 0, len(n.set))
		for _, v := range n.set {
			intervals = appendEquality(intervals, v)
		}
		for _, p := range n.patterns {
			intervals = append(intervals, stringsBeginning(p.prefix()), point(p.source))
		}
	case opExists:
		intervals = append(intervals, everything)
	case opMod:
		intervals = append(intervals, *brackets[bson.TypeDouble])
	case opType:
		for _, t := range n.types {
			if t == bson.TypeArray {
				return []Interval{everything}, true
			}
			intervals = append(intervals, *brackets[t])
		}
	default:
		return nil, false
	}
	return unite(intervals), true
}

// appendEquality adds the index values of a field that equals v. An array may be an element
// of the field, or the field itself, which is found by its first element.
func appendEquality(intervals []Interval, v value) []Interval {
	if isArray(v) {
		_, first := firstField(v.Value)
		if isMissing(first) {
			first = undefined
		}
		intervals = append(intervals, point(first))
	}
	return append(intervals, point(v))
}

var lowestNumber = doubleValue(math.Inf(-1))

func (n *node) comparisonBounds() Interval {
	i := *brackets[n.operand.Type]
	switch {
	case isArray(n.operand):
		return n.arrayComparisonBounds()
	case spansAllTypes(n.operand):
		i = everything
	case isNaN(n.operand):
		i = point(n.operand)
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
func (n *node) arrayComparisonBounds() Interval {
	ends := unite(appendEquality(nil, n.operand))
	switch {
	case n.op <= opLte:
		return Interval{Low: minKey, High: ends[len(ends)-1].High}
	case isEmpty(n.operand.Value):
		return everything
	}
	return Interval{Low: ends[0].Low, High: maxKey}
}

func stringsBeginning(prefix string) Interval {
	if prefix == "" {
		return *brackets[bson.TypeString]
	}
	above := []byte(prefix)
	above[len(above)-1]++ // UTF-8 has no byte 0xFF, so this cannot wrap
	return upTo(stringValue(prefix), stringValue(string(above)))
}
