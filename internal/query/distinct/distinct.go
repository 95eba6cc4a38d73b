// Package distinct collects the different values of a field, as the distinct command does.
package distinct

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeTooLarge mongoerr.Code = 17217
	codeNULInKey mongoerr.Code = 31032
)

// A Set holds the different values at one path. They point into the documents that were added.
type Set struct {
	path     string
	collator *collation.Collator
	seen     value.Set
	values   []bson.RawValue
	size     int
}

// New returns an empty set. The collator may be nil.
func New(path string, collator *collation.Collator) (*Set, error) {
	if strings.ContainsRune(path, 0) {
		return nil, mongoerr.New(codeNULInKey, "the key of distinct cannot hold a NUL byte")
	}
	return &Set{path: path, collator: collator, seen: value.Set{}}, nil
}

// Add takes a document's values. It opens an array by one level, keeps null and skips a missing field.
func (s *Set) Add(doc bson.Raw) error {
	fieldpath.Reach(value.Document(doc), s.path, func(v bson.RawValue, _ bool) {
		if !value.IsArray(v) {
			s.keep(v)
			return
		}
		for _, element := range rawbson.Elements(v.Value) {
			s.keep(element)
		}
	})
	return s.checkSize()
}

// Merge takes the values of another set.
func (s *Set) Merge(other *Set) error {
	for _, v := range other.values {
		s.keep(v)
	}
	return s.checkSize()
}

func (s *Set) keep(v bson.RawValue) {
	if !value.IsMissing(v) && s.seen.Add(s.collator.Key(v)) {
		s.values = append(s.values, v)
		s.size += len(v.Value)
	}
}

func (s *Set) checkSize() error {
	if s.size > rawbson.MaxSize {
		return mongoerr.New(codeTooLarge, "the distinct values of %q take over 16 MB; use $group", s.path)
	}
	return nil
}

// Sorted returns the values in order.
func (s *Set) Sorted() []bson.RawValue {
	sorted := append([]bson.RawValue{}, s.values...)
	slices.SortFunc(sorted, s.collator.Compare)
	return sorted
}

// Of returns the different values at a path of some documents, in order, under the simple collation.
func Of(docs []bson.Raw, path string) ([]bson.RawValue, error) {
	set, err := New(path, nil)
	if err != nil {
		return nil, err
	}
	for _, doc := range docs {
		if err := set.Add(doc); err != nil {
			return nil, err
		}
	}
	return set.Sorted(), nil
}
