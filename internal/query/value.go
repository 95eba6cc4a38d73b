package query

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

// value is one BSON value. Its zero value stands for a missing field.
type value = bson.RawValue

var (
	missing       value
	null          = value{Type: bson.TypeNull}
	undefined     = value{Type: bson.TypeUndefined}
	minKey        = value{Type: bson.TypeMinKey}
	maxKey        = value{Type: bson.TypeMaxKey}
	emptyDocument = documentValue(bson.Raw{5, 0, 0, 0, 0})
	emptyArray    = value{Type: bson.TypeArray, Value: emptyDocument.Value}
)

func int32Value(n int32) value {
	return value{Type: bson.TypeInt32, Value: bsoncore.AppendInt32(nil, n)}
}

func int64Value(n int64) value {
	return value{Type: bson.TypeInt64, Value: bsoncore.AppendInt64(nil, n)}
}

func doubleValue(f float64) value {
	return value{Type: bson.TypeDouble, Value: bsoncore.AppendDouble(nil, f)}
}

func stringValue(s string) value {
	return value{Type: bson.TypeString, Value: bsoncore.AppendString(nil, s)}
}

func documentValue(doc bson.Raw) value { return value{Type: bson.TypeEmbeddedDocument, Value: doc} }

func isMissing(v value) bool  { return v.Type == 0 }
func isDocument(v value) bool { return v.Type == bson.TypeEmbeddedDocument }
func isArray(v value) bool    { return v.Type == bson.TypeArray }
func isEmpty(doc []byte) bool { return len(doc) <= len(emptyDocument.Value) }

func isNullish(v value) bool {
	return isMissing(v) || v.Type == bson.TypeNull || v.Type == bson.TypeUndefined
}

func isNaN(v value) bool {
	switch v.Type {
	case bson.TypeDouble:
		return math.IsNaN(math.Float64frombits(binary.LittleEndian.Uint64(v.Value)))
	case bson.TypeDecimal128:
		return v.Decimal128().IsNaN()
	}
	return false
}

var zero = int32Value(0)

// isTruthy is how MongoDB reads a flag: all but false, zero and null count as true.
func isTruthy(v value) bool {
	switch {
	case v.Type == bson.TypeBoolean:
		return v.Boolean()
	case v.IsNumber():
		return !equal(v, zero)
	}
	return !isNullish(v)
}

// equal is order.Compare(a, b) == 0, with a short cut for types that have one encoding of each value.
func equal(a, b value) bool {
	if a.Type == b.Type {
		switch a.Type {
		case bson.TypeInt32, bson.TypeInt64, bson.TypeString, bson.TypeObjectID, bson.TypeDateTime:
			return bytes.Equal(a.Value, b.Value)
		}
	}
	return order.Compare(a, b) == 0
}

// truncated returns a number without its fraction, if an int64 can hold that.
func truncated(v value) (int64, bool) {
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

// wholeNumber returns a number of any type that is exactly an int64.
func wholeNumber(v value) (int64, bool) {
	n, ok := truncated(v)
	return n, ok && equal(v, int64Value(n))
}

// view reads bytes as a string without copying them. Clone it before handing it out.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// firstField returns the first field of a document, or a missing value if it has none.
func firstField(doc []byte) (string, value) {
	for name, v := range rawbson.Elements(doc) {
		return view(name), v
	}
	return "", missing
}

func fieldCount(doc []byte) int {
	n := 0
	for range rawbson.Elements(doc) {
		n++
	}
	return n
}

func elementsOf(array value) []value {
	var elements []value
	for _, v := range rawbson.Elements(array.Value) {
		elements = append(elements, v)
	}
	return elements
}

// position reads a path component as a place in an array: digits, with no leading zero.
func position(name string) (int, bool) {
	if name == "" || name[0] < '0' || name[0] > '9' || name[0] == '0' && len(name) > 1 {
		return 0, false
	}
	n, err := strconv.Atoi(name)
	return n, err == nil
}
