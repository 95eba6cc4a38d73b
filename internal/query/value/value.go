// Package value reads and builds the raw BSON values that filters, updates and stages work on.
// The zero bson.RawValue stands for a missing field.
//
// What it has in common with expressions comes from expr/val. What differs is here: a missing field equals
// null, and a result is held to a document's size.
package value

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/expr/val"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// Values that need no making.
var (
	Missing       = val.Missing
	Null          = val.Null
	EmptyDocument = val.EmptyDocument
	EmptyArray    = val.EmptyArray
	Undefined     = bson.RawValue{Type: bson.TypeUndefined}
	MinKey        = bson.RawValue{Type: bson.TypeMinKey}
	MaxKey        = bson.RawValue{Type: bson.TypeMaxKey}
	Zero          = Int32(0)
)

// Int32 returns a 32-bit integer.
func Int32(n int32) bson.RawValue { return val.Int32(n) }

// Int64 returns a 64-bit integer.
func Int64(n int64) bson.RawValue { return val.Int64(n) }

// Double returns a double.
func Double(f float64) bson.RawValue { return val.Double(f) }

// String returns a string.
func String(s string) bson.RawValue { return val.String(s) }

// Document returns a document as a value.
func Document(doc bson.Raw) bson.RawValue { return val.Document(doc) }

// IsMissing reports whether v stands for a field that is not there.
func IsMissing(v bson.RawValue) bool { return val.IsMissing(v) }

// IsDocument reports whether v is a document.
func IsDocument(v bson.RawValue) bool { return val.IsDocument(v) }

// IsArray reports whether v is an array.
func IsArray(v bson.RawValue) bool { return val.IsArray(v) }

// IsEmpty reports whether a document or an array has nothing in it, or is nil.
func IsEmpty(doc []byte) bool { return len(doc) <= len(EmptyDocument.Value) }

// IsNullish reports whether v is missing, null or undefined.
func IsNullish(v bson.RawValue) bool { return val.IsNullish(v) }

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

// IsTruthy is how MongoDB reads a flag: all but false, zero and null count as true.
func IsTruthy(v bson.RawValue) bool { return expr.Truthy(v) }

// Equal is order.Compare(a, b) == 0, with a short cut for types that have one encoding of each value.
func Equal(a, b bson.RawValue) bool {
	if a.Type == b.Type {
		switch a.Type {
		case bson.TypeInt32, bson.TypeInt64, bson.TypeString, bson.TypeObjectID, bson.TypeDateTime:
			return bytes.Equal(a.Value, b.Value)
		}
	}
	return order.Compare(a, b) == 0
}

// Truncated returns a number without its fraction, if an int64 can hold that.
func Truncated(v bson.RawValue) (int64, bool) {
	if n, ok := number.Of(v); ok {
		return n.Truncated()
	}
	return 0, false
}

// WholeNumber returns a number of any type that is exactly an int64.
func WholeNumber(v bson.RawValue) (int64, bool) {
	if n, ok := number.Of(v); ok {
		return n.Whole()
	}
	return 0, false
}

// View reads bytes as a string without copying them. Clone it before handing it out.
func View(b []byte) string { return val.View(b) }

// FirstField returns the first field of a document, or a missing value if it has none.
func FirstField(doc []byte) (string, bson.RawValue) {
	for name, v := range rawbson.Elements(doc) {
		return View(name), v
	}
	return "", Missing
}

// FieldCount returns the number of fields in a document or of elements in an array.
func FieldCount(doc []byte) int { return val.Len(Document(doc)) }

// ElementsOf returns the values of an array or a document.
func ElementsOf(array bson.RawValue) []bson.RawValue { return val.Elements(array) }

// Position reads a path component as a place in an array: digits, with no leading zero.
func Position(name string) (int, bool) {
	if name == "" || name[0] < '0' || name[0] > '9' || name[0] == '0' && len(name) > 1 {
		return 0, false
	}
	n, err := strconv.Atoi(name)
	return n, err == nil
}

// OrNull returns null in place of a missing value.
func OrNull(v bson.RawValue) bson.RawValue { return val.OrNull(v) }

// Regex returns a regular expression.
func Regex(text, options string) bson.RawValue {
	return bson.RawValue{Type: bson.TypeRegex, Value: bsoncore.AppendRegex(nil, text, options)}
}
