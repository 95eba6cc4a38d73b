package pipeline

import (
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

var fillMethods = map[string]string{"locf": "$locf", "linear": "$linearFill"}

// fill compiles $fill as a $setWindowFields for the fields with a method, and a $set for those with a value.
func (c compiler) fill(operand bson.RawValue) ([]stage, error) {
	options, err := c.options(operand, codeUnknownOption, "partitionBy", "partitionByFields", "sortBy", "output")
	output, sortBy := options["output"], options["sortBy"]
	switch {
	case err != nil:
		return nil, err
	case !value.IsNullish(output) && !value.IsDocument(output) || !value.IsNullish(sortBy) && !value.IsDocument(sortBy):
		return nil, mongoerr.New(mongoerr.TypeMismatch, "the sortBy and output of $fill must be documents")
	case value.IsNullish(output):
		return nil, mongoerr.New(codeMissingOption, "$fill needs output")
	}
	partitionBy, err := c.fillPartition(options["partitionBy"], options["partitionByFields"])
	if err != nil {
		return nil, err
	}
	var methods, values []field
	for name, spec := range rawbson.Elements(output.Value) {
		path, current := value.View(name), value.String("$"+value.View(name))
		if !value.IsDocument(spec) || value.IsEmpty(spec.Value) {
			return nil, mongoerr.New(6050200, "$fill takes {method: ...} or {value: ...} for %q", path)
		}
		method, replacement := rawbson.Lookup(spec.Value, "method"), rawbson.Lookup(spec.Value, "value")
		word, _ := method.StringValueOK()
		switch {
		case !value.IsMissing(method) && fillMethods[word] == "":
			return nil, mongoerr.New(6050202, `the method of $fill is "locf" or "linear", not %s`, describe(method))
		case !value.IsMissing(method) && !value.IsMissing(replacement) || value.FieldCount(spec.Value) > 1:
			return nil, mongoerr.New(6050203, "$fill takes either a method or a value for %q", path)
		case !value.IsMissing(method):
			methods = append(methods, field{path, single(fillMethods[word], current)})
		case !value.IsMissing(replacement):
			values = append(values, field{path, single("$ifNull", arrayOf(current, replacement))})
		}
	}
	var specs []bson.Raw
	if len(methods) > 0 {
		windows := documentOf(field{"partitionBy", partitionBy}, field{"sortBy", sortBy},
			field{"output", documentOf(methods...)})
		specs = append(specs, single("$setWindowFields", windows).Value)
	}
	if len(values) > 0 {
		specs = append(specs, single("$addFields", documentOf(values...)).Value)
	}
	return c.stages(specs)
}

func (c compiler) fillPartition(partitionBy, byFields bson.RawValue) (bson.RawValue, error) {
	switch {
	case !value.IsMissing(partitionBy) && !value.IsDocument(partitionBy) && partitionBy.Type != bson.TypeString:
		return value.Missing, mongoerr.New(mongoerr.TypeMismatch,
			"the partitionBy of $fill must be a path or a document")
	case value.IsNullish(byFields):
		return partitionBy, nil
	case !value.IsNullish(partitionBy):
		return value.Missing, mongoerr.New(6050204, "$fill takes partitionBy or partitionByFields, not both")
	}
	paths, err := c.partitionPaths(byFields)
	var parts []field
	for i, path := range paths {
		parts = append(parts, field{"f" + strconv.Itoa(i), value.String("$" + path)})
	}
	return documentOf(parts...), err
}

// partitionPaths reads the partitionByFields of $fill or $densify.
func (c compiler) partitionPaths(array bson.RawValue) (paths []string, err error) {
	if value.IsNullish(array) {
		return nil, nil
	}
	for _, v := range oneOrMany(array) {
		path, ok := v.StringValueOK()
		if !ok || !value.IsArray(array) {
			return nil, mongoerr.New(mongoerr.TypeMismatch,
				"the partitionByFields of %s must be an array of names", c.name)
		}
		if err := expr.CheckFieldPath(path); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}
