package rawbson

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// From turns whatever the driver takes as a document into valid BSON that MongoDB would store.
// Bytes are not copied, nil is the empty document, and the keys of Go maps are sorted.
func From(doc any) (bson.Raw, error) { return stored.from(doc) }

// FromCommand is [From] with the looser limits of commands and filters. A nil bson.Raw is empty too.
func FromCommand(doc any) (bson.Raw, error) {
	if raw, ok := doc.(bson.Raw); ok && raw == nil {
		return command.from(nil)
	}
	return command.from(doc)
}

// ValueOf encodes one Go value as [From] would inside a document.
func ValueOf(v any) (bson.RawValue, error) {
	doc, err := command.appendElement(make([]byte, 4, 32), "", v, 1)
	if err != nil {
		return bson.RawValue{}, err
	}
	doc = End(doc, 0)
	if err := command.validate(doc); err != nil {
		return bson.RawValue{}, err
	}
	return Lookup(doc, ""), nil
}

func (l limits) from(doc any) (bson.Raw, error) {
	raw, isBytes := doc.(bson.Raw)
	if !isBytes {
		var err error
		if raw, err = l.encode(doc); err != nil {
			return nil, err
		}
	}
	if err := l.validate(raw); err != nil {
		return nil, err
	}
	return raw, nil
}

func (l limits) encode(doc any) ([]byte, error) {
	switch doc := doc.(type) {
	case nil:
		return End(make([]byte, 4, emptySize), 0), nil
	case []byte:
		return doc, nil
	case bsoncore.Document:
		return doc, nil
	case bson.M:
		if doc == nil {
			return l.encode(nil)
		}
	case bson.D:
		if doc == nil {
			return l.encode(nil)
		}
	case map[string]any:
		return l.encode(bson.M(doc))
	}
	encoded, t, err := l.appendValue(make([]byte, 0, usualSize), doc, 0)
	if err == nil && t != bson.TypeEmbeddedDocument {
		err = mongoerr.New(mongoerr.TypeMismatch, "this %T is not a document; pass a bson.D, bson.M, bson.Raw or struct", doc)
	}
	return encoded, err
}

// usualSize holds most filters and small documents without growing.
const usualSize = 128

// appendElement appends a field to a document at the given level.
func (l limits) appendElement(dst []byte, name string, v any, level int) ([]byte, error) {
	switch {
	case level > l.depth:
		return nil, l.tooDeep()
	case len(dst) > l.size:
		return nil, l.tooLarge()
	case strings.IndexByte(name, 0) >= 0:
		return nil, mongoerr.New(mongoerr.BadValue, "the field name %.100q holds a zero byte, which BSON cannot store", name)
	}
	at := len(dst)
	dst, t, err := l.appendValue(append(append(append(dst, 0), name...), 0), v, level)
	if err != nil {
		return nil, err
	}
	dst[at] = byte(t)
	return dst, nil
}

// appendValue encodes the types that filters and documents are mostly made of, and leaves the rest
// to the driver, which gives the same bytes by reflection.
func (l limits) appendValue(dst []byte, v any, level int) ([]byte, bson.Type, error) {
	switch v := v.(type) {
	case nil:
		return dst, bson.TypeNull, nil
	case int:
		if v < math.MinInt32 || v > math.MaxInt32 {
			return bsoncore.AppendInt64(dst, int64(v)), bson.TypeInt64, nil
		}
		return bsoncore.AppendInt32(dst, int32(v)), bson.TypeInt32, nil
	case int32:
		return bsoncore.AppendInt32(dst, v), bson.TypeInt32, nil
	case int64:
		return bsoncore.AppendInt64(dst, v), bson.TypeInt64, nil
	case float64:
		return bsoncore.AppendDouble(dst, v), bson.TypeDouble, nil
	case string:
		return bsoncore.AppendString(dst, v), bson.TypeString, nil
	case bool:
		return bsoncore.AppendBoolean(dst, v), bson.TypeBoolean, nil
	case bson.ObjectID:
		return append(dst, v[:]...), bson.TypeObjectID, nil
	case bson.DateTime:
		return bsoncore.AppendInt64(dst, int64(v)), bson.TypeDateTime, nil
	case time.Time:
		return bsoncore.AppendInt64(dst, int64(bson.NewDateTimeFromTime(v))), bson.TypeDateTime, nil
	case bson.MinKey:
		return dst, bson.TypeMinKey, nil
	case bson.MaxKey:
		return dst, bson.TypeMaxKey, nil
	case bson.Binary:
		return bsoncore.AppendBinary(dst, v.Subtype, v.Data), bson.TypeBinary, nil
	case bson.RawValue:
		return append(dst, v.Value...), v.Type, l.checkValue(v, level)
	case bson.Raw:
		return append(dst, v...), bson.TypeEmbeddedDocument, l.document(v, level+1)
	case bson.D:
		return l.appendFields(dst, v, level+1)
	case bson.M:
		return l.appendMap(dst, v, level+1)
	case map[string]any:
		return l.appendMap(dst, v, level+1)
	case bson.A:
		return l.appendArray(dst, v, level+1)
	case []any:
		return l.appendArray(dst, v, level+1)
	}
	return appendReflected(dst, v)
}

// checkValue refuses bytes that are not exactly one value: spliced in, they could pass for other fields.
func (l limits) checkValue(v bson.RawValue, level int) error {
	size := int(fixedSize[v.Type]) - 1
	var err error
	if size < 0 {
		size, err = l.variable(v.Type, v.Value, level)
	}
	if err == nil && size != len(v.Value) {
		return invalid("a raw value of type %#02x is malformed or of no known type", byte(v.Type))
	}
	return err
}

func (l limits) appendFields(dst []byte, fields bson.D, level int) (_ []byte, _ bson.Type, err error) {
	if fields == nil {
		return dst, bson.TypeNull, nil
	}
	start, dst := bsoncore.ReserveLength(dst)
	for _, field := range fields {
		if dst, err = l.appendElement(dst, field.Key, field.Value, level); err != nil {
			return nil, 0, err
		}
	}
	return End(dst, start), bson.TypeEmbeddedDocument, nil
}

func (l limits) appendMap(dst []byte, m map[string]any, level int) ([]byte, bson.Type, error) {
	if m == nil {
		return dst, bson.TypeNull, nil
	}
	fields := make(bson.D, 0, 8)
	for name, v := range m {
		fields = append(fields, bson.E{Key: name, Value: v})
		if len(fields) == len(m) { // spares scanning the empty slots
			break
		}
	}
	slices.SortFunc(fields, func(a, b bson.E) int { return strings.Compare(a.Key, b.Key) })
	return l.appendFields(dst, fields, level)
}

func (l limits) appendArray(dst []byte, values []any, level int) (_ []byte, _ bson.Type, err error) {
	if values == nil {
		return dst, bson.TypeNull, nil
	}
	start, dst := bsoncore.ReserveLength(dst)
	for i, v := range values {
		if dst, err = l.appendElement(dst, strconv.Itoa(i), v, level); err != nil {
			return nil, 0, err
		}
	}
	return End(dst, start), bson.TypeArray, nil
}

// CheckOrdered refuses a Go map of several fields where their order matters, since it has none.
func CheckOrdered(doc any, what string) error {
	if v := reflect.ValueOf(doc); v.Kind() == reflect.Map && v.Len() > 1 {
		return mongoerr.New(mongoerr.BadValue, "the fields of %s need an order, and a Go map has none; use a bson.D", what)
	}
	return nil
}
