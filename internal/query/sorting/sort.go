// Package sorting compiles sort specifications. It turns each document into bytes that compare as the documents sort.
package sorting

import (
	"bytes"
	"cmp"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeTooManySortFields mongoerr.Code = 13103
	codeSortNotNumber     mongoerr.Code = 15974
	codeSortDirection     mongoerr.Code = 15975
	codeSortByDocument    mongoerr.Code = 17312
)

const maxSortFields = 32

// A Sort is a compiled sort specification.
type Sort struct{ fields []Field }

// A Field is one path of a [Sort].
type Field struct {
	Path       string
	Descending bool
}

// Compile checks a specification such as {city: 1, qty: -1}. An empty one gives nil.
func Compile(spec bson.Raw, env *expr.Env) (*Sort, error) {
	if value.IsEmpty(spec) {
		return nil, nil
	}
	s := &Sort{}
	for name, v := range rawbson.Elements(spec) {
		path := string(name)
		direction, _ := value.Truncated(v)
		switch {
		case path == "$natural":
			return nil, mongoerr.Unsupported("sorting by $natural")
		case value.IsDocument(v) && !value.IsMissing(rawbson.Lookup(v.Value, "$meta")):
			return nil, mongoerr.Unsupported("sorting by $meta")
		case value.IsDocument(v):
			return nil, mongoerr.New(codeSortByDocument, "sort %q by 1 or -1; for a field inside it, use a dotted path", path)
		case !v.IsNumber():
			return nil, mongoerr.New(codeSortNotNumber, "sort %q by 1 or -1, not by a %s", path, v.Type)
		case direction != 1 && direction != -1:
			return nil, mongoerr.New(codeSortDirection, "sort %q by 1 or -1, not by %s", path, rawbson.Format(v))
		case len(s.fields) == maxSortFields:
			return nil, mongoerr.New(codeTooManySortFields, "a sort may have at most %d fields", maxSortFields)
		}
		if err := fieldpath.CheckStrict(path); err != nil {
			return nil, err
		}
		s.fields = append(s.fields, Field{Path: path, Descending: direction < 0})
	}
	return s, nil
}

// Fields returns the sort's paths, most significant first. The caller must not change them.
func (s *Sort) Fields() []Field {
	if s == nil {
		return nil
	}
	return s.fields
}

// AppendKey appends bytes that compare as the documents sort.
func (s *Sort) AppendKey(dst []byte, doc bson.Raw) ([]byte, error) {
	for _, field := range s.Fields() {
		start := len(dst)
		dst = order.Append(dst, field.valueIn(doc))
		for i := start; field.Descending && i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst, nil
}

// valueIn sorts an array by whichever of its elements would come first.
func (f Field) valueIn(doc bson.Raw) bson.RawValue {
	var first bson.RawValue
	consider := func(v bson.RawValue) {
		if value.IsMissing(first) || order.Compare(v, first) > 0 == f.Descending {
			first = value.OrNull(v)
		}
	}
	fieldpath.Reach(value.Document(doc), f.Path, func(v bson.RawValue, picked bool) {
		switch {
		case !value.IsArray(v) || picked:
			consider(v)
		case value.IsEmpty(v.Value):
			consider(value.Undefined)
		default:
			for _, element := range rawbson.Elements(v.Value) {
				consider(element)
			}
		}
	})
	return first
}

// Order sorts docs in place. Equal documents keep their order. A nil Sort does nothing.
func (s *Sort) Order(docs []bson.Raw) error {
	if s == nil || len(docs) < 2 {
		return nil
	}
	type entry struct{ place, start, end int }
	entries := make([]entry, len(docs))
	var keys []byte
	for i, doc := range docs {
		start := len(keys)
		var err error
		if keys, err = s.AppendKey(keys, doc); err != nil {
			return err
		}
		entries[i] = entry{i, start, len(keys)}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(bytes.Compare(keys[a.start:a.end], keys[b.start:b.end]), a.place-b.place)
	})
	unsorted := slices.Clone(docs)
	for i, e := range entries {
		docs[i] = unsorted[e.place]
	}
	return nil
}
