package match

import (
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// Shape prints the filter without its values: {origin: ?, date: {$gte: ?}}. Only paths and operators remain.
func (f *Filter) Shape() string { return filterShape(f.raw) }

const hidden = "?"

func filterShape(filter []byte) string {
	return documentShape(filter, func(name string, v bson.RawValue) string {
		_, isLogical := logicalOperators[name]
		switch {
		case isLogical && value.IsArray(v):
			return arrayShape(v, func(clause bson.RawValue) string { return filterShape(clause.Value) })
		case name == "$expr":
			return expressionShape(v)
		case name == "$not" && value.IsDocument(v), name == "$elemMatch" && value.IsDocument(v):
			return filterShape(v.Value)
		case !value.IsOperatorName(name) && isCondition(v):
			return filterShape(v.Value)
		}
		return hidden
	})
}

// expressionShape keeps field paths and variables, and the operators around them. A part with none is a value.
func expressionShape(v bson.RawValue) string {
	readsAnything := false
	part := func(name string, v bson.RawValue) string {
		if name == "$literal" || name == "$const" {
			return hidden
		}
		shape := expressionShape(v)
		readsAnything = readsAnything || shape != hidden
		return shape
	}
	var shape string
	switch text, _ := v.StringValueOK(); {
	case strings.HasPrefix(text, "$"):
		return strconv.Quote(text)
	case value.IsArray(v):
		shape = arrayShape(v, func(element bson.RawValue) string { return part("", element) })
	case value.IsDocument(v):
		shape = documentShape(v.Value, part)
	}
	if !readsAnything {
		return hidden
	}
	return shape
}

func documentShape(doc []byte, shapeOf func(name string, v bson.RawValue) string) string {
	var fields []string
	for key, v := range rawbson.Elements(doc) {
		if name := value.View(key); name != "$comment" {
			fields = append(fields, name+": "+shapeOf(name, v))
		}
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func arrayShape(array bson.RawValue, shapeOf func(bson.RawValue) string) string {
	var elements []string
	for _, element := range rawbson.Elements(array.Value) {
		elements = append(elements, shapeOf(element))
	}
	return "[" + strings.Join(elements, ", ") + "]"
}
