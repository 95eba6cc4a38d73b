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

func NewBuilder(kind bson.Type, limit int) *Builder {
	return &Builder{kind: kind, bytes: make([]byte, 4, 64), limit: limit}
}

func NewDocument() *Builder { return NewBuilder(bson.TypeEmbeddedDocument, rawbson.MaxSize) }
func NewArray() *Builder    { return NewBuilder(bson.TypeArray, rawbson.MaxSize) }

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
	if b.Overflow = b.Overflow || len(name)+len(v.Value)+framing > b.Room(); !b.Overflow {
		b.bytes = append(bsoncore.AppendHeader(b.bytes, bsoncore.Type(v.Type), name), v.Value...)
	}
}

func (b *Builder) Finish() (bson.RawValue, error) {
	if b.Overflow {
		return Missing, mongoerr.New(mongoerr.BSONObjectTooLarge, "the result would be a document of over 16 MB")
	}
	b.bytes = append(b.bytes, 0)
	binary.LittleEndian.PutUint32(b.bytes, uint32(len(b.bytes)))
	return bson.RawValue{Type: b.kind, Value: b.bytes}, nil
}

// Rebuild copies a document or an array, passing each value through change.
// The builder is left open for more fields.
func Rebuild(v bson.RawValue, limit int, change func(name string, old bson.RawValue, room int) (bson.RawValue, error)) (*Builder, error) {
	b := NewBuilder(v.Type, limit)
	for name, old := range rawbson.Elements(v.Value) {
		changed, err := change(View(name), old, b.Room())
		if err != nil {
			return nil, err
		}
		if b.Add(View(name), changed); b.Overflow {
			break
		}
	}
	return b, nil
}

// Transform is rebuild with nothing to add.
func Transform(v bson.RawValue, limit int, change func(name string, old bson.RawValue, room int) (bson.RawValue, error)) (bson.RawValue, error) {
	b, err := Rebuild(v, limit, change)
	if err != nil {
		return Missing, err
	}
	return b.Finish()
}

func ArrayOf(elements []bson.RawValue) (bson.RawValue, error) {
	b := NewArray()
	for _, element := range elements {
		b.Add("", element)
	}
	return b.Finish()
}

// DocumentWith returns a document of one field.
func DocumentWith(name string, v bson.RawValue) bson.Raw {
	return bsoncore.BuildDocument(nil, bsoncore.AppendValueElement(nil, name, bsoncore.Value{Type: bsoncore.Type(v.Type), Data: v.Value}))
}
