package number

import (
	"math"

	"github.com/cockroachdb/apd/v3"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/expr/precise"
)

// Sqrt returns the square root.
func (n Number) Sqrt() Number {
	if n.kind != Decimal {
		return Float(math.Sqrt(n.Float64()))
	}
	x := n.decimal()
	root := decimalFunction(guarded.Sqrt).of(x)
	if decimalOperation(apd.BaseContext.Mul).of(root, root).Cmp(x) == 0 {
		trimZeros(root, x.Exponent>>1)
	}
	return fromDecimal(decimalFunction(decimal128.Round).of(root))
}

// Exp returns e^n.
func (n Number) Exp() Number {
	const limit = 15_000 // e^limit is too large for a decimal, and its inverse too small
	switch f := n.Float64(); {
	case n.kind != Decimal:
		return Float(precise.Exp(f))
	case f < -limit:
		return finestZero
	case f > limit, n.IsNaN():
		return Float(math.Exp(f)).AsDecimal()
	}
	return quadResult(quadExp(n.decimal()))
}

// Ln returns the natural logarithm. A decimal's NaN gives a double's.
func (n Number) Ln() Number {
	if n.kind != Decimal || n.IsNaN() {
		return Float(precise.Log(n.Float64()))
	}
	return quadResult(quadLn(n.decimal()))
}

// Log10 is Ln to the base 10.
func (n Number) Log10() Number {
	if n.kind != Decimal || n.IsNaN() {
		return Float(precise.Log10(n.Float64()))
	}
	return quadResult(decimalOperation(guarded.Mul).of(quadLn(n.decimal()), quadLog10E()))
}

// Log returns the logarithm of n to a base.
func Log(n, base Number) Number {
	if max(n.kind, base.kind) == Decimal && !n.IsNaN() && !base.IsNaN() {
		return Divide(n.AsDecimal().Ln(), base.AsDecimal().Ln())
	}
	return Float(precise.Log(n.Float64()) / precise.Log(base.Float64()))
}

// Power returns base^exponent. Integers give an integer, if the result is one and fits a long.
// With a decimal it reports false, unless the exponent is whole and the result needs no rounding.
func Power(base, exponent Number) (Number, bool) {
	kind := max(base.kind, exponent.kind)
	if kind == Decimal {
		return decimalPower(base.decimal(), exponent)
	}
	if kind <= Long {
		if power, ok := integerPower(base.integer(), exponent.integer()); ok {
			return Integer(power, kind), true
		}
	}
	return Float(precise.Pow(base.Float64(), exponent.Float64())), true
}

func decimalPower(base *apd.Decimal, exponent Number) (Number, bool) {
	const mostFactors = 113 // 2^113 has over 34 digits
	factors, ok := exponent.Whole()
	if !ok || factors < 0 || factors > mostFactors {
		return Number{}, false
	}
	power := apd.New(1, 0)
	for range factors {
		if condition, err := decimal128.Mul(power, power, base); err != nil || condition.Inexact() {
			return Number{}, false
		}
	}
	// MongoDB gives all 34 digits, which adding the finest zero does.
	return Add(fromDecimal(power), finestZero), true
}

func integerPower(base, exponent int64) (power int64, ok bool) {
	switch {
	case base == 1, base == -1 && exponent%2 == 0, exponent == 0:
		return 1, true
	case base == -1, base == 0:
		return base, true
	}
	power, ok = 1, exponent > 0
	for ; ok && exponent > 0; exponent-- {
		power, ok = MultiplyInt64(power, base)
	}
	return power, ok
}

var (
	finestZero       = fromDecimal(apd.New(0, bson.MinDecimal128Exp))
	decimalPi, _     = ParseDecimal("3.141592653589793238462643383279503")
	halfTurn         = Integer(180, Int)
	radiansPerDegree = Divide(decimalPi, halfTurn)
	degreesPerRadian = Divide(halfTurn, decimalPi)
)

// Radians converts from degrees.
func (n Number) Radians() Number { return n.scaled(math.Pi/180, radiansPerDegree) }

// Degrees converts from radians.
func (n Number) Degrees() Number { return n.scaled(180/math.Pi, degreesPerRadian) }

func (n Number) scaled(forDoubles float64, forDecimals Number) Number {
	if n.kind == Decimal {
		return Multiply(n, forDecimals)
	}
	return Float(n.Float64() * forDoubles)
}
