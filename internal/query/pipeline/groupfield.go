package pipeline

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/expr/pick"
	"github.com/shardarium/shardarium/internal/query/sorting"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeUnknownAccumulator  mongoerr.Code = 15952
	codeNotAnAccumulator    mongoerr.Code = 40234
	codeGroupFieldDotted    mongoerr.Code = 40235
	codeGroupFieldDollar    mongoerr.Code = 40236
	codeAccumulatorArray    mongoerr.Code = 40237
	codeSeveralAccumulators mongoerr.Code = 40238
)

// A groupField is one output of $group, $bucket or $bucketAuto.
type groupField struct {
	name     string
	operator string
	argument expression
	// start returns the accumulator for a new group, whose key may decide how many values it keeps.
	start func(key bson.RawValue) (accumulator, error)
	// startOnNewEngine is set if start differs there. See afterScan.
	startOnNewEngine func(key bson.RawValue) (accumulator, error)
}

// accumulatorKinds holds a function for each accumulator, which sets a field's argument and start.
var accumulatorKinds = map[string]func(c compiler, f *groupField, operand bson.RawValue) error{
	"$sum":        unary(func(compiler) accumulator { return &sum{} }),
	"$avg":        unary(func(c compiler) accumulator { return &sum{mean: true, rounded: !isNewest(c.env.Version)} }),
	"$stdDevPop":  unary(func(compiler) accumulator { return &deviation{} }),
	"$stdDevSamp": unary(func(compiler) accumulator { return &deviation{ofSample: true} }),
	"$first":      unary(func(compiler) accumulator { return &choice{prefers: preferFirst} }),
	"$last":       unary(func(compiler) accumulator { return &choice{prefers: preferLast} }),
	"$min":        extreme(-1),
	"$max":        extreme(+1),
	"$push":       unary(func(compiler) accumulator { return &collector{} }),
	"$addToSet": unary(func(c compiler) accumulator {
		return &collector{seen: map[string]struct{}{}, collator: c.env.Collator}
	}),
	"$count":        compiler.countAccumulator,
	"$mergeObjects": compiler.mergeObjects,
	"$firstN":       compiler.firstOrExtremeN,
	"$lastN":        compiler.firstOrExtremeN,
	"$minN":         compiler.firstOrExtremeN,
	"$maxN":         compiler.firstOrExtremeN,
	"$top":          compiler.topOrBottom,
	"$topN":         compiler.topOrBottom,
	"$bottom":       compiler.topOrBottom,
	"$bottomN":      compiler.topOrBottom,
	"$median":       compiler.percentile,
	"$percentile":   compiler.percentile,
}

var refusedAccumulators = []string{"$accumulator"}

// AccumulatorNames returns the accumulators that compile, and those that are refused by name, in alphabetical order.
func AccumulatorNames() (supported, refused []string) {
	return slices.Sorted(maps.Keys(accumulatorKinds)), slices.Clone(refusedAccumulators)
}

func (c compiler) groupField(name string, spec bson.RawValue) (groupField, error) {
	f := groupField{name: name}
	switch {
	case !value.HoldsOperators(spec):
		return f, mongoerr.New(codeNotAnAccumulator, "the field %q needs an accumulator, such as {$sum: 1}", name)
	case strings.Contains(name, "."):
		return f, mongoerr.New(codeGroupFieldDotted, "the accumulated field %q cannot have a dot in its name", name)
	case strings.HasPrefix(name, "$"):
		return f, mongoerr.New(codeGroupFieldDollar, "the accumulated field %q cannot begin with $", name)
	case value.FieldCount(spec.Value) > 1:
		return f, mongoerr.New(codeSeveralAccumulators, "the field %q can have only one accumulator", name)
	}
	operator, operand := value.FirstField(spec.Value)
	compile, known := accumulatorKinds[operator]
	switch {
	case value.IsArray(operand):
		return f, mongoerr.New(codeAccumulatorArray, "%s takes one expression, not an array", operator)
	case slices.Contains(refusedAccumulators, operator):
		return f, mongoerr.Unsupported("the accumulator %s", operator)
	case !known || c.lacks(operator):
		return f, mongoerr.New(codeUnknownAccumulator,
			"%s is not an accumulator of this version of MongoDB; check its spelling", operator)
	}
	f.operator = operator
	c.name = operator
	err := compile(c, &f, operand)
	return f, err
}

// unary compiles an accumulator that takes one expression.
func unary(create func(compiler) accumulator) func(compiler, *groupField, bson.RawValue) error {
	return func(c compiler, f *groupField, operand bson.RawValue) (err error) {
		f.start = func(bson.RawValue) (accumulator, error) { return create(c), nil }
		f.argument, err = c.expression(operand)
		return err
	}
}

// extreme compiles $max for a direction of +1, and $min for -1.
func extreme(direction int) func(compiler, *groupField, bson.RawValue) error {
	return func(c compiler, f *groupField, operand bson.RawValue) (err error) {
		starter := func(lastOfEquals bool) func(bson.RawValue) (accumulator, error) {
			prefers := preferExtreme(c.env.Collator, direction, lastOfEquals)
			return func(bson.RawValue) (accumulator, error) { return &choice{prefers: prefers}, nil }
		}
		f.start, f.startOnNewEngine = starter(false), starter(true)
		f.argument, err = c.expression(operand)
		return err
	}
}

func (c compiler) countAccumulator(f *groupField, operand bson.RawValue) error {
	if !operand.Equal(value.EmptyDocument) {
		return mongoerr.New(mongoerr.TypeMismatch, "write the $count accumulator as {$count: {}}")
	}
	f.operator = "$sum"
	return unary(func(compiler) accumulator { return &sum{} })(c, f, value.Int32(1))
}

func (c compiler) mergeObjects(f *groupField, operand bson.RawValue) error {
	c.newEngine = c.newEngine && isNewest(c.env.Version) // in 7.0 it lacks this accumulator
	input, err := c.expression(operand)
	f.start = func(bson.RawValue) (accumulator, error) { return &mergedObject{places: map[string]int{}}, nil }
	f.argument = func(doc bson.Raw) (bson.RawValue, error) {
		v, err := input(doc)
		if err == nil && !value.IsNullish(v) && !value.IsDocument(v) {
			err = mongoerr.New(c.byEngine(40400, 5911200), "$mergeObjects takes documents, not %s", describe(v))
		}
		return v, err
	}
	return err
}

// firstOrExtremeN compiles $firstN, $lastN, $minN and $maxN. The first two give all values the same rank.
func (c compiler) firstOrExtremeN(f *groupField, operand bson.RawValue) error {
	byValue := c.name == "$minN" || c.name == "$maxN"
	switch {
	case !value.IsDocument(operand) && byValue:
		return mongoerr.New(5787900, "%s takes a document with n and input", c.name)
	case !value.IsDocument(operand):
		return mongoerr.New(5787801, "%s takes a document with n and input", c.name)
	}
	options, err := c.options(operand, 5787901, "n", "input")
	switch {
	case err != nil:
		return err
	case value.IsMissing(options["n"]):
		return mongoerr.New(5787906, "%s needs n", c.name)
	case value.IsMissing(options["input"]):
		return mongoerr.New(5787907, "%s needs input", c.name)
	}
	input, err := c.expression(options["input"])
	if err != nil {
		return err
	}
	f.argument = func(doc bson.Raw) (bson.RawValue, error) {
		v, err := input(doc)
		switch {
		case err != nil || byValue && value.IsNullish(v):
			return value.Missing, err
		case byValue:
			return rankedPair(c.env.Collator.Append(nil, v), v), nil
		}
		return rankedPair(nil, v), nil
	}
	return c.startTopN(f, options["n"], topN{
		ranking:  ranking{fromEnd: c.name == "$lastN" || c.name == "$maxN"},
		reversed: c.name == "$maxN",
	})
}

func (c compiler) topOrBottom(f *groupField, operand bson.RawValue) error {
	if !value.IsDocument(operand) {
		return mongoerr.New(5788001, "%s takes a document with sortBy and output", c.name)
	}
	options, err := c.options(operand, 5788002, "n", "output", "sortBy")
	n, scalar := options["n"], !strings.HasSuffix(c.name, "N")
	switch {
	case err != nil:
		return err
	case scalar && !value.IsMissing(n):
		return mongoerr.New(5788002, "%s has no option n; use %sN", c.name, c.name)
	case !value.IsMissing(options["sortBy"]) && !value.IsDocument(options["sortBy"]):
		return mongoerr.New(10065, "the sortBy of %s must be a document, such as {score: -1}", c.name)
	case !scalar && value.IsMissing(n):
		return mongoerr.New(5788003, "%s needs n", c.name)
	case value.IsMissing(options["output"]):
		return mongoerr.New(5788004, "%s needs output", c.name)
	case value.IsMissing(options["sortBy"]):
		return mongoerr.New(5788005, "%s needs sortBy", c.name)
	case scalar:
		n = value.Int32(1)
	}
	rank, err := c.rankBy(options["sortBy"].Value)
	if err != nil {
		return err
	}
	output, err := c.expression(options["output"])
	if err != nil {
		return err
	}
	f.argument = func(doc bson.Raw) (bson.RawValue, error) {
		key, err := rank(doc)
		if err != nil {
			return value.Missing, err
		}
		v, err := output(doc)
		return rankedPair(key, v), err
	}
	return c.startTopN(f, n, topN{ranking: ranking{fromEnd: strings.HasPrefix(c.name, "$bottom")}, scalar: scalar})
}

// rankBy returns a document's key for the sortBy of $top or $bottom. The older engine first reads each path as an
// expression does, so that the elements of an array that lack the field are left out, where $sort sees nulls.
func (c compiler) rankBy(sortBy bson.Raw) (func(doc bson.Raw) ([]byte, error), error) {
	by, err := sorting.Compile(sortBy, c.env)
	if err != nil || c.newEngine || !bytes.ContainsRune(sortBy, '.') {
		return func(doc bson.Raw) ([]byte, error) { return by.AppendKey(nil, doc) }, err
	}
	var paths, directions []field
	for path, direction := range rawbson.Elements(sortBy) {
		name := "f" + strconv.Itoa(len(paths))
		paths = append(paths, field{name, value.String("$" + string(path))})
		directions = append(directions, field{name, direction})
	}
	read, err := c.expression(documentOf(paths...))
	if err != nil {
		return nil, err
	}
	by, err = sorting.Compile(documentOf(directions...).Value, c.env)
	return func(doc bson.Raw) ([]byte, error) {
		fields, err := read(doc)
		if err != nil {
			return nil, err
		}
		return by.AppendKey(nil, fields.Value)
	}, err
}

// startTopN makes each group start with a copy of empty that keeps n values. n reads the fields of the group's key.
func (c compiler) startTopN(f *groupField, n bson.RawValue, empty topN) error {
	howMany, err := expr.Compile(n, c.env)
	if err != nil {
		return err
	}
	f.start = func(key bson.RawValue) (accumulator, error) {
		fields, _ := key.DocumentOK()
		v, err := howMany.Eval(fields)
		if err != nil {
			return nil, err
		}
		p := empty
		p.keep, err = pick.Count(c.name, v)
		return &p, err
	}
	if _, constant := howMany.Constant(); constant {
		_, err = f.start(value.Missing)
	}
	return err
}
