// Package sorting compiles sort specifications. It turns each document into bytes that compare as the documents sort.
package sorting

import (
	"bytes"
	"cmp"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeTooManySortFields mongoerr.Code = 13103
	codeSortNotNumber     mongoerr.Code = 15974
	codeSortDirection     mongoerr.Code = 15975
	codeAmbiguousPosition mongoerr.Code = 16746
	codeSortFieldTwice    mongoerr.Code = 7472500
	codeSortByDocument    mongoerr.Code = 17312
)

const maxSortFields = 32

// A Sort is a compiled sort specification. The nil Sort leaves documents in any order.
type Sort struct {
	fields   []Field
	natural  int
	collator *collation.Collator
}

// A Field is one path of a [Sort].
type Field struct {
	Path       string
	Descending bool
}

// Compile checks a specification such as {city: 1, qty: -1}. An empty one gives nil.
// MongoDB 8.0 refuses a field that is given twice, except in a $push. A nil env allows it.
func Compile(spec bson.Raw, env *expr.Env) (*Sort, error) {
	if value.IsEmpty(spec) {
		return nil, nil
	}
	s := &Sort{}
	allowsRepeats := true
	if env != nil {
		s.collator = env.Collator
		allowsRepeats = env.Version == 5 || env.Version == 7
	}
	for name, v := range rawbson.Elements(spec) {
		path := string(name)
		direction, _ := number.TruncatedOf(v)
		switch {
		case value.IsDocument(v) && !value.IsMissing(rawbson.Lookup(v.Value, "$meta")):
			return nil, mongoerr.Unsupported("sorting by $meta")
		case value.IsDocument(v):
			return nil, mongoerr.New(codeSortByDocument,
				"sort %q by 1 or -1; for a field inside it, use a dotted path", path)
		case !v.IsNumber():
			return nil, mongoerr.New(codeSortNotNumber, "sort %q by 1 or -1, not by a %s", path, v.Type)
		case direction != 1 && direction != -1:
			return nil, mongoerr.New(codeSortDirection, "sort %q by 1 or -1, not by %s", path, rawbson.Format(v))
		case !allowsRepeats && slices.ContainsFunc(s.fields, func(f Field) bool { return f.Path == path }):
			return nil, mongoerr.New(codeSortFieldTwice, "the sort has %q twice", path)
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

// CompileFind is [Compile] for a find, which also takes {$natural: 1} and {$natural: -1}.
func CompileFind(spec bson.Raw, env *expr.Env) (*Sort, error) {
	natural := rawbson.Lookup(spec, "$natural")
	if value.IsMissing(natural) {
		return Compile(spec, env)
	}
	direction, _ := number.WholeOf(natural)
	if direction != 1 && direction != -1 || value.FieldCount(spec) > 1 {
		return nil, value.Bad("sort by $natural alone, with 1 or -1")
	}
	return &Sort{natural: int(direction)}, nil
}

// Natural returns 1 or -1 for a sort by $natural, and otherwise 0. Such a sort has no fields:
// it asks each shard to read its documents in the order that they are stored, or the reverse.
func (s *Sort) Natural() int {
	if s == nil {
		return 0
	}
	return s.natural
}

// Fields returns the sort's paths, most significant first. The caller must not change them.
func (s *Sort) Fields() []Field {
	if s == nil {
		return nil
	}
	return s.fields
}

// Collator returns the collation that the sort compares strings by.
func (s *Sort) Collator() *collation.Collator {
	if s == nil {
		return nil
	}
	return s.collator
}

// Order sorts docs in place. Equal documents keep their order. After an error, docs is as it was.
func (s *Sort) Order(docs []bson.Raw) error {
	if len(s.Fields()) == 0 {
		return nil
	}
	type entry struct{ place, start, end int }
	entries := make([]entry, len(docs))
	var keys []byte
	for i, doc := range docs {
		longer, err := s.AppendKey(keys, doc)
		if err != nil {
			return err
		}
		entries[i] = entry{i, len(keys), len(longer)}
		keys = longer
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
