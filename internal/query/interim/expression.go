// Package interim evaluates a few expressions and does arithmetic on BSON numbers.
package interim

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/hash"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeOperatorNotAlone  mongoerr.Code = 15983
	codeDottedFieldName   mongoerr.Code = 16412
	codeBareDollar        mongoerr.Code = 16872
	codeUndefinedVariable mongoerr.Code = 17276
	codeIfNullArity       mongoerr.Code = 1257300
)

// An Expression computes a value, perhaps a missing one, from a document.
// It fails rather than build more than room bytes.
type Expression func(root bson.RawValue, room int) (bson.RawValue, error)

func Constant(v bson.RawValue) Expression {
	return func(bson.RawValue, int) (bson.RawValue, error) { return v, nil }
}

func CompileExpression(spec bson.RawValue) (Expression, error) {
	if text, ok := spec.StringValueOK(); ok && strings.HasPrefix(text, "$") {
		return compileReference(text)
	}
	if value.HoldsOperators(spec) {
		name, operand := value.FirstField(spec.Value)
		if value.FieldCount(spec.Value) > 1 {
			return nil, mongoerr.New(codeOperatorNotAlone, "%s must be the only field of its document", name)
		}
		return compileCall(name, operand)
	}
	if value.IsDocument(spec) || value.IsArray(spec) {
		return compileContainer(spec)
	}
	return Constant(spec), nil
}

// compileReference reads "$a.b", or a variable such as "$$ROOT".
func compileReference(text string) (Expression, error) {
	if text == "$" {
		return nil, mongoerr.New(codeBareDollar, `"$" needs a field name after it; for the character, use $literal`)
	}
	path := text[1:]
	if strings.HasPrefix(path, "$") {
		variable, rest, more := strings.Cut(text, ".")
		switch variable {
		case "$$ROOT", "$$CURRENT":
		case "$$REMOVE":
			return Constant(value.Missing), nil
		case "$$NOW", "$$CLUSTER_TIME", "$$USER_ROLES", "$$SEARCH_META":
			return nil, mongoerr.Unsupported("the variable %s", variable)
		default:
			return nil, mongoerr.New(codeUndefinedVariable, "the variable %s is not defined", variable)
		}
		if path = rest; !more {
			return func(root bson.RawValue, _ int) (bson.RawValue, error) { return root, nil }, nil
		}
	}
	return func(root bson.RawValue, _ int) (bson.RawValue, error) { return follow(root, path) }, fieldpath.CheckStrict(path)
}

// follow reads a path as an expression does: through an array it gives an array, and digits are only names.
func follow(doc bson.RawValue, path string) (bson.RawValue, error) {
	name, rest, more := strings.Cut(path, ".")
	switch v := rawbson.Lookup(doc.Value, name); {
	case !more:
		return v, nil
	case value.IsDocument(v):
		return follow(v, rest)
	case value.IsArray(v):
		return value.Transform(v, rawbson.MaxSize, func(_ string, element bson.RawValue, _ int) (bson.RawValue, error) {
			if !value.IsDocument(element) {
				return value.Missing, nil
			}
			return follow(element, rest)
		})
	}
	return value.Missing, nil
}

// compileContainer reads a document or an array whose values are expressions.
func compileContainer(spec bson.RawValue) (Expression, error) {
	var names []string
	for key := range rawbson.Elements(spec.Value) {
		name := value.View(key)
		if strings.Contains(name, ".") {
			return nil, mongoerr.New(codeDottedFieldName, "the computed field %q cannot have a dot in its name; nest documents instead", name)
		}
		if err := fieldpath.CheckStrict(name); err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	parts, err := compileEach(value.ElementsOf(spec))
	return func(root bson.RawValue, room int) (bson.RawValue, error) {
		b := value.NewBuilder(spec.Type, room)
		for i := 0; i < len(parts) && !b.Overflow; i++ {
			v, err := parts[i](root, b.Room())
			if err != nil {
				return value.Missing, err
			}
			if value.IsArray(spec) {
				v = value.OrNull(v)
			}
			b.Add(names[i], v)
		}
		return b.Finish()
	}, err
}

func compileEach(specs []bson.RawValue) ([]Expression, error) {
	expressions := make([]Expression, len(specs))
	for i, spec := range specs {
		var err error
		if expressions[i], err = CompileExpression(spec); err != nil {
			return nil, err
		}
	}
	return expressions, nil
}

func compileCall(name string, operand bson.RawValue) (Expression, error) {
	switch name {
	case "$literal", "$const":
		return Constant(operand), nil
	case "$ifNull":
		return compileIfNull(operand)
	case "$toHashedIndexKey":
		argument, err := CompileExpression(operand)
		return func(root bson.RawValue, room int) (bson.RawValue, error) {
			v, err := argument(root, room)
			return value.Int64(hash.Raw(value.OrNull(v))), err
		}, err
	}
	if slices.Contains(unsupportedExpressions, name) || slices.Contains(UnsupportedAccumulators, name) || slices.Contains(strings.Fields("$sum $avg $min $max $first $last $push $addToSet"), name) {
		return nil, mongoerr.Unsupported("the expression operator %s", name)
	}
	return nil, mongoerr.New(mongoerr.InvalidPipelineOperator, "%s is not an expression operator; check its spelling", name)
}

func compileIfNull(operand bson.RawValue) (Expression, error) {
	if !value.IsArray(operand) || value.FieldCount(operand.Value) < 2 {
		return nil, mongoerr.New(codeIfNullArity, "$ifNull takes an array of at least two expressions")
	}
	choices, err := compileEach(value.ElementsOf(operand))
	return func(root bson.RawValue, room int) (v bson.RawValue, err error) {
		for _, choice := range choices {
			if v, err = choice(root, room); err != nil || !value.IsNullish(v) {
				break
			}
		}
		return v, err
	}, err
}
