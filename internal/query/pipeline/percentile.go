package pipeline

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr/pick"
	"github.com/shardarium/shardarium/internal/query/value"
)

// A percentiles is $percentile or $median. MongoDB estimates them, exactly up to some hundreds of values.
// This keeps all the values, and so gives what MongoDB's estimate comes close to.
type percentiles struct {
	values    pick.Sample
	fractions []float64 // each from 0 to 1
	scalar    bool
}

func (c compiler) percentile(f *groupField, operand bson.RawValue) error {
	known, notDocument := []string{"input", "method", "p"}, mongoerr.Code(7429703)
	empty := percentiles{scalar: c.name == "$median"}
	if empty.scalar {
		known, notDocument, empty.fractions = known[:2], 7436100, []float64{0.5}
	}
	if !value.IsDocument(operand) {
		return mongoerr.New(notDocument, "%s takes a document with %q", c.name, known)
	}
	options, err := c.options(operand, codeUnknownOption, known...)
	method, isText := options["method"].StringValueOK()
	switch {
	case err != nil:
		return err
	case !isText && !value.IsNullish(options["method"]):
		return mongoerr.New(mongoerr.TypeMismatch, "the method of %s must be a string", c.name)
	case !isText || len(options) < len(known):
		return mongoerr.New(codeMissingOption, "%s needs %q", c.name, known)
	case method != "approximate":
		return mongoerr.New(mongoerr.BadValue, `the method of %s must be "approximate", not %q`, c.name, method)
	case !empty.scalar:
		if empty.fractions, err = c.fractions(options["p"]); err != nil {
			return err
		}
	}
	f.start = func(bson.RawValue) (accumulator, error) { return new(empty), nil }
	f.argument, err = c.expression(options["input"])
	return err
}

func (c compiler) fractions(spec bson.RawValue) ([]float64, error) {
	array, err := c.constant(spec, 7750300, "the p")
	if err != nil {
		return nil, err
	}
	return pick.Fractions(array)
}

const doubleSize = 8

func (p *percentiles) add(v bson.RawValue) int {
	if !p.values.Add(v) {
		return 0
	}
	return doubleSize
}

func (p *percentiles) merge(state bson.RawValue) int { return addEach(p, state) }

// size is 0 because the values never go into one document, and count only against the stage's limit.
func (p *percentiles) size() int { return 0 }

func (p *percentiles) state() bson.RawValue {
	var values list
	for _, x := range p.values {
		values.add(value.Double(x))
	}
	return values.array()
}

func (p *percentiles) result() bson.RawValue {
	slices.Sort(p.values)
	var results []bson.RawValue
	for _, fraction := range p.fractions {
		found := p.values.Percentile(fraction)
		if fraction == 1 && len(p.values) > 0 {
			// MongoDB's maximum starts from the least positive normal double, and so is never below that.
			found = value.Double(max(found.Double(), 0x1p-1022))
		}
		results = append(results, found)
	}
	if p.scalar {
		return results[0]
	}
	return arrayOf(results...)
}
