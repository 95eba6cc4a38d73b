package match

import (
	"errors"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/schema"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// CodeNotAllowedHere is MongoDB's QueryFeatureNotAllowed.
const CodeNotAllowedHere mongoerr.Code = 224

// documentOperator parses one of documentOperators.
func (p *parser) documentOperator(name string, operand bson.RawValue) (node, error) {
	switch {
	case p.inElement && name != "$jsonSchema", p.inUpdate && (name == "$text" || name == "$where"):
		return node{}, value.Bad("%s tests a whole document, so it cannot test an array's element", name)
	case p.inUpdate:
		return node{}, mongoerr.New(CodeNotAllowedHere, "%s cannot stand in a $pull or an array filter", name)
	case name == "$expr":
		p.hasExpr = true
		return p.expression(operand)
	case name == "$sampleRate":
		return p.sampleRate(operand)
	case name == "$jsonSchema":
		s, err := schema.Compile(operand)
		if err != nil {
			return p.onlyForRouting(err)
		}
		return documentTest(s.Matches), nil
	}
	return p.unsupported(name)
}

func documentTest(test func(bson.Raw) (bool, error)) node {
	return node{op: opDocument, arguments: &arguments{test: test}}
}

func (p *parser) unsupported(name string) (node, error) {
	p.hasText = p.hasText || name == "$text"
	return p.onlyForRouting(mongoerr.Unsupported("the query operator %s", name))
}

// onlyForRouting turns what MongoDB can run and this package cannot into a condition that gives no bounds.
func (p *parser) onlyForRouting(err error) (node, error) {
	if !p.forRouting || !errors.Is(err, mongoerr.CommandNotSupported) {
		return node{}, err
	}
	return documentTest(func(bson.Raw) (bool, error) { return false, err }), nil
}

func (p *parser) expression(spec bson.RawValue) (node, error) {
	e, err := expr.Compile(spec, p.env)
	if err != nil {
		return p.onlyForRouting(err)
	}
	if v, ok := e.Constant(); ok && expr.Truthy(v) {
		return alwaysTrue(), nil
	}
	n := documentTest(func(doc bson.Raw) (bool, error) {
		v, err := e.Eval(doc)
		return expr.Truthy(v), err
	})
	if implied := p.impliedBy(e); !implied.isAlwaysTrue() {
		n.implied = &implied
	}
	return n, nil
}

// mirrored gives the comparison that holds with its two sides exchanged.
var mirrored = map[operator]operator{opEq: opEq, opLt: opGt, opLte: opGte, opGt: opLt, opGte: opLte}

// impliedBy finds what MongoDB routes an expression by: comparisons of a field with a constant,
// alone or under $and and $or. The rest counts as true.
func (p *parser) impliedBy(e *expr.Expr) node {
	name, args := e.Call()
	if name == "$and" || name == "$or" {
		var children []node
		for _, arg := range args {
			children = append(children, p.impliedBy(arg))
		}
		return join(logicalOperators[name], children)
	}
	op, isComparison := comparisons[name]
	if !isComparison {
		return alwaysTrue()
	}
	field, other := args[0], args[1]
	if _, constantFirst := field.Constant(); constantFirst {
		field, other = other, field
		op = mirrored[op]
	}
	path, isPath := field.FieldPath()
	operand, isConstant := other.Constant()
	// A filter reads these otherwise than an expression does.
	isAmbiguous := slices.Contains([]bson.Type{0, bson.TypeUndefined, bson.TypeArray, bson.TypeRegex}, operand.Type)
	if !isPath || !isConstant || isAmbiguous || fieldpath.HasPosition(path) {
		return alwaysTrue()
	}
	n := comparing(op, path, operand, collatorOf(p.env))
	n.acrossTypes = op != opEq
	return n
}

// sampleRate is short for {$expr: {$lt: [{$rand: {}}, rate]}}.
func (p *parser) sampleRate(operand bson.RawValue) (node, error) {
	n, ok := number.Of(operand)
	if rate := n.Float64(); !ok || !(rate >= 0 && rate <= 1) {
		return node{}, value.Bad("$sampleRate takes a number from 0 to 1, not %s", rawbson.Format(operand))
	}
	pair, err := value.Array(value.Document(value.DocumentWith("$rand", value.EmptyDocument)), operand)
	if err != nil {
		return node{}, err
	}
	return p.expression(value.Document(value.DocumentWith("$lt", pair)))
}
