package query

import (
	"time"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

const codeCannotPadArray mongoerr.Code = 34

// maxPadding is the most nulls that MongoDB adds to an array to reach a position.
const maxPadding = 1_500_000

// A change is what an update operator does to one field.
type change struct {
	path string
	// apply returns the field's new value. Either value may be missing.
	apply func(old value, e *edit) (value, error)
	// needsRoute makes it an error for the path to run into a scalar, although nothing would be written.
	needsRoute bool
}

type changeTree = pathTree[change]

// An edit is one application of an update to one document.
type edit struct {
	original  value
	inserting bool
	now       time.Time
}

func (e *edit) apply(t *changeTree, old value, room int) (value, error) {
	switch {
	case t.leaf != nil:
		changed, err := t.leaf.apply(old, e)
		if cause, ok := err.(*mongoerr.Error); ok { //nolint:errorlint // changes return these unwrapped
			err = mongoerr.New(cause.Code, "cannot update %q: %s", t.leaf.path, cause.Message)
		}
		return changed, err
	case isDocument(old):
		return t.applyTo(old, room, e.apply)
	case isArray(old):
		return e.applyToArray(t, old, room)
	case isMissing(old):
		created, err := t.applyTo(emptyDocument, room, e.apply)
		if isEmpty(created.Value) {
			created = missing
		}
		return created, err
	}
	return old, e.refuseWrites(t, old)
}

// applyToArray leaves null where an element is removed, and pads with null up to a new one.
func (e *edit) applyToArray(t *changeTree, array value, room int) (value, error) {
	b, err := rebuild(array, room, func(name string, old value, room int) (value, error) {
		child := t.children[name]
		if child == nil {
			return old, nil
		}
		changed, err := e.apply(child, old, room)
		return orNull(changed), err
	})
	if err != nil {
		return missing, err
	}
	for _, name := range t.names {
		place, isPosition := position(name)
		if !isPosition {
			if err := e.refuseWrites(t.children[name], array); err != nil {
				return missing, err
			}
		}
		if !isPosition || place < b.count || b.overflow {
			continue
		}
		created, err := e.apply(t.children[name], missing, b.room())
		if err != nil {
			return missing, err
		}
		if isMissing(created) {
			continue
		}
		if place-b.count > maxPadding {
			return missing, mongoerr.New(codeCannotPadArray, "position %d is more than %d past the end of its array", place, maxPadding)
		}
		for b.count < place {
			b.add("", null)
		}
		b.add("", created)
	}
	return b.finish()
}

// refuseWrites fails if any change in t needs a field inside obstacle, which can have none.
func (e *edit) refuseWrites(t *changeTree, obstacle value) error {
	if t.leaf != nil {
		created, err := e.apply(t, missing, 0)
		if err == nil && (t.leaf.needsRoute || !isMissing(created)) {
			err = mongoerr.New(mongoerr.PathNotViable, "cannot update %q: the path runs into a value of type %s", t.leaf.path, obstacle.Type)
		}
		return err
	}
	for _, name := range t.names {
		if err := e.refuseWrites(t.children[name], obstacle); err != nil {
			return err
		}
	}
	return nil
}
