package pipeline

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

var defaultBucketOutput = single("count", sumOfOnes)

// bucket compiles $bucket as a $group by the lower boundary, and a $sort.
func (c compiler) bucket(operand bson.RawValue) ([]stage, error) {
	options, err := c.options(operand, 40197, "groupBy", "boundaries", "default", "output")
	groupBy, output := options["groupBy"], options["output"]
	switch {
	case err != nil:
		return nil, err
	case !value.IsMissing(groupBy) && !isPathOrOperator(groupBy):
		return nil, mongoerr.New(40202, `the groupBy of $bucket takes a path, such as "$age", or an operator`)
	case !value.IsMissing(output) && !value.IsDocument(output):
		return nil, mongoerr.New(40196, "the output of $bucket must be a document of accumulators")
	case value.IsMissing(groupBy) || value.IsMissing(options["boundaries"]):
		return nil, mongoerr.New(40198, "$bucket needs groupBy and boundaries")
	case value.IsMissing(output):
		output = defaultBucketOutput
	}
	key, err := c.bucketKey(groupBy, options["boundaries"], options["default"])
	if err != nil {
		return nil, err
	}
	fields := []field{{"_id", groupBy}}
	for name, v := range rawbson.Elements(output.Value) {
		fields = append(fields, field{value.View(name), v})
	}
	grouping, err := c.newGroup(documentOf(fields...))
	if err != nil {
		return nil, err
	}
	// Explain shows the boundaries, and no $match takes the key for a plain field.
	grouping.operand = value.Document(withField(grouping.operand.Value, "_id", single("$bucket", operand)))
	grouping.key = key
	byKey, err := c.newSort(single("_id", value.Int32(1)))
	return []stage{grouping, byKey}, err
}

func isPathOrOperator(v bson.RawValue) bool {
	text, _ := v.StringValueOK()
	return strings.HasPrefix(text, "$") || value.HoldsOperators(v)
}

func (c compiler) bucketKey(groupBy, boundariesSpec, defaultSpec bson.RawValue) (expression, error) {
	boundaries, err := c.boundaries(boundariesSpec)
	if err != nil {
		return nil, err
	}
	compare := func(a, b bson.RawValue) int { return expr.Compare(c.env.Collator, a, b) }
	bucketOf := func(v bson.RawValue) bson.RawValue {
		at, found := slices.BinarySearchFunc(boundaries, v, compare)
		if !found {
			at--
		}
		if at < 0 || at == len(boundaries)-1 {
			return value.Missing
		}
		return boundaries[at]
	}
	var fallback bson.RawValue
	if !value.IsMissing(defaultSpec) {
		if fallback, err = c.constant(defaultSpec, 40195, "the default"); err != nil {
			return nil, err
		}
		if !value.IsMissing(bucketOf(fallback)) {
			return nil, mongoerr.New(40199, "the default of $bucket must lie outside its boundaries")
		}
	}
	codeNoBucket := c.byEngine(40066, 7158303)
	if c.env.Version == 7 { // its newer engine cannot choose a bucket
		codeNoBucket = 40066
	}
	input, err := c.expression(groupBy)
	return func(doc bson.Raw) (bson.RawValue, error) {
		v, err := input(doc)
		if bucket := bucketOf(v); err != nil || !value.IsMissing(bucket) {
			return bucket, err
		}
		if value.IsMissing(defaultSpec) {
			return value.Missing, mongoerr.New(codeNoBucket, "%s is in no bucket; give $bucket a default", describe(v))
		}
		return fallback, nil
	}, err
}

func (c compiler) boundaries(array bson.RawValue) ([]bson.RawValue, error) {
	if !value.IsArray(array) {
		return nil, mongoerr.New(40200, "the boundaries of $bucket must be an array, not %s", array.Type)
	}
	boundaries := value.ElementsOf(array)
	for i, spec := range boundaries {
		var err error
		if boundaries[i], err = c.constant(spec, 40191, "each boundary"); err != nil {
			return nil, err
		}
	}
	if len(boundaries) < 2 {
		return nil, mongoerr.New(40192, "$bucket needs at least two boundaries")
	}
	for i, upper := range boundaries[1:] {
		lower := boundaries[i]
		if rawbson.Rank(lower.Type) != rawbson.Rank(upper.Type) {
			return nil, mongoerr.New(40193, "the boundaries of $bucket mix %s and %s", lower.Type, upper.Type)
		}
		if c.env.Collator.Compare(lower, upper) >= 0 {
			return nil, mongoerr.New(40194, "the boundaries of $bucket must rise, but %s follows %s",
				describe(upper), describe(lower))
		}
	}
	return boundaries, nil
}

// constant computes an expression that must not depend on the document.
func (c compiler) constant(spec bson.RawValue, code mongoerr.Code, what string) (bson.RawValue, error) {
	compiled, err := expr.Compile(spec, c.env)
	if err != nil {
		return value.Missing, err
	}
	v, ok := compiled.Constant()
	if !ok {
		return value.Missing, mongoerr.New(code, "%s of %s must be a constant, not %s", what, c.name, describe(spec))
	}
	return v, nil
}
