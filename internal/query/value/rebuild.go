package value

import (
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A Copy is a document or an array that [Rebuild] has written, and that is still open for more fields.
type Copy struct {
	Builder
	kind bson.Type
}

func newCopy(kind bson.Type, limit int) *Copy {
	return &Copy{Builder: Builder{margin: MaxSize - limit}, kind: kind}
}

// Add appends a field, unless its value is missing. An array ignores the name.
func (b *Copy) Add(name string, v bson.RawValue) {
	if b.kind == bson.TypeArray && !IsMissing(v) {
		b.Push(v)
		return
	}
	b.Field(name, v)
}

// Finish returns what was built. Past its limit, it fails as a write does.
func (b *Copy) Finish() (bson.RawValue, error) {
	switch {
	case b.Full():
		return Missing, mongoerr.New(mongoerr.BSONObjectTooLarge, "the result would be a document of over 16 MB")
	case b.kind == bson.TypeArray:
		return b.Array()
	}
	return b.Document()
}

// A Change returns a field's new value, or a missing one to drop it. It may build up to room bytes.
type Change func(name string, old bson.RawValue, room int) (bson.RawValue, error)

// Rebuild copies a document or an array, passing each value through change. The result may take up to limit bytes.
func Rebuild(v bson.RawValue, limit int, change Change) (*Copy, error) {
	b := newCopy(v.Type, limit)
	for name, old := range rawbson.Elements(v.Value) {
		changed, err := change(View(name), old, b.Room())
		if err != nil {
			return nil, err
		}
		b.Add(View(name), changed)
		if b.Full() {
			break
		}
	}
	return b, nil
}

// Transform is [Rebuild] with nothing to add.
func Transform(v bson.RawValue, limit int, change Change) (bson.RawValue, error) {
	b, err := Rebuild(v, limit, change)
	if err != nil {
		return Missing, err
	}
	return b.Finish()
}

// StorableArray is [Array] with the limit of a stored document.
func StorableArray(elements []bson.RawValue) (bson.RawValue, error) {
	b := newCopy(bson.TypeArray, rawbson.MaxSize)
	for _, element := range elements {
		b.Add("", element)
	}
	return b.Finish()
}

// DocumentWith returns a document of one field.
func DocumentWith(name string, v bson.RawValue) bson.Raw {
	return bsoncore.BuildDocument(nil, bsoncore.AppendHeader(nil, bsoncore.Type(v.Type), name), v.Value)
}
