package match

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/value"
)

// BoundsAreExact reports whether every document within the filter's [Filter.Bounds] matches, so that a scan
// need not test it. holdsValue says whether the index has a path's one value as it is, with no hash or collation.
func (f *Filter) BoundsAreExact(holdsValue func(path string) bool) bool {
	for n := range f.root.conjuncts {
		if !n.hasExactBounds() || !holdsValue(n.path) {
			return false
		}
	}
	return !f.hasText
}

func (n *node) hasExactBounds() bool {
	if n.collated || n.acrossTypes {
		return false
	}
	if n.op == opIn {
		return len(n.patterns) == 0 && !slices.ContainsFunc(n.set, HasSpecialRules)
	}
	return n.isComparison() && !HasSpecialRules(n.operand)
}

// HasSpecialRules reports whether a filter may treat a value otherwise than by its place in an index.
func HasSpecialRules(v bson.RawValue) bool {
	switch v.Type {
	case bson.TypeString, bson.TypeObjectID, bson.TypeDateTime, bson.TypeBoolean, bson.TypeBinary:
		return false
	}
	return !v.IsNumber() || value.IsNaN(v)
}
