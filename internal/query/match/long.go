package match

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// This file keeps the cost of a long filter in proportion to its length.

// longFilter is the number of conditions above which a filter is worth tables.
const longFilter = 64

// A pathIn is a path within one document, which is known by its first byte.
type pathIn struct {
	doc  *byte
	path string
}

// valuesAt returns all that an equality on the path could find in doc. An $all is many such equalities.
func (m *matcher) valuesAt(doc []byte, path string) value.Set {
	if known, ok := m.values[pathIn{&doc[0], path}]; ok {
		return known
	}
	found := value.Set{}
	m.finder.Walk(doc, path, func(v bson.RawValue, picked bool) bool {
		found.Add(v)
		if value.IsArray(v) && !picked {
			for _, element := range rawbson.Elements(v.Value) {
				found.Add(element)
			}
		}
		return false
	})
	m.values[pathIn{&doc[0], path}] = found
	return found
}

// A branchIndex finds the branches of an $or that a document can match, by the paths that every branch
// fixes with an equality. It serves a list of compound keys: {$or: [{a: 1, b: 1}, {a: 1, b: 2}, …]}.
type branchIndex struct {
	paths []string
	byKey map[string][]*node // by the ordered bytes of the values at paths
}

// indexBranches gives an index to each long $or that is the node or one of its conjuncts.
func (n *node) indexBranches() {
	for or := range n.conjuncts {
		if or.op != opOr || len(or.children) <= longFilter {
			continue
		}
		index := branchIndex{paths: pathsFixedByAll(or.children), byKey: map[string][]*node{}}
		if len(index.paths) == 0 {
			continue
		}
		for i := range or.children {
			var key []byte
			for _, path := range index.paths {
				key = order.Append(key, or.children[i].equalityOn(path).operand)
			}
			index.byKey[string(key)] = append(index.byKey[string(key)], &or.children[i])
		}
		or.arguments = &arguments{branches: &index}
	}
}

func pathsFixedByAll(branches []node) []string {
	const maxPaths = 32
	var paths []string
	for n := range branches[0].conjuncts {
		if n.op == opEq && len(paths) < maxPaths {
			paths = append(paths, n.path)
		}
	}
	for i := range branches {
		paths = slices.DeleteFunc(paths, func(path string) bool { return branches[i].equalityOn(path) == nil })
	}
	return paths
}

// equalityOn returns a conjunct that fixes the path to one value's ordered bytes, or nil.
func (n *node) equalityOn(path string) *node {
	for c := range n.conjuncts {
		if c.op == opEq && c.path == path && !c.collated && !c.orUndefined {
			return c
		}
	}
	return nil
}

func (m *matcher) matchesIndexedBranch(or *node, doc []byte) bool {
	key := make([]byte, 0, 64)
	for _, path := range or.branches.paths {
		v, _ := fieldpath.Descend(value.Document(doc), path)
		if value.IsArray(v) { // which can equal many values at once
			return or.combine(func(branch *node) bool { return m.matches(branch, doc) })
		}
		key = order.Append(key, v)
	}
	candidates := or.branches.byKey[string(key)]
	return slices.ContainsFunc(candidates, func(branch *node) bool { return m.matches(branch, doc) })
}
