package store

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

const (
	maxIndexFields = 32

	codeTooManyFields mongoerr.Code = 13103
	codeUniqueHashed  mongoerr.Code = 16764
	codeTwoHashed     mongoerr.Code = 31303
)

// An IndexSpec describes an index, as an entry of createIndexes does.
type IndexSpec struct {
	Name           string
	Key            bson.Raw
	Unique, Sparse bool
	PartialFilter  bson.Raw
	Hidden         bool
	// ExpireAfterSeconds makes it a TTL index. What it points at never changes.
	ExpireAfterSeconds *int32
	Collation          bson.Raw
	// Options holds all others, such as a text index's weights.
	Options bson.Raw
}

// Clone returns a copy that shares nothing with s.
func (s IndexSpec) Clone() IndexSpec {
	for _, doc := range []*bson.Raw{&s.Key, &s.PartialFilter, &s.Collation, &s.Options} {
		*doc = bytes.Clone(*doc)
	}
	if s.ExpireAfterSeconds != nil {
		s.ExpireAfterSeconds = new(*s.ExpireAfterSeconds)
	}
	return s
}

// IDIndex is the index that every collection has. As on MongoDB, it is unique without saying so.
var IDIndex = IndexSpec{Name: "_id_", Key: bson.Raw(bsoncore.NewDocumentBuilder().AppendInt32("_id", 1).Build())}

var zero = bson.RawValue{Type: bson.TypeInt32, Value: make([]byte, 4)}

// NewIndexSpec checks a spec, and returns a copy that has a name. Any spec on {_id: 1} is [IDIndex].
func NewIndexSpec(spec IndexSpec) (IndexSpec, error) {
	spec = spec.Clone()
	if err := checkKey(spec.Key, spec.Unique); err != nil {
		return IndexSpec{}, err
	}
	if err := spec.checkOptions(); err != nil {
		return IndexSpec{}, err
	}
	if len(spec.PartialFilter) > 0 {
		if spec.Sparse {
			return IndexSpec{}, cannotCreate("an index cannot be both sparse and partial: put {$exists: true} in its filter")
		}
		if err := checkPartialFilter(spec.PartialFilter); err != nil {
			return IndexSpec{}, err
		}
	}
	switch {
	case IDIndex.SameKey(spec.Key):
		if spec.Unique || spec.Sparse || len(spec.PartialFilter) > 0 || spec.Hidden || spec.ExpireAfterSeconds != nil {
			return IndexSpec{}, mongoerr.New(mongoerr.InvalidIndexSpecificationOption,
				"the _id index cannot be given as unique, sparse, partial, hidden or TTL")
		}
		return IndexSpec{Name: IDIndex.Name, Key: IDIndex.Key, Collation: spec.Collation}, nil
	case slices.Equal(fieldsOf(spec.Key), []field{{path: "_id", descending: true}}):
		return IndexSpec{}, mongoerr.New(mongoerr.BadValue, "an index on _id alone must be {_id: 1}, which is read backwards as well")
	case spec.Name == "*" || spec.Name == IDIndex.Name:
		return IndexSpec{}, mongoerr.New(mongoerr.BadValue, "the index name %q is reserved: choose another", spec.Name)
	case strings.ContainsRune(spec.Name, 0):
		return IndexSpec{}, cannotCreate("an index name cannot hold a NUL byte")
	case spec.Name == "":
		spec.Name = defaultName(spec.Key)
	}
	if err := spec.checkKind(); err != nil {
		return IndexSpec{}, err
	}
	return spec, nil
}

func cannotCreate(format string, args ...any) error {
	return mongoerr.New(mongoerr.CannotCreateIndex, format, args...)
}

func checkKey(key bson.Raw, unique bool) error {
	if len(key) <= len(emptyDocument) {
		return cannotCreate("an index needs at least one field, such as {age: 1}")
	}
	if err := rawbson.Validate(key); err != nil {
		return err
	}
	var paths []string
	hashed := 0
	for name, kind := range rawbson.Elements(key) {
		path := string(name)
		if err := checkField(path, kind); err != nil {
			return err
		}
		if slices.Contains(paths, path) {
			return cannotCreate("the index names the field %q twice", path)
		}
		if paths = append(paths, path); len(paths) > maxIndexFields {
			return mongoerr.New(codeTooManyFields, "an index may have at most %d fields", maxIndexFields)
		}
		if kindOf(path, kind) == HashedIndex {
			hashed++
		}
	}
	switch {
	case hashed > 1:
		return mongoerr.New(codeTwoHashed, "an index may hash only one of its fields")
	case hashed == 1 && unique:
		return mongoerr.New(codeUniqueHashed, "a hashed index cannot be unique, since hashes collide: add a unique ranged index")
	}
	return nil
}

func checkField(path string, kind bson.RawValue) error {
	name, _ := kind.StringValueOK()
	if isWildcard(path) && name != "" && IndexKind(name) != TextIndex {
		return cannotCreate("the wildcard field %q cannot be %s", path, name)
	}
	if path != "$**" {
		if err := checkPath(strings.TrimSuffix(path, ".$**")); err != nil {
			return err
		}
	}
	switch IndexKind(name) {
	case HashedIndex, TextIndex, PlaneIndex, SphereIndex:
		return nil
	case "columnstore":
		return mongoerr.Unsupported("the %s index on %q", name, path)
	}
	if !kind.IsNumber() || order.Compare(kind, zero) == 0 || rawbson.Format(kind) == "NaN" {
		return cannotCreate(`the index field %q is %s: make it 1, -1, "hashed", "text", "2d" or "2dsphere"`,
			path, rawbson.Format(kind))
	}
	return nil
}

func checkPath(path string) error {
	for part := range strings.SplitSeq(path, ".") {
		if part == "" || part[0] == '$' && (path[0] == '$' || !rawbson.IsReferenceField(part)) {
			return cannotCreate("cannot index %q: no part of a path may be empty or begin with $", path)
		}
	}
	return fieldpath.Check(path)
}

func fieldsOf(key bson.Raw) []field {
	var fields []field
	for name, kind := range rawbson.Elements(key) {
		f := field{path: string(name), descending: order.Compare(kind, zero) < 0}
		f.hashed = kindOf(f.path, kind) == HashedIndex
		f.special = !kindOf(f.path, kind).holdsKeys()
		fields = append(fields, f)
	}
	return fields
}

func (s IndexSpec) fields() []field {
	fields := fieldsOf(s.Key)
	collator := s.Collator()
	for i := range fields {
		fields[i].collator = collator
	}
	return fields
}

func defaultName(key bson.Raw) string {
	var parts []string
	for name, kind := range rawbson.Elements(key) {
		text, _ := kind.StringValueOK()
		if number, ok := kind.AsFloat64OK(); ok {
			text = strconv.FormatFloat(number, 'g', -1, 64)
		} else if kind.IsNumber() {
			text = kind.Decimal128().String()
		}
		parts = append(parts, string(name), text)
	}
	return strings.Join(parts, "_")
}

// SameKey says whether the index has this key pattern, whatever the types of its numbers.
func (s IndexSpec) SameKey(key bson.Raw) bool { return sameDocument(s.Key, key) }

func sameValue(a, b bson.RawValue) bool {
	if a.IsZero() || b.IsZero() {
		return a.IsZero() == b.IsZero()
	}
	return order.Compare(a, b) == 0
}

func sameDocument(a, b bson.Raw) bool {
	if len(a) == 0 || len(b) == 0 {
		return len(a) == len(b)
	}
	return order.Compare(bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: a}, bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: b}) == 0
}

// Supports says whether a collection may be sharded on p by this index: it has every document,
// compares strings by their bytes, and begins with the key.
func (s IndexSpec) Supports(p shardkey.Pattern) bool {
	complete := !s.Sparse && len(s.PartialFilter) == 0
	return complete && s.Collation == nil && s.beginsWith(p, func(f field, k shardkey.Field) bool {
		return f == field{path: k.Path, hashed: k.Hashed}
	})
}

// UniqueAllows says whether the index may exist beside the shard key p. Shards check uniqueness alone,
// so documents that could collide must have the same shard key. MongoDB exempts _id.
func (s IndexSpec) UniqueAllows(p shardkey.Pattern) bool {
	return !s.Unique || fieldsOf(s.Key)[0].path == "_id" ||
		s.Collation == nil && s.beginsWith(p, func(f field, k shardkey.Field) bool { return f.path == k.Path })
}

func (s IndexSpec) beginsWith(p shardkey.Pattern, same func(field, shardkey.Field) bool) bool {
	fields, key := fieldsOf(s.Key), p.Fields()
	return len(fields) >= len(key) && slices.EqualFunc(fields[:len(key)], key, same)
}

// membership returns a filter for the documents that the index holds, or nil if it holds all.
func (s IndexSpec) membership() (*match.Filter, error) {
	switch {
	case len(s.PartialFilter) > 0:
		return match.Compile(s.PartialFilter, &expr.Env{Collator: s.Collator()})
	case s.Sparse:
		var anyField bson.A
		for _, f := range fieldsOf(s.Key) {
			anyField = append(anyField, bson.M{f.path: bson.M{"$exists": true}})
		}
		return match.FilterOf(bson.M{"$or": anyField}, nil)
	}
	return nil, nil
}
