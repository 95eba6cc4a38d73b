package expr

import (
	"math"
	"slices"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/expr/val"
)

// each visits what a $group accumulator takes when it is used as an expression:
// the elements of a lone array, or else the arguments.
func (c call) each(visit func(value)) {
	for i := range c.args {
		v := c.arg(i)
		if len(c.args) > 1 || !val.IsArray(v) {
			visit(v)
			continue
		}
		for element := range elements(v) {
			visit(element)
		}
	}
}

func ofSum(result func(*number.Sum) value) function {
	return func(c call) value {
		var sum number.Sum
		c.each(sum.Add)
		return result(&sum)
	}
}

func ofDeviation(result func(*number.Deviation) value) function {
	return func(c call) value {
		var deviation number.Deviation
		c.each(deviation.Add)
		return result(&deviation)
	}
}

// extreme is $max for a direction of +1, and $min for -1. Both pass over nulls.
func extreme(direction int) function {
	return func(c call) value {
		best := null
		c.each(func(v value) {
			if !val.IsNullish(v) && (val.IsNullish(best) || c.compare(v, best)*direction > 0) {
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
func (c call) countAndInput() (int, []value) {
	spec := c.arg(0)
	c.number(spec, 5787902, "n")
	n := c.atLeast(1, int(c.long(spec, 5787903, "n")), 5787908, "n")
	return n, val.Elements(c.array(c.arg(1), 5788200, "input"))
}

func firstN(c call) value {
	n, input := c.countAndInput()
	return arrayOf(input[:min(n, len(input))])
}

func lastN(c call) value {
	n, input := c.countAndInput()
	return arrayOf(input[max(0, len(input)-n):])
}

func minN(c call) value {
	n, input := c.countAndInput()
	input = slices.DeleteFunc(input, val.IsNullish)
	slices.SortStableFunc(input, c.compare)
	return arrayOf(input[:min(n, len(input))])
}

// maxN is choosier than minN among equal values. MongoDB admits one that ties for last place only while
// there is room, evicts the earliest, and lists the latest first.
func maxN(c call) value {
	n, input := c.countAndInput()
	input = slices.DeleteFunc(input, val.IsNullish)
	if n < len(input) {
		least := slices.SortedFunc(slices.Values(input), c.compare)[len(input)-n]
		admitted := 0
		input = slices.DeleteFunc(input, func(v value) bool {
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

func medianSyntax(c *compiler, s *site, operand value) {
	readSample(c, s, medianForm.read(s, operand))
	s.apply = func(c call) value { return percentileOf(sortedSample(c), 0.5) }
}

func percentileSyntax(c *compiler, s *site, operand value) {
	specs := percentileForm.read(s, operand)
	readSample(c, s, specs)
	spec := c.compile(specs[2])
	if !spec.isConstant {
		raise(7750300, "the p of $percentile must be a constant")
	}
	if isEmpty(s.array(spec.constant, 7750301, "p")) {
		raise(7750301, "the p of $percentile cannot be empty")
	}
	var fractions []float64
	for element := range elements(spec.constant) {
		p := s.number(element, 7750302, "p").Float64()
		if inRange := p >= 0 && p <= 1; !inRange {
			raise(7750303, "each p of $percentile must be from 0 to 1, not %v", p)
		}
		fractions = append(fractions, p)
	}
	s.apply = func(c call) value {
		sample := sortedSample(c)
		var results val.Builder
		for _, p := range fractions {
			results.Push(percentileOf(sample, p))
		}
		return must(results.Array())
	}
}

func readSample(c *compiler, s *site, specs []value) {
	if s.text(specs[1], mongoerr.TypeMismatch, "method") != "approximate" {
		raise(mongoerr.BadValue, `the method of %s must be "approximate"`, s.name)
	}
	bare(c, s, specs[0])
}

func sortedSample(c call) []float64 {
	var sample []float64
	c.each(func(v value) {
		if n, ok := number.Of(v); ok && !n.IsNaN() {
			sample = append(sample, n.Float64())
		}
	})
	slices.Sort(sample)
	return sample
}

// percentileOf returns the least value that at least the fraction p of the sample does not exceed.
func percentileOf(sorted []float64, p float64) value {
	if len(sorted) == 0 {
		return null
	}
	rank := int(math.Ceil(p * float64(len(sorted))))
	return val.Double(sorted[max(rank, 1)-1])
}
