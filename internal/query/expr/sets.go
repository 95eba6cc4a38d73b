package expr

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/value"
)

func allElementsTrue(c call) bson.RawValue {
	for element := range elements(c.array(c.arg(0), 17040, "argument")) {
		if !Truthy(element) {
			return value.False
		}
	}
	return value.True
}

func anyElementTrue(c call) bson.RawValue {
	for element := range elements(c.array(c.arg(0), 17041, "argument")) {
		if Truthy(element) {
			return value.True
		}
	}
	return value.False
}

// distinct sorts values, and keeps the first of each that are equal.
func (s *site) distinct(values []bson.RawValue) []bson.RawValue {
	slices.SortStableFunc(values, s.compare)
	return slices.CompactFunc(values, s.equal)
}

func (s *site) equal(a, b bson.RawValue) bool { return s.compare(a, b) == 0 }

// set reads an array as a sorted set.
func (s *site) set(v bson.RawValue, code mongoerr.Code, role string) []bson.RawValue {
	return s.distinct(value.ElementsOf(s.array(v, code, role)))
}

func (s *site) lacks(set []bson.RawValue, v bson.RawValue) bool {
	_, found := slices.BinarySearchFunc(set, v, s.compare)
	return !found
}

func setUnion(c call) bson.RawValue {
	var union []bson.RawValue
	bytes := 0
	for i := range c.args {
		array := c.arg(i)
		if value.IsNullish(array) {
			return null
		}
		bytes += len(array.Value)
		checkSize(bytes)
		union = slices.AppendSeq(union, elements(c.array(array, 17043, "argument")))
	}
	return arrayOf(c.distinct(union))
}

func setIntersection(c call) bson.RawValue {
	var common []bson.RawValue
	for i := range c.args {
		array := c.arg(i)
		if value.IsNullish(array) {
			return null
		}
		set := c.set(array, 17047, "argument")
		if i == 0 {
			common = set
			continue
		}
		if len(set) < len(common) {
			common, set = set, common // of two equal values, MongoDB keeps the smaller set's
		}
		common = slices.DeleteFunc(common, func(v bson.RawValue) bool { return c.lacks(set, v) })
	}
	return arrayOf(common)
}

// setDifference keeps the order of its first argument.
func setDifference(c call) bson.RawValue {
	first, second := c.arg(0), c.arg(1)
	if anyNullish(first, second) {
		return null
	}
	c.array(first, 17048, "first argument")
	seen := map[string]bool{}
	var key []byte
	isNew := func(v bson.RawValue) bool {
		if key = appendKey(c.collator, key[:0], v); seen[string(key)] {
			return false
		}
		seen[string(key)] = true
		return true
	}
	for element := range elements(c.array(second, 17049, "second argument")) {
		isNew(element)
	}
	var rest value.Builder
	for element := range elements(first) {
		if isNew(element) {
			rest.Push(element)
		}
	}
	return must(rest.Array())
}

// expectConstantArrays refuses a constant that is no array before any document is read, as MongoDB does.
func expectConstantArrays(c *compiler, s *site, args []*Expr, code mongoerr.Code) {
	for _, arg := range args {
		if arg.isConstant {
			c.precompute(func() { s.array(arg.constant, code, "argument") })
		}
	}
}

func setEqualsSyntax(c *compiler, s *site, operand bson.RawValue) {
	twoOrMore(17045)(c, s, operand)
	if s.version > oldestVersion {
		expectConstantArrays(c, s, s.args, 5887502)
	}
}

func setEquals(c call) bson.RawValue {
	first := c.set(c.arg(0), 17044, "argument")
	for i := 1; i < len(c.args); i++ {
		if !slices.EqualFunc(first, c.set(c.arg(i), 17044, "argument"), c.equal) {
			return value.False
		}
	}
	return value.True
}

func setIsSubsetSyntax(c *compiler, s *site, operand bson.RawValue) {
	if exactly(2)(c, s, operand); varies(s.args[0]) {
		expectConstantArrays(c, s, s.args[1:], 17311)
	}
}

func setIsSubset(c call) bson.RawValue {
	first, second := c.arg(0), c.arg(1)
	code := mongoerr.Code(17046)
	if varies(c.args[0]) && !varies(c.args[1]) {
		code = 17310
	}
	c.array(first, code, "first argument")
	whole := c.set(second, 17042, "second argument")
	for element := range elements(first) {
		if c.lacks(whole, element) {
			return value.False
		}
	}
	return value.True
}
