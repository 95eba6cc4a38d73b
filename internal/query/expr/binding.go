package expr

import (
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// The operators here define variables. Each takes the next free slots of the frame.

var letForm = form{16874, 16875, []param{{"vars", 16876}, {"in", 16877}}}

func letSyntax(c *compiler, s *site, operand bson.RawValue) {
	specs := letForm.read(s, operand)
	if !value.IsArray(specs[0]) {
		s.document(specs[0], 10065, "vars")
	}
	first := len(c.locals)
	var names []string
	for key, spec := range rawbson.Elements(specs[0].Value) {
		name := value.View(key)
		check(CheckVariableName(name))
		// The variables do not see each other, but a nested $let must leave their slots alone.
		s.args = append(s.args, c.compile(spec))
		c.locals = append(c.locals, "")
		names = append(names, name)
	}
	c.locals = c.locals[:first]
	s.args = append(s.args, c.compileWith(specs[1], names...))
	s.apply = func(c call) bson.RawValue {
		for i := range names {
			c.bind(first+i, c.arg(i))
		}
		return c.arg(len(names))
	}
}

// elementName reads the "as" of $map and $filter.
func elementName(spec bson.RawValue) string {
	if value.IsMissing(spec) {
		return "this"
	}
	name, _ := spec.StringValueOK()
	check(CheckVariableName(name))
	return name
}

var mapForm = form{16878, 16879, []param{{"input", 16880}, {"in", 16882}, {"as", optional}}}

func mapSyntax(c *compiler, s *site, operand bson.RawValue) {
	specs := mapForm.read(s, operand)
	slot := len(c.locals)
	s.args = []*Expr{c.compile(specs[0]), c.compileWith(specs[1], elementName(specs[2]))}
	s.apply = func(c call) bson.RawValue {
		input := c.arg(0)
		if value.IsNullish(input) {
			return null
		}
		var mapped value.Builder
		for element := range elements(c.array(input, 16883, "input")) {
			c.bind(slot, element)
			result := c.arg(1)
			c.pass(result)
			if mapped.Push(result); mapped.Full() {
				break
			}
		}
		return must(mapped.Array())
	}
}

var filterForm = form{28646, 28647, []param{{"input", 28648}, {"cond", 28650}, {"as", optional}, {"limit", optional}}}

func filterSyntax(c *compiler, s *site, operand bson.RawValue) {
	specs := filterForm.read(s, operand)
	if s.version == oldestVersion && !value.IsMissing(specs[3]) {
		raise(filterForm.unknown, "$filter has no limit in MongoDB 5.0")
	}
	slot := len(c.locals)
	s.args = []*Expr{c.compile(specs[0]), c.compileWith(specs[1], elementName(specs[2])), c.compile(specs[3])}
	s.apply = func(c call) bson.RawValue { return filter(c, slot) }
}

func filter(c call, slot int) bson.RawValue {
	input := c.arg(0)
	if value.IsNullish(input) {
		return null
	}
	if c.array(input, 28651, "input"); value.IsEmpty(input.Value) {
		return input
	}
	limit := math.MaxInt
	if v := c.arg(2); !value.IsNullish(v) {
		limit = c.atLeast(1, c.integer(v, 327391, 327391, "limit"), 327392, "limit")
	}
	var kept value.Builder
	for element := range elements(input) {
		c.bind(slot, element)
		c.pass(missing)
		if Truthy(c.arg(1)) {
			kept.Push(element)
		}
		if kept.Len() == limit {
			break
		}
	}
	return must(kept.Array())
}

var reduceForm = form{40075, 40076, []param{{"input", 40077}, {"initialValue", 40078}, {"in", 40079}}}

func reduceSyntax(c *compiler, s *site, operand bson.RawValue) {
	specs := reduceForm.read(s, operand)
	slot := len(c.locals)
	s.args = []*Expr{c.compile(specs[0]), c.compile(specs[1]), c.compileWith(specs[2], "this", "value")}
	s.apply = func(c call) bson.RawValue { return reduce(c, slot) }
}

func reduce(c call, slot int) bson.RawValue {
	input := c.arg(0)
	if value.IsNullish(input) {
		return null
	}
	c.array(input, 40080, "input")
	result := c.arg(1)
	turns := 0
	for element := range elements(input) {
		c.bind(slot, element)
		c.bind(slot+1, result)
		result = c.arg(2)
		c.pass(result)
		// Each turn can wrap the last result. Looking at every turn would double the work.
		if turns++; turns%64 == 0 {
			checkDepth(result, rawbson.MaxCommandDepth)
		}
	}
	checkDepth(result, rawbson.MaxCommandDepth)
	return result
}

func checkDepth(v bson.RawValue, levels int) {
	if !value.IsArray(v) && !value.IsDocument(v) {
		return
	}
	if levels == 0 {
		raise(mongoerr.Overflow, "$reduce would build a value that nests over %d deep", rawbson.MaxCommandDepth)
	}
	for inner := range elements(v) {
		checkDepth(inner, levels-1)
	}
}
