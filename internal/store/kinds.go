package store

import (
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/project"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// An IndexKind is the way in which an index turns a document into keys.
//
// Only ranged and hashed indexes hold keys here. The others are listed, and refuse the documents
// that MongoDB's would, so that applications start. No query uses them.
type IndexKind string

// The kinds of index. Most are named as in a key pattern.
const (
	RangedIndex   IndexKind = "ranged"
	HashedIndex   IndexKind = "hashed"
	TextIndex     IndexKind = "text"
	PlaneIndex    IndexKind = "2d"
	SphereIndex   IndexKind = "2dsphere"
	WildcardIndex IndexKind = "wildcard"
)

const codeTwoWildcards mongoerr.Code = 7246201

func (k IndexKind) holdsKeys() bool { return k == RangedIndex || k == HashedIndex }

func isWildcard(path string) bool { return path == "$**" || strings.HasSuffix(path, ".$**") }

// kindOf returns the kind that one field of a key pattern asks for.
func kindOf(path string, v bson.RawValue) IndexKind {
	if name, isText := v.StringValueOK(); isText {
		return IndexKind(name)
	}
	if isWildcard(path) {
		return WildcardIndex
	}
	return RangedIndex
}

// Kind returns the index's kind.
func (s IndexSpec) Kind() IndexKind {
	for path, v := range rawbson.Elements(s.Key) {
		if kind := kindOf(string(path), v); kind != RangedIndex {
			return kind
		}
	}
	return RangedIndex
}

// IsOneAscendingField reports whether the key pattern is like {a: 1}.
func (s IndexSpec) IsOneAscendingField() bool {
	fields := fieldsOf(s.Key)
	return len(fields) == 1 && !fields[0].descending
}

// pathsOf lists the fields of the key pattern that are of a kind.
func (s IndexSpec) pathsOf(kind IndexKind) (paths []string) {
	for path, v := range rawbson.Elements(s.Key) {
		if kindOf(string(path), v) == kind {
			paths = append(paths, string(path))
		}
	}
	return paths
}

// checkKind refuses the options that the index's kind does not take, and fills in those that it has by default.
func (s *IndexSpec) checkKind() error {
	kind := s.Kind()
	for path, v := range rawbson.Elements(s.Key) {
		if other := kindOf(string(path), v); other != RangedIndex && other != kind {
			return cannotCreate("an index cannot be both %s and %s", kind, other)
		}
	}
	switch {
	case kind != TextIndex && !s.option("weights").IsZero():
		return cannotCreate("only a text index has weights")
	case kind != WildcardIndex && !s.option("wildcardProjection").IsZero():
		return mongoerr.New(mongoerr.BadValue, "only a wildcard index has a wildcardProjection")
	case kind == WildcardIndex:
		return s.checkWildcard()
	case s.Unique && !kind.holdsKeys():
		return mongoerr.Unsupported("a unique %s index", kind)
	case kind == TextIndex:
		return s.completeText()
	case kind == SphereIndex:
		return s.completeVersion("2dsphereIndexVersion")
	case kind == PlaneIndex:
		return s.checkPlane()
	}
	return nil
}

// completeVersion checks the version of a text or 2dsphere index's format. Both have had three.
func (s *IndexSpec) completeVersion(option string) error {
	const latest = 3
	s.defaultOption(option, int32(latest))
	if version, _ := s.option(option).AsInt64OK(); version < 1 || version > latest {
		return cannotCreate("%s is 1 to %d, not %s", option, latest, rawbson.Format(s.option(option)))
	}
	return nil
}

func (s IndexSpec) checkWildcard() error {
	paths := s.pathsOf(WildcardIndex)
	projection := s.option("wildcardProjection")
	switch {
	case len(paths) > 1:
		return mongoerr.New(codeTwoWildcards, "an index may have only one wildcard field")
	case s.Unique || s.Sparse || s.ExpireAfterSeconds != nil:
		return cannotCreate("a wildcard index cannot be unique, sparse or TTL")
	case projection.IsZero() && paths[0] == "$**" && len(s.pathsOf(RangedIndex)) > 0:
		return cannotCreate("a compound index on $** needs a wildcardProjection that leaves out its other fields")
	case projection.IsZero():
		return nil
	}
	if err := checkType("wildcardProjection", projection, bson.TypeEmbeddedDocument); err != nil {
		return err
	}
	if paths[0] != "$**" || len(projection.Value) == len(emptyDocument) {
		return mongoerr.New(mongoerr.FailedToParse,
			"a wildcardProjection names at least one field, in an index on $** itself")
	}
	_, err := project.Compile(projection.Value, nil)
	return err
}

// documentCheck returns what refuses the documents that an index without keys could not hold.
func (s IndexSpec) documentCheck() func(doc bson.Raw) error {
	switch s.Kind() {
	case TextIndex:
		return s.textCheck()
	case PlaneIndex:
		return checkEach(s.pathsOf(PlaneIndex), s.plane().check)
	case SphereIndex:
		return checkEach(s.pathsOf(SphereIndex), checkOnSphere)
	}
	return nil
}

func checkEach(paths []string, check func(path string, v bson.RawValue) error) func(bson.Raw) error {
	return func(doc bson.Raw) error {
		for _, path := range paths {
			root := bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: doc}
			for _, v := range wholeValuesAt(root, strings.Split(path, ".")) {
				if err := check(path, v); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

// wholeValuesAt follows a path through arrays. An array at its end stays whole, since a point is one.
func wholeValuesAt(v bson.RawValue, steps []string) (found []bson.RawValue) {
	switch {
	case v.IsZero():
	case len(steps) == 0:
		return []bson.RawValue{v}
	case v.Type == bson.TypeEmbeddedDocument:
		return wholeValuesAt(rawbson.Lookup(v.Value, steps[0]), steps[1:])
	case v.Type == bson.TypeArray:
		for _, element := range rawbson.Elements(v.Value) {
			found = append(found, wholeValuesAt(element, steps)...)
		}
	}
	return found
}
