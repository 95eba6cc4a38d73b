package match

import (
	"cmp"
	"slices"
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
	t := f.newTrial(doc)
	for _, n := range slices.Backward(conditions) {
		if turnOf(n) < 0 {
			break
		}
		if position := t.position(n, doc); position >= 0 {
			return position, t.err
		}
	}
	return -1, t.err
}

// runOrder is the order in which MongoDB runs the conditions of a conjunction.
var runOrder = []operator{
	opElemMatchDocument, opElemMatchValue, opSize,
	opEq, opLte, opLt, opGt, opGte, opRegex, opMod, opExists, opIn, opBits, opType,
}

func turnOf(n *node) int { return slices.Index(runOrder, n.op) }

func (t *trial) position(n *node, doc []byte) int {
	v, rest, picked := t.finder.FirstArray(value.Document(doc), n.path)
	switch {
	case !value.IsArray(v):
		return -1
	case rest == "" && (n.isElemMatch() || n.testsElements() && !picked):
		return t.firstElement(n, v)
	case rest == "":
		return -1
	}
	accepts := func(v bson.RawValue, picked bool) bool { return t.acceptsField(n, v, picked) }
	return slices.IndexFunc(value.ElementsOf(v), func(element bson.RawValue) bool {
		return value.IsDocument(element) && t.finder.Walk(element.Value, rest, accepts)
	})
}
