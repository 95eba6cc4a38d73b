package value

import (
	"encoding/binary"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// MaxSize is the most bytes in a computed value. It is more than a stored document holds,
// since a later step may reduce the value.
const MaxSize = 64 << 20

// ErrTooLarge refuses a value of over MaxSize bytes.
var ErrTooLarge = mongoerr.New(mongoerr.ExceededMemoryLimit, "a computed value would take over %d MB", MaxSize>>20)

// A Builder writes one document, with Field and Document, or one array, with Push and Array.
// It stops growing at its limit, and says so when it is finished. The zero Builder is ready to use.
type Builder struct {
	margin int // how far below MaxSize the limit is
	bytes  []byte
	count  int
	full   bool
}

// Grow makes room for a result of size bytes. Call it first, or not at all.
func (b *Builder) Grow(size int) { b.bytes = make([]byte, 4, max(min(size, MaxSize), 8)) }

// Len returns the number of fields or elements so far.
func (b *Builder) Len() int { return b.count }

// Room returns how many more bytes fit.
func (b *Builder) Room() int { return MaxSize - b.margin - max(len(b.bytes), 4) }

// Full reports whether the limit was passed, so that there is no use in going on.
func (b *Builder) Full() bool { return b.full }

// Field appends a field, unless its value is missing.
func (b *Builder) Field(name string, v bson.RawValue) {
	if IsMissing(v) {
		return
	}
	const framing = 3 // the type, the end of the name, and the end of the document
	b.full = b.full || len(name)+len(v.Value)+framing > b.Room()
	if b.full {
		return
	}
	if b.bytes == nil {
		b.Grow(64 + len(v.Value))
	}
	b.bytes = append(b.bytes, byte(v.Type))
	b.bytes = append(b.bytes, name...)
	b.bytes = append(b.bytes, 0)
	b.bytes = append(b.bytes, v.Value...)
	b.count++
}

// Push appends an element. A missing one becomes null.
func (b *Builder) Push(v bson.RawValue) {
	var digits [20]byte
	b.Field(View(strconv.AppendInt(digits[:0], int64(b.count), 10)), OrNull(v))
}

// Document returns the fields as a document.
func (b *Builder) Document() (bson.RawValue, error) { return b.finish(bson.TypeEmbeddedDocument) }

// Array returns the elements as an array.
func (b *Builder) Array() (bson.RawValue, error) { return b.finish(bson.TypeArray) }

func (b *Builder) finish(kind bson.Type) (bson.RawValue, error) {
	if b.full {
		return Missing, ErrTooLarge
	}
	if b.bytes == nil {
		return bson.RawValue{Type: kind, Value: EmptyDocument.Value}, nil
	}
	closed := append(b.bytes, 0)
	binary.LittleEndian.PutUint32(closed, uint32(len(closed)))
	return bson.RawValue{Type: kind, Value: closed}, nil
}

// Array returns an array of the elements.
func Array(elements ...bson.RawValue) (bson.RawValue, error) {
	size := 5
	for _, element := range elements {
		size += 4 + len(element.Value)
	}
	var b Builder
	b.Grow(size)
	for _, element := range elements {
		b.Push(element)
	}
	return b.Array()
}
