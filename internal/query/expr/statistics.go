package expr

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/expr/pick"
	"github.com/shardarium/shardarium/internal/query/value"
)

// each visits what a $group accumulator takes when it is used as an expression:
// the elements of a lone array, or else the arguments.
func (c call) each(visit func(bson.RawValue)) {
	for i := range c.args {
		v := c.arg(i)
		if len(c.args) > 1 || !value.IsArray(v) {
			visit(v)
			continue
		}
		for element := range elements(v) {
			visit(element)
		}
	}
}

func ofSum(result func(*number.Sum) bson.RawValue) function {
	return func(c call) bson.RawValue {
		var sum number.Sum
		c.each(sum.Add)
		return result(&sum)
	}
}

func ofDeviation(result func(*number.Deviation) bson.RawValue) function {
	return func(c call) bson.RawValue {
		var deviation number.Deviation
		c.each(deviation.Add)
		return result(&deviation)
	}
}

// extreme is $max for a direction of +1, and $min for -1. Both pass over nulls.
func extreme(direction int) function {
	return func(c call) bson.RawValue {
		best := null
		c.each(func(v bson.RawValue) {
			if !value.IsNullish(v) && (value.IsNullish(best) || c.compare(v, best)*direction > 0) {
				best = v
			}
		})
		return best
	}
}

func countForm(notDocument mongoerr.Code) form {
	return form{notDocument, 5787901, []param{{"n", 5787906}, {"input", 5787907}}}
}

// countAndInput evaluates the arguments of a countForm.
func (c call) countAndInput() (int, []bson.RawValue) {
	n := int(must(pick.Count(c.name, c.arg(0))))
	return n, value.ElementsOf(c.array(c.arg(1), 5788200, "input"))
}

func firstN(c call) bson.RawValue {
	n, input := c.countAndInput()
	return arrayOf(input[:min(n, len(input))])
}

func lastN(c call) bson.RawValue {
	n, input := c.countAndInput()
	return arrayOf(input[max(0, len(input)-n):])
}

func minN(c call) bson.RawValue {
	n, input := c.countAndInput()
	input = slices.DeleteFunc(input, value.IsNullish)
	slices.SortStableFunc(input, c.compare)
	return arrayOf(input[:min(n, len(input))])
}

// maxN is choosier than minN among equal values. MongoDB admits one that ties for last place only while
// there is room, evicts the earliest, and lists the latest first.
func maxN(c call) bson.RawValue {
	n, input := c.countAndInput()
	input = slices.DeleteFunc(input, value.IsNullish)
	if n < len(input) {
		least := slices.SortedFunc(slices.Values(input), c.compare)[len(input)-n]
		admitted := 0
		input = slices.DeleteFunc(input, func(v bson.RawValue) bool {
			order := c.compare(v, least)
			if order < 0 || order == 0 && admitted >= n {
				return true
			}
			admitted++
			return false
		})
	}
	slices.SortStableFunc(input, c.compare)
	slices.Reverse(input)
	return arrayOf(input[:min(n, len(input))])
}

var (
	medianForm     = form{7436201, 40415, []param{{"input", 40414}, {"method", 40414}}}
	percentileForm = form{7436200, 40415, []param{{"input", 40414}, {"method", 40414}, {"p", 40414}}}
)

func medianSyntax(c *compiler, s *site, operand bson.RawValue) {
	readSample(c, s, medianForm.read(s, operand))
	s.apply = func(c call) bson.RawValue { return sortedSample(c).Percentile(0.5) }
}

func percentileSyntax(c *compiler, s *site, operand bson.RawValue) {
	specs := percentileForm.read(s, operand)
	readSample(c, s, specs)
	spec := c.compile(specs[2])
	if !spec.isConstant {
		raise(7750300, "the p of $percentile must be a constant")
	}
	fractions := must(pick.Fractions(spec.constant))
	s.apply = func(c call) bson.RawValue {
		sample := sortedSample(c)
		var results value.Builder
		for _, p := range fractions {
			results.Push(sample.Percentile(p))
		}
		return must(results.Array())
	}
}

func readSample(c *compiler, s *site, specs []bson.RawValue) {
	if s.text(specs[1], mongoerr.TypeMismatch, "method") != "approximate" {
		raise(mongoerr.BadValue, `the method of %s must be "approximate"`, s.name)
	}
	bare(c, s, specs[0])
}

func sortedSample(c call) pick.Sample {
	var sample pick.Sample
	c.each(func(v bson.RawValue) { sample.Add(v) })
	slices.Sort(sample)
	return sample
}
