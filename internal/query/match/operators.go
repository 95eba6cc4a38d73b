package match

import (
	"maps"
	"math"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

var comparisons = map[string]operator{"$eq": opEq, "$lt": opLt, "$lte": opLte, "$gt": opGt, "$gte": opGte}

// geoOperators are MongoDB's, and are refused by name.
var geoOperators = strings.Fields(`$geoIntersects $geoNear $geoWithin $maxDistance $minDistance
	$near $nearSphere $within`)

// Operators lists the operators that a filter may use, in order.
func Operators() []string {
	names := strings.Fields(`$all $comment $elemMatch $exists $expr $in $jsonSchema $mod $ne $nin $not $regex
		$sampleRate $size $type`)
	names = slices.AppendSeq(names, maps.Keys(comparisons))
	names = slices.AppendSeq(names, maps.Keys(logicalOperators))
	names = slices.AppendSeq(names, maps.Keys(bitOperators))
	slices.Sort(names)
	return names
}

func negated(n node, err error) (node, error) { return negate(n), err }

// operator parses one operator on a path. options is the $options beside it, if any.
func (p *parser) operator(path, name string, operand, options bson.RawValue) (node, error) {
	if op, ok := comparisons[name]; ok {
		if op != opEq && operand.Type == bson.TypeRegex {
			return node{}, value.Bad("%s cannot compare with a regular expression; use $regex", name)
		}
		return p.comparison(op, path, operand)
	}
	switch name {
	case "$ne":
		if operand.Type == bson.TypeRegex {
			return node{}, value.Bad("$ne cannot take a regular expression; use $not")
		}
		return negated(p.comparison(opEq, path, operand))
	case "$in":
		return p.in(path, name, operand)
	case "$nin":
		return negated(p.in(path, name, operand))
	case "$not":
		return negated(p.not(path, operand))
	case "$exists":
		if expr.Truthy(operand) {
			return leaf(opExists, path, nil), nil
		}
		return negate(leaf(opExists, path, nil)), nil
	case "$regex":
		return p.regexOperator(path, operand, options)
	case "$options":
		return alwaysTrue(), nil
	case "$type":
		return parseType(path, operand)
	case "$mod":
		return parseMod(path, operand)
	case "$size":
		size, ok := number.WholeOf(operand)
		if !ok || size < 0 || size > math.MaxInt32 {
			return node{}, value.Bad("$size takes a whole number from 0 up, not %s", rawbson.Format(operand))
		}
		return leaf(opSize, path, &arguments{size: int(size)}), nil
	case "$all":
		return p.all(path, operand)
	case "$elemMatch":
		return p.elemMatch(path, operand)
	}
	if _, ok := bitOperators[name]; ok {
		return parseBits(path, name, operand)
	}
	if slices.Contains(geoOperators, name) {
		return p.unsupported(name)
	}
	return node{}, value.Bad("%s is not a query operator; check its spelling", name)
}

func (p *parser) comparison(op operator, path string, operand bson.RawValue) (node, error) {
	if operand.Type == bson.TypeUndefined {
		return node{}, value.Bad("a filter cannot compare %q with undefined; use {$type: \"undefined\"}", path)
	}
	n := comparing(op, path, operand, collatorOf(p.env))
	n.orUndefined = p.asWritten && operand.Type == bson.TypeNull && n.admits(0)
	return n, nil
}

func (p *parser) in(path, name string, list bson.RawValue) (node, error) {
	if !value.IsArray(list) {
		return node{}, value.Bad("%s takes an array, not %s", name, list.Type)
	}
	values := make([]bson.RawValue, 0, value.FieldCount(list.Value))
	var patterns []pattern
	for _, v := range rawbson.Elements(list.Value) {
		switch {
		case isCondition(v), v.Type == bson.TypeUndefined:
			return node{}, value.Bad("%s takes plain values, not %s", name, rawbson.Format(v))
		case v.Type == bson.TypeRegex:
			compiled, err := p.pattern(v)
			if err != nil {
				return p.onlyForRouting(err)
			}
			patterns = append(patterns, compiled)
		default:
			values = append(values, v)
		}
	}
	if p.asWritten && value.IsEmpty(list.Value) {
		return leaf(opIn, path, &arguments{}), nil
	}
	return p.oneOf(path, values, patterns), nil
}

func sortedSet(values []bson.RawValue) []bson.RawValue {
	slices.SortFunc(values, order.Compare)
	return slices.CompactFunc(values, value.Equal)
}

// oneOf returns an $in, or something simpler if it has under two values. It takes over the slice.
func (p *parser) oneOf(path string, values []bson.RawValue, patterns []pattern) node {
	if len(values)+len(patterns) == 0 {
		return alwaysFalse()
	}
	collator := collatorOf(p.env)
	in := leaf(opIn, path, &arguments{patterns: patterns, collator: collator})
	var first bson.RawValue
	for i, v := range values {
		if i == 0 {
			first = v
		}
		in.collated = in.collated || collator.Affects(v)
		values[i] = collator.Key(v)
	}
	in.set = sortedSet(values)
	// Before 8.0 null stands for undefined too, which has another hash.
	orUndefined := p.asWritten && slices.ContainsFunc(in.set, value.Null.Equal)
	if len(in.set) == 1 && len(patterns) == 0 {
		equality := comparing(opEq, path, first, collator)
		equality.orUndefined = orUndefined
		return equality
	}
	if orUndefined {
		in.set = sortedSet(append(in.set, value.Undefined))
	}
	return in
}

func (p *parser) not(path string, operand bson.RawValue) (node, error) {
	if operand.Type == bson.TypeRegex {
		return p.regex(path, operand)
	}
	if !value.IsDocument(operand) || value.IsEmpty(operand.Value) {
		return node{}, value.Bad(
			"$not takes a regular expression or a document of operators; to exclude a value, use $ne")
	}
	return p.operators(path, operand.Value)
}

func (p *parser) all(path string, list bson.RawValue) (node, error) {
	if !value.IsArray(list) {
		return node{}, value.Bad("$all takes an array, not %s", list.Type)
	}
	if value.IsEmpty(list.Value) {
		return alwaysFalse(), nil
	}
	var conditions []node
	for _, v := range rawbson.Elements(list.Value) {
		if err := p.countCondition(); err != nil {
			return node{}, err
		}
		name, operand := "", value.Missing
		if value.HoldsOperators(v) {
			name, operand = value.FirstField(v.Value)
		}
		var n node
		var err error
		switch name {
		case "":
			n, err = p.literal(path, v)
		case "$elemMatch":
			n, err = p.elemMatch(path, operand)
		default:
			err = value.Bad("$all cannot hold the operator %s", name)
		}
		if err != nil {
			return node{}, err
		}
		if len(conditions) > 0 && n.isElemMatch() != conditions[0].isElemMatch() {
			return node{}, value.Bad("$all takes either values or $elemMatch conditions, not both")
		}
		conditions = append(conditions, n)
	}
	return join(opAnd, conditions), nil
}

func (p *parser) elemMatch(path string, operand bson.RawValue) (node, error) {
	if !value.IsDocument(operand) {
		return node{}, value.Bad("$elemMatch takes a document, not %s", operand.Type)
	}
	n := leaf(opElemMatchDocument, path, nil)
	var child node
	var err error
	outer := p.inElement
	p.inElement = true
	if testsValue(operand) {
		n.op = opElemMatchValue
		child, err = p.operators(path, operand.Value)
	} else {
		child, err = p.filter(operand.Value)
	}
	p.inElement = outer
	if child.isAlwaysFalse() {
		return child, err
	}
	n.children = []node{child}
	return n, err
}

// testsValue tells {$gt: 1}, which tests a value, from a filter on a document's fields.
func testsValue(condition bson.RawValue) bool {
	if !value.HoldsOperators(condition) {
		return false
	}
	name, _ := value.FirstField(condition.Value)
	_, isLogical := logicalOperators[name]
	isConstant := name == "$comment" || name == "$alwaysTrue" || name == "$alwaysFalse"
	return !isLogical && !isConstant && !slices.Contains(documentOperators, name)
}

func parseMod(path string, operand bson.RawValue) (node, error) {
	if value.IsArray(operand) && value.FieldCount(operand.Value) == 2 {
		pair := value.ElementsOf(operand)
		divisor, divisorOK := number.TruncatedOf(pair[0])
		remainder, remainderOK := number.TruncatedOf(pair[1])
		if divisorOK && remainderOK && divisor != 0 {
			return leaf(opMod, path, &arguments{divisor: divisor, remainder: remainder}), nil
		}
	}
	return node{}, value.Bad("$mod takes [divisor, remainder]: two finite numbers, the first not 0")
}

func parseType(path string, operand bson.RawValue) (node, error) {
	names := []bson.RawValue{operand}
	if value.IsArray(operand) {
		names = value.ElementsOf(operand)
	}
	if len(names) == 0 {
		return node{}, mongoerr.New(mongoerr.FailedToParse, "$type needs at least one type")
	}
	var types []bson.Type
	for _, name := range names {
		alias, isAlias := name.StringValueOK()
		code, isCode := number.WholeOf(name)
		switch {
		case isAlias && value.TypesNamed(alias) != nil:
			types = append(types, value.TypesNamed(alias)...)
		case isCode && isTypeCode(code):
			types = append(types, bson.Type(code))
		case isAlias || name.IsNumber():
			return node{}, value.Bad("%s is not the name or number of a BSON type", rawbson.Format(name))
		default:
			return node{}, mongoerr.New(mongoerr.TypeMismatch, "$type takes a type's name or number, not %s", name.Type)
		}
	}
	slices.Sort(types)
	return leaf(opType, path, &arguments{types: slices.Compact(types)}), nil
}

func isTypeCode(code int64) bool {
	const minKey = -1 // which BSON writes as 0xFF
	return code == minKey || code == int64(bson.TypeMaxKey) || code >= 1 && code <= int64(bson.TypeDecimal128)
}
