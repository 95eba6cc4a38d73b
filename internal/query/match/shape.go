package match

import (
	"slices"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// Shape prints the filter without its values: {origin: ?, date: {$gte: ?}}. Only paths and operators remain.
func (f *Filter) Shape() string { return filterShape(f.raw, false) }

// SortedShape is the shape of a filter, which need not be valid or given, in a form that is the same however a client
// builds it: with its fields and its clauses sorted, and clauses of one shape as one.
func SortedShape(filter bson.Raw) string {
	if filter == nil {
		return "{}"
	}
	return filterShape(filter, true)
}

const hidden = "?"

func filterShape(filter []byte, sorted bool) string {
	return documentShape(filter, sorted, func(name string, v bson.RawValue) string {
		_, isLogical := logicalOperators[name]
		switch {
		case isLogical && value.IsArray(v):
			return arrayShape(v, sorted, func(clause bson.RawValue) string {
				if !value.IsDocument(clause) {
					return hidden
				}
				return filterShape(clause.Value, sorted)
			})
		case name == "$expr":
			return expressionShape(v, sorted)
		case name == "$not" && value.IsDocument(v), name == "$elemMatch" && value.IsDocument(v):
			return filterShape(v.Value, sorted)
		case !value.IsOperatorName(name) && isCondition(v):
			return filterShape(v.Value, sorted)
		}
		return hidden
	})
}

// expressionShape keeps field paths and variables, and the operators around them. A part with none is a value.
func expressionShape(v bson.RawValue, sorted bool) string {
	readsAnything := false
	part := func(name string, v bson.RawValue) string {
		if name == "$literal" || name == "$const" {
			return hidden
		}
		shape := expressionShape(v, sorted)
		readsAnything = readsAnything || shape != hidden
		return shape
	}
	var shape string
	switch text, _ := v.StringValueOK(); {
	case strings.HasPrefix(text, "$"):
		return strconv.Quote(text)
	case value.IsArray(v):
		shape = arrayShape(v, false, func(element bson.RawValue) string { return part("", element) })
	case value.IsDocument(v):
		shape = documentShape(v.Value, sorted, part)
	}
	if !readsAnything {
		return hidden
	}
	return shape
}

func documentShape(doc []byte, sorted bool, shapeOf func(name string, v bson.RawValue) string) string {
	var fields []string
	for key, v := range rawbson.Elements(doc) {
		if name := value.View(key); name != "$comment" {
			fields = append(fields, name+": "+shapeOf(name, v))
		}
	}
	if sorted {
		slices.Sort(fields)
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func arrayShape(array bson.RawValue, sorted bool, shapeOf func(bson.RawValue) string) string {
	var elements []string
	for _, element := range rawbson.Elements(array.Value) {
		elements = append(elements, shapeOf(element))
	}
	if sorted {
		slices.Sort(elements)
		elements = slices.Compact(elements)
	}
	return "[" + strings.Join(elements, ", ") + "]"
}
