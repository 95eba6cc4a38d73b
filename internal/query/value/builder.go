package value

import (
	"encoding/binary"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A Builder writes a document or an array. It stops growing at its limit, and says so when finished.
type Builder struct {
	kind     bson.Type
	bytes    []byte
	Count    int
	limit    int
	Overflow bool
}

// NewBuilder starts a document or an array of at most limit bytes.
func NewBuilder(kind bson.Type, limit int) *Builder {
	return &Builder{kind: kind, bytes: make([]byte, 4, 64), limit: limit}
}

// NewDocument starts a document that can be stored.
func NewDocument() *Builder { return NewBuilder(bson.TypeEmbeddedDocument, rawbson.MaxSize) }

// NewArray starts an array that can be stored.
func NewArray() *Builder { return NewBuilder(bson.TypeArray, rawbson.MaxSize) }

// Room is the limit for a value that is being built to go inside this one.
func (b *Builder) Room() int { return b.limit - len(b.bytes) }

// Add appends a field, unless its value is missing. An array ignores the name.
func (b *Builder) Add(name string, v bson.RawValue) {
	if IsMissing(v) {
		return
	}
	if b.kind == bson.TypeArray {
		name = strconv.Itoa(b.Count)
	}
	b.Count++
	const framing = 3 // the type, the end of the name, and the end of the document
	b.Overflow = b.Overflow || len(name)+len(v.Value)+framing > b.Room()
	if !b.Overflow {
		b.bytes = append(bsoncore.AppendHeader(b.bytes, bsoncore.Type(v.Type), name), v.Value...)
	}
}

// Finish returns what was built.
func (b *Builder) Finish() (bson.RawValue, error) {
	if b.Overflow {
		return Missing, mongoerr.New(mongoerr.BSONObjectTooLarge, "the result would be a document of over 16 MB")
	}
	b.bytes = append(b.bytes, 0)
	binary.LittleEndian.PutUint32(b.bytes, uint32(len(b.bytes)))
	return bson.RawValue{Type: b.kind, Value: b.bytes}, nil
}

// A Change returns a field's new value, or a missing one to drop it. It may build up to room bytes.
type Change func(name string, old bson.RawValue, room int) (bson.RawValue, error)

// Rebuild copies a document or an array, passing each value through change.
// The builder is left open for more fields.
func Rebuild(v bson.RawValue, limit int, change Change) (*Builder, error) {
	b := NewBuilder(v.Type, limit)
	for name, old := range rawbson.Elements(v.Value) {
		changed, err := change(View(name), old, b.Room())
		if err != nil {
			return nil, err
		}
		b.Add(View(name), changed)
		if b.Overflow {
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

// ArrayOf returns an array of the elements.
func ArrayOf(elements []bson.RawValue) (bson.RawValue, error) {
	b := NewArray()
	for _, element := range elements {
		b.Add("", element)
	}
	return b.Finish()
}

// DocumentWith returns a document of one field.
func DocumentWith(name string, v bson.RawValue) bson.Raw {
	return bsoncore.BuildDocument(nil, bsoncore.AppendHeader(nil, bsoncore.Type(v.Type), name), v.Value)
}
