package number

import (
	"math"
	"math/bits"

	"github.com/cockroachdb/apd/v3"
)

func inDecimals(operation decimalOperation, a, b Number) Number {
	return fromDecimal(operation.of(a.decimal(), b.decimal()))
}

// Add returns a + b.
func Add(a, b Number) Number {
	kind := max(a.kind, b.kind)
	if kind == Decimal {
		return inDecimals(decimal128.Add, a, b)
	}
	if sum := a.integer() + b.integer(); kind <= Long && (sum > a.integer()) == (b.integer() > 0) {
		return Integer(sum, kind)
	}
	return Float(a.Float64() + b.Float64())
}

// Subtract returns a - b.
func Subtract(a, b Number) Number {
	kind := max(a.kind, b.kind)
	if kind == Decimal {
		return inDecimals(decimal128.Sub, a, b)
	}
	if rest := a.integer() - b.integer(); kind <= Long && (rest < a.integer()) == (b.integer() > 0) {
		return Integer(rest, kind)
	}
	return Float(a.Float64() - b.Float64())
}

// Multiply returns a × b.
func Multiply(a, b Number) Number {
	kind := max(a.kind, b.kind)
	if kind == Decimal {
		return inDecimals(decimal128.Mul, a, b)
	}
	if product, fits := MultiplyInt64(a.integer(), b.integer()); kind <= Long && fits {
		return Integer(product, kind)
	}
	return Float(a.Float64() * b.Float64())
}

// MultiplyInt64 returns a × b, and whether an int64 holds that.
func MultiplyInt64(a, b int64) (int64, bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	signedHigh := int64(high) - a>>63&b - b>>63&a
	return int64(low), signedHigh == int64(low)>>63
}

// Divide returns a ÷ b, which is a double even for integers.
func Divide(a, b Number) Number {
	if max(a.kind, b.kind) == Decimal {
		return inDecimals(quotient, a, b)
	}
	return Float(a.Float64() / b.Float64())
}

// Remainder returns what is left of a ÷ b, with a's sign. b must not be zero.
func Remainder(a, b Number) Number {
	switch kind := max(a.kind, b.kind); kind {
	case Decimal:
		return inDecimals(remainder, a, b)
	case Double:
		return Float(math.Mod(a.Float64(), b.Float64()))
	default:
		return Integer(a.integer()%b.integer(), kind)
	}
}

// Abs drops the sign. It reports false for the least long, which has no opposite.
func (n Number) Abs() (Number, bool) {
	switch n.kind {
	case Decimal:
		n.high &^= signBit
	case Double:
		n.bits &^= signBit
	default:
		return Integer(max(n.integer(), -n.integer()), n.kind), n.integer() != math.MinInt64
	}
	return n, true
}

// Floor returns the greatest whole number that is not above n, in n's type.
func (n Number) Floor() Number { return n.toWhole(math.Floor, apd.RoundFloor) }

// Ceil returns the least whole number that is not below n, in n's type.
func (n Number) Ceil() Number { return n.toWhole(math.Ceil, apd.RoundCeiling) }

func (n Number) toWhole(round func(float64) float64, mode apd.Rounder) Number {
	switch n.kind {
	case Decimal:
		return fromDecimal(quantize(n.decimal(), 0, mode))
	case Double:
		return Float(round(n.Float64()))
	}
	return n
}

// Round rounds to so many places after the point, with a half going to the even digit.
// It reports false if a long overflows.
func (n Number) Round(places int) (Number, bool) {
	return n.toPlaces(places, math.RoundToEven, apd.RoundHalfEven)
}

// Trunc is Round, but towards zero.
func (n Number) Trunc(places int) (Number, bool) {
	return n.toPlaces(places, math.Trunc, apd.RoundDown)
}

func (n Number) toPlaces(places int, round func(float64) float64, mode apd.Rounder) (Number, bool) {
	switch {
	case !n.IsFinite(), n.IsInteger() && places >= 0:
		return n, true
	case n.kind == Double && places == 0:
		return n.toWhole(round, mode), true
	}
	exact := n.decimal()
	if n.kind == Double {
		exact = nearestDecimal(n.Float64())
	}
	d := quantize(exact, int32(-places), mode)
	if d.Form == apd.NaN {
		d = quantize(exact, exact.Exponent+int32(exact.NumDigits())-int32(decimal128.Precision), mode)
	}
	switch rounded := fromDecimal(d); n.kind {
	case Decimal:
		return rounded, true
	case Double:
		return Float(rounded.Float64()), true
	default:
		whole, fits := rounded.Truncated()
		if n.kind == Int && whole < 0 {
			whole = int64(int32(whole)) // MongoDB widens an int that overflows upwards only
		}
		return Integer(whole, n.kind), fits
	}
}
