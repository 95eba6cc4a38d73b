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

// A trial is the testing of one document. The first error spoils its answer, so the methods need return none.
type trial struct {
	err error

	// These are set for a long filter on a large document, which would otherwise cost the product of their sizes.
	finder *fieldpath.Finder
	values map[pathIn]value.Set
}

func (t *trial) check(holds bool, err error) bool {
	if t.err == nil {
		t.err = err
	}
	return holds
}

func (t *trial) matches(n *node, doc []byte) bool {
	switch {
	case n.op == opOr && n.arguments != nil:
		return t.matchesIndexedBranch(n, doc)
	case n.op == opAnd:
		return t.matchesAll(n.children, doc)
	case n.isLogical():
		return n.combine(func(child *node) bool { return t.matches(child, doc) })
	case n.op == opDocument:
		return t.check(n.test(doc))
	case n.op == opEq && t.values != nil && !n.collated && !n.orUndefined:
		return t.valuesAt(doc, n.path).Has(n.operand)
	case n.dotted || t.finder != nil:
		return t.finder.Walk(doc, n.path, func(v bson.RawValue, picked bool) bool {
			return t.acceptsField(n, v, picked)
		})
	}
	// A scan spends its time here, so the commonest comparisons are made without another call.
	switch v := rawbson.Lookup(doc, n.path); {
	case n.integral && v.Type == bson.TypeInt32:
		return n.admits(cmp.Compare(int64(int32(binary.LittleEndian.Uint32(v.Value))), n.integer))
	case n.integral && v.Type == bson.TypeInt64:
		return n.admits(cmp.Compare(int64(binary.LittleEndian.Uint64(v.Value)), n.integer))
	case n.op == opEq && v.Type == bson.TypeString && n.operand.Type == bson.TypeString && !n.collated:
		return bytes.Equal(v.Value, n.operand.Value)
	default:
		return t.acceptsField(n, v, false)
	}
}

// matchesAll tests the plain comparisons first, since they are the quickest way to rule a document out.
func (t *trial) matchesAll(conditions []node, doc []byte) bool {
	for _, quick := range [...]bool{true, false} {
		for i := range conditions {
			if n := &conditions[i]; n.isComparison() == quick && !t.matches(n, doc) {
				return false
			}
		}
	}
	return true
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
// An array that was picked out of another by its position is not opened.
func (t *trial) acceptsField(n *node, v bson.RawValue, picked bool) bool {
	if value.IsArray(v) && !picked && n.testsElements() && t.firstElement(n, v) >= 0 {
		return true
	}
	return t.accepts(n, v)
}

// firstElement returns the position of the first element that the node wants, or -1.
func (t *trial) firstElement(n *node, array bson.RawValue) int {
	position := 0
	for _, element := range rawbson.Elements(array.Value) {
		var wanted bool
		switch n.op {
		case opElemMatchValue:
			wanted = t.accepts(&n.children[0], element)
		case opElemMatchDocument:
			wanted = (value.IsDocument(element) || value.IsArray(element)) && t.matches(&n.children[0], element.Value)
		default:
			wanted = t.accepts(n, element)
		}
		if wanted {
			return position
		}
		position++
	}
	return -1
}

// accepts tests one value as it stands, whatever the node's path.
func (t *trial) accepts(n *node, v bson.RawValue) bool {
	if n.orUndefined && v.Type == bson.TypeUndefined {
		return true
	}
	switch n.op {
	case opEq:
		return value.Equal(n.comparable(v), n.operand)
	case opLt, opLte, opGt, opGte:
		return n.acceptsInOrder(n.comparable(v))
	case opIn, opRegex:
		if _, found := slices.BinarySearchFunc(n.set, n.comparable(v), order.Compare); found {
			return true
		}
		return slices.ContainsFunc(n.patterns, func(p pattern) bool { return t.check(p.matches(v)) })
	case opExists:
		return !value.IsMissing(v)
	case opType:
		return slices.Contains(n.types, v.Type)
	case opMod:
		dividend, ok := value.Truncated(v)
		return ok && dividend%n.divisor == n.remainder
	case opBits:
		return n.bits.accepts(v)
	case opSize:
		return value.IsArray(v) && value.FieldCount(v.Value) == n.size
	case opElemMatchValue, opElemMatchDocument:
		return value.IsArray(v) && t.firstElement(n, v) >= 0
	case opDocument: // only a geospatial operator, compiled for routing, can stand here
		return t.check(n.test(nil))
	}
	return n.combine(func(child *node) bool { return t.accepts(child, v) })
}

// comparable returns v in the form of the node's operands.
func (n *node) comparable(v bson.RawValue) bson.RawValue {
	if n.collated {
		return n.collator.Key(v)
	}
	return v
}

// acceptsInOrder compares only within a type, except against MinKey and MaxKey.
// NaN equals itself and is neither above nor below any number.
func (n *node) acceptsInOrder(v bson.RawValue) bool {
	sameKind := bounds.Bracket(v.Type) == bounds.Bracket(n.operand.Type) && value.IsNaN(v) == value.IsNaN(n.operand)
	return (sameKind || spansAllTypes(n.operand)) && n.admits(order.Compare(v, n.operand))
}

func spansAllTypes(operand bson.RawValue) bool {
	return operand.Type == bson.TypeMinKey || operand.Type == bson.TypeMaxKey
}
