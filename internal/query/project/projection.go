// Package project compiles projections, which keep, drop and compute the fields of a document.
//
// A projection is an inclusion, which drops the fields that it does not name, or an exclusion, which keeps them.
// $addFields is an exclusion that drops nothing.
package project

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A Projection reshapes documents in steps: it keeps or drops fields, computes others, and then cuts arrays.
type Projection struct {
	// named holds every path given: true for one that is kept or dropped, false for any other.
	named     fieldpath.Tree[bool]
	computed  fieldpath.Tree[computation]
	inclusion bool // fields that are not named are dropped
	maxSize   int

	// Only a find has these.
	sliced     fieldpath.Tree[slice]
	positional *positional
}

// A computation gives a field's value, which may be missing, from the document as it was.
type computation func(root bson.Raw) (bson.RawValue, error)

// Apply returns the projected document. A nil Projection returns doc itself.
func (p *Projection) Apply(doc bson.Raw) (bson.Raw, error) {
	if p == nil {
		return doc, nil
	}
	projected := value.Document(doc)
	var err error
	if p.inclusion || len(p.named.Names) > 0 {
		projected, err = p.prune(&p.named, &p.computed, projected)
	}
	if err == nil && len(p.computed.Names) > 0 {
		projected, err = addComputed(&p.computed, projected, doc, p.maxSize)
		if err == nil {
			err = rawbson.CheckDepth(projected.Value) // computing can deepen a document
		}
	}
	if err == nil && len(p.sliced.Names) > 0 {
		projected, err = applySlices(&p.sliced, projected)
	}
	if err == nil && p.positional != nil {
		projected, err = p.positional.apply(projected, doc)
	}
	return projected.Value, err
}

// prune keeps or drops the parts of v that t names. It treats each element of an array alike.
func (p *Projection) prune(
	t *fieldpath.Tree[bool], computed *fieldpath.Tree[computation], v bson.RawValue,
) (bson.RawValue, error) {
	if t != nil && t.Leaf == nil && (value.IsDocument(v) || value.IsArray(v)) {
		return value.Transform(v, p.maxSize, func(name string, part bson.RawValue, _ int) (bson.RawValue, error) {
			if value.IsArray(v) {
				return p.prune(t, computed, part)
			}
			return p.prune(t.Child(name), computed.Child(name), part)
		})
	}
	named := t != nil && t.Leaf != nil && *t.Leaf
	holdsPlace := computed != nil && computed.Leaf == nil // for the document of computed fields that will replace it
	if named == p.inclusion || holdsPlace {
		return v, nil
	}
	return value.Missing, nil
}

// addComputed sets t's fields in v, or in each element if v is an array. A scalar gives way to a document.
func addComputed(t *fieldpath.Tree[computation], v bson.RawValue, root bson.Raw, room int) (bson.RawValue, error) {
	switch {
	case t.Leaf != nil:
		return (*t.Leaf)(root)
	case value.IsArray(v):
		return value.Transform(v, room, func(_ string, element bson.RawValue, room int) (bson.RawValue, error) {
			return addComputed(t, element, root, room)
		})
	case !value.IsDocument(v):
		v = value.EmptyDocument
	}
	inChild := func(child *fieldpath.Tree[computation], old bson.RawValue, room int) (bson.RawValue, error) {
		return addComputed(child, old, root, room)
	}
	return t.ApplyTo(v, room, inChild)
}
