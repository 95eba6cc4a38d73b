package number

import (
	"encoding/binary"
	"math"
	"math/big"
	"strconv"

	"github.com/cockroachdb/apd/v3"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/rawbson"
)

// The layout of a decimal128's high half.
const (
	signBit       = 1 << 63
	nanBits       = 0x1f << 58
	infinityBits  = 0x1e << 58
	oversizedBits = 3 << 61 // a coefficient too large to be valid, which is read as zero
	exponentShift = 49
	exponentMask  = 1<<14 - 1
)

// decimal128 rounds as IEEE 754's decimal128 does. It traps nothing: a failure gives NaN or an infinity.
var decimal128 = apd.Context{
	Precision:   rawbson.DecimalDigits,
	MaxExponent: bson.MaxDecimal128Exp + rawbson.DecimalDigits - 1,
	MinExponent: bson.MinDecimal128Exp + rawbson.DecimalDigits - 1,
	Rounding:    apd.RoundHalfEven,
}

// AsDecimal converts the number to a decimal. A double gets exactly 15 digits.
func (n Number) AsDecimal() Number { return fromDecimal(n.decimal()) }

// ParseDecimal reads a decimal, cut off after 34 digits. It reports false for other text, or out of range.
func ParseDecimal(text string) (Number, bool) {
	cutting := decimal128
	cutting.Rounding = apd.RoundDown
	d, condition, err := cutting.NewFromString(text)
	if err != nil || condition.Overflow() || condition.Underflow() {
		return Number{}, false
	}
	return fromDecimal(d), true
}

func (n Number) decimal() *apd.Decimal {
	switch {
	case n.IsInteger():
		return apd.New(n.integer(), 0)
	case n.kind == Double:
		return decimalOfDouble(n.Float64(), 15)
	}
	d := &apd.Decimal{Negative: n.high&signBit != 0}
	switch {
	case n.high&nanBits == nanBits:
		d.Form = apd.NaN
	case n.high&nanBits == infinityBits:
		d.Form = apd.Infinite
	case n.high&oversizedBits == oversizedBits:
		d.Exponent = int32(n.high>>(exponentShift-2)&exponentMask) + bson.MinDecimal128Exp
	default:
		var digits [16]byte
		binary.BigEndian.PutUint64(digits[:], n.high&(1<<exponentShift-1))
		binary.BigEndian.PutUint64(digits[8:], n.bits)
		d.Coeff.SetBytes(digits[:])
		d.Exponent = int32(n.high>>exponentShift&exponentMask) + bson.MinDecimal128Exp
	}
	return d
}

func decimalOfDouble(f float64, digits int) *apd.Decimal {
	if f == 0 {
		return &apd.Decimal{Negative: math.Signbit(f)}
	}
	d, _, _ := apd.NewFromString(strconv.FormatFloat(f, 'E', digits-1, 64)) // it reads NaN and Inf too
	return d
}

// nearestDecimal converts a double with as many of the 34 digits as it needs.
func nearestDecimal(f float64) *apd.Decimal {
	d := decimalOfDouble(f, rawbson.DecimalDigits)
	if exact := new(big.Rat).SetFloat64(f); exact != nil {
		// The denominator is 2^k, so the fraction ends after k digits.
		trimZeros(d, int32(1-exact.Denom().BitLen()))
	}
	return d
}

// fromDecimal encodes a decimal of at most 34 digits.
func fromDecimal(d *apd.Decimal) Number {
	n := Number{kind: Decimal}
	if d.Negative {
		n.high = signBit
	}
	switch d.Form {
	case apd.NaN, apd.NaNSignaling:
		n.high = nanBits
	case apd.Infinite:
		n.high |= infinityBits
	default:
		exponent := min(max(int(d.Exponent), bson.MinDecimal128Exp), bson.MaxDecimal128Exp)
		coefficient := d.Coeff.MathBigInt()
		if excess := int(d.Exponent) - exponent; excess > 0 {
			coefficient.Mul(coefficient, rawbson.PowerOfTen(excess))
		}
		var digits [16]byte
		coefficient.FillBytes(digits[:])
		n.high |= uint64(exponent-bson.MinDecimal128Exp)<<exponentShift | binary.BigEndian.Uint64(digits[:])
		n.bits = binary.BigEndian.Uint64(digits[8:])
	}
	return n
}

// A decimalOperation is a method of apd.Context with two operands.
type decimalOperation func(result, a, b *apd.Decimal) (apd.Condition, error)

func (operation decimalOperation) of(a, b *apd.Decimal) *apd.Decimal {
	result := new(apd.Decimal)
	if _, err := operation(result, a, b); err != nil {
		result.Form = apd.NaN
	}
	return result
}

// quotient gives an exact result the exponent that IEEE 754 prefers, where apd would fill it up with zeros.
func quotient(result, a, b *apd.Decimal) (apd.Condition, error) {
	condition, err := decimal128.Quo(result, a, b)
	if b.Form == apd.Infinite {
		result.Exponent = bson.MinDecimal128Exp
	} else if !condition.Inexact() {
		trimZeros(result, a.Exponent-b.Exponent)
	}
	return condition, err
}

// remainder is always exact, so it needs room for the whole quotient.
func remainder(result, a, b *apd.Decimal) (apd.Condition, error) {
	const widestQuotient = bson.MaxDecimal128Exp - bson.MinDecimal128Exp + rawbson.DecimalDigits
	return decimal128.WithPrecision(widestQuotient).Rem(result, a, b)
}

// trimZeros drops trailing zeros until the exponent has risen to the preferred one.
func trimZeros(d *apd.Decimal, preferred int32) {
	ten := apd.NewBigInt(10)
	var shorter, digit apd.BigInt
	for d.Form == apd.Finite && d.Exponent < preferred {
		if shorter.QuoRem(&d.Coeff, ten, &digit); digit.Sign() != 0 {
			return
		}
		d.Coeff.Set(&shorter)
		d.Exponent++
	}
}

// quantize rounds to a multiple of 10^exponent. It gives NaN if that takes over 34 digits.
func quantize(d *apd.Decimal, exponent int32, mode apd.Rounder) *apd.Decimal {
	if d.Form != apd.Finite {
		return &apd.Decimal{Form: apd.NaN}
	}
	result := &apd.Decimal{Negative: d.Negative, Exponent: exponent}
	var unit apd.BigInt
	if shift := int(d.Exponent - exponent); shift >= 0 {
		result.Coeff.Mul(&d.Coeff, unit.SetMathBigInt(rawbson.PowerOfTen(shift)))
	} else {
		// apd's own Quantize ignores the mode when every digit is dropped.
		var dropped apd.BigInt
		result.Coeff.QuoRem(&d.Coeff, unit.SetMathBigInt(rawbson.PowerOfTen(-shift)), &dropped)
		half := dropped.Lsh(&dropped, 1).Cmp(&unit)
		if dropped.Sign() != 0 && mode.ShouldAddOne(&result.Coeff, d.Negative, half) {
			result.Coeff.Add(&result.Coeff, apd.NewBigInt(1))
		}
	}
	if result.NumDigits() > rawbson.DecimalDigits {
		result.Form = apd.NaN
	}
	return result
}
