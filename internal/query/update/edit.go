package update

import (
	"slices"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/value"
)

const codeCannotPadArray mongoerr.Code = 34

// maxPadding is the most nulls that MongoDB adds to an array to reach a position.
const maxPadding = 1_500_000

// A change is what an update operator does to one field.
type change struct {
	path string
	// apply returns the field's new value. Either value may be missing.
	apply func(old bson.RawValue, e *edit) (bson.RawValue, error)
	// needsRoute makes it an error for the path to run into a scalar, although nothing would be written.
	needsRoute bool
	// alwaysModifies makes the document count as modified, even if it comes out the same.
	alwaysModifies bool
	// rewrites does so if the field holds such a value afterwards. It may be nil.
	rewrites func(bson.RawValue) bool
	// sorts marks a $push with $sort, which rewrites any array that has elements.
	sorts bool
}

type changeTree = fieldpath.Tree[change]

// An edit is one application of an update to one document.
type edit struct {
	original  bson.RawValue
	inserting bool
	filter    *match.Filter     // that the document matched; may be nil
	finder    *fieldpath.Finder // for look-ups in original
}

func (e *edit) apply(t *changeTree, old bson.RawValue, room int) (bson.RawValue, error) {
	switch {
	case t.Leaf != nil:
		changed, err := t.Leaf.apply(old, e)
		if cause, ok := err.(*mongoerr.Error); ok { //nolint:errorlint // changes return these unwrapped
			err = mongoerr.New(cause.Code, "cannot update %q: %s", t.Leaf.path, cause.Message)
		}
		return changed, err
	case value.IsDocument(old):
		return t.ApplyTo(old, room, e.apply)
	case value.IsArray(old):
		return e.applyToArray(t, old, room)
	case value.IsMissing(old):
		created, err := t.ApplyTo(value.EmptyDocument, room, e.apply)
		if value.IsEmpty(created.Value) {
			created = value.Missing
		}
		return created, err
	}
	return old, e.refuseWrites(t, old)
}

// applyToArray leaves null where an element is removed, and pads with null up to a new one.
func (e *edit) applyToArray(t *changeTree, array bson.RawValue, room int) (bson.RawValue, error) {
	t, err := withPlainPositions(t)
	if err != nil {
		return value.Missing, err
	}
	b, err := value.Rebuild(array, room, func(name string, old bson.RawValue, room int) (bson.RawValue, error) {
		child := t.Children[name]
		if child == nil {
			return old, nil
		}
		changed, err := e.apply(child, old, room)
		return value.OrNull(changed), err
	})
	if err != nil {
		return value.Missing, err
	}
	for _, name := range t.Names {
		place, isPosition := value.Position(name)
		if !isPosition {
			if err := e.refuseWrites(t.Children[name], array); err != nil {
				return value.Missing, err
			}
		}
		if !isPosition || place < b.Len() || b.Full() {
			continue
		}
		created, err := e.apply(t.Children[name], value.Missing, b.Room())
		if err != nil {
			return value.Missing, err
		}
		if value.IsMissing(created) {
			continue
		}
		if place-b.Len() > maxPadding {
			return value.Missing, mongoerr.New(codeCannotPadArray,
				"position %d is more than %d past the end of its array", place, maxPadding)
		}
		for b.Len() < place && !b.Full() {
			b.Add("", value.Null)
		}
		b.Add("", created)
	}
	return b.Finish()
}

// withPlainPositions renames "01" to "1": an update, unlike a filter, takes both as the same position.
func withPlainPositions(t *changeTree) (*changeTree, error) {
	if !slices.ContainsFunc(t.Names, func(name string) bool { return name != plainPosition(name) }) {
		return t, nil
	}
	plain := &changeTree{Children: map[string]*changeTree{}}
	for _, written := range t.Names {
		name := plainPosition(written)
		if plain.Children[name] != nil {
			return nil, conflictAt(name)
		}
		plain.Children[name] = t.Children[written]
		plain.Names = append(plain.Names, name)
	}
	slices.SortFunc(plain.Names, compareNames)
	return plain, nil
}

func plainPosition(name string) string {
	if name[0] == '0' {
		if n, err := strconv.Atoi(name); err == nil {
			return strconv.Itoa(n)
		}
	}
	return name
}

// refuseWrites fails if any change in t needs a field inside obstacle, which can have none.
func (e *edit) refuseWrites(t *changeTree, obstacle bson.RawValue) error {
	if t.Leaf != nil {
		created, err := e.apply(t, value.Missing, 0)
		if err == nil && (t.Leaf.needsRoute || !value.IsMissing(created)) {
			err = mongoerr.New(mongoerr.PathNotViable,
				"cannot update %q: the path runs into a value of type %s", t.Leaf.path, obstacle.Type)
		}
		return err
	}
	for _, name := range t.Names {
		if err := e.refuseWrites(t.Children[name], obstacle); err != nil {
			return err
		}
	}
	return nil
}
