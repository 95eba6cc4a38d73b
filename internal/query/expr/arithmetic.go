package expr

import (
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/expr/precise"
	"github.com/shardarium/shardarium/internal/query/value"
)

var infinity = math.Inf(1)

// add sums numbers, and at most one date. Once it has met the date, each number is rounded to milliseconds.
func add(c call) bson.RawValue {
	var total number.Number
	var compensated number.Sum // MongoDB 5.0 adds as $sum does
	isDate := false
	for i := range c.args {
		v := c.arg(i)
		if c.version == oldestVersion {
			compensated.Add(v)
		}
		switch {
		case value.IsNullish(v):
			return null
		case v.Type == bson.TypeDateTime && isDate:
			raise(16612, "$add takes at most one date")
		case v.Type == bson.TypeDateTime:
			isDate = true
			total = shiftDate(millisOf(v), number.Add, total)
		case isDate:
			total = shiftDate(total, number.Add, c.number(v, c.was(16554, mongoerr.TypeMismatch), "argument"))
		default:
			total = number.Add(total, c.number(v, c.was(16554, mongoerr.TypeMismatch), "argument"))
		}
	}
	if isDate {
		return dateOf(total)
	}
	if c.version == oldestVersion {
		return compensated.Total()
	}
	return total.Value()
}

func millisOf(date bson.RawValue) number.Number { return number.Integer(date.DateTime(), number.Long) }

func dateOf(millis number.Number) bson.RawValue {
	whole, _ := millis.Whole()
	return value.Date(whole)
}

func shiftDate(millis number.Number, operation func(a, b number.Number) number.Number, by number.Number) number.Number {
	rounded, fits := by.Rounded()
	shifted := operation(millis, number.Integer(rounded, number.Long))
	if !fits || !shifted.IsInteger() {
		raise(mongoerr.Overflow, "the date would be out of range")
	}
	return shifted
}

func subtract(c call) bson.RawValue {
	a, b := c.arg(0), c.arg(1)
	code := mongoerr.TypeMismatch
	switch {
	case anyNullish(a, b):
		return null
	case a.Type == bson.TypeDateTime && b.Type == bson.TypeDateTime:
		return value.Int64(a.DateTime() - b.DateTime())
	case a.Type == bson.TypeDateTime:
		millis := c.number(b, code, "second argument")
		if whole, fits := millis.Truncated(); fits && c.version == oldestVersion {
			millis = number.Integer(whole, number.Long) // later versions round
		}
		return dateOf(shiftDate(millisOf(a), number.Subtract, millis))
	}
	return number.Subtract(c.number(a, code, "first argument"), c.number(b, code, "second argument")).Value()
}

func multiply(c call) bson.RawValue {
	product := number.Integer(1, number.Int)
	for i := range c.args {
		v := c.arg(i)
		if value.IsNullish(v) {
			return null
		}
		product = number.Multiply(product, c.number(v, mongoerr.TypeMismatch, "argument"))
	}
	return product.Value()
}

// twoNumbers evaluates a pair of arguments. It reports false if either is null.
func (c call) twoNumbers(firstCode, secondCode mongoerr.Code) (a, b number.Number, ok bool) {
	first, second := c.arg(0), c.arg(1)
	if anyNullish(first, second) {
		return a, b, false
	}
	return c.number(first, firstCode, "first argument"), c.number(second, secondCode, "second argument"), true
}

func divide(c call) bson.RawValue {
	a, b, ok := c.twoNumbers(mongoerr.TypeMismatch, mongoerr.TypeMismatch)
	if !ok {
		return null
	}
	if b.IsZero() {
		raise(mongoerr.BadValue, "$divide cannot divide by zero")
	}
	return number.Divide(a, b).Value()
}

func mod(c call) bson.RawValue {
	a, b, ok := c.twoNumbers(16611, 16611)
	if !ok {
		return null
	}
	if b.IsZero() {
		code := mongoerr.Code(16610)
		if max(a.Kind(), b.Kind()) == number.Decimal {
			code = c.was(code, 5733415)
		}
		raise(code, "$mod cannot divide by zero")
	}
	byDouble := a.IsInteger() && b.Kind() == number.Double
	if whole, ok := b.Whole(); byDouble && c.version < 8 && ok && whole == int64(int32(whole)) {
		b = number.Integer(whole, number.Int) // before 8.0, such a divisor does not make the result a double
	}
	return number.Remainder(a, b).Value()
}

// oneNumber evaluates a lone argument. It reports false if that is null.
func (c call) oneNumber() (n number.Number, ok bool) {
	v := c.arg(0)
	if value.IsNullish(v) {
		return n, false
	}
	return c.number(v, 28765, "argument"), true
}

func ofNumber(compute func(number.Number) number.Number) function {
	return func(c call) bson.RawValue {
		n, ok := c.oneNumber()
		if !ok {
			return null
		}
		return compute(n).Value()
	}
}

func abs(n number.Number) number.Number {
	magnitude, ok := n.Abs()
	if !ok {
		raise(28680, "$abs of the least long does not fit a long")
	}
	return magnitude
}

func sqrt(n number.Number) number.Number {
	if n.Sign() < 0 {
		raise(28714, "$sqrt cannot take a negative number")
	}
	return n.Sqrt()
}

func toPlaces(round func(number.Number, int) (number.Number, bool)) function {
	return func(c call) bson.RawValue {
		v := c.arg(0)
		if value.IsNullish(v) {
			return null
		}
		n := c.number(v, 51081, "first argument")
		spec := c.argOr(1, intValue(0))
		if value.IsNullish(spec) {
			return null
		}
		c.truncated(spec, 16004, "place")
		places := c.integer(spec, 16004, 51082, "place")
		if places < -20 || places > 100 {
			raise(51083, "the place of %s must be from -20 to 100, not %d", c.name, places)
		}
		rounded, ok := round(n, places)
		if !ok {
			raise(51080, "the result of %s does not fit a long", c.name)
		}
		return rounded.Value()
	}
}

func pow(c call) bson.RawValue {
	base, exponent, ok := c.twoNumbers(28762, 28763)
	if !ok {
		return null
	}
	if base.Float64() == 0 && exponent.Float64() < 0 {
		raise(28764, "$pow cannot raise zero to a negative power")
	}
	power, ok := number.Power(base, exponent)
	if !ok {
		check(mongoerr.Unsupported("$pow of a decimal with a rounded result (convert it with $toDouble)"))
	}
	return power.Value()
}

func isNotPositive(n number.Number) bool { return n.Sign() <= 0 && !n.IsNaN() }

func logarithm(compute func(number.Number) number.Number, code mongoerr.Code) function {
	return ofNumber(func(n number.Number) number.Number {
		if isNotPositive(n) {
			raise(code, "only a positive number has a logarithm")
		}
		return compute(n)
	})
}

func logToBase(c call) bson.RawValue {
	n, base, ok := c.twoNumbers(28756, 28757)
	if !ok {
		return null
	}
	if isNotPositive(n) {
		raise(28758, "only a positive number has a logarithm")
	}
	if whole, ok := base.Whole(); isNotPositive(base) || ok && whole == 1 {
		raise(28759, "the base of $log must be positive, and not 1")
	}
	return number.Log(n, base).Value()
}

// trigonometric applies a function of doubles that is defined from least to most.
func trigonometric(compute func(float64) float64, least, most float64) function {
	return func(c call) bson.RawValue {
		n, ok := c.oneNumber()
		if !ok {
			return null
		}
		if n.IsNaN() {
			return n.Value()
		}
		if x := n.Float64(); x < least || x > most {
			raise(50989, "%s is not defined for %v", c.name, x)
		}
		return value.Double(compute(c.angle(n)))
	}
}

func atan2(c call) bson.RawValue {
	first := c.arg(0)
	if value.IsNullish(first) {
		return null
	}
	y := c.number(first, 51044, "first argument")
	second := c.arg(1)
	if value.IsNullish(second) {
		return null
	}
	x := c.number(second, 51045, "second argument")
	return value.Double(precise.Atan2(c.angle(y), c.angle(x)))
}

// angle returns an argument of trigonometry, which is done only in doubles.
func (s *site) angle(n number.Number) float64 {
	if n.Kind() == number.Decimal {
		check(mongoerr.Unsupported("%s of a decimal (convert it with $toDouble)", s.name))
	}
	return n.Float64()
}

func bitwise(identity int64, combine func(a, b int64) int64) function {
	return func(c call) bson.RawValue {
		bits, kind := identity, number.Int
		for i := range c.args {
			v := c.arg(i)
			if value.IsNullish(v) {
				return null
			}
			n := c.number(v, mongoerr.TypeMismatch, "argument")
			bits = combine(bits, c.bits(n))
			kind = max(kind, n.Kind())
		}
		return number.Integer(bits, kind).Value()
	}
}

func bitNot(c call) bson.RawValue {
	n, ok := c.oneNumber()
	if !ok {
		return null
	}
	return number.Integer(^c.bits(n), n.Kind()).Value()
}

func (s *site) bits(n number.Number) int64 {
	if !n.IsInteger() {
		panic(s.wrongType(n.Value(), mongoerr.TypeMismatch, "argument", "an int or a long"))
	}
	whole, _ := n.Whole()
	return whole
}
