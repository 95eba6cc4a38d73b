package match

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/bounds"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

type operator uint8

const (
	opAnd operator = iota // with no children, always true
	opOr                  // with no children, always false
	opNor                 // with one child, a negation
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
	opSize
	opElemMatchValue    // its child tests each element itself
	opElemMatchDocument // its child is a filter on each element
)

// A node is one operator of a filter. The logical operators have only children;
// the others test the values at a path.
type node struct {
	op       operator
	dotted   bool
	integral bool // a comparison with an int32 or int64, held in integer
	integer  int64
	path     string
	operand  bson.RawValue
	children []node
	*arguments
}

// arguments are the parsed operands that a plain comparison does not need.
type arguments struct {
	set                []bson.RawValue // $in: sorted, without repeats
	patterns           []*pattern
	types              []bson.Type
	divisor, remainder int64
	size               int
}

func (n *node) isLogical() bool     { return n.op <= opNor }
func (n *node) isAlwaysTrue() bool  { return n.op == opAnd && len(n.children) == 0 }
func (n *node) isAlwaysFalse() bool { return n.op == opOr && len(n.children) == 0 }

func (n *node) matches(doc []byte) bool {
	switch {
	case n.isLogical():
		return n.combine(func(child *node) bool { return child.matches(doc) })
	case n.dotted:
		return fieldpath.Walk(doc, n.path, n.acceptsField)
	}
	// A scan spends its time here, so the commonest comparisons are made without another call.
	switch v := rawbson.Lookup(doc, n.path); {
	case n.integral && v.Type == bson.TypeInt32:
		return n.admits(cmp.Compare(int64(int32(binary.LittleEndian.Uint32(v.Value))), n.integer))
	case n.integral && v.Type == bson.TypeInt64:
		return n.admits(cmp.Compare(int64(binary.LittleEndian.Uint64(v.Value)), n.integer))
	case n.op == opEq && v.Type == bson.TypeString && n.operand.Type == bson.TypeString:
		return bytes.Equal(v.Value, n.operand.Value)
	default:
		return n.acceptsField(v, false)
	}
}

// outcomes says whether each comparison holds of a value below, at and above its operand.
var outcomes = [...][3]bool{
	opEq:  {false, true, false},
	opLt:  {true, false, false},
	opLte: {true, true, false},
	opGt:  {false, false, true},
	opGte: {false, true, true},
}

func (n *node) admits(comparison int) bool { return outcomes[n.op][comparison+1] }

// combine applies a logical operator to its children's answers.
func (n *node) combine(holds func(*node) bool) bool {
	decisive := n.op != opAnd
	for i := range n.children {
		if holds(&n.children[i]) == decisive {
			return n.op == opOr
		}
	}
	return n.op != opOr
}

// acceptsField tests a field's value and, if that is an array, each of its elements.
func (n *node) acceptsField(v bson.RawValue, picked bool) bool {
	if value.IsArray(v) && !picked && n.op < opSize && n.acceptsAnElement(v) {
		return true
	}
	return n.accepts(v)
}

func (n *node) acceptsAnElement(array bson.RawValue) bool {
	for _, element := range rawbson.Elements(array.Value) {
		if n.accepts(element) {
			return true
		}
	}
	return false
}

// accepts tests one value as it stands, whatever the node's path.
func (n *node) accepts(v bson.RawValue) bool {
	switch n.op {
	case opEq:
		return value.Equal(v, n.operand)
	case opLt, opLte, opGt, opGte:
		return n.acceptsInOrder(v)
	case opIn, opRegex:
		if _, found := slices.BinarySearchFunc(n.set, v, order.Compare); found {
			return true
		}
		return slices.ContainsFunc(n.patterns, func(p *pattern) bool { return p.matches(v) })
	case opExists:
		return !value.IsMissing(v)
	case opType:
		return slices.Contains(n.types, v.Type)
	case opMod:
		dividend, ok := value.Truncated(v)
		return ok && dividend%n.divisor == n.remainder
	case opSize:
		return value.IsArray(v) && value.FieldCount(v.Value) == n.size
	case opElemMatchValue:
		return value.IsArray(v) && n.children[0].acceptsAnElement(v)
	case opElemMatchDocument:
		return value.IsArray(v) && n.children[0].matchesAnElement(v)
	}
	return n.combine(func(child *node) bool { return child.accepts(v) })
}

func (n *node) matchesAnElement(array bson.RawValue) bool {
	for _, element := range rawbson.Elements(array.Value) {
		if (value.IsDocument(element) || value.IsArray(element)) && n.matches(element.Value) {
			return true
		}
	}
	return false
}

// acceptsInOrder compares only within a type, except against MinKey and MaxKey.
// NaN equals itself and is neither above nor below any number.
func (n *node) acceptsInOrder(v bson.RawValue) bool {
	if !spansAllTypes(n.operand) && (bounds.Bracket(v.Type) != bounds.Bracket(n.operand.Type) || value.IsNaN(v) != value.IsNaN(n.operand)) {
		return false
	}
	return n.admits(order.Compare(v, n.operand))
}

func spansAllTypes(operand bson.RawValue) bool {
	return operand.Type == bson.TypeMinKey || operand.Type == bson.TypeMaxKey
}
