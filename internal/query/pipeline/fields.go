package pipeline

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A fieldSet is some top-level fields of a document, or all of them. The zero value is no fields.
// Stages use it to avoid copying what nothing reads, so a set that is too large is only slower.
type fieldSet struct {
	all   bool
	names map[string]bool // never changed once the set is made
	paths []string        // the dotted paths that the names came from
}

var allFields = fieldSet{all: true}

// fieldsOf returns the fields that dotted paths begin with.
func fieldsOf(paths ...string) fieldSet {
	set := fieldSet{names: make(map[string]bool, len(paths)), paths: paths}
	for _, path := range paths {
		set.names[topField(path)] = true
	}
	return set
}

func topField(path string) string {
	name, _, _ := strings.Cut(path, ".")
	return name
}

// overlaps reports whether two paths are the same, or one lies within the other.
func overlaps(a, b string) bool {
	return strings.HasPrefix(a+".", b+".") || strings.HasPrefix(b, a+".")
}

// parentsOf yields "a" and "a.b" for "a.b.c".
func parentsOf(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(path) {
			if path[i] == '.' && !yield(path[:i]) {
				return
			}
		}
	}
}

// beforePosition returns "a.b" for "a.b.0.c", in which the digits may be a position in an array.
func beforePosition(path string) string {
	for parent := range parentsOf(path) {
		if _, isPosition := value.Position(topField(path[len(parent)+1:])); isPosition {
			return parent
		}
	}
	return path
}

func hasParent(paths map[string]bool, path string) bool {
	for parent := range parentsOf(path) {
		if paths[parent] {
			return true
		}
	}
	return false
}

func (s fieldSet) isEmpty() bool        { return !s.all && len(s.names) == 0 }
func (s fieldSet) has(name string) bool { return s.all || s.names[name] }

// isWithin reports whether the set has no field but name.
func (s fieldSet) isWithin(name string) bool {
	return s.isEmpty() || len(s.names) == 1 && s.names[name]
}

func (s fieldSet) union(other fieldSet) fieldSet {
	switch {
	case s.all || other.isEmpty():
		return s
	case other.all || s.isEmpty():
		return other
	}
	names := maps.Clone(s.names)
	maps.Copy(names, other.names)
	return fieldSet{names: names, paths: slices.Concat(s.paths, other.paths)}
}

// trim returns doc without the fields that are not in the set.
func (s fieldSet) trim(doc bson.Raw) bson.Raw {
	if s.all {
		return doc
	}
	start, out := bsoncore.AppendDocumentStart(nil)
	for name, v := range rawbson.Elements(doc) {
		if s.names[string(name)] {
			out = appendField(out, value.View(name), v)
		}
	}
	return rawbson.End(out, start)
}

// fieldsReadBy returns the fields that an expression, or anything that holds expressions, may read.
func fieldsReadBy(spec bson.RawValue) fieldSet {
	paths, whole := appendPathsRead(nil, spec)
	if whole {
		return allFields
	}
	return fieldsOf(paths...)
}

// appendPathsRead appends each string in spec that could be a field path, and reports whether spec may read more.
func appendPathsRead(paths []string, spec bson.RawValue) (_ []string, whole bool) {
	if text, ok := spec.StringValueOK(); ok {
		variable, path, dotted := strings.Cut(text, ".")
		switch {
		case variable == "$$ROOT" || variable == "$$CURRENT":
			return append(paths, path), !dotted
		case strings.HasPrefix(text, "$") && !strings.HasPrefix(text, "$$"):
			return append(paths, text[1:]), false
		}
	}
	if !value.IsDocument(spec) && !value.IsArray(spec) {
		return paths, false
	}
	for name, v := range rawbson.Elements(spec.Value) {
		options, _ := v.DocumentOK()
		if value.View(name) == "$getField" && value.IsMissing(rawbson.Lookup(options, "input")) {
			return paths, true // its input is $$CURRENT
		}
		if value.View(name) == "sortBy" && value.IsDocument(v) { // of $top or $bottom
			paths = append(paths, rawbson.Names(v.Value)...)
		}
		if paths, whole = appendPathsRead(paths, v); whole {
			return paths, true
		}
	}
	return paths, false
}

// isRandom reports whether spec uses something that gives another answer each time.
func isRandom(spec bson.RawValue) bool { return mentions(spec, "$rand", "$sample", "$sampleRate") }

// mentions reports whether spec has a field with one of the names, at any depth.
func mentions(spec bson.RawValue, names ...string) bool {
	if !value.IsDocument(spec) && !value.IsArray(spec) {
		return false
	}
	for name, v := range rawbson.Elements(spec.Value) {
		if slices.Contains(names, value.View(name)) || mentions(v, names...) {
			return true
		}
	}
	return false
}
