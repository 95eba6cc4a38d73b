package expr

import (
	"encoding/binary"
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/value"
)

func size(c call) bson.RawValue {
	return intValue(value.FieldCount(c.array(c.arg(0), 17124, "argument").Value))
}

func arrayElemAt(c call) bson.RawValue {
	array, index := c.arg(0), c.arg(1)
	if anyNullish(array, index) {
		return null
	}
	return nth(c.array(array, 28689, "first argument"), c.integer(index, 28690, 28691, "index"))
}

func elementAt(index int) function {
	return func(c call) bson.RawValue {
		array := c.arg(0)
		if value.IsNullish(array) {
			return null
		}
		return nth(c.array(array, 28689, "argument"), index)
	}
}

// nth returns an element, counting from the end if index is negative. Past either end it is missing.
func nth(array bson.RawValue, index int) bson.RawValue {
	if index < 0 {
		index += value.FieldCount(array.Value)
	}
	for element := range elements(array) {
		if index == 0 {
			return element
		}
		index--
	}
	return missing
}

func in(c call) bson.RawValue {
	sought, array := c.arg(0), c.arg(1)
	return value.Bool(c.index(c.array(array, 40081, "second argument"), sought, 0, math.MaxInt) >= 0)
}

func indexOfArraySyntax(c *compiler, s *site, operand bson.RawValue) {
	between(2, 4)(c, s, operand)
	if slices.ContainsFunc(s.args, varies) && !value.IsNullish(s.args[0].constant) {
		expectConstantArrays(c, s, s.args[:1], 50809)
	}
}

func indexOfArray(c call) bson.RawValue {
	array := c.arg(0)
	if value.IsNullish(array) {
		return null
	}
	c.array(array, 40090, "first argument")
	start, end := c.searchBound(2, "start", 0), c.searchBound(3, "end", math.MaxInt)
	return intValue(c.index(array, c.arg(1), start, end))
}

func (s *site) index(array, sought bson.RawValue, start, end int) int {
	i := 0
	for element := range elements(array) {
		if i >= start && i < end && s.compare(element, sought) == 0 {
			return i
		}
		i++
	}
	return -1
}

func concatArrays(c call) bson.RawValue {
	var joined value.Builder
	for i := range c.args {
		array := c.arg(i)
		if value.IsNullish(array) {
			return null
		}
		for element := range elements(c.array(array, 28664, "argument")) {
			joined.Push(element)
		}
	}
	return must(joined.Array())
}

func reverseArray(c call) bson.RawValue {
	array := c.arg(0)
	if value.IsNullish(array) {
		return null
	}
	items := value.ElementsOf(c.array(array, 34435, "argument"))
	slices.Reverse(items)
	return arrayOf(items)
}

// slice takes [array, count] or [array, start, count]. A negative second argument counts from the end.
func slice(c call) bson.RawValue {
	array, second := c.arg(0), c.arg(1)
	if anyNullish(array, second) {
		return null
	}
	items := value.ElementsOf(c.array(array, 28724, "first argument"))
	n := c.integer(second, 28725, 28726, "second argument")
	cut := min(n, len(items))
	if n < 0 {
		cut = max(0, len(items)+n)
	}
	switch {
	case !c.has(2) && n < 0:
		return arrayOf(items[cut:])
	case !c.has(2):
		return arrayOf(items[:cut])
	}
	third := c.arg(2)
	if value.IsNullish(third) {
		return null
	}
	count := c.atLeast(1, c.integer(third, 28727, 28728, "count"), 28729, "count")
	return arrayOf(items[cut:min(cut+count, len(items))])
}

func rangeOf(c call) bson.RawValue {
	first, second := c.arg(0), c.arg(1)
	start, end := c.integer(first, 34443, 34444, "start"), c.integer(second, 34445, 34446, "end")
	step := c.integer(c.argOr(2, intValue(1)), 34447, 34448, "step")
	if step == 0 {
		raise(34449, "the step of $range cannot be zero")
	}
	const bytesPerElement = 13 // with a position of seven digits
	bytes := (end - start) / step * bytesPerElement
	checkSize(bytes)
	var numbers value.Builder
	numbers.Grow(bytes + 2*bytesPerElement)
	var encoded [4]byte
	for n := start; step > 0 && n < end || step < 0 && n > end; n += step {
		binary.LittleEndian.PutUint32(encoded[:], uint32(n))
		numbers.Push(bson.RawValue{Type: bson.TypeInt32, Value: encoded[:]})
	}
	built := must(numbers.Array())
	c.pass(built)
	return built
}

var zipForm = form{34460, 34464, []param{{"inputs", 34465}, {"defaults", optional}, {"useLongestLength", optional}}}

// zipSyntax gives the inputs, and then their defaults if there are any.
func zipSyntax(c *compiler, s *site, operand bson.RawValue) {
	specs := zipForm.read(s, operand)
	s.args = c.compileEach(value.ElementsOf(s.array(specs[0], 34461, "inputs")))
	inputs := len(s.args)
	if !value.IsMissing(specs[1]) {
		s.args = append(s.args, c.compileEach(value.ElementsOf(s.array(specs[1], 34462, "defaults")))...)
	}
	longest := !value.IsMissing(specs[2]) && s.expect(specs[2], bson.TypeBoolean, 34463, "useLongestLength").Boolean()
	switch defaults := len(s.args) - inputs; {
	case inputs == 0:
		raise(34465, "$zip needs at least one input")
	case defaults > 0 && !longest:
		raise(34466, "the defaults of $zip need useLongestLength: true")
	case defaults > 0 && defaults != inputs:
		raise(34467, "$zip needs one default for each input")
	}
	s.apply = func(c call) bson.RawValue { return zip(c, inputs, longest) }
}

func zip(c call, inputs int, longest bool) bson.RawValue {
	columns := make([][]bson.RawValue, inputs)
	length := 0
	for i := range columns {
		array := c.arg(i)
		if value.IsNullish(array) {
			return null
		}
		columns[i] = value.ElementsOf(c.array(array, 34468, "input"))
		if n := len(columns[i]); i == 0 || longest == (n > length) {
			length = n
		}
	}
	defaults := make([]bson.RawValue, inputs)
	for i := range defaults {
		defaults[i] = c.arg(inputs + i)
	}
	var rows value.Builder
	for place := 0; place < length && !rows.Full(); place++ {
		row := slices.Clone(defaults)
		for i, column := range columns {
			if place < len(column) {
				row[i] = column[place]
			}
		}
		rows.Push(arrayOf(row))
	}
	return must(rows.Array())
}
