// Package fieldpath follows dotted paths such as "items.0.sku" through documents. Filters, sorts and
// indexes each treat the arrays on the way differently, so each has a function of its own.
package fieldpath

import (
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	// maxPathDepth is the most components that MongoDB allows in a dotted path.
	maxPathDepth = 200
	// maxPositions limits the numeric components of a path. Each can be both an array
	// position and a field name, and so can double the ways through a document.
	maxPositions = 12
)

// Check refuses a dotted path that is too deep to follow.
func Check(path string) error {
	if len(path) <= 2*maxPositions {
		return nil
	}
	depth, positions := 0, 0
	for name := range strings.SplitSeq(path, ".") {
		if depth++; depth > maxPathDepth {
			return mongoerr.New(mongoerr.Overflow, "a dotted path may have at most %d parts", maxPathDepth)
		}
		if _, isPosition := value.Position(name); isPosition {
			positions++
		}
	}
	if positions > maxPositions {
		return mongoerr.Unsupported("a path with more than %d numeric parts", maxPositions)
	}
	return nil
}

// A visitor sees each value at the end of a path, and returns true to stop the walk.
// picked says that the path ended in an array position, as "tags.0" does.
type visitor func(v bson.RawValue, picked bool) bool

// Walk follows a dotted path as a filter does, and reports whether visit stopped it.
// A path that breaks off in a document yields a missing value.
func (f *Finder) Walk(doc []byte, path string, visit visitor) bool {
	for {
		name, rest, more := strings.Cut(path, ".")
		v := f.Lookup(doc, name)
		switch {
		case !more, rest == "" && value.IsArray(v): // at an array, MongoDB overlooks a final dot
			return visit(v, false)
		case value.IsArray(v):
			return f.walkArray(v.Value, rest, visit)
		case !value.IsDocument(v):
			return visit(value.Missing, false)
		}
		doc, path = v.Value, rest
	}
}

// walkArray continues a path in every document of an array, and also at the
// position that the path's next component names. Other elements yield nothing.
func (f *Finder) walkArray(array []byte, path string, visit visitor) bool {
	name, rest, more := strings.Cut(path, ".")
	for place, element := range rawbson.Elements(array) {
		if value.IsDocument(element) && f.Walk(element.Value, path, visit) {
			return true
		}
		if string(place) != name {
			continue
		}
		switch {
		case !more:
			if visit(element, true) {
				return true
			}
		case rest == "" && value.IsArray(element):
			if visit(element, false) {
				return true
			}
		case value.IsDocument(element) && f.Walk(element.Value, rest, visit),
			value.IsArray(element) && f.walkArray(element.Value, rest, visit):
			return true
		}
	}
	return false
}

// Reach follows a path as sort and distinct do. Unlike a filter, they read digits in an
// array only as a position, and any element that is not a document as lacking the field.
func Reach(v bson.RawValue, path string, visit func(v bson.RawValue, picked bool)) {
	name, rest, more := strings.Cut(path, ".")
	_, isPosition := value.Position(name)
	switch {
	case !value.IsDocument(v) && !value.IsArray(v) || value.IsEmpty(v.Value):
		visit(value.Missing, false)
	case value.IsArray(v) && !isPosition:
		for _, element := range rawbson.Elements(v.Value) {
			if value.IsArray(element) {
				element = value.Missing
			}
			Reach(element, path, visit)
		}
	case more:
		Reach(rawbson.Lookup(v.Value, name), rest, visit)
	default:
		visit(rawbson.Lookup(v.Value, name), value.IsArray(v))
	}
}

// Descend follows a path through documents only. If it meets an array first, it returns that.
func Descend(v bson.RawValue, path string) (found bson.RawValue, reachedEnd bool) {
	for name := range strings.SplitSeq(path, ".") {
		if value.IsArray(v) {
			return v, false
		}
		if !value.IsDocument(v) {
			return value.Missing, true
		}
		v = rawbson.Lookup(v.Value, name)
	}
	return v, true
}

// IndexValues returns what an index on path holds for doc: at least one value, perhaps
// with repeats. A missing field is null, an array gives its elements, and an empty
// array is undefined. multikey says that there is an array on the path.
func IndexValues(doc bson.Raw, path string) (values []bson.RawValue, multikey bool) {
	if v, _ := Descend(value.Document(doc), path); !value.IsArray(v) {
		return []bson.RawValue{value.OrNull(v)}, false
	}
	(*Finder)(nil).Walk(doc, path, func(v bson.RawValue, picked bool) bool {
		switch {
		case !value.IsArray(v) || picked:
			values = append(values, value.OrNull(v))
		case value.IsEmpty(v.Value):
			values = append(values, value.Undefined)
		}
		if value.IsArray(v) {
			values = append(values, value.ElementsOf(v)...)
		}
		return false
	})
	if len(values) == 0 {
		values = append(values, value.Null)
	}
	return values, true
}

// Below returns the part of path that lies under parent: "b.c" for "a.b.c" under "a".
func Below(path, parent string) (string, bool) {
	if len(path) > len(parent) && path[len(parent)] == '.' && path[:len(parent)] == parent {
		return path[len(parent)+1:], true
	}
	return "", false
}

// HasPosition reports whether a part of the path could be a place in an array.
func HasPosition(path string) bool {
	for name := range strings.SplitSeq(path, ".") {
		if _, isPosition := value.Position(name); isPosition {
			return true
		}
	}
	return false
}
