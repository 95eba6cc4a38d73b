package match

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/bounds"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A matcher tests one document. It keeps the first error, which voids its answer, so its methods return none.
type matcher struct {
	err error

	// These are set for a long filter on a large document, which would otherwise cost the product of their sizes.
	finder *fieldpath.Finder
	values map[pathIn]value.Set
}

func (m *matcher) check(holds bool, err error) bool {
	if m.err == nil {
		m.err = err
	}
	return holds
}

func (m *matcher) matches(n *node, doc []byte) bool {
	switch {
	case n.op == opOr && n.arguments != nil:
		return m.matchesIndexedBranch(n, doc)
	case n.op == opAnd:
		return m.matchesAll(n.children, doc)
	case n.isLogical():
		return n.combine(func(child *node) bool { return m.matches(child, doc) })
	case n.op == opDocument:
		return m.check(n.test(doc))
	case n.op == opEq && m.values != nil && !n.collated && !n.orUndefined:
		return m.valuesAt(doc, n.path).Has(n.operand)
	case n.dotted || m.finder != nil:
		return m.finder.Walk(doc, n.path, func(v bson.RawValue, picked bool) bool {
			return m.acceptsField(n, v, picked)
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
		return m.acceptsField(n, v, false)
	}
}

// matchesAll tests the plain comparisons first, since they are the quickest way to rule a document out.
func (m *matcher) matchesAll(conditions []node, doc []byte) bool {
	for _, quick := range [...]bool{true, false} {
		for i := range conditions {
			if n := &conditions[i]; n.isComparison() == quick && !m.matches(n, doc) {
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
func (m *matcher) acceptsField(n *node, v bson.RawValue, picked bool) bool {
	if value.IsArray(v) && !picked && n.testsElements() && m.firstElement(n, v) >= 0 {
		return true
	}
	return m.accepts(n, v)
}

// firstElement returns the position of the first element that the node wants, or -1.
func (m *matcher) firstElement(n *node, array bson.RawValue) int {
	position := 0
	for _, element := range rawbson.Elements(array.Value) {
		var wanted bool
		switch n.op {
		case opElemMatchValue:
			wanted = m.accepts(&n.children[0], element)
		case opElemMatchDocument:
			wanted = (value.IsDocument(element) || value.IsArray(element)) && m.matches(&n.children[0], element.Value)
		default:
			wanted = m.accepts(n, element)
		}
		if wanted {
			return position
		}
		position++
	}
	return -1
}

// accepts tests one value as it stands, whatever the node's path.
func (m *matcher) accepts(n *node, v bson.RawValue) bool {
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
		return slices.ContainsFunc(n.patterns, func(p pattern) bool { return m.check(p.matches(v)) })
	case opExists:
		return !value.IsMissing(v)
	case opType:
		return slices.Contains(n.types, v.Type)
	case opMod:
		dividend, ok := number.TruncatedOf(v)
		return ok && dividend%n.divisor == n.remainder
	case opBits:
		return n.bits.accepts(v)
	case opSize:
		return value.IsArray(v) && value.FieldCount(v.Value) == n.size
	case opElemMatchValue, opElemMatchDocument:
		return value.IsArray(v) && m.firstElement(n, v) >= 0
	case opDocument: // only a geospatial operator, compiled for routing, can stand here
		return m.check(n.test(nil))
	}
	return n.combine(func(child *node) bool { return m.accepts(child, v) })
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
