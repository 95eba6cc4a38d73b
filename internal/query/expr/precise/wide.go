package precise

import (
	"math"
	"math/big"
	"sync"
)

// A wide is a number of about 106 bits: the sum of a double and a far smaller one.
type wide struct{ high, low float64 }

var (
	one    = wide{high: 1}
	ln2    = wide{math.Ln2, math.Ln2 - 0x1.62e42fefa39efp-1}
	halfPi = [3]float64{0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110}
)

// TwoSum is Knuth's addition that also yields its exact error.
func TwoSum(a, b float64) (sum, lost float64) {
	sum = a + b
	part := sum - a
	return sum, (a - (sum - part)) + (b - part)
}

func sum(a, b float64) wide {
	high, low := TwoSum(a, b)
	return wide{high, low}
}

// product is exact. Here and below, a conversion to float64 keeps the compiler from fusing two operations.
func product(a, b float64) wide {
	high := float64(a * b)
	return wide{high, math.FMA(a, b, -high)}
}

func (a wide) negated() wide { return wide{-a.high, -a.low} }

func (a wide) plus(b wide) wide {
	highs, lows := sum(a.high, b.high), sum(a.low, b.low)
	total := sum(highs.high, highs.low+lows.high)
	return sum(total.high, total.low+lows.low)
}

func (a wide) minus(b wide) wide { return a.plus(b.negated()) }

func (a wide) times(b wide) wide {
	p := product(a.high, b.high)
	return sum(p.high, math.FMA(a.high, b.low, math.FMA(a.low, b.high, p.low)))
}

func (a wide) over(b wide) wide {
	guess := a.high / b.high
	rest := a.minus(b.times(wide{high: guess}))
	return sum(guess, rest.high/b.high)
}

func (a wide) sqrt() wide {
	guess := math.Sqrt(a.high)
	return sum(guess, a.minus(product(guess, guess)).high/(2*guess))
}

// negligible is the size of a series's term, beside a sum near 1, at which the series ends.
const negligible = 0x1p-108

// exp returns e^a as a fraction and a power of two, by Taylor's series.
func (a wide) exp() (fraction wide, twos int) {
	k := math.Round(a.high / math.Ln2)
	rest := a.minus(ln2.times(wide{high: k}))
	fraction = one
	for term, n := rest, 2.0; math.Abs(term.high) > negligible; n++ {
		fraction = fraction.plus(term)
		term = term.times(rest).over(wide{high: n})
	}
	return fraction, int(k)
}

// log improves the standard library's logarithm of a positive number by a step of Newton's method.
func log(x float64) wide {
	fraction, twos := math.Frexp(x)
	if fraction < math.Sqrt2/2 {
		fraction *= 2
		twos--
	}
	guess := math.Log(fraction)
	inverse, scale := wide{high: -guess}.exp()
	step := inverse.times(wide{high: math.Ldexp(fraction, scale)}).minus(one)
	return wide{high: guess}.plus(step).plus(ln2.times(wide{high: float64(twos)}))
}

// lessQuarterTurns takes the nearest whole number of quarter turns off an angle, and returns that modulo 4.
func lessQuarterTurns(angle float64) (rest wide, quarters uint) {
	if math.Abs(angle) < 1<<40 {
		count := math.Round(angle / halfPi[0])
		rest = wide{high: angle}
		for _, part := range halfPi {
			rest = rest.minus(product(count, part))
		}
		return rest, uint(int64(count) & 3)
	}
	exact := long(angle)
	turns := long(0).Quo(exact, longHalfPi())
	count, _ := turns.Add(turns, long(math.Copysign(0.5, angle))).Int(nil)
	exact.Sub(exact, turns.Mul(turns.SetInt(count), longHalfPi()))
	rest.high, _ = exact.Float64()
	rest.low, _ = exact.Sub(exact, long(rest.high)).Float64()
	return rest, count.Bit(0) + 2*count.Bit(1)
}

// long returns a number with enough bits to divide the greatest double by π.
func long(x float64) *big.Float { return big.NewFloat(x).SetPrec(1300) }

// longHalfPi sums Euler's series π/2 = 1 + 1/3 + (1·2)/(3·5) + ..., which gains a bit with each term.
var longHalfPi = sync.OnceValue(func() *big.Float {
	total, term := long(0), long(1)
	for n := 1.0; n <= float64(total.Prec()); n++ {
		total.Add(total, term)
		term.Quo(term.Mul(term, long(n)), long(2*n+1))
	}
	return total
})

// sinCos takes whole quarter turns off the angle, and sums Taylor's series for the rest.
func sinCos(angle float64) (sin, cos wide) {
	rest, quarters := lessQuarterTurns(angle)
	sin, cos = rest, one
	for term, n := rest, 2.0; math.Abs(term.high) > negligible; n += 2 {
		term = term.times(rest).over(wide{high: -n})
		cos = cos.plus(term)
		term = term.times(rest).over(wide{high: n + 1})
		sin = sin.plus(term)
	}
	for range quarters {
		sin, cos = cos, sin.negated()
	}
	return sin, cos
}

// angleOf improves the standard library's angle of a point by the angle that is left between the two.
func angleOf(y, x wide) float64 {
	guess := math.Atan2(y.high, x.high)
	sin, cos := sinCos(guess)
	step := y.times(cos).minus(x.times(sin)).high / x.times(cos).plus(y.times(sin)).high
	if guess == 0 || math.IsNaN(step) {
		return guess
	}
	return guess + step
}
