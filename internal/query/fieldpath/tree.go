package fieldpath

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A Tree holds dotted paths by their components, so that one pass over a document serves them all.
type Tree[Leaf any] struct {
	Leaf     *Leaf
	Names    []string // of the children, in the order that new fields are added
	Children map[string]*Tree[Leaf]
	size     int // the number of nodes, kept at the root
}

const maxTreeSize = 500_000

// CheckSize refuses a tree that has grown beyond reason.
func (t *Tree[Leaf]) CheckSize() error {
	if t.size > maxTreeSize {
		return mongoerr.Unsupported("an update or projection that names more than %d fields", maxTreeSize)
	}
	return nil
}

// Child returns the subtree under name, or nil. A nil tree has no children.
func (t *Tree[Leaf]) Child(name string) *Tree[Leaf] {
	if t == nil {
		return nil
	}
	return t.Children[name]
}

// HasLeaf reports whether any path ends in the tree, which may be nil.
func (t *Tree[Leaf]) HasLeaf() bool {
	if t == nil {
		return false
	}
	return t.Leaf != nil || slices.ContainsFunc(t.Names, func(name string) bool { return t.Children[name].HasLeaf() })
}

// At returns the subtree at a dotted path, or nil.
func (t *Tree[Leaf]) At(path string) *Tree[Leaf] {
	for name := range strings.SplitSeq(path, ".") {
		t = t.Child(name)
	}
	return t
}

// Insert adds a path. It reports false if the path equals, contains or lies within another.
func (t *Tree[Leaf]) Insert(path string, leaf Leaf) bool {
	root := t
	for name := range strings.SplitSeq(path, ".") {
		if t.Leaf != nil {
			return false
		}
		if t.Children == nil {
			t.Children = map[string]*Tree[Leaf]{}
		}
		if t.Children[name] == nil {
			t.Children[name] = &Tree[Leaf]{}
			t.Names = append(t.Names, name)
			root.size++
		}
		t = t.Children[name]
	}
	if t.Leaf != nil || len(t.Names) > 0 {
		return false
	}
	t.Leaf = &leaf
	return true
}

// A Change returns the new value of the field that a subtree stands for. It may build up to room bytes.
type Change[Leaf any] func(subtree *Tree[Leaf], old bson.RawValue, room int) (bson.RawValue, error)

// ApplyTo passes each of the tree's fields of doc through change, which may remove one by
// returning a missing value. Those that doc lacks come last, and start out missing.
func (t *Tree[Leaf]) ApplyTo(doc bson.RawValue, limit int, change Change[Leaf]) (bson.RawValue, error) {
	present := make(map[string]bool)
	b, err := value.Rebuild(doc, limit, func(name string, old bson.RawValue, room int) (bson.RawValue, error) {
		child := t.Children[name]
		if child == nil || present[name] {
			return old, nil
		}
		present[name] = true
		return change(child, old, room)
	})
	if err != nil {
		return value.Missing, err
	}
	for _, name := range t.Names {
		if present[name] || b.Full() {
			continue
		}
		created, err := change(t.Children[name], value.Missing, b.Room())
		if err != nil {
			return value.Missing, err
		}
		b.Add(name, created)
	}
	return b.Finish()
}

// CheckStrict holds the paths of sorts, projections and pipelines to MongoDB's rules, which are those of expressions.
func CheckStrict(path string) error {
	if err := expr.CheckFieldPath(path); err != nil {
		return err
	}
	return Check(path)
}

// WithField returns doc with the field at path replaced by v, or removed if v is missing.
// Whatever on the way is not a document becomes one.
func WithField(doc bson.RawValue, path string, v bson.RawValue) (bson.RawValue, error) {
	if !value.IsDocument(doc) {
		doc = value.EmptyDocument
	}
	target, rest, more := strings.Cut(path, ".")
	if more {
		var err error
		if v, err = WithField(rawbson.Lookup(doc.Value, target), rest, v); err != nil {
			return value.Missing, err
		}
	}
	b, err := value.Rebuild(doc, rawbson.MaxSize, func(name string, old bson.RawValue, _ int) (bson.RawValue, error) {
		if name == target {
			old, v = v, value.Missing
		}
		return old, nil
	})
	if err != nil {
		return value.Missing, err
	}
	b.Add(target, v)
	return b.Finish()
}
