package match

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

var comparisons = map[string]operator{"$eq": opEq, "$lt": opLt, "$lte": opLte, "$gt": opGt, "$gte": opGte}

func leaf(op operator, path string, args *arguments) node {
	return node{op: op, path: path, dotted: isDotted(path), arguments: args}
}

func isDotted(path string) bool { return strings.IndexByte(path, '.') >= 0 }

func negated(n node, err error) (node, error) { return negate(n), err }

// operator parses one operator on a path. options is the $options beside it, if any.
func (p *parser) operator(path, name string, operand, options bson.RawValue) (node, error) {
	if op, ok := comparisons[name]; ok {
		if op != opEq && operand.Type == bson.TypeRegex {
			return node{}, value.Bad("%s cannot compare with a regular expression; use $regex", name)
		}
		return comparison(op, path, operand)
	}
	switch name {
	case "$ne":
		if operand.Type == bson.TypeRegex {
			return node{}, value.Bad("$ne cannot take a regular expression; use $not")
		}
		return negated(comparison(opEq, path, operand))
	case "$in":
		return p.in(path, name, operand)
	case "$nin":
		return negated(p.in(path, name, operand))
	case "$not":
		return negated(p.not(path, operand))
	case "$exists":
		if value.IsTruthy(operand) {
			return leaf(opExists, path, nil), nil
		}
		return negate(leaf(opExists, path, nil)), nil
	case "$regex":
		return p.regexOperator(path, operand, options)
	case "$options":
		return node{op: opAnd}, nil
	case "$type":
		return parseType(path, operand)
	case "$mod":
		return parseMod(path, operand)
	case "$size":
		size, ok := value.WholeNumber(operand)
		if !ok || size < 0 || size > math.MaxInt32 {
			return node{}, value.Bad("$size takes a whole number from 0 up, not %s", rawbson.Format(operand))
		}
		return leaf(opSize, path, &arguments{size: int(size)}), nil
	case "$all":
		return p.all(path, operand)
	case "$elemMatch":
		return p.elemMatch(path, operand)
	}
	if slices.Contains(unsupportedOperators, name) {
		return node{}, mongoerr.Unsupported("the query operator %s", name)
	}
	return node{}, value.Bad("%s is not a query operator; check its spelling", name)
}

func comparison(op operator, path string, operand bson.RawValue) (node, error) {
	if operand.Type == bson.TypeUndefined {
		return node{}, value.Bad("a filter cannot compare %q with undefined; use {$type: \"undefined\"}", path)
	}
	return comparing(op, path, operand), nil
}

func comparing(op operator, path string, operand bson.RawValue) (n node) {
	n.setComparison(op, path, operand)
	return n
}

func (n *node) setComparison(op operator, path string, operand bson.RawValue) {
	n.op, n.path, n.dotted, n.operand = op, path, isDotted(path), operand
	if n.integral = operand.Type == bson.TypeInt32 || operand.Type == bson.TypeInt64; n.integral {
		n.integer = operand.AsInt64()
	}
}

func (p *parser) in(path, name string, list bson.RawValue) (node, error) {
	if !value.IsArray(list) {
		return node{}, value.Bad("%s takes an array, not %s", name, list.Type)
	}
	args := &arguments{set: make([]bson.RawValue, 0, value.FieldCount(list.Value))}
	for _, v := range rawbson.Elements(list.Value) {
		switch {
		case value.HoldsOperators(v), v.Type == bson.TypeUndefined:
			return node{}, value.Bad("%s takes plain values, not %s", name, rawbson.Format(v))
		case v.Type == bson.TypeRegex:
			compiled, err := p.pattern(v)
			if err != nil {
				return node{}, err
			}
			args.patterns = append(args.patterns, compiled)
		default:
			args.set = append(args.set, v)
		}
	}
	if p.asWritten && value.IsEmpty(list.Value) {
		return leaf(opIn, path, args), nil
	}
	in := oneOf(path, args)
	if p.asWritten && in.op == opIn && slices.ContainsFunc(args.set, func(v bson.RawValue) bool { return v.Type == bson.TypeNull }) {
		args.set = append(args.set, value.Undefined) // which null stands for too on 5.0, and which has another hash
		in = oneOf(path, args)
	}
	return in, nil
}

func oneOf(path string, args *arguments) node {
	slices.SortFunc(args.set, order.Compare)
	args.set = slices.CompactFunc(args.set, value.Equal)
	switch {
	case len(args.patterns) > 0 || len(args.set) > 1:
		return leaf(opIn, path, args)
	case len(args.set) == 1:
		return comparing(opEq, path, args.set[0])
	}
	return node{op: opOr}
}

func (p *parser) not(path string, operand bson.RawValue) (node, error) {
	if operand.Type == bson.TypeRegex {
		return p.regex(path, operand)
	}
	if !value.IsDocument(operand) || value.IsEmpty(operand.Value) {
		return node{}, value.Bad("$not takes a regular expression or a document of operators; to exclude a value, use $ne")
	}
	return p.operators(path, operand.Value)
}

func (p *parser) all(path string, list bson.RawValue) (node, error) {
	if !value.IsArray(list) {
		return node{}, value.Bad("$all takes an array, not %s", list.Type)
	}
	if value.IsEmpty(list.Value) {
		return node{op: opOr}, nil
	}
	var conditions []node
	for _, v := range rawbson.Elements(list.Value) {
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
		if err = cmp.Or(err, p.countCondition()); err != nil {
			return node{}, err
		}
		if len(conditions) > 0 && (n.op > opRegex) != (conditions[0].op > opRegex) {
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
	if testsValue(operand) {
		n.op = opElemMatchValue
		child, err = p.operators(path, operand.Value)
	} else {
		child, err = p.filter(operand.Value)
	}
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
	return !isLogical && name != "$comment" && !slices.Contains(unsupportedTopLevel, name)
}

func parseMod(path string, operand bson.RawValue) (node, error) {
	if value.IsArray(operand) && value.FieldCount(operand.Value) == 2 {
		pair := value.ElementsOf(operand)
		divisor, divisorOK := value.Truncated(pair[0])
		remainder, remainderOK := value.Truncated(pair[1])
		if divisorOK && remainderOK && divisor != 0 {
			return leaf(opMod, path, &arguments{divisor: divisor, remainder: remainder}), nil
		}
	}
	return node{}, value.Bad("$mod takes [divisor, remainder]: two finite numbers, the first not 0")
}

var typeAliases = map[string][]bson.Type{
	"double": {bson.TypeDouble}, "string": {bson.TypeString}, "object": {bson.TypeEmbeddedDocument},
	"array": {bson.TypeArray}, "binData": {bson.TypeBinary}, "undefined": {bson.TypeUndefined},
	"objectId": {bson.TypeObjectID}, "bool": {bson.TypeBoolean}, "date": {bson.TypeDateTime},
	"null": {bson.TypeNull}, "regex": {bson.TypeRegex}, "dbPointer": {bson.TypeDBPointer},
	"javascript": {bson.TypeJavaScript}, "symbol": {bson.TypeSymbol},
	"javascriptWithScope": {bson.TypeCodeWithScope}, "int": {bson.TypeInt32},
	"timestamp": {bson.TypeTimestamp}, "long": {bson.TypeInt64}, "decimal": {bson.TypeDecimal128},
	"minKey": {bson.TypeMinKey}, "maxKey": {bson.TypeMaxKey},
	"number": {bson.TypeDouble, bson.TypeInt32, bson.TypeInt64, bson.TypeDecimal128},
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
		code, isCode := value.WholeNumber(name)
		switch {
		case isAlias && typeAliases[alias] != nil:
			types = append(types, typeAliases[alias]...)
		case isCode && (code == -1 || code == int64(bson.TypeMaxKey) || code >= 1 && code <= int64(bson.TypeDecimal128)):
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
