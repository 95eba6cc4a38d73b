package match

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/value"
)

// Position returns what the positional operator $ stands for in a document that matches: the place of the
// element that met a condition, in the first array on that condition's path. It is -1 if there is none.
// Conditions under $or, $nor and $not give none.
func (f *Filter) Position(doc bson.Raw) (int, error) {
	// Where several conditions have a position, the one that MongoDB runs last decides.
	conditions := slices.Collect(f.root.conjuncts)
	slices.SortStableFunc(conditions, func(a, b *node) int {
		return cmp.Or(cmp.Compare(turnOf(a), turnOf(b)), strings.Compare(a.path, b.path))
	})
	m := f.newMatcher(doc)
	for _, n := range slices.Backward(conditions) {
		if turnOf(n) < 0 {
			break
		}
		if position := m.position(n, value.Document(doc), n.path); position >= 0 {
			return position, m.err
		}
	}
	return -1, m.err
}

// runOrder is the order in which MongoDB runs the conditions of a conjunction.
var runOrder = []operator{
	opElemMatchDocument, opElemMatchValue, opSize,
	opEq, opLte, opLt, opGt, opGte, opRegex, opMod, opExists, opIn, opBits, opType,
}

func turnOf(n *node) int { return slices.Index(runOrder, n.op) }

// position follows the node's path through documents, up to an array.
func (m *matcher) position(n *node, v bson.RawValue, path string) int {
	for path != "" && value.IsDocument(v) {
		var name string
		name, path, _ = strings.Cut(path, ".")
		v = m.finder.Lookup(v.Value, name)
	}
	switch {
	case !value.IsArray(v), path == "" && n.op == opSize:
		return -1
	case path == "":
		return m.firstElement(n, v)
	}
	name, rest, _ := strings.Cut(path, ".")
	accepts := func(v bson.RawValue, picked bool) bool { return m.acceptsField(n, v, picked) }
	for i, element := range value.ElementsOf(v) {
		if value.IsDocument(element) && m.finder.Walk(element.Value, path, accepts) {
			return i
		}
		// An element that the path names is no position itself, but may hold the array that has one.
		if name == strconv.Itoa(i) && m.finder.Walk(value.DocumentWith(name, element), path, accepts) {
			if rest == "" && !n.isElemMatch() {
				return -1
			}
			return m.position(n, element, rest)
		}
	}
	return -1
}
