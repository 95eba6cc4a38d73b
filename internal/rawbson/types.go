package rawbson

import (
	"math"
	"math/big"

	"go.mongodb.org/mongo-driver/v2/bson"
)

var ranks = [256]int8{
	bson.TypeMinKey:    -1,
	bson.TypeUndefined: 0,
	0:                  5, // missing
	bson.TypeNull:      5,
	bson.TypeInt32:     10, bson.TypeInt64: 10, bson.TypeDouble: 10, bson.TypeDecimal128: 10,
	bson.TypeString: 15, bson.TypeSymbol: 15,
	bson.TypeEmbeddedDocument: 20,
	bson.TypeArray:            25,
	bson.TypeBinary:           30,
	bson.TypeObjectID:         35,
	bson.TypeBoolean:          40,
	bson.TypeDateTime:         45,
	bson.TypeTimestamp:        47,
	bson.TypeRegex:            50,
	bson.TypeDBPointer:        55,
	bson.TypeJavaScript:       60,
	bson.TypeCodeWithScope:    65,
	bson.TypeMaxKey:           127,
}

// Rank returns MongoDB's number for a type's place in BSON order, which is also part of a hash.
// Types that compare with each other share a rank, and a missing value has null's.
func Rank(t bson.Type) int { return int(ranks[t]) }

// DecimalDigits is the precision of a decimal128.
const DecimalDigits = 34

var decimalLimit = PowerOfTen(DecimalDigits)

// PowerOfTen returns 10^n, for n of at least 0.
func PowerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// A Decimal is a decimal128 taken apart: Coefficient × 10^Exponent.
type Decimal struct {
	Coefficient *big.Int // nil for NaN and the infinities
	Exponent    int
	NonFinite   float64 // the value, if Coefficient is nil
}

// DecimalOf takes a decimal128 value apart.
func DecimalOf(v bson.RawValue) Decimal {
	d := v.Decimal128()
	if d.IsNaN() {
		return Decimal{NonFinite: math.NaN()}
	}
	coefficient, exponent, err := d.BigInt()
	if err != nil {
		return Decimal{NonFinite: math.Inf(d.IsInf())}
	}
	if coefficient.CmpAbs(decimalLimit) >= 0 { // IEEE 754 reads a coefficient that is too long as zero
		coefficient.SetInt64(0)
	}
	return Decimal{Coefficient: coefficient, Exponent: exponent}
}

// Rat returns a finite decimal as a fraction. It is exact unless the exponent is beyond ±400,
// where it is clamped: that leaves the number on the same side of every double and integer,
// and spares arithmetic on thousands of digits.
func (d Decimal) Rat() *big.Rat {
	scale := PowerOfTen(min(max(d.Exponent, -d.Exponent), 400))
	if d.Exponent < 0 {
		return new(big.Rat).SetFrac(d.Coefficient, scale)
	}
	return new(big.Rat).SetInt(scale.Mul(scale, d.Coefficient))
}
