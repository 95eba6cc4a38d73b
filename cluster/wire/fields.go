package wire

import (
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const codeMissingField mongoerr.Code = 40414

// fields reads a command, or a document of options inside one. It notes which fields were
// read, so that the others can be refused, and it keeps the first error, so that readers need no checks.
type fields struct {
	owner     string // what errors call the document
	doc       bson.Raw
	sequences []sequence
	read      uint64 // a bit for each field; no command has as many as 64
	err       error
}

func (f *fields) fail(err error) {
	if f.err == nil {
		f.err = err
	}
}

func (f *fields) failf(code mongoerr.Code, format string, args ...any) {
	f.fail(mongoerr.New(code, format, args...))
}

// take returns a field of one of the types, or of any if none is given. A null counts as missing.
func (f *fields) take(name string, types ...bson.Type) (bson.RawValue, bool) {
	position := 0
	for candidate, v := range rawbson.Elements(f.doc) {
		if string(candidate) != name {
			position++
			continue
		}
		f.read |= 1 << position
		if v.Type == bson.TypeNull {
			break
		}
		if len(types) > 0 && !slices.Contains(types, v.Type) {
			f.failf(mongoerr.TypeMismatch, "%s.%s must be of type %s, not %s", f.owner, name, types[0], v.Type)
			break
		}
		return v, true
	}
	return bson.RawValue{}, false
}

// has reports whether a field is there, without counting it as read.
func (f *fields) has(name string) bool {
	t := rawbson.Lookup(f.doc, name).Type
	return t != 0 && t != bson.TypeNull
}

func (f *fields) require(names ...string) {
	for _, name := range names {
		if !f.has(name) {
			f.failf(codeMissingField, "%s needs the field %s", f.owner, name)
		}
	}
}

// ignore accepts fields that can make no difference here.
func (f *fields) ignore(names ...string) {
	for _, name := range names {
		f.take(name)
	}
}

// refuseIfSet accepts switches that are off.
func (f *fields) refuseIfSet(names ...string) {
	for _, name := range names {
		if f.flag(name) {
			f.refuse(name)
		}
	}
}

func (f *fields) refuse(name string) {
	f.fail(mongoerr.Unsupported("the option %s of %s", name, f.owner))
}

// refuseRest refuses the first field that was not read.
func (f *fields) refuseRest() {
	position := 0
	for name := range rawbson.Elements(f.doc) {
		if f.read&(1<<position) == 0 {
			f.refuse(string(name))
			return
		}
		position++
	}
	for _, s := range f.sequences {
		f.refuse(s.name)
	}
}

// within reads a document that lies inside this one, if there is one, by the same rules.
func (f *fields) within(owner string, doc bson.Raw, read func(*fields)) {
	if doc != nil {
		inner := fields{owner: owner, doc: doc}
		read(&inner)
		inner.refuseRest()
		f.fail(inner.err)
	}
}

func (f *fields) text(name string) string {
	if v, ok := f.take(name, bson.TypeString); ok {
		return v.StringValue()
	}
	return ""
}

// flag takes numbers too, as MongoDB does.
func (f *fields) flag(name string) bool {
	v, ok := f.take(name, bson.TypeBoolean, bson.TypeInt32, bson.TypeInt64, bson.TypeDouble)
	if v.Type == bson.TypeBoolean {
		return v.Boolean()
	}
	return ok && v.AsFloat64() != 0
}

func (f *fields) flagOrTrue(name string) bool { return f.flag(name) || !f.has(name) }

// integer drops a fraction, as MongoDB does.
func (f *fields) integer(name string) int64 {
	v, ok := f.take(name, bson.TypeInt64, bson.TypeInt32, bson.TypeDouble)
	switch {
	case !ok:
		return 0
	case v.Type == bson.TypeDouble && !(math.Abs(v.Double()) < math.MaxInt64):
		f.failf(mongoerr.BadValue, "%s.%s must fit a 64-bit integer, and %v does not", f.owner, name, v.Double())
		return 0
	}
	return v.AsInt64()
}

// size reads a number that cannot be negative, and caps it where an int is sure to hold it.
func (f *fields) size(name string) int {
	n := f.integer(name)
	if n < 0 {
		f.failf(mongoerr.BadValue, "%s.%s cannot be negative", f.owner, name)
	}
	return int(min(max(n, 0), math.MaxInt32))
}

func (f *fields) document(name string) bson.Raw {
	v, _ := f.take(name, bson.TypeEmbeddedDocument)
	return v.Value
}

// optional is document for an argument of the Go API, where only a plain nil means none.
func (f *fields) optional(name string) any {
	if doc := f.document(name); doc != nil {
		return doc
	}
	return nil
}

// array returns the elements of an array, each of which must be of one of the types.
func (f *fields) array(name string, types ...bson.Type) (elements []bson.RawValue) {
	array, ok := f.take(name, bson.TypeArray)
	if !ok {
		return nil
	}
	for _, v := range rawbson.Elements(array.Value) {
		if !slices.Contains(types, v.Type) {
			f.failf(mongoerr.TypeMismatch, "each element of %s.%s must be of type %s, not %s", f.owner, name, types[0], v.Type)
			return nil
		}
		if elements = append(elements, v); len(elements) > MaxBatchSize {
			f.fail(batchSizeError(name))
			return nil
		}
	}
	return elements
}

// documents returns an array of documents, whether it came in the body or as a sequence.
func (f *fields) documents(name string) (docs []bson.Raw) {
	if i := slices.IndexFunc(f.sequences, func(s sequence) bool { return s.name == name }); i >= 0 {
		docs = f.sequences[i].docs
		f.sequences = slices.Delete(f.sequences, i, i+1)
		return docs
	}
	for _, v := range f.array(name, bson.TypeEmbeddedDocument) {
		docs = append(docs, v.Value)
	}
	return docs
}

// batch is documents, for a field that needs at least one.
func (f *fields) batch(name string) []bson.Raw {
	docs := f.documents(name)
	if len(docs) == 0 {
		f.fail(batchSizeError(name))
	}
	return docs
}

// hint reads an index's name or key. An empty key is no hint.
func (f *fields) hint() any {
	v, ok := f.take("hint", bson.TypeString, bson.TypeEmbeddedDocument)
	switch {
	case v.Type == bson.TypeString:
		return v.StringValue()
	case !ok || isEmpty(v.Value):
		return nil
	}
	return bson.Raw(v.Value)
}

// simpleCollation accepts the collation that compares bytes, which is the only one there is.
func (f *fields) simpleCollation() {
	collation := f.document("collation")
	if isEmpty(collation) {
		return
	}
	if locale, _ := rawbson.Lookup(collation, "locale").StringValueOK(); locale != "simple" {
		f.refuse("collation")
	}
}

func isEmpty(doc bson.Raw) bool { return doc == nil || len(rawbson.Body(doc)) == 0 }
