package order

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/rawbson"
)

// A number is written as up to three ever finer steps, and stops at the first that is exact:
//
//	the greatest int64 not above it   3     is  3 exact
//	the greatest double not above it  3.5   is  3 more 3.5 exact
//	its decimal digits                3.1m  is  3 more 3.0999999999999996 more 3100…e-33
//
// So each number has one encoding whatever its type, and only decimals pay for big arithmetic.
const (
	exact = 0
	more  = 1
)

// A number's tag says how many bytes its integer takes.
const (
	tagNaN        = 12 // also the tag of a numeric field within a document
	tagBelowInt64 = tagNaN + 1
	tagMinusOne   = tagBelowInt64 + 9 // lower tags have 1 to 8 bytes
	tagZero       = tagMinusOne + 1   // higher tags have 1 to 8 bytes
	tagAboveInt64 = tagZero + 9
)

const signBit = 1 << 63

// asDouble returns a number as a double, if that is quick and loses nothing.
func asDouble(t bson.Type, value []byte) (float64, bool) {
	switch t {
	case bson.TypeDouble:
		return double(value), true
	case bson.TypeInt32, bson.TypeInt64:
		n := integer(value)
		return float64(n), -1<<53 <= n && n <= 1<<53
	}
	return 0, false
}

// integer reads a value of four or eight bytes. These helpers take bytes because a bson.RawValue is
// too large for the compiler to keep in registers, and each copy of one costs more than the reading.
func integer(value []byte) int64 {
	if len(value) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(value)))
	}
	return int64(binary.LittleEndian.Uint64(value))
}

func double(value []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(value)) }

// AppendInt64 is [Append] for an integer. It takes at most 10 bytes.
func AppendInt64(dst []byte, n int64) []byte { return appendInteger(dst, n, exact) }

func appendInteger(dst []byte, n int64, then byte) []byte {
	sign := n >> 63 // 0 or -1, without a branch that hashes would mispredict
	size := (bits.Len64(uint64(n^sign)) + 7) / 8
	dst = append(dst, byte(tagZero+(int64(size)^sign)))
	if size == 8 {
		return append(binary.BigEndian.AppendUint64(dst, uint64(n)), then)
	}
	for shift := 8 * (size - 1); shift >= 0; shift -= 8 {
		dst = append(dst, byte(n>>shift))
	}
	return append(dst, then)
}

func appendDouble(dst []byte, f float64) []byte {
	switch floor := math.Floor(f); {
	case math.IsNaN(f):
		return append(dst, tagNaN)
	case f < -(1<<63) || f >= 1<<63:
		dst = append(dst, tagBeyondInt64(f < 0))
	case floor == f:
		return appendInteger(dst, int64(f), exact)
	default:
		dst = appendInteger(dst, int64(floor), more)
	}
	return append(appendFloatBits(dst, f), exact)
}

func tagBeyondInt64(negative bool) byte {
	if negative {
		return tagBelowInt64
	}
	return tagAboveInt64
}

func appendFloatBits(dst []byte, f float64) []byte {
	if f < 0 {
		return binary.BigEndian.AppendUint64(dst, ^math.Float64bits(f))
	}
	return binary.BigEndian.AppendUint64(dst, math.Float64bits(f)|signBit)
}

func appendDecimal(dst []byte, d rawbson.Decimal) []byte {
	if d.Coefficient == nil {
		return appendDouble(dst, d.NonFinite)
	}
	value := d.Rat()
	switch floor := new(big.Int).Div(value.Num(), value.Denom()); {
	case !floor.IsInt64():
		dst = append(dst, tagBeyondInt64(value.Sign() < 0))
	case value.IsInt():
		return appendInteger(dst, floor.Int64(), exact)
	default:
		dst = appendInteger(dst, floor.Int64(), more)
	}
	f, isExact := value.Float64()
	if isExact {
		return append(appendFloatBits(dst, f), exact)
	}
	if math.IsInf(f, 1) || (!math.IsInf(f, -1) && new(big.Rat).SetFloat64(f).Cmp(value) > 0) {
		f = math.Nextafter(f, math.Inf(-1))
	}
	return appendDigits(append(appendFloatBits(dst, f), more), d)
}

// appendDigits orders decimals of one sign, by scaling every coefficient to the same number of digits.
func appendDigits(dst []byte, d rawbson.Decimal) []byte {
	digits := new(big.Int).Abs(d.Coefficient)
	padding := rawbson.DecimalDigits - len(digits.String())
	var out [2 + 15]byte
	binary.BigEndian.PutUint16(out[:], uint16(d.Exponent-padding+1<<15))
	digits.Mul(digits, rawbson.PowerOfTen(padding)).FillBytes(out[2:])
	if d.Coefficient.Sign() < 0 {
		for i := range out {
			out[i] = ^out[i]
		}
	}
	return append(dst, out[:]...)
}
