// Package value reads and builds the raw BSON values that the query language works on.
// The zero bson.RawValue stands for a missing field.
package value

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"unsafe"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/rawbson"
)

var (
	Missing       bson.RawValue
	Null          = bson.RawValue{Type: bson.TypeNull}
	Undefined     = bson.RawValue{Type: bson.TypeUndefined}
	MinKey        = bson.RawValue{Type: bson.TypeMinKey}
	MaxKey        = bson.RawValue{Type: bson.TypeMaxKey}
	EmptyDocument = Document(bson.Raw{5, 0, 0, 0, 0})
	EmptyArray    = bson.RawValue{Type: bson.TypeArray, Value: EmptyDocument.Value}
)

func Int32(n int32) bson.RawValue {
	return bson.RawValue{Type: bson.TypeInt32, Value: bsoncore.AppendInt32(nil, n)}
}

func Int64(n int64) bson.RawValue {
	return bson.RawValue{Type: bson.TypeInt64, Value: bsoncore.AppendInt64(nil, n)}
}

func Double(f float64) bson.RawValue {
	return bson.RawValue{Type: bson.TypeDouble, Value: bsoncore.AppendDouble(nil, f)}
}

func String(s string) bson.RawValue {
	return bson.RawValue{Type: bson.TypeString, Value: bsoncore.AppendString(nil, s)}
}

func Document(doc bson.Raw) bson.RawValue {
	return bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: doc}
}

func IsMissing(v bson.RawValue) bool  { return v.Type == 0 }
func IsDocument(v bson.RawValue) bool { return v.Type == bson.TypeEmbeddedDocument }
func IsArray(v bson.RawValue) bool    { return v.Type == bson.TypeArray }
func IsEmpty(doc []byte) bool         { return len(doc) <= len(EmptyDocument.Value) }

func IsNullish(v bson.RawValue) bool {
	return IsMissing(v) || v.Type == bson.TypeNull || v.Type == bson.TypeUndefined
}

func IsNaN(v bson.RawValue) bool {
	switch v.Type {
	case bson.TypeDouble:
		return math.IsNaN(math.Float64frombits(binary.LittleEndian.Uint64(v.Value)))
	case bson.TypeDecimal128:
		return v.Decimal128().IsNaN()
	}
	return false
}

var Zero = Int32(0)

// IsTruthy is how MongoDB reads a flag: all but false, zero and null count as true.
func IsTruthy(v bson.RawValue) bool {
	switch {
	case v.Type == bson.TypeBoolean:
		return v.Boolean()
	case v.IsNumber():
		return !Equal(v, Zero)
	}
	return !IsNullish(v)
}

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
	switch v.Type {
	case bson.TypeInt32, bson.TypeInt64:
		return v.AsInt64(), true
	case bson.TypeDouble:
		f := v.Double()
		return int64(f), f >= math.MinInt64 && f < -math.MinInt64
	case bson.TypeDecimal128:
		if d := rawbson.DecimalOf(v); d.Coefficient != nil {
			exact := d.Rat()
			whole := new(big.Int).Quo(exact.Num(), exact.Denom())
			return whole.Int64(), whole.IsInt64()
		}
	}
	return 0, false
}

// WholeNumber returns a number of any type that is exactly an int64.
func WholeNumber(v bson.RawValue) (int64, bool) {
	n, ok := Truncated(v)
	return n, ok && Equal(v, Int64(n))
}

// View reads bytes as a string without copying them. Clone it before handing it out.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// FirstField returns the first field of a document, or a missing value if it has none.
func FirstField(doc []byte) (string, bson.RawValue) {
	for name, v := range rawbson.Elements(doc) {
		return View(name), v
	}
	return "", Missing
}

func FieldCount(doc []byte) int {
	n := 0
	for range rawbson.Elements(doc) {
		n++
	}
	return n
}

func ElementsOf(array bson.RawValue) []bson.RawValue {
	var elements []bson.RawValue
	for _, v := range rawbson.Elements(array.Value) {
		elements = append(elements, v)
	}
	return elements
}

// Position reads a path component as a place in an array: digits, with no leading zero.
func Position(name string) (int, bool) {
	if name == "" || name[0] < '0' || name[0] > '9' || name[0] == '0' && len(name) > 1 {
		return 0, false
	}
	n, err := strconv.Atoi(name)
	return n, err == nil
}

func OrNull(v bson.RawValue) bson.RawValue {
	if IsMissing(v) {
		return Null
	}
	return v
}

func Regex(text, options string) bson.RawValue {
	return bson.RawValue{Type: bson.TypeRegex, Value: bsoncore.AppendRegex(nil, text, options)}
}
