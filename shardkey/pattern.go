// Package shardkey turns documents into shard keys, and filters into the ranges of keys they can match.
//
// A [Pattern] names the fields that decide where a document lives. It gives each document a [Key]:
// the values of those fields, with a hashed field replaced by its hash and a missing one by null.
// Keys sort field by field in BSON's order, and a chunk is a range of them.
//
// [Pattern.Ranges] answers the question that decides how a query scales: which keys could this filter
// match? Equality on the whole key allows one. A filter that says nothing of the key's first field
// allows them all, and so has to go to every shard.
package shardkey

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/hash"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// MaxFields is the most fields that a shard key can have, because no index can have more.
const MaxFields = 32

const codeTooManyFields mongoerr.Code = 13103

// A Field is one part of a [Pattern].
type Field struct {
	Path   string // dotted, as in "address.city"
	Hashed bool
}

// A Pattern is the definition of a shard key, such as {region: 1, user: "hashed"}.
// It is immutable and cheap to copy. The zero value has no fields, and stands for "not sharded".
type Pattern struct{ fields []field }

type field struct {
	Field
	steps []string // Path, cut at its dots
}

// Parse reads a pattern as it is typed in the shell, or as JSON.
func Parse(text string) (Pattern, error) {
	doc, err := rawbson.ParseShell(text)
	if err != nil {
		example := `{region: 1, user: "hashed"}`
		if name := strings.TrimSpace(text); name != "" && len(name) < 100 && !strings.ContainsAny(name, "{}[]:,'\" ") {
			example = fmt.Sprintf(`{%s: 1} or {%[1]s: "hashed"}`, name)
		}
		return Pattern{}, fmt.Errorf("%.100q is not a shard key such as %s: %w", text, example, err)
	}
	return FromDocument(doc)
}

// MustParse is [Parse] for a pattern written in a program. It panics if the pattern is wrong.
func MustParse(text string) Pattern {
	p, err := Parse(text)
	if err != nil {
		panic(err)
	}
	return p
}

// FromDocument reads a pattern from a bson.D, a bson.Raw or a struct. A Go map will do for one
// field only: it has no order, and the order of a key's fields matters.
func FromDocument(doc any) (Pattern, error) {
	if err := rawbson.CheckOrdered(doc, "a shard key"); err != nil {
		return Pattern{}, err
	}
	raw, err := rawbson.From(doc)
	if err != nil {
		return Pattern{}, err
	}
	var p Pattern
	for name, value := range rawbson.Elements(raw) {
		f, err := parseField(string(name), value)
		switch {
		case err != nil:
			return Pattern{}, err
		case f.Hashed && p.HashedField() >= 0:
			return Pattern{}, refuse("only one field can be hashed, and %q is the second", f.Path)
		case p.index(f.Path) >= 0:
			return Pattern{}, refuse("the field %q appears twice", f.Path)
		case len(p.fields) == MaxFields:
			return Pattern{}, mongoerr.New(codeTooManyFields, "bad shard key: it has more than %d fields", MaxFields)
		}
		p.fields = append(p.fields, f)
	}
	if p.IsZero() {
		return Pattern{}, refuse("it needs at least one field, as in {customer: 1}")
	}
	return p, nil
}

func parseField(path string, kind bson.RawValue) (field, error) {
	f := field{Field{Path: path}, strings.Split(path, ".")}
	for i, step := range f.steps {
		inDBRef := i > 0 && rawbson.IsReferenceField(step)
		if step == "" || (step[0] == '$' && !inDBRef) {
			return f, refuse("no part of the path %.100q may be empty or begin with $", path)
		}
	}
	text, _ := kind.StringValueOK()
	f.Hashed = text == "hashed"
	if !f.Hashed && !isOne(kind) {
		return f, refuse(`the field %.100q must be 1 (ranged) or "hashed", not %.100s`, path, rawbson.Format(kind))
	}
	return f, nil
}

// isOne reads a number as MongoDB does here and in a hash: made whole first, so that 1.5 is 1.
func isOne(v bson.RawValue) bool { return v.IsNumber() && hash.Raw(v) == hash.Raw(ascending) }

var (
	ascending = bson.RawValue{Type: bson.TypeInt32, Value: bsoncore.AppendInt32(nil, 1)}
	hashed    = bson.RawValue{Type: bson.TypeString, Value: bsoncore.AppendString(nil, "hashed")}
)

func refuse(format string, args ...any) error {
	return mongoerr.New(mongoerr.BadValue, "bad shard key: "+format, args...)
}

func (p Pattern) index(path string) int {
	return slices.IndexFunc(p.fields, func(f field) bool { return f.Path == path })
}

// Fields returns the pattern's fields, in order.
func (p Pattern) Fields() []Field {
	fields := make([]Field, len(p.fields))
	for i, f := range p.fields {
		fields[i] = f.Field
	}
	return fields
}

// Paths yields the path of each field, in order. Unlike Fields, it allocates nothing.
func (p Pattern) Paths() iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range p.fields {
			if !yield(p.fields[i].Path) {
				return
			}
		}
	}
}

// HashedField returns the position of the hashed field, or -1 if there is none.
func (p Pattern) HashedField() int {
	return slices.IndexFunc(p.fields, func(f field) bool { return f.Hashed })
}

// IsZero reports whether p has no fields.
func (p Pattern) IsZero() bool { return len(p.fields) == 0 }

// Equal reports whether the patterns have the same fields, in the same order, hashed alike.
func (p Pattern) Equal(other Pattern) bool {
	return slices.EqualFunc(p.fields, other.fields, func(a, b field) bool { return a.Field == b.Field })
}

// HasPrefix reports whether p begins with all the fields of prefix, as a refined key does.
func (p Pattern) HasPrefix(prefix Pattern) bool {
	return len(prefix.fields) <= len(p.fields) && prefix.Equal(Pattern{p.fields[:len(prefix.fields)]})
}

// Document returns the pattern as shardCollection takes it.
func (p Pattern) Document() bson.Raw {
	kinds := make([]bson.RawValue, len(p.fields))
	for i, f := range p.fields {
		kinds[i] = ascending
		if f.Hashed {
			kinds[i] = hashed
		}
	}
	return p.appendDocument(nil, kinds)
}

// appendDocument appends the document that gives each of p's fields its value.
func (p Pattern) appendDocument(dst []byte, values []bson.RawValue) []byte {
	start, dst := bsoncore.ReserveLength(dst)
	for i, v := range values {
		dst = append(bsoncore.AppendHeader(dst, bsoncore.Type(v.Type), p.fields[i].Path), v.Value...)
	}
	return rawbson.End(dst, start)
}

// String prints the pattern as the shell does. [Parse] reads it back.
func (p Pattern) String() string { return rawbson.FormatDocument(p.Document()) }

// MarshalJSON writes an object such as {"region":1,"user":"hashed"}.
func (p Pattern) MarshalJSON() ([]byte, error) {
	return bson.MarshalExtJSON(p.Document(), false, false)
}

// UnmarshalJSON reads what [Pattern.MarshalJSON] writes.
func (p *Pattern) UnmarshalJSON(data []byte) (err error) {
	if text := string(data); text != "null" && text != "{}" {
		*p, err = Parse(text)
	}
	return err
}

// MarshalBSON lets a pattern stand wherever a document does, as in a command for the driver.
func (p Pattern) MarshalBSON() ([]byte, error) { return p.Document(), nil }
