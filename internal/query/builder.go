package query

import (
	"encoding/binary"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A builder writes a document or an array. It stops growing at its limit, and says so when finished.
type builder struct {
	kind     bson.Type
	bytes    []byte
	count    int
	limit    int
	overflow bool
}

func newBuilder(kind bson.Type, limit int) *builder {
	return &builder{kind: kind, bytes: make([]byte, 4, 64), limit: limit}
}

func newDocument() *builder { return newBuilder(bson.TypeEmbeddedDocument, rawbson.MaxSize) }
func newArray() *builder    { return newBuilder(bson.TypeArray, rawbson.MaxSize) }

// room is the limit for a value that is being built to go inside this one.
func (b *builder) room() int { return b.limit - len(b.bytes) }

// add appends a field, unless its value is missing. An array ignores the name.
func (b *builder) add(name string, v value) {
	if isMissing(v) {
		return
	}
	if b.kind == bson.TypeArray {
		name = strconv.Itoa(b.count)
	}
	b.count++
	const framing = 3 // the type, the end of the name, and the end of the document
	if b.overflow = b.overflow || len(name)+len(v.Value)+framing > b.room(); !b.overflow {
		b.bytes = append(bsoncore.AppendHeader(b.bytes, bsoncore.Type(v.Type), name), v.Value...)
	}
}

func (b *builder) finish() (value, error) {
	if b.overflow {
		return missing, mongoerr.New(mongoerr.BSONObjectTooLarge, "the result would be a document of over 16 MB")
	}
	b.bytes = append(b.bytes, 0)
	binary.LittleEndian.PutUint32(b.bytes, uint32(len(b.bytes)))
	return value{Type: b.kind, Value: b.bytes}, nil
}

// rebuild copies a document or an array, passing each value through change.
// The builder is left open for more fields.
func rebuild(v value, limit int, change func(name string, old value, room int) (value, error)) (*builder, error) {
	b := newBuilder(v.Type, limit)
	for name, old := range rawbson.Elements(v.Value) {
		changed, err := change(view(name), old, b.room())
		if err != nil {
			return nil, err
		}
		if b.add(view(name), changed); b.overflow {
			break
		}
	}
	return b, nil
}

// transform is rebuild with nothing to add.
func transform(v value, limit int, change func(name string, old value, room int) (value, error)) (value, error) {
	b, err := rebuild(v, limit, change)
	if err != nil {
		return missing, err
	}
	return b.finish()
}

func arrayOf(elements []value) (value, error) {
	b := newArray()
	for _, element := range elements {
		b.add("", element)
	}
	return b.finish()
}

// documentWith returns a document of one field.
func documentWith(name string, v value) bson.Raw {
	return bsoncore.BuildDocument(nil, bsoncore.AppendValueElement(nil, name, bsoncore.Value{Type: bsoncore.Type(v.Type), Data: v.Value}))
}
