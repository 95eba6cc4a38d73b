package query

import (
	"slices"
	"strings"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A pathTree holds dotted paths by their components, so that one pass over a document serves them all.
type pathTree[Leaf any] struct {
	leaf     *Leaf
	names    []string // of the children, in the order that new fields are added
	children map[string]*pathTree[Leaf]
	size     int // the number of nodes, kept at the root
}

const maxTreeSize = 500_000

func (t *pathTree[Leaf]) checkSize() error {
	if t.size > maxTreeSize {
		return mongoerr.Unsupported("an update or projection that names more than %d fields", maxTreeSize)
	}
	return nil
}

// child returns the subtree under name, or nil. A nil tree has no children.
func (t *pathTree[Leaf]) child(name string) *pathTree[Leaf] {
	if t == nil {
		return nil
	}
	return t.children[name]
}

// insert adds a path. It reports false if the path equals, contains or lies within another.
func (t *pathTree[Leaf]) insert(path string, leaf Leaf) bool {
	root := t
	for name := range strings.SplitSeq(path, ".") {
		if t.leaf != nil {
			return false
		}
		if t.children == nil {
			t.children = map[string]*pathTree[Leaf]{}
		}
		if t.children[name] == nil {
			t.children[name] = &pathTree[Leaf]{}
			t.names = append(t.names, name)
			root.size++
		}
		t = t.children[name]
	}
	if t.leaf != nil || len(t.names) > 0 {
		return false
	}
	t.leaf = &leaf
	return true
}

// applyTo passes each of the tree's fields of doc through change, which may remove one by
// returning a missing value. Those that doc lacks come last, and start out missing.
func (t *pathTree[Leaf]) applyTo(doc value, limit int, change func(child *pathTree[Leaf], old value, room int) (value, error)) (value, error) {
	present := make(map[string]bool)
	b, err := rebuild(doc, limit, func(name string, old value, room int) (value, error) {
		child := t.children[name]
		if child == nil || present[name] {
			return old, nil
		}
		present[name] = true
		return change(child, old, room)
	})
	if err != nil {
		return missing, err
	}
	for _, name := range t.names {
		if present[name] || b.overflow {
			continue
		}
		created, err := change(t.children[name], missing, b.room())
		if err != nil {
			return missing, err
		}
		b.add(name, created)
	}
	return b.finish()
}

const (
	codeEmptyPathPart  mongoerr.Code = 15998
	codeDollarPathPart mongoerr.Code = 16410
	codeEmptyPath      mongoerr.Code = 40352
	codePathEndsInDot  mongoerr.Code = 40353
)

// checkFieldPath holds the paths of sorts, projections and pipelines to MongoDB's rules.
func checkFieldPath(path string) error {
	switch {
	case path == "":
		return mongoerr.New(codeEmptyPath, "a field path cannot be empty")
	case strings.HasSuffix(path, "."):
		return mongoerr.New(codePathEndsInDot, "the field path %q cannot end with a dot", path)
	case strings.ContainsRune(path, 0):
		return badValue("the field path %q cannot hold a NUL byte", path)
	}
	names := strings.Split(path, ".")
	if slices.Contains(names, "") {
		return mongoerr.New(codeEmptyPathPart, "the field path %q has an empty part", path)
	}
	if slices.ContainsFunc(names, isOperatorName) {
		return mongoerr.New(codeDollarPathPart, "no part of the field path %q may begin with $", path)
	}
	return CheckPath(path)
}

// withField returns doc with the field at path replaced by v, or removed if v is missing.
// Whatever on the way is not a document becomes one.
func withField(doc value, path string, v value) (value, error) {
	if !isDocument(doc) {
		doc = emptyDocument
	}
	target, rest, more := strings.Cut(path, ".")
	if more {
		var err error
		if v, err = withField(rawbson.Lookup(doc.Value, target), rest, v); err != nil {
			return missing, err
		}
	}
	b := newDocument()
	for name, old := range rawbson.Elements(doc.Value) {
		if view(name) == target {
			old, v = v, missing
		}
		b.add(view(name), old)
	}
	b.add(target, v)
	return b.finish()
}
