package number

import (
	"math/big"
	"sync"

	"github.com/cockroachdb/apd/v3"

	"github.com/shardarium/shardarium/internal/rawbson"
)

// MongoDB computes a decimal's exponential and logarithm in binary floating point of quadruple precision,
// which often moves the last digit. The functions here round where it does, and so get the same digits.

const quadBits = 113

// guarded has digits to spare, so that its own rounding does not show.
var guarded = decimal128.WithPrecision(rawbson.DecimalDigits + 26)

// A decimalFunction is a method of apd.Context with one operand.
type decimalFunction func(result, x *apd.Decimal) (apd.Condition, error)

func (function decimalFunction) of(x *apd.Decimal) *apd.Decimal {
	result := new(apd.Decimal)
	if _, err := function(result, x); err != nil {
		result.Form = apd.NaN
	}
	return result
}

// quad returns the nearest number of quadruple precision.
func quad(d *apd.Decimal) *apd.Decimal {
	f, _, err := big.ParseFloat(d.Text('E'), 10, quadBits, big.ToNearestEven)
	if err != nil || f.IsInf() {
		return d
	}
	nearest, _, _ := apd.NewFromString(f.Text('E', int(guarded.Precision)))
	return nearest
}

// quadError returns what rounding to quadruple precision takes from x.
func quadError(x *apd.Decimal) *apd.Decimal { return decimalOperation(guarded.Sub).of(x, quad(x)) }

func quadResult(d *apd.Decimal) Number {
	d = quad(d)
	trimZeros(d, 0)
	return fromDecimal(decimalFunction(decimal128.Round).of(d))
}

func quadExp(x *apd.Decimal) *apd.Decimal {
	power := quad(decimalFunction(guarded.Exp).of(quad(x)))
	if power.Form != apd.Finite {
		return power
	}
	return decimalOperation(guarded.Add).of(power, decimalOperation(guarded.Mul).of(power, quadError(x)))
}

func quadLn(x *apd.Decimal) *apd.Decimal {
	log := quad(decimalFunction(guarded.Ln).of(quad(x)))
	if nearOne := x.Cmp(apd.New(5, -1)) > 0 && x.Cmp(apd.New(15, -1)) < 0; nearOne {
		return quad(decimalOperation(guarded.Add).of(log, decimalOperation(guarded.Quo).of(quadError(x), x)))
	}
	return log
}

var quadLog10E = sync.OnceValue(func() *apd.Decimal {
	return quad(decimalOperation(guarded.Quo).of(apd.New(1, 0), decimalFunction(guarded.Ln).of(apd.New(10, 0))))
})
