package query

import (
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	// maxPathDepth is the most components that MongoDB allows in a dotted path.
	maxPathDepth = 200
	// maxPositions limits the numeric components of a path. Each can be both an array
	// position and a field name, and so can double the ways through a document.
	maxPositions = 12
)

// CheckPath refuses a dotted path that is too deep to follow.
func CheckPath(path string) error {
	if len(path) <= 2*maxPositions {
		return nil
	}
	depth, positions := 0, 0
	for name := range strings.SplitSeq(path, ".") {
		if depth++; depth > maxPathDepth {
			return mongoerr.New(mongoerr.Overflow, "a dotted path may have at most %d parts", maxPathDepth)
		}
		if _, isPosition := position(name); isPosition {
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
type visitor func(v value, picked bool) bool

// walk follows a dotted path as a filter does, and reports whether visit stopped it.
// A path that breaks off in a document yields a missing value.
func walk(doc []byte, path string, visit visitor) bool {
	for {
		name, rest, more := strings.Cut(path, ".")
		v := rawbson.Lookup(doc, name)
		switch {
		case !more:
			return visit(v, false)
		case isArray(v):
			return walkArray(v.Value, rest, visit)
		case !isDocument(v):
			return visit(missing, false)
		}
		doc, path = v.Value, rest
	}
}

// walkArray continues a path in every document of an array, and also at the
// position that the path's next component names. Other elements yield nothing.
func walkArray(array []byte, path string, visit visitor) bool {
	name, rest, more := strings.Cut(path, ".")
	for place, element := range rawbson.Elements(array) {
		if isDocument(element) && walk(element.Value, path, visit) {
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
		case isDocument(element) && walk(element.Value, rest, visit),
			isArray(element) && walkArray(element.Value, rest, visit):
			return true
		}
	}
	return false
}

// reach follows a path as sort and distinct do. Unlike a filter, they read digits in an
// array only as a position, and any element that is not a document as lacking the field.
func reach(v value, path string, visit func(v value, picked bool)) {
	name, rest, more := strings.Cut(path, ".")
	_, isPosition := position(name)
	switch {
	case !isDocument(v) && !isArray(v) || isEmpty(v.Value):
		visit(missing, false)
	case isArray(v) && !isPosition:
		for _, element := range rawbson.Elements(v.Value) {
			if isArray(element) {
				element = missing
			}
			reach(element, path, visit)
		}
	case more:
		reach(rawbson.Lookup(v.Value, name), rest, visit)
	default:
		visit(rawbson.Lookup(v.Value, name), isArray(v))
	}
}

// descend follows a path through documents only. If it meets an array first, it returns that.
func descend(v value, path string) (found value, reachedEnd bool) {
	for name := range strings.SplitSeq(path, ".") {
		if isArray(v) {
			return v, false
		}
		if !isDocument(v) {
			return missing, true
		}
		v = rawbson.Lookup(v.Value, name)
	}
	return v, true
}

// IndexValues returns what an index on path holds for doc: at least one value, perhaps
// with repeats. A missing field is null, an array gives its elements, and an empty
// array is undefined. multikey says that there is an array on the path.
func IndexValues(doc bson.Raw, path string) (values []bson.RawValue, multikey bool) {
	if v, _ := descend(documentValue(doc), path); !isArray(v) {
		return []value{orNull(v)}, false
	}
	walk(doc, path, func(v value, picked bool) bool {
		switch {
		case !isArray(v) || picked:
			values = append(values, orNull(v))
		case isEmpty(v.Value):
			values = append(values, undefined)
		}
		if isArray(v) {
			values = append(values, elementsOf(v)...)
		}
		return false
	})
	if len(values) == 0 {
		values = append(values, null)
	}
	return values, true
}

func orNull(v value) value {
	if isMissing(v) {
		return null
	}
	return v
}

// below returns the part of path that lies under parent: "b.c" for "a.b.c" under "a".
func below(path, parent string) (string, bool) {
	if len(path) > len(parent) && path[len(parent)] == '.' && path[:len(parent)] == parent {
		return path[len(parent)+1:], true
	}
	return "", false
}
