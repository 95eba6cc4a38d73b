// Package precise computes exponentials, logarithms and trigonometry to the last bit that MongoDB gives.
//
// MongoDB calls the C library, which on Linux nearly always returns the double nearest to the true result.
// Go's math package is often one or more bits off, and not by the same on every processor. So the functions here
// work with twice a double's precision and round once. The C library derives the hyperbolic functions and the
// common logarithm from the others by textbook identities, which round several times; so do we.
package precise

import "math"

func isOrdinary(x float64) bool { return x != 0 && !math.IsNaN(x) && !math.IsInf(x, 0) }

// expLimit is beyond where e^x overflows, and where e^-x becomes zero.
const expLimit = 800

// Exp returns e^x.
func Exp(x float64) float64 {
	if !isOrdinary(x) || math.Abs(x) > expLimit {
		return math.Exp(x)
	}
	return exp(wide{high: x})
}

func exp(x wide) float64 {
	fraction, twos := x.exp()
	return math.Ldexp(fraction.high, twos)
}

// Log returns the natural logarithm.
func Log(x float64) float64 {
	if !isOrdinary(x) || x < 0 {
		return math.Log(x)
	}
	return log(x).high
}

// Log10 returns the common logarithm.
func Log10(x float64) float64 {
	if !isOrdinary(x) || x < 0 {
		return math.Log(x)
	}
	// The logarithm of 2 is split so that its larger part times any exponent is exact.
	const (
		large = 0x1.34413509f6p-2
		small = math.Ln2/math.Ln10 - large
	)
	fraction, twos := math.Frexp(x)
	if twos > 0 {
		fraction *= 2
		twos--
	}
	n := float64(twos)
	return float64(n*small) + float64(math.Log10E*Log(fraction)) + float64(n*large)
}

// Pow returns x^y.
func Pow(x, y float64) float64 {
	rough := math.Pow(x, y)
	if !isOrdinary(x) || !isOrdinary(y) || !isOrdinary(rough) || math.Abs(x) == 1 {
		return rough
	}
	if y == 2 {
		return x * x
	}
	return math.Copysign(exp(log(math.Abs(x)).times(wide{high: y})), rough)
}

// Sin returns the sine.
func Sin(x float64) float64 {
	if !isOrdinary(x) {
		return math.Sin(x)
	}
	sin, _ := sinCos(x)
	return sin.high
}

// Cos returns the cosine.
func Cos(x float64) float64 {
	if !isOrdinary(x) {
		return math.Cos(x)
	}
	_, cos := sinCos(x)
	return cos.high
}

// Tan returns the tangent.
func Tan(x float64) float64 {
	if !isOrdinary(x) {
		return math.Tan(x)
	}
	sin, cos := sinCos(x)
	return sin.over(cos).high
}

// Asin returns the inverse sine.
func Asin(x float64) float64 {
	if !isOrdinary(x) || math.Abs(x) >= 1 {
		return math.Asin(x)
	}
	return angleOf(wide{high: x}, otherSide(x))
}

// Acos returns the inverse cosine.
func Acos(x float64) float64 {
	if !isOrdinary(x) || math.Abs(x) >= 1 {
		return math.Acos(x)
	}
	return angleOf(otherSide(x), wide{high: x})
}

// otherSide returns the second short side of a right triangle whose long side is 1.
func otherSide(x float64) wide { return one.minus(product(x, x)).sqrt() }

// Atan returns the inverse tangent.
func Atan(x float64) float64 { return Atan2(x, 1) }

// Atan2 returns the angle of the point (x, y).
func Atan2(y, x float64) float64 {
	if !isOrdinary(x) || !isOrdinary(y) {
		return math.Atan2(y, x)
	}
	return angleOf(wide{high: y}, wide{high: x})
}

// Beyond oneSided, e^-x is lost beside e^x.
const oneSided = 22

// halfExp returns e^x / 2, even where e^x alone overflows.
func halfExp(x float64) float64 {
	if whole := Exp(x); !math.IsInf(whole, 0) {
		return whole / 2
	}
	root := Exp(x / 2)
	return root / 2 * root
}

// Sinh returns the hyperbolic sine.
func Sinh(x float64) float64 {
	size := math.Abs(x)
	switch t := math.Expm1(size); {
	case size < 0x1p-28:
		return x
	case size < 1:
		return math.Copysign((2*t-t*t/(t+1))/2, x)
	case size < oneSided:
		return math.Copysign((t+t/(t+1))/2, x)
	}
	return math.Copysign(halfExp(size), x)
}

// Cosh returns the hyperbolic cosine.
func Cosh(x float64) float64 {
	switch size := math.Abs(x); {
	case size < math.Ln2/2:
		t := math.Expm1(size)
		return 1 + t*t/(2*(1+t))
	case size < oneSided:
		t := Exp(size)
		return t/2 + 0.5/t
	default:
		return halfExp(size)
	}
}

// Tanh returns the hyperbolic tangent.
func Tanh(x float64) float64 {
	switch size := math.Abs(x); {
	case size >= oneSided:
		return math.Copysign(1, x)
	case size >= 1:
		return math.Copysign(1-2/(math.Expm1(2*size)+2), x)
	default:
		t := math.Expm1(-2 * size)
		return math.Copysign(t/(t+2), x)
	}
}

// Asinh returns the inverse hyperbolic sine.
func Asinh(x float64) float64 {
	switch size := math.Abs(x); {
	case size > 1<<28:
		return math.Copysign(Log(size)+math.Ln2, x)
	case size > 2:
		return math.Copysign(Log(2*size+1/(math.Sqrt(float64(x*x)+1)+size)), x)
	}
	return math.Asinh(x)
}

// Acosh returns the inverse hyperbolic cosine.
func Acosh(x float64) float64 {
	switch {
	case x >= 1<<28:
		return Log(x) + math.Ln2
	case x > 2:
		return Log(2*x - 1/(x+math.Sqrt(float64(x*x)-1)))
	}
	return math.Acosh(x)
}
