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
	return application{Projection: p, root: doc}.apply(doc)
}

// ApplyLeavingHoles is Apply for a document that may have holes. It leaves a [value.Hole] wherever MongoDB
// remembers the place of a field without a value.
func (p *Projection) ApplyLeavingHoles(doc bson.Raw) (bson.Raw, error) {
	root := value.WithoutHoles(value.Document(doc))
	return application{Projection: p, root: root.Value, gap: value.Hole}.apply(doc)
}

// Computes reports whether the projection computes any field.
func (p *Projection) Computes() bool { return len(p.computed.Names) > 0 }

// An application applies a projection to one document.
type application struct {
	*Projection
	root bson.Raw      // the document as expressions see it
	gap  bson.RawValue // what a field without a value becomes: missing, or a hole
}

func (a application) apply(doc bson.Raw) (bson.Raw, error) {
	projected := value.Document(doc)
	var err error
	if a.inclusion || len(a.named.Names) > 0 {
		projected, err = a.prune(&a.named, &a.computed, projected)
	}
	if err == nil && a.Computes() {
		projected, err = a.addComputed(&a.computed, projected, a.maxSize)
		if err == nil {
			err = a.checkDepth(projected)
		}
	}
	if err == nil && len(a.sliced.Names) > 0 {
		projected, err = applySlices(&a.sliced, projected)
	}
	if err == nil && a.positional != nil {
		projected, err = a.positional.apply(projected, doc)
	}
	return projected.Value, err
}

// checkDepth refuses a document that computing has made too deep.
func (a application) checkDepth(doc bson.RawValue) error {
	if value.IsHole(a.gap) {
		doc = value.WithoutHoles(doc)
	}
	return rawbson.CheckDepth(doc.Value)
}

// prune keeps or drops the parts of v that t names. It treats each element of an array alike.
func (a application) prune(
	t *fieldpath.Tree[bool], computed *fieldpath.Tree[computation], v bson.RawValue,
) (bson.RawValue, error) {
	isBranch := t != nil && t.Leaf == nil
	if isBranch && (value.IsDocument(v) || value.IsArray(v)) {
		return value.Transform(v, a.maxSize, func(name string, part bson.RawValue, _ int) (bson.RawValue, error) {
			if value.IsDocument(v) {
				return a.prune(t.Child(name), computed.Child(name), part)
			}
			element, err := a.prune(t, computed, part)
			if value.IsHole(element) {
				return value.Missing, err // an array closes up
			}
			return element, err
		})
	}
	named := t != nil && t.Leaf != nil && *t.Leaf
	switch {
	case a.inclusion && value.IsHole(v):
		return value.Missing, nil
	case named == a.inclusion:
		return v, nil
	case isBranch && computed.HasLeaf():
		return v, nil // it holds the place of the document of computed fields that will replace it
	case isBranch || !a.inclusion:
		return a.gap, nil
	}
	return value.Missing, nil
}

// addComputed sets t's fields in v, or in each element if v is an array. A scalar gives way to a document.
func (a application) addComputed(t *fieldpath.Tree[computation], v bson.RawValue, room int) (bson.RawValue, error) {
	switch {
	case t.Leaf != nil:
		computed, err := (*t.Leaf)(a.root)
		if value.IsMissing(computed) {
			return a.gap, err
		}
		return computed, err
	case value.IsArray(v):
		return value.Transform(v, room, func(_ string, element bson.RawValue, room int) (bson.RawValue, error) {
			return a.addComputed(t, element, room)
		})
	case !value.IsDocument(v) && !t.HasLeaf():
		return a.gap, nil
	case !value.IsDocument(v):
		v = value.EmptyDocument
	}
	return t.ApplyTo(v, room, a.addComputed)
}

// inOrderNamed returns the computed fields of an inclusion in the order that MongoDB adds them, which is that of
// their first mention: {"a.x": 1, b: "$b", "a.y": "$y"} adds a before b. A document of which parts are only kept
// takes a place in that order too, as a branch without leaves.
func inOrderNamed(named *fieldpath.Tree[bool], computed *fieldpath.Tree[computation]) *fieldpath.Tree[computation] {
	ordered := &fieldpath.Tree[computation]{Children: map[string]*fieldpath.Tree[computation]{}}
	for _, name := range named.Names {
		child := computed.Child(name)
		if named.Child(name).Leaf == nil {
			child = inOrderNamed(named.Child(name), child)
		}
		if child != nil {
			ordered.Names = append(ordered.Names, name)
			ordered.Children[name] = child
		}
	}
	return ordered
}
