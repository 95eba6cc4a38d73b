package match

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/collation"
)

type operator uint8

const (
	opAnd operator = iota // with no children, always true
	opOr                  // with no children, always false
	opNor                 // with one child, a negation

	// These test the value at a path and, if that is an array, each of its elements.
	opEq
	opLt
	opLte
	opGt
	opGte
	opIn
	opRegex
	opExists
	opType
	opMod
	opBits

	// These test an array at a path as a whole.
	opSize
	opElemMatchValue    // its child tests each element itself
	opElemMatchDocument // its child is a filter on each element

	opDocument // tests the whole document, as $expr and $jsonSchema do
)

// A node is one operator of a filter. The logical operators have only children.
type node struct {
	op       operator
	dotted   bool
	collated bool // operand and set hold collation keys, so a value needs its key to compare with them
	integral bool // a comparison with an int32 or int64, held in integer
	// acrossTypes marks an inequality that an $expr implies.
	acrossTypes bool
	// orUndefined marks a comparison with null that undefined meets too, as it does before 8.0.
	orUndefined bool
	integer     int64
	path        string
	operand     bson.RawValue
	children    []node
	*arguments
}

// arguments are the parsed operands that a plain comparison does not need.
type arguments struct {
	set                []bson.RawValue // $in: sorted, without repeats
	patterns           []pattern
	types              []bson.Type
	divisor, remainder int64
	size               int
	bits               *bitTest

	collator *collation.Collator // of a collated node
	written  bson.RawValue       // a collated comparison's operand, as the filter has it

	test func(doc bson.Raw) (bool, error) // opDocument
	// implied is plain conditions that hold wherever an $expr does. They give bounds, and are never run.
	implied *node

	branches *branchIndex // of a long $or
}

func (n *node) isLogical() bool     { return n.op <= opNor }
func (n *node) isComparison() bool  { return n.op >= opEq && n.op <= opGte }
func (n *node) isElemMatch() bool   { return n.op == opElemMatchValue || n.op == opElemMatchDocument }
func (n *node) testsElements() bool { return n.op >= opEq && n.op < opSize }
func (n *node) isNegation() bool    { return n.op == opNor && len(n.children) == 1 }
func (n *node) isAlwaysTrue() bool  { return n.op == opAnd && len(n.children) == 0 }
func (n *node) isAlwaysFalse() bool { return n.op == opOr && len(n.children) == 0 }

func alwaysTrue() node  { return node{op: opAnd} }
func alwaysFalse() node { return node{op: opOr} }

func leaf(op operator, path string, args *arguments) node {
	return node{op: op, path: path, dotted: strings.Contains(path, "."), arguments: args}
}

func comparing(op operator, path string, operand bson.RawValue, collator *collation.Collator) (n node) {
	n.setComparison(op, path, operand, collator)
	return n
}

func (n *node) setComparison(op operator, path string, operand bson.RawValue, collator *collation.Collator) {
	n.op = op
	n.path = path
	n.dotted = strings.IndexByte(path, '.') >= 0
	n.operand = operand
	switch {
	case operand.Type == bson.TypeInt32 || operand.Type == bson.TypeInt64:
		n.integral = true
		n.integer = operand.AsInt64()
	case collator.Affects(operand):
		n.collated = true
		n.operand = collator.Key(operand)
		n.arguments = &arguments{collator: collator, written: operand}
	}
}

// writtenOperand returns a comparison's operand with its strings, rather than their collation keys.
func (n *node) writtenOperand() bson.RawValue {
	if n.collated {
		return n.written
	}
	return n.operand
}

// conjuncts returns the conditions that must all hold for the node to hold.
func (n *node) conjuncts(yield func(*node) bool) {
	if n.op != opAnd {
		yield(n)
		return
	}
	for i := range n.children {
		if !yield(&n.children[i]) {
			return
		}
	}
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
	return node{op: op, children: withDocumentTestsLast(children)}
}

// withDocumentTestsLast lets a plain condition keep a document from an $expr that would fail on it.
func withDocumentTestsLast(children []node) []node {
	testsDocument := func(n node) bool { return n.op == opDocument }
	if !slices.ContainsFunc(children, testsDocument) {
		return children
	}
	var first, last []node
	for _, child := range children {
		if testsDocument(child) {
			last = append(last, child)
		} else {
			first = append(first, child)
		}
	}
	return append(first, last...)
}

// negate leaves a double negation standing, since MongoDB derives no bounds from one.
func negate(n node) node {
	switch {
	case n.isAlwaysTrue():
		return alwaysFalse()
	case n.isAlwaysFalse():
		return alwaysTrue()
	case n.op == opOr:
		return node{op: opNor, children: n.children}
	}
	return node{op: opNor, children: []node{n}}
}
