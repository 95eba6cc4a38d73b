package query

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/hash"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeOperatorNotAlone  mongoerr.Code = 15983
	codeDottedFieldName   mongoerr.Code = 16412
	codeBareDollar        mongoerr.Code = 16872
	codeUndefinedVariable mongoerr.Code = 17276
	codeNotADocument      mongoerr.Code = 40228
	codeIfNullArity       mongoerr.Code = 1257300
	codeDocumentsNotArray mongoerr.Code = 5858203
)

// An expression computes a value, perhaps a missing one, from a document.
// It fails rather than build more than room bytes.
type expression func(root value, room int) (value, error)

func constant(v value) expression { return func(value, int) (value, error) { return v, nil } }

func compileExpression(spec value) (expression, error) {
	if text, ok := spec.StringValueOK(); ok && strings.HasPrefix(text, "$") {
		return compileReference(text)
	}
	if holdsOperators(spec) {
		name, operand := firstField(spec.Value)
		if fieldCount(spec.Value) > 1 {
			return nil, mongoerr.New(codeOperatorNotAlone, "%s must be the only field of its document", name)
		}
		return compileCall(name, operand)
	}
	if isDocument(spec) || isArray(spec) {
		return compileContainer(spec)
	}
	return constant(spec), nil
}

// compileReference reads "$a.b", or a variable such as "$$ROOT".
func compileReference(text string) (expression, error) {
	if text == "$" {
		return nil, mongoerr.New(codeBareDollar, `"$" needs a field name after it; for the character, use $literal`)
	}
	path := text[1:]
	if strings.HasPrefix(path, "$") {
		variable, rest, more := strings.Cut(text, ".")
		switch variable {
		case "$$ROOT", "$$CURRENT":
		case "$$REMOVE":
			return constant(missing), nil
		case "$$NOW", "$$CLUSTER_TIME", "$$USER_ROLES", "$$SEARCH_META":
			return nil, mongoerr.Unsupported("the variable %s", variable)
		default:
			return nil, mongoerr.New(codeUndefinedVariable, "the variable %s is not defined", variable)
		}
		if path = rest; !more {
			return func(root value, _ int) (value, error) { return root, nil }, nil
		}
	}
	return func(root value, _ int) (value, error) { return follow(root, path) }, checkFieldPath(path)
}

// follow reads a path as an expression does: through an array it gives an array, and digits are only names.
func follow(doc value, path string) (value, error) {
	name, rest, more := strings.Cut(path, ".")
	switch v := rawbson.Lookup(doc.Value, name); {
	case !more:
		return v, nil
	case isDocument(v):
		return follow(v, rest)
	case isArray(v):
		return transform(v, rawbson.MaxSize, func(_ string, element value, _ int) (value, error) {
			if !isDocument(element) {
				return missing, nil
			}
			return follow(element, rest)
		})
	}
	return missing, nil
}

// compileContainer reads a document or an array whose values are expressions.
func compileContainer(spec value) (expression, error) {
	var names []string
	for key := range rawbson.Elements(spec.Value) {
		name := view(key)
		if strings.Contains(name, ".") {
			return nil, mongoerr.New(codeDottedFieldName, "the computed field %q cannot have a dot in its name; nest documents instead", name)
		}
		if err := checkFieldPath(name); err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	parts, err := compileEach(elementsOf(spec))
	return func(root value, room int) (value, error) {
		b := newBuilder(spec.Type, room)
		for i := 0; i < len(parts) && !b.overflow; i++ {
			v, err := parts[i](root, b.room())
			if err != nil {
				return missing, err
			}
			if isArray(spec) {
				v = orNull(v)
			}
			b.add(names[i], v)
		}
		return b.finish()
	}, err
}

func compileEach(specs []value) ([]expression, error) {
	expressions := make([]expression, len(specs))
	for i, spec := range specs {
		var err error
		if expressions[i], err = compileExpression(spec); err != nil {
			return nil, err
		}
	}
	return expressions, nil
}

func compileCall(name string, operand value) (expression, error) {
	switch name {
	case "$literal", "$const":
		return constant(operand), nil
	case "$ifNull":
		return compileIfNull(operand)
	case "$toHashedIndexKey":
		argument, err := compileExpression(operand)
		return func(root value, room int) (value, error) {
			v, err := argument(root, room)
			return int64Value(hash.Raw(orNull(v))), err
		}, err
	}
	if slices.Contains(unsupportedExpressions, name) || slices.Contains(unsupportedAccumulators, name) || accumulators[name] != nil {
		return nil, mongoerr.Unsupported("the expression operator %s", name)
	}
	return nil, mongoerr.New(mongoerr.InvalidPipelineOperator, "%s is not an expression operator; check its spelling", name)
}

func compileIfNull(operand value) (expression, error) {
	if !isArray(operand) || fieldCount(operand.Value) < 2 {
		return nil, mongoerr.New(codeIfNullArity, "$ifNull takes an array of at least two expressions")
	}
	choices, err := compileEach(elementsOf(operand))
	return func(root value, room int) (v value, err error) {
		for _, choice := range choices {
			if v, err = choice(root, room); err != nil || !isNullish(v) {
				break
			}
		}
		return v, err
	}, err
}

// EvalDocuments evaluates the operand of a $documents stage.
func EvalDocuments(array bson.RawValue) ([]bson.Raw, error) {
	evaluate, err := compileExpression(array)
	if err != nil {
		return nil, err
	}
	if array, err = evaluate(emptyDocument, rawbson.MaxSize); err != nil {
		return nil, err
	}
	if !isArray(array) {
		return nil, mongoerr.New(codeDocumentsNotArray, "$documents takes an array of documents")
	}
	var docs []bson.Raw
	for _, element := range rawbson.Elements(array.Value) {
		if !isDocument(element) {
			return nil, mongoerr.New(codeNotADocument, "each element of $documents must be a document, not %s", element.Type)
		}
		docs = append(docs, element.Value)
	}
	return docs, nil
}
