// Package fields reads a command, or a document of options, so that nothing in it is passed over in silence:
// each field is acted on, ignored on purpose, or refused by name.
package fields

import (
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// MaxBatchSize is the most documents or statements in one command.
const MaxBatchSize = 100_000

// BatchSizeError refuses a list that is empty or too long.
func BatchSizeError(field string) error {
	return mongoerr.New(mongoerr.InvalidLength, "%s must hold 1 to %d documents", field, MaxBatchSize)
}

// A Reader notes which fields were read, so that the others can be refused.
// It keeps the first error, so that its callers need no checks.
type Reader struct {
	Owner     string // what errors call the document
	Doc       bson.Raw
	Sequences []Sequence
	Err       error

	read uint64 // a bit for each field; no command has as many as 64
}

// A Sequence is an array field of a command that is sent beside its body.
type Sequence struct {
	Name string
	Docs []bson.Raw
}

// Read lets read take a document's fields, and refuses those that it leaves.
func Read(owner string, doc bson.Raw, read func(*Reader)) error {
	f := Reader{Owner: owner, Doc: doc}
	read(&f)
	f.RefuseRest()
	return f.Err
}

// IgnoreAll accepts every field.
func (f *Reader) IgnoreAll() { f.read = math.MaxUint64 }

// Fail keeps an error, unless there is one already.
func (f *Reader) Fail(err error) {
	if f.Err == nil {
		f.Err = err
	}
}

func (f *Reader) Failf(code mongoerr.Code, format string, args ...any) {
	f.Fail(mongoerr.New(code, format, args...))
}

// Take returns a field of one of the types, or of any if none is given. A null counts as missing.
func (f *Reader) Take(name string, types ...bson.Type) (bson.RawValue, bool) {
	position := 0
	for candidate, v := range rawbson.Elements(f.Doc) {
		if string(candidate) != name {
			position++
			continue
		}
		f.read |= 1 << position
		if v.Type == bson.TypeNull {
			break
		}
		if len(types) > 0 && !slices.Contains(types, v.Type) {
			f.Failf(mongoerr.TypeMismatch, "%s.%s must be of type %s, not %s", f.Owner, name, types[0], v.Type)
			break
		}
		return v, true
	}
	return bson.RawValue{}, false
}

// Has reports whether a field is there, without counting it as read.
func (f *Reader) Has(name string) bool {
	t := rawbson.Lookup(f.Doc, name).Type
	return t != 0 && t != bson.TypeNull
}

func (f *Reader) Require(names ...string) {
	for _, name := range names {
		if !f.Has(name) {
			f.Failf(mongoerr.IDLFailedToParse, "%s needs the field %s", f.Owner, name)
		}
	}
}

// Ignore accepts fields that can make no difference here.
func (f *Reader) Ignore(names ...string) {
	for _, name := range names {
		f.Take(name)
	}
}

// RefuseIfSet accepts switches that are off.
func (f *Reader) RefuseIfSet(names ...string) {
	for _, name := range names {
		if f.Flag(name) {
			f.Refuse(name)
		}
	}
}

func (f *Reader) Refuse(name string) {
	f.Fail(mongoerr.Unsupported("the option %s of %s", name, f.Owner))
}

// RefuseRest refuses the first field that was not read.
func (f *Reader) RefuseRest() {
	position := 0
	for name := range rawbson.Elements(f.Doc) {
		if f.read&(1<<position) == 0 {
			f.Refuse(string(name))
			return
		}
		position++
	}
	for _, s := range f.Sequences {
		f.Refuse(s.Name)
	}
}

// Rest reads all the fields that have not been read, as a document.
func (f *Reader) Rest() bson.Raw {
	var rest rawbson.Object
	position := 0
	for name, v := range rawbson.Elements(f.Doc) {
		if f.read&(1<<position) == 0 {
			rest = rest.Value(string(name), v)
		}
		position++
	}
	f.IgnoreAll()
	return rest.Raw()
}

// Within reads a document that lies inside this one, if there is one, by the same rules.
func (f *Reader) Within(owner string, doc bson.Raw, read func(*Reader)) {
	if doc != nil {
		f.Fail(Read(owner, doc, read))
	}
}

func (f *Reader) Text(name string) string {
	if v, ok := f.Take(name, bson.TypeString); ok {
		return v.StringValue()
	}
	return ""
}

// Flag takes numbers too, as MongoDB does.
func (f *Reader) Flag(name string) bool {
	v, ok := f.Take(name, bson.TypeBoolean, bson.TypeInt32, bson.TypeInt64, bson.TypeDouble)
	if v.Type == bson.TypeBoolean {
		return v.Boolean()
	}
	return ok && v.AsFloat64() != 0
}

func (f *Reader) FlagOrTrue(name string) bool { return f.Flag(name) || !f.Has(name) }

// Integer drops a fraction, as MongoDB does.
func (f *Reader) Integer(name string) int64 {
	v, ok := f.Take(name, bson.TypeInt64, bson.TypeInt32, bson.TypeDouble)
	switch {
	case !ok:
		return 0
	case v.Type == bson.TypeDouble && !(math.Abs(v.Double()) < math.MaxInt64):
		f.Failf(mongoerr.BadValue, "%s.%s must fit a 64-bit integer, and %v does not", f.Owner, name, v.Double())
		return 0
	}
	return v.AsInt64()
}

// Size reads a number that cannot be negative, and caps it where an int is sure to hold it.
func (f *Reader) Size(name string) int {
	n := f.Integer(name)
	if n < 0 {
		f.Failf(mongoerr.BadValue, "%s.%s cannot be negative", f.Owner, name)
	}
	return int(min(max(n, 0), math.MaxInt32))
}

func (f *Reader) Document(name string) bson.Raw {
	v, _ := f.Take(name, bson.TypeEmbeddedDocument)
	return v.Value
}

// Optional is Document for an argument of the Go API, where only a plain nil means none.
func (f *Reader) Optional(name string) any {
	if doc := f.Document(name); doc != nil {
		return doc
	}
	return nil
}

// Array returns the elements of an array, each of which must be of one of the types.
func (f *Reader) Array(name string, types ...bson.Type) (elements []bson.RawValue) {
	array, ok := f.Take(name, bson.TypeArray)
	if !ok {
		return nil
	}
	for _, v := range rawbson.Elements(array.Value) {
		if !slices.Contains(types, v.Type) {
			f.Failf(mongoerr.TypeMismatch, "each element of %s.%s must be of type %s, not %s", f.Owner, name, types[0], v.Type)
			return nil
		}
		if elements = append(elements, v); len(elements) > MaxBatchSize {
			f.Fail(BatchSizeError(name))
			return nil
		}
	}
	return elements
}

// Documents returns an array of documents, whether it came in the body or as a sequence.
func (f *Reader) Documents(name string) (docs []bson.Raw) {
	if i := slices.IndexFunc(f.Sequences, func(s Sequence) bool { return s.Name == name }); i >= 0 {
		docs = f.Sequences[i].Docs
		f.Sequences = slices.Delete(f.Sequences, i, i+1)
		return docs
	}
	for _, v := range f.Array(name, bson.TypeEmbeddedDocument) {
		docs = append(docs, v.Value)
	}
	return docs
}
