// Package value makes, tests and builds the raw BSON values that filters, updates, expressions and stages work on.
//
// A value is a bson.RawValue, and the zero one is a missing field. Values are never changed once made,
// so they share bytes freely: with the document they came from, and with the constants here.
package value

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"
	"unsafe"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// Values that need no making.
var (
	Missing       bson.RawValue
	Null          = bson.RawValue{Type: bson.TypeNull}
	Undefined     = bson.RawValue{Type: bson.TypeUndefined}
	MinKey        = bson.RawValue{Type: bson.TypeMinKey}
	MaxKey        = bson.RawValue{Type: bson.TypeMaxKey}
	Zero          = Int32(0)
	True          = bson.RawValue{Type: bson.TypeBoolean, Value: []byte{1}}
	False         = bson.RawValue{Type: bson.TypeBoolean, Value: []byte{0}}
	EmptyDocument = Document(bson.Raw{5, 0, 0, 0, 0})
	EmptyArray    = bson.RawValue{Type: bson.TypeArray, Value: EmptyDocument.Value}
)

// smallIntegers holds the encodings of 0 to 255, which most counts and parts of dates are.
var smallIntegers = func() (table [256][4]byte) {
	for i := range table {
		table[i][0] = byte(i)
	}
	return table
}()

// Bool returns a boolean.
func Bool(b bool) bson.RawValue {
	if b {
		return True
	}
	return False
}

// Int32 returns a 32-bit integer.
func Int32(n int32) bson.RawValue {
	if n >= 0 && int(n) < len(smallIntegers) {
		return bson.RawValue{Type: bson.TypeInt32, Value: smallIntegers[n][:]}
	}
	return bson.RawValue{Type: bson.TypeInt32, Value: binary.LittleEndian.AppendUint32(make([]byte, 0, 4), uint32(n))}
}

// Int64 returns a 64-bit integer.
func Int64(n int64) bson.RawValue { return eightBytes(bson.TypeInt64, uint64(n)) }

// Double returns a double.
func Double(f float64) bson.RawValue { return eightBytes(bson.TypeDouble, math.Float64bits(f)) }

// Date returns the date that is so many milliseconds after 1970 began.
func Date(millis int64) bson.RawValue { return eightBytes(bson.TypeDateTime, uint64(millis)) }

// Timestamp returns a timestamp.
func Timestamp(t bson.Timestamp) bson.RawValue {
	return eightBytes(bson.TypeTimestamp, uint64(t.T)<<32|uint64(t.I))
}

func eightBytes(kind bson.Type, bits uint64) bson.RawValue {
	return bson.RawValue{Type: kind, Value: binary.LittleEndian.AppendUint64(make([]byte, 0, 8), bits)}
}

// String returns a string.
func String(s string) bson.RawValue {
	return bson.RawValue{Type: bson.TypeString, Value: bsoncore.AppendString(make([]byte, 0, len(s)+5), s)}
}

// Regex returns a regular expression.
func Regex(text, options string) bson.RawValue {
	return bson.RawValue{Type: bson.TypeRegex, Value: bsoncore.AppendRegex(nil, text, options)}
}

// Document returns a document as a value.
func Document(doc bson.Raw) bson.RawValue {
	return bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: doc}
}

// Text returns the text of a string, symbol or code value without copying it.
func Text(v bson.RawValue) string { return View(rawbson.Text(v)) }

// View reads bytes as a string without copying them. Clone it before handing it out.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// IsMissing reports whether v stands for a field that is not there.
func IsMissing(v bson.RawValue) bool { return v.Type == 0 }

// IsNullish reports whether v is missing, null or undefined, which most operators treat alike.
func IsNullish(v bson.RawValue) bool {
	return v.Type == 0 || v.Type == bson.TypeNull || v.Type == bson.TypeUndefined
}

// IsDocument reports whether v is a document.
func IsDocument(v bson.RawValue) bool { return v.Type == bson.TypeEmbeddedDocument }

// IsArray reports whether v is an array.
func IsArray(v bson.RawValue) bool { return v.Type == bson.TypeArray }

// IsString reports whether v is a string.
func IsString(v bson.RawValue) bool { return v.Type == bson.TypeString }

// OrNull returns null in place of a missing value.
func OrNull(v bson.RawValue) bson.RawValue {
	if IsMissing(v) {
		return Null
	}
	return v
}

// FieldCount returns the number of fields in a document or of elements in an array.
func FieldCount(doc []byte) int {
	n := 0
	for range rawbson.Elements(doc) {
		n++
	}
	return n
}

// ElementsOf returns the values of an array or a document.
func ElementsOf(v bson.RawValue) []bson.RawValue {
	elements := make([]bson.RawValue, 0, FieldCount(v.Value))
	for _, element := range rawbson.Elements(v.Value) {
		elements = append(elements, element)
	}
	return elements
}

// IsEmpty reports whether a document or an array has nothing in it, or is nil.
func IsEmpty(doc []byte) bool { return len(doc) <= len(EmptyDocument.Value) }

// IsNaN reports whether v is a double or a decimal that is not a number.
func IsNaN(v bson.RawValue) bool {
	switch v.Type {
	case bson.TypeDouble:
		return math.IsNaN(math.Float64frombits(binary.LittleEndian.Uint64(v.Value)))
	case bson.TypeDecimal128:
		return v.Decimal128().IsNaN()
	}
	return false
}

// Equal is order.Compare(a, b) == 0, so a missing value equals null, as it does in a filter.
// It has a short cut for types that have one encoding of each value.
func Equal(a, b bson.RawValue) bool {
	if a.Type == b.Type {
		switch a.Type {
		case bson.TypeInt32, bson.TypeInt64, bson.TypeString, bson.TypeObjectID, bson.TypeDateTime:
			return bytes.Equal(a.Value, b.Value)
		}
	}
	return order.Compare(a, b) == 0
}

// FirstField returns the first field of a document, or a missing value if it has none.
func FirstField(doc []byte) (string, bson.RawValue) {
	for name, v := range rawbson.Elements(doc) {
		return View(name), v
	}
	return "", Missing
}

// Position reads a path component as a place in an array: digits, with no leading zero.
func Position(name string) (int, bool) {
	if name == "" || name[0] < '0' || name[0] > '9' || name[0] == '0' && len(name) > 1 {
		return 0, false
	}
	n, err := strconv.Atoi(name)
	return n, err == nil
}
