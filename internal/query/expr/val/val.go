// Package val makes, tests and compares single BSON values as aggregation sees them.
//
// A value is a bson.RawValue, and the zero one is a missing field. Values are never changed once made,
// so they share bytes freely: with the document they came from, and with the constants here.
package val

import (
	"encoding/binary"
	"math"
	"unsafe"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// Values that need no making.
var (
	Missing       bson.RawValue
	Null          = bson.RawValue{Type: bson.TypeNull}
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

// Document returns a document as a value.
func Document(doc bson.Raw) bson.RawValue {
	return bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: doc}
}

// Text returns the text of a string, symbol or code value without copying it.
func Text(v bson.RawValue) string { return View(rawbson.Text(v)) }

// View reads bytes as a string without copying them.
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

// Len returns the number of fields in a document or of elements in an array.
func Len(v bson.RawValue) int {
	n := 0
	for range rawbson.Elements(v.Value) {
		n++
	}
	return n
}

// Elements returns the values of an array or a document.
func Elements(v bson.RawValue) []bson.RawValue {
	elements := make([]bson.RawValue, 0, Len(v))
	for _, element := range rawbson.Elements(v.Value) {
		elements = append(elements, element)
	}
	return elements
}

// Compare orders two values. Unlike a filter, an expression puts a missing value below null, with undefined.
func Compare(c *collation.Collator, a, b bson.RawValue) int {
	return c.Compare(orUndefined(a), orUndefined(b))
}

// AppendKey appends bytes that are the same for two values exactly when Compare finds them equal.
func AppendKey(c *collation.Collator, dst []byte, v bson.RawValue) []byte {
	return c.Append(dst, orUndefined(v))
}

func orUndefined(v bson.RawValue) bson.RawValue {
	if IsMissing(v) {
		v.Type = bson.TypeUndefined
	}
	return v
}

var typeNames = map[bson.Type]string{
	0: "missing", bson.TypeDouble: "double", bson.TypeString: "string", bson.TypeEmbeddedDocument: "object",
	bson.TypeArray: "array", bson.TypeBinary: "binData", bson.TypeUndefined: "undefined",
	bson.TypeObjectID: "objectId", bson.TypeBoolean: "bool", bson.TypeDateTime: "date", bson.TypeNull: "null",
	bson.TypeRegex: "regex", bson.TypeDBPointer: "dbPointer", bson.TypeJavaScript: "javascript",
	bson.TypeSymbol: "symbol", bson.TypeCodeWithScope: "javascriptWithScope", bson.TypeInt32: "int",
	bson.TypeTimestamp: "timestamp", bson.TypeInt64: "long", bson.TypeDecimal128: "decimal",
	bson.TypeMinKey: "minKey", bson.TypeMaxKey: "maxKey",
}

// TypeName returns MongoDB's name for a type, as $type gives it.
func TypeName(t bson.Type) string { return typeNames[t] }

// TypeNamed is the reverse of TypeName.
func TypeNamed(name string) (bson.Type, bool) {
	for t, known := range typeNames {
		if known == name {
			return t, true
		}
	}
	return 0, false
}
