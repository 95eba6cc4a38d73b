// Package number does arithmetic on BSON's four kinds of number by MongoDB's rules.
//
// A result has the wider of its operands' types, in the order int, long, double, decimal. An int that
// overflows becomes a long, and a long a double. A double that meets a decimal is given 15 digits.
package number

import (
	"encoding/binary"
	"math"

	"github.com/cockroachdb/apd/v3"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/value"
)

// A Kind is a numeric type. Wider kinds are greater.
type Kind uint8

// The kinds of number.
const (
	Int Kind = iota
	Long
	Double
	Decimal
)

// A Number is a BSON number, decoded. The zero Number is the int 0.
type Number struct {
	kind Kind
	bits uint64 // an int64, a float64, or the low half of a decimal128
	high uint64 // the high half of a decimal128
}

// Of decodes a value. It reports false if that is not a number.
func Of(v bson.RawValue) (Number, bool) {
	switch v.Type {
	case bson.TypeInt32:
		return Integer(int64(int32(binary.LittleEndian.Uint32(v.Value))), Int), true
	case bson.TypeInt64:
		return Number{kind: Long, bits: binary.LittleEndian.Uint64(v.Value)}, true
	case bson.TypeDouble:
		return Number{kind: Double, bits: binary.LittleEndian.Uint64(v.Value)}, true
	case bson.TypeDecimal128:
		return Number{Decimal, binary.LittleEndian.Uint64(v.Value), binary.LittleEndian.Uint64(v.Value[8:])}, true
	}
	return Number{}, false
}

// WholeOf returns a value that is a number of any type, and exactly an int64.
func WholeOf(v bson.RawValue) (int64, bool) {
	if n, ok := Of(v); ok {
		return n.Whole()
	}
	return 0, false
}

// TruncatedOf returns a value that is a number without its fraction, if an int64 can hold that.
func TruncatedOf(v bson.RawValue) (int64, bool) {
	if n, ok := Of(v); ok {
		return n.Truncated()
	}
	return 0, false
}

// Integer returns n as an Int or a Long. What does not fit an Int is a Long in any case.
func Integer(n int64, kind Kind) Number {
	if n != int64(int32(n)) {
		kind = Long
	}
	return Number{kind: kind, bits: uint64(n)}
}

// Float returns a double.
func Float(f float64) Number { return Number{kind: Double, bits: math.Float64bits(f)} }

// Value encodes the number.
func (n Number) Value() bson.RawValue {
	switch n.kind {
	case Int:
		return value.Int32(int32(n.bits))
	case Long:
		return value.Int64(n.integer())
	case Double:
		return value.Double(n.Float64())
	}
	data := binary.LittleEndian.AppendUint64(make([]byte, 0, 16), n.bits)
	return bson.RawValue{Type: bson.TypeDecimal128, Value: binary.LittleEndian.AppendUint64(data, n.high)}
}

// Kind returns the number's type.
func (n Number) Kind() Kind { return n.kind }

// IsInteger reports whether the type is int or long.
func (n Number) IsInteger() bool { return n.kind <= Long }

func (n Number) integer() int64 { return int64(n.bits) }

// Float64 returns the nearest double.
func (n Number) Float64() float64 {
	switch n.kind {
	case Double:
		return math.Float64frombits(n.bits)
	case Decimal:
		f, _ := n.decimal().Float64() // out of range gives an infinity, which is the nearest
		return f
	}
	return float64(n.integer())
}

// IsNaN reports whether the number is a double's or a decimal's NaN.
func (n Number) IsNaN() bool {
	if n.kind == Decimal {
		return bson.NewDecimal128(n.high, n.bits).IsNaN()
	}
	return math.IsNaN(n.Float64())
}

// IsFinite reports whether the number is neither infinite nor NaN.
func (n Number) IsFinite() bool {
	if n.kind == Decimal {
		return !n.IsNaN() && bson.NewDecimal128(n.high, n.bits).IsInf() == 0
	}
	return !n.IsNaN() && !math.IsInf(n.Float64(), 0)
}

// IsZero reports whether the number is zero, of either sign.
func (n Number) IsZero() bool { return n.Sign() == 0 && !n.IsNaN() }

// Sign returns -1, 0 or 1. NaN gives 0.
func (n Number) Sign() int {
	if n.kind == Decimal && !n.IsNaN() {
		return n.decimal().Sign()
	}
	switch f := n.Float64(); {
	case f < 0:
		return -1
	case f > 0:
		return 1
	}
	return 0
}

// Truncated returns the number without its fraction, if an int64 can hold that.
func (n Number) Truncated() (int64, bool) { return n.toInt64(math.Trunc, apd.RoundDown) }

// Rounded returns the nearest int64, if there is one. A double's half goes away from zero, and a decimal's to even.
func (n Number) Rounded() (int64, bool) { return n.toInt64(math.Round, apd.RoundHalfEven) }

// Whole returns the number as an int64, if it is exactly one.
func (n Number) Whole() (int64, bool) {
	below, ok := n.toInt64(math.Floor, apd.RoundFloor)
	above, fits := n.toInt64(math.Ceil, apd.RoundCeiling)
	return below, ok && fits && below == above
}

func (n Number) toInt64(round func(float64) float64, mode apd.Rounder) (int64, bool) {
	switch n.kind {
	case Double:
		f := round(n.Float64())
		return int64(f), f >= math.MinInt64 && f < -math.MinInt64
	case Decimal:
		d := quantize(n.decimal(), 0, mode)
		if d.Form != apd.Finite {
			return 0, false
		}
		whole, err := d.Int64()
		return whole, err == nil
	}
	return n.integer(), true
}
