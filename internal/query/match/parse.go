package match

import (
	"cmp"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

var logicalOperators = map[string]operator{"$and": opAnd, "$or": opOr, "$nor": opNor}

// A parser turns a filter into nodes, simplifying as it goes.
type parser struct {
	asWritten   bool // see [Filter.AsWritten]
	conditions  int
	patternSize int // spent so far, of maxPatternSize
}

// maxConditions keeps a filter's nodes, which outweigh their BSON many times, within reason.
// An $in is one condition, however long.
const maxConditions = 500_000

func (p *parser) countCondition() error {
	if p.conditions++; p.conditions > maxConditions {
		return mongoerr.Unsupported("a filter of more than %d conditions", maxConditions)
	}
	return nil
}

// join builds a logical node, flattened and with its constant children folded away.
// Routing depends on this: MongoDB derives bounds from the simplified filter.
func join(op operator, children []node) node {
	if op == opNor {
		return negate(join(opOr, children))
	}
	if slices.ContainsFunc(children, func(child node) bool { return child.op == op }) {
		var flat []node
		for _, child := range children {
			if child.op == op {
				flat = append(flat, child.children...)
			} else {
				flat = append(flat, child)
			}
		}
		children = flat
	}
	for _, child := range children {
		if len(children) == 1 || child.isAlwaysTrue() || child.isAlwaysFalse() {
			return child
		}
	}
	return node{op: op, children: children}
}

// negate leaves a double negation standing, since MongoDB derives no bounds from one.
func negate(n node) node {
	switch {
	case n.isAlwaysTrue():
		return node{op: opOr}
	case n.isAlwaysFalse():
		return node{op: opAnd}
	case n.op == opOr:
		return node{op: opNor, children: n.children}
	}
	return node{op: opNor, children: []node{n}}
}

func (p *parser) filter(doc []byte) (node, error) {
	conditions := make([]node, 0, min(value.FieldCount(doc), maxConditions))
	for key, v := range rawbson.Elements(doc) {
		err := p.countCondition()
		if err != nil {
			return node{}, err
		}
		var n node
		if name := value.View(key); value.IsOperatorName(name) {
			n, err = p.topLevel(name, v)
		} else {
			n, err = p.field(name, v)
		}
		if err != nil {
			return node{}, err
		}
		conditions = append(conditions, n)
	}
	return join(opAnd, conditions), nil
}

func (p *parser) topLevel(name string, v bson.RawValue) (node, error) {
	op, isLogical := logicalOperators[name]
	switch {
	case isLogical:
		return p.logical(op, name, v)
	case name == "$comment":
		return node{op: opAnd}, nil
	case name == "$alwaysTrue" || name == "$alwaysFalse":
		if n, _ := value.WholeNumber(v); n != 1 {
			return node{}, mongoerr.New(mongoerr.FailedToParse, "%s takes the number 1", name)
		}
		if name == "$alwaysTrue" {
			return node{op: opAnd}, nil
		}
		return node{op: opOr}, nil
	case slices.Contains(unsupportedTopLevel, name):
		return node{}, mongoerr.Unsupported("the query operator %s", name)
	}
	return node{}, value.Bad("%s is not an operator that can begin a filter; use a field name, $and, $or or $nor", name)
}

func (p *parser) logical(op operator, name string, clauses bson.RawValue) (node, error) {
	if !value.IsArray(clauses) || value.IsEmpty(clauses.Value) {
		return node{}, value.Bad("%s takes an array of at least one filter", name)
	}
	children := make([]node, 0, value.FieldCount(clauses.Value))
	for _, clause := range rawbson.Elements(clauses.Value) {
		if !value.IsDocument(clause) {
			return node{}, value.Bad("each clause of %s must be a document, not %s", name, clause.Type)
		}
		child, err := p.filter(clause.Value)
		if err != nil {
			return node{}, err
		}
		children = append(children, child)
	}
	joined := join(op, children)
	if p.asWritten && op == opNor && joined.isAlwaysFalse() {
		return node{op: opNor, children: children}, nil
	}
	return mergeEqualities(joined), nil
}

// mergeEqualities turns an $or of equalities on one path into an $in, which is searched by bisection.
func mergeEqualities(n node) node {
	if n.op != opOr || n.isAlwaysFalse() {
		return n
	}
	path := n.children[0].path
	var set []bson.RawValue
	for _, child := range n.children {
		if child.op != opEq || child.path != path {
			return n
		}
		set = append(set, child.operand)
	}
	return oneOf(path, &arguments{set: set})
}

func (p *parser) field(path string, v bson.RawValue) (node, error) {
	if err := fieldpath.Check(path); err != nil {
		return node{}, err
	}
	if value.HoldsOperators(v) {
		return p.operators(path, v.Value)
	}
	return p.literal(path, v)
}

// literal is the condition that a bare value stands for.
func (p *parser) literal(path string, v bson.RawValue) (node, error) {
	if v.Type == bson.TypeRegex {
		return p.regex(path, v)
	}
	return comparison(opEq, path, v)
}

func (p *parser) operators(path string, doc []byte) (node, error) {
	options := rawbson.Lookup(doc, "$options")
	if !value.IsMissing(options) && value.IsMissing(rawbson.Lookup(doc, "$regex")) {
		return node{}, value.Bad("$options belongs beside a $regex")
	}
	var conditions []node
	for name, operand := range rawbson.Elements(doc) {
		n, err := p.operator(path, value.View(name), operand, options)
		if err = cmp.Or(err, p.countCondition()); err != nil {
			return node{}, err
		}
		conditions = append(conditions, n)
	}
	return join(opAnd, conditions), nil
}
