package pipeline

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/sorting"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A windowCall is one output of $setWindowFields, as it was written.
type windowCall struct {
	compiler
	operand bson.RawValue
	window  bson.RawValue // missing if none was given
	by      *sorting.Sort
}

// windowOperators are those that are no accumulators.
var windowOperators = map[string]func(windowCall) (windowFunction, error){
	"$rank":           windowCall.rank,
	"$denseRank":      windowCall.rank,
	"$documentNumber": windowCall.rank,
	"$shift":          windowCall.shift,
	"$locf":           windowCall.carryForward,
	"$linearFill":     windowCall.linearFill,
	"$expMovingAvg":   windowCall.movingAverage,
	"$derivative":     windowCall.calculus,
	"$integral":       windowCall.calculus,
}

var refusedWindowOperators = []string{"$covariancePop", "$covarianceSamp"}

// WindowOperatorNames returns the operators that $setWindowFields takes besides the accumulators,
// and those that it refuses by name, in alphabetical order.
func WindowOperatorNames() (supported, refused []string) {
	return slices.Sorted(maps.Keys(windowOperators)), slices.Clone(refusedWindowOperators)
}

func (c compiler) windowFunction(spec bson.RawValue, by *sorting.Sort) (windowFunction, error) {
	if !value.IsDocument(spec) {
		return nil, badWindow("each output of %s must be a document, not %s", c.name, spec.Type)
	}
	call := windowCall{compiler: c, by: by}
	for key, v := range rawbson.Elements(spec.Value) {
		switch name := value.View(key); {
		case name == "window":
			call.window = v
		case value.IsMissing(call.operand) && strings.HasPrefix(name, "$"):
			call.name, call.operand = name, v
		default:
			return nil, badWindow("an output of %s takes one operator and a window, not %q", c.name, name)
		}
	}
	compile, isOperator := windowOperators[call.name]
	switch _, isAccumulator := accumulatorKinds[call.name]; {
	case slices.Contains(refusedWindowOperators, call.name):
		return nil, mongoerr.Unsupported("the window operator %s", call.name)
	case !isOperator && !isAccumulator || call.name == "$mergeObjects" || c.lacks(call.name):
		return nil, badWindow("%s has no window operator", describe(spec))
	case isAccumulator:
		compile = windowCall.accumulate
	}
	return compile(call)
}

// evalEach computes an expression for each row.
func evalEach(e expression, rows []bson.Raw) (values []bson.RawValue, err error) {
	values = make([]bson.RawValue, len(rows))
	for i, row := range rows {
		if values[i], err = e(row); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (c windowCall) accumulate() (windowFunction, error) {
	f := groupField{operator: c.name}
	if err := accumulatorKinds[c.name](c.compiler, &f, c.operand); err != nil {
		return nil, err
	}
	w, err := c.compiler.window(c.window, c.by)
	return func(rows []bson.Raw, run *execution) (func(int) (bson.RawValue, error), error) {
		spans, err := w.spans(rows)
		if err != nil {
			return nil, err
		}
		sliding := slidingAccumulator{field: f}
		sliding.values, err = evalEach(f.argument, rows)
		return func(row int) (bson.RawValue, error) {
			v, err := sliding.moveTo(spans[row], run)
			if !value.IsMissing(w.lower) {
				v = asSlidingResult(c.name, v, sliding.values[spans[row].from:spans[row].to])
			}
			return v, err
		}, err
	}, err
}

// asSlidingResult gives a result the type that MongoDB does where a window has a lower bound.
func asSlidingResult(operator string, result bson.RawValue, inputs []bson.RawValue) bson.RawValue {
	if n, ok := result.Int64OK(); ok && operator == "$sum" {
		return number.Integer(n, number.Int).Value() // an int if it fits, even if longs were added
	}
	if f, ok := result.DoubleOK(); ok && f == 0 && operator == "$stdDevPop" {
		first := slices.IndexFunc(inputs, bson.RawValue.IsNumber)
		if !slices.ContainsFunc(inputs[first+1:], bson.RawValue.IsNumber) {
			return value.Int32(0) // of a single number
		}
	}
	return result
}

// whole compiles an operator that takes no window, and turns a partition's inputs into its results in place.
func (c windowCall) whole(
	input bson.RawValue, compute func(rows []bson.Raw, values []bson.RawValue) error,
) (windowFunction, error) {
	if !value.IsMissing(c.window) {
		return nil, badWindow("%s takes no window", c.name)
	}
	e, err := c.expression(input)
	return func(rows []bson.Raw, _ *execution) (func(int) (bson.RawValue, error), error) {
		values, err := evalEach(e, rows)
		if err != nil {
			return nil, err
		}
		return func(row int) (bson.RawValue, error) { return values[row], nil }, compute(rows, values)
	}, err
}

func (c windowCall) rank() (windowFunction, error) {
	switch {
	case !value.IsMissing(c.window):
		return nil, mongoerr.New(5371601, "%s takes no window", c.name)
	case !c.operand.Equal(value.EmptyDocument):
		return nil, mongoerr.New(5371603, "write it as {%s: {}}", c.name)
	case len(c.by.Fields()) != 1:
		return nil, mongoerr.New(5371602, "%s needs a sortBy of one field", c.name)
	}
	return c.whole(value.Null, func(rows []bson.Raw, ranks []bson.RawValue) error {
		var previous []byte
		var rank int64
		for i, row := range rows {
			key, err := c.by.AppendKey(nil, row)
			switch {
			case err != nil:
				return err
			case bytes.Equal(key, previous) && c.name != "$documentNumber":
			case c.name == "$denseRank":
				rank++
			default:
				rank = int64(i + 1)
			}
			ranks[i], previous = number.Integer(rank, number.Int).Value(), key
		}
		return nil
	})
}

func (c windowCall) shift() (windowFunction, error) {
	if !value.IsDocument(c.operand) || c.by == nil {
		return nil, badWindow("$shift takes a document with output and by, and needs sortBy")
	}
	options, err := c.options(c.operand, mongoerr.FailedToParse, "output", "by", "default")
	if err != nil {
		return nil, err
	}
	by, whole := number.WholeOf(options["by"])
	if value.IsMissing(options["output"]) || !whole || by != int64(int32(by)) {
		return nil, badWindow("$shift needs output, and a whole number as by")
	}
	fallback, err := c.constant(value.OrNull(options["default"]), mongoerr.FailedToParse, "the default")
	if err != nil {
		return nil, err
	}
	return c.whole(options["output"], func(_ []bson.Raw, values []bson.RawValue) error {
		inputs := slices.Clone(values)
		for i := range values {
			values[i] = fallback
			if from := i + int(by); 0 <= from && from < len(inputs) && !value.IsMissing(inputs[from]) {
				values[i] = inputs[from]
			}
		}
		return nil
	})
}

func (c windowCall) carryForward() (windowFunction, error) {
	return c.whole(c.operand, func(_ []bson.Raw, values []bson.RawValue) error {
		for i := 1; i < len(values); i++ {
			if value.IsNullish(values[i]) {
				values[i] = values[i-1]
			}
		}
		return nil
	})
}

func (c windowCall) movingAverage() (windowFunction, error) {
	if !value.IsDocument(c.operand) || value.FieldCount(c.operand.Value) != 2 || c.by == nil {
		return nil, badWindow("$expMovingAvg takes a document with input and either N or alpha, and needs sortBy")
	}
	options, err := c.options(c.operand, mongoerr.FailedToParse, "input", "N", "alpha")
	if err != nil {
		return nil, err
	}
	one := number.Integer(1, number.Int).AsDecimal()
	alpha, _ := number.Of(options["alpha"])
	n, whole := number.WholeOf(options["N"])
	if whole && n > 0 {
		alpha = number.Divide(number.Add(one, one), number.Add(one, number.Integer(n, number.Long)))
	}
	if value.IsMissing(options["input"]) || !(whole && n > 0 || 0 < alpha.Float64() && alpha.Float64() < 1) {
		return nil, badWindow("$expMovingAvg needs input, and a whole N above 0 or an alpha between 0 and 1")
	}
	// MongoDB computes in decimals, and gives doubles until it meets a decimal.
	return c.whole(options["input"], func(_ []bson.Raw, values []bson.RawValue) error {
		var average number.Number
		var started, sawDecimal bool
		for i, v := range values {
			x, ok := number.Of(v)
			switch {
			case !ok && !started:
				values[i] = value.Null
				continue
			case !ok: // the average stays as it was
			case started:
				average = number.Add(number.Multiply(x, alpha.AsDecimal()),
					number.Multiply(average, number.Subtract(one, alpha)))
			default:
				average, started = x.AsDecimal(), true
			}
			values[i] = value.Double(average.Float64())
			if sawDecimal = sawDecimal || x.Kind() == number.Decimal; sawDecimal {
				values[i] = average.Value()
			}
		}
		return nil
	})
}
