package interim

import (
	"math"
	"math/big"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// Wider returns the numeric type of a result: int32, int64, double, decimal, whichever comes last.
func Wider(a, b bson.Type) bson.Type {
	for _, t := range []bson.Type{bson.TypeDecimal128, bson.TypeDouble, bson.TypeInt64} {
		if a == t || b == t {
			return t
		}
	}
	return bson.TypeInt32
}

func IntegerValue(n int64, kind bson.Type) bson.RawValue {
	if kind == bson.TypeInt32 && n == int64(int32(n)) {
		return value.Int32(int32(n))
	}
	return value.Int64(n)
}

// An Arithmetic is one operation, for each kind of number.
type Arithmetic struct {
	integers func(result, a, b *big.Int) *big.Int
	doubles  func(a, b float64) float64
	decimals func(a, b decimal) decimal
}

var (
	Addition       = Arithmetic{(*big.Int).Add, func(a, b float64) float64 { return a + b }, decimal.plus}
	Multiplication = Arithmetic{(*big.Int).Mul, func(a, b float64) float64 { return a * b }, decimal.times}
	Division       = Arithmetic{nil, func(a, b float64) float64 { return a / b }, decimal.over}
)

// of computes in the wider of the two types. It reports false if an int64 overflows.
func (op Arithmetic) Of(a, b bson.RawValue) (bson.RawValue, bool) {
	switch kind := Wider(a.Type, b.Type); kind {
	case bson.TypeDouble:
		return value.Double(op.doubles(a.AsFloat64(), b.AsFloat64())), true
	case bson.TypeDecimal128:
		x, xFinite := decimalOf(a)
		y, yFinite := decimalOf(b)
		if xFinite && yFinite {
			return op.decimals(x, y).rounded(), true
		}
		return decimalFromDouble(op.doubles(signOrNonFinite(a), signOrNonFinite(b))), true
	default:
		n := op.integers(new(big.Int), big.NewInt(a.AsInt64()), big.NewInt(b.AsInt64()))
		return IntegerValue(n.Int64(), kind), n.IsInt64()
	}
}

// signOrNonFinite keeps all that matters of a number when the other operand is NaN or infinite.
func signOrNonFinite(v bson.RawValue) float64 {
	if value.IsNaN(v) {
		return math.NaN()
	}
	sign := order.Compare(v, value.Zero)
	if _, finite := decimalOf(v); !finite {
		return math.Inf(sign)
	}
	return float64(sign)
}

func decimalFromDouble(f float64) bson.RawValue {
	d, _ := bson.ParseDecimal128(strconv.FormatFloat(f, 'E', 14, 64))
	return decimalValue(d)
}

// NearestDecimal converts a double to all 34 digits, as $sum does.
func NearestDecimal(f float64) bson.RawValue {
	exact := new(big.Rat).SetFloat64(f)
	if exact == nil {
		return decimalFromDouble(f)
	}
	// The denominator is 2^k, which divides 10^k.
	k := exact.Denom().BitLen() - 1
	digits := new(big.Int).Mul(exact.Num(), rawbson.PowerOfTen(k))
	return decimal{digits.Quo(digits, exact.Denom()), -k}.rounded()
}

func decimalValue(d bson.Decimal128) bson.RawValue {
	high, low := d.GetBytes()
	return bson.RawValue{Type: bson.TypeDecimal128, Value: bsoncore.AppendDecimal128(nil, high, low)}
}

// A decimal is a finite decimal128. The bson package stores these but has no arithmetic for them.
type decimal struct {
	digits   *big.Int
	exponent int
}

// decimalOf converts a finite number. Like MongoDB, it gives a double exactly 15 digits.
func decimalOf(v bson.RawValue) (decimal, bool) {
	if v.Type == bson.TypeDouble && v.Double() != 0 {
		v = decimalFromDouble(v.Double())
	}
	if v.Type != bson.TypeDecimal128 {
		return decimal{digits: big.NewInt(v.AsInt64())}, true
	}
	d := rawbson.DecimalOf(v)
	return decimal{d.Coefficient, d.Exponent}, d.Coefficient != nil
}

func (d decimal) digitsAt(exponent int) *big.Int {
	return new(big.Int).Mul(d.digits, rawbson.PowerOfTen(d.exponent-exponent))
}

func (d decimal) plus(e decimal) decimal {
	exponent := min(d.exponent, e.exponent)
	return decimal{new(big.Int).Add(d.digitsAt(exponent), e.digitsAt(exponent)), exponent}
}

func (d decimal) times(e decimal) decimal {
	return decimal{new(big.Int).Mul(d.digits, e.digits), d.exponent + e.exponent}
}

// over divides by a count. It adds digits until the quotient is exact, or long enough to round rightly.
func (d decimal) over(count decimal) decimal {
	for exponent := d.exponent; ; exponent-- {
		quotient, remainder := new(big.Int).QuoRem(d.digitsAt(exponent), count.digits, new(big.Int))
		if remainder.Sign() == 0 || d.exponent-exponent > 3*rawbson.DecimalDigits {
			return decimal{quotient, exponent - count.exponent}
		}
	}
}

// value rounds to what a Decimal128 can hold, with ties going to the even digit.
func (d decimal) rounded() bson.RawValue {
	magnitude := new(big.Int).Abs(d.digits)
	if excess := max(len(magnitude.String())-rawbson.DecimalDigits, bson.MinDecimal128Exp-d.exponent); excess > 0 {
		unit, remainder := rawbson.PowerOfTen(excess), new(big.Int)
		magnitude.QuoRem(magnitude, unit, remainder)
		if c := remainder.Lsh(remainder, 1).Cmp(unit); c > 0 || c == 0 && magnitude.Bit(0) == 1 {
			magnitude.Add(magnitude, big.NewInt(1))
		}
		d.exponent += excess
	}
	if d.digits.Sign() < 0 {
		magnitude.Neg(magnitude)
	}
	rounded, fits := bson.ParseDecimal128FromBigInt(magnitude, d.exponent)
	if !fits {
		return decimalFromDouble(math.Inf(d.digits.Sign()))
	}
	return decimalValue(rounded)
}
