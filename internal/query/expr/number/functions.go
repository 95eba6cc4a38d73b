package number

import (
	"math"

	"github.com/cockroachdb/apd/v3"

	"github.com/shardarium/shardarium/internal/query/expr/precise"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// guarded has digits to spare, for functions that apd does not round exactly.
var guarded = decimal128.WithPrecision(rawbson.DecimalDigits + 16)

// apply computes a function of one number, which gives a double for all but a decimal.
func (n Number) apply(doubles func(float64) float64, decimals func(result, x *apd.Decimal) (apd.Condition, error)) Number {
	if n.kind != Decimal {
		return Float(doubles(n.Float64()))
	}
	result := new(apd.Decimal)
	if _, err := decimals(result, n.decimal()); err != nil {
		return Float(doubles(n.Float64())).AsDecimal() // it is out of range: zero or infinite
	}
	return rounded(result)
}

func rounded(d *apd.Decimal) Number {
	if _, err := decimal128.Round(d, d); err != nil {
		d.Form = apd.NaN
	}
	return fromDecimal(d)
}

// Sqrt returns the square root.
func (n Number) Sqrt() Number {
	return n.apply(math.Sqrt, func(root, x *apd.Decimal) (apd.Condition, error) {
		condition, err := guarded.Sqrt(root, x)
		if !condition.Inexact() {
			trimZeros(root, x.Exponent>>1)
		}
		return condition, err
	})
}

// Exp returns e^n.
func (n Number) Exp() Number { return n.apply(precise.Exp, guarded.Exp) }

// Ln returns the natural logarithm.
func (n Number) Ln() Number { return n.apply(precise.Log, guarded.Ln) }

// Log10 returns the common logarithm.
func (n Number) Log10() Number { return n.apply(precise.Log10, guarded.Log10) }

// Log returns the logarithm of n to a base.
func Log(n, base Number) Number {
	if max(n.kind, base.kind) == Decimal && !n.IsNaN() && !base.IsNaN() {
		return Divide(n.AsDecimal().Ln(), base.AsDecimal().Ln())
	}
	return Float(precise.Log(n.Float64()) / precise.Log(base.Float64()))
}

// Power returns base^exponent. Integers give an integer, if the result is one and fits a long.
func Power(base, exponent Number) Number {
	kind := max(base.kind, exponent.kind)
	if kind == Decimal {
		result := new(apd.Decimal)
		if _, err := guarded.Pow(result, base.decimal(), exponent.decimal()); err == nil && result.Form == apd.Finite {
			return rounded(result)
		}
		return Float(math.Pow(base.Float64(), exponent.Float64())).AsDecimal()
	}
	if kind <= Long {
		if power, ok := integerPower(base.integer(), exponent.integer()); ok {
			return Integer(power, kind)
		}
	}
	return Float(precise.Pow(base.Float64(), exponent.Float64()))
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
