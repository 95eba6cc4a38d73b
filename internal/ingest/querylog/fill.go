package querylog

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// DocumentsPerFill is how many documents [Fill] takes.
const DocumentsPerFill = listLength

// Fill returns a filter with its placeholders replaced by values of real documents, so that it is routed as
// a real query would be. Equalities come from the first document, a list from one each, and a range runs between
// the first two. A placeholder stays if the document lacks its field.
func Fill(filter bson.Raw, docs [DocumentsPerFill]bson.Raw) bson.Raw {
	return mustEncode(mapConditions(filter, func(path, operator string, operand bson.RawValue) any {
		draw := func(i int, operand bson.RawValue) bson.RawValue {
			if value := FirstAt(docs[i%len(docs)], path); isPlaceholder(operand) && !value.IsZero() {
				return value
			}
			return operand
		}
		if operand.Type == bson.TypeArray {
			list := bson.A{}
			for _, element := range rawbson.Elements(operand.Value) {
				list = append(list, draw(len(list), element))
			}
			return list
		}
		a, b := draw(0, operand), draw(1, operand)
		isLower, isUpper := strings.HasPrefix(operator, "$gt"), strings.HasPrefix(operator, "$lt")
		if isLower && order.Compare(b, a) < 0 || isUpper && order.Compare(b, a) > 0 {
			return b
		}
		return a
	}))
}

// Paths returns the fields that a filter has conditions on.
func Paths(filter bson.Raw) (paths []string) {
	mapConditions(filter, func(path, _ string, operand bson.RawValue) any {
		if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
		return operand
	})
	return paths
}

// A conditionMap gives the new operand of one condition on a field.
type conditionMap func(path, operator string, operand bson.RawValue) any

func mapConditions(filter bson.Raw, replace conditionMap) bson.D {
	mapped := bson.D{}
	for name, value := range rawbson.Elements(filter) {
		field := bson.E{Key: string(name), Value: value}
		inner, isDocument := value.DocumentOK()
		switch {
		case field.Key == "$expr":
			field.Value = mapExpression(value, replace)
		case slices.Contains([]string{"$and", "$or", "$nor"}, field.Key):
			field.Value = mapDocuments(value, func(clause bson.RawValue) any {
				return mapConditions(clause.Value, replace)
			})
		case strings.HasPrefix(field.Key, "$"):
		case isDocument && isOperators(inner):
			operators := bson.D{}
			for operator, operand := range rawbson.Elements(inner) {
				replaced := replace(field.Key, string(operator), operand)
				operators = append(operators, bson.E{Key: string(operator), Value: replaced})
			}
			field.Value = operators
		default:
			field.Value = replace(field.Key, "$eq", value)
		}
		mapped = append(mapped, field)
	}
	return mapped
}

func isOperators(doc bson.Raw) bool { return strings.HasPrefix(input.FirstName(doc), "$") }

// mapDocuments maps the documents in an array, and leaves anything else as it is.
func mapDocuments(array bson.RawValue, replace func(bson.RawValue) any) any {
	if array.Type != bson.TypeArray {
		return array
	}
	mapped := bson.A{}
	for _, element := range rawbson.Elements(array.Value) {
		if element.Type == bson.TypeEmbeddedDocument {
			mapped = append(mapped, replace(element))
		} else {
			mapped = append(mapped, element)
		}
	}
	return mapped
}

// mapExpression finds the comparisons of a field with a placeholder in a $expr, under any $and and $or.
func mapExpression(expression bson.RawValue, replace conditionMap) any {
	doc, _ := expression.DocumentOK()
	if len(doc) <= len(emptyDocument) {
		return expression
	}
	name, arguments, _ := rawbson.Next(rawbson.Body(doc))
	operator := string(name)
	if operator == "$and" || operator == "$or" {
		clauses := mapDocuments(arguments, func(clause bson.RawValue) any { return mapExpression(clause, replace) })
		return bson.D{{Key: operator, Value: clauses}}
	}
	array, _ := arguments.ArrayOK()
	pair, _ := array.Values()
	if len(pair) != 2 || !slices.Contains(comparisons, operator) {
		return expression
	}
	for side, field := range pair {
		text, _ := field.StringValueOK()
		if path, isField := strings.CutPrefix(text, "$"); isField && isPlaceholder(pair[1-side]) {
			mapped := bson.A{pair[0], pair[1]}
			mapped[1-side] = bson.D{{Key: "$literal", Value: replace(path, operator, pair[1-side])}}
			return bson.D{{Key: operator, Value: mapped}}
		}
	}
	return expression
}

// FirstAt returns the first value that a query on a dotted path would see in a document, or the zero value.
func FirstAt(doc bson.Raw, path string) bson.RawValue {
	step, rest, goesOn := strings.Cut(path, ".")
	value := rawbson.Lookup(doc, step)
	if value.Type != bson.TypeArray && !goesOn {
		return value
	}
	if value.Type != bson.TypeArray && value.Type != bson.TypeEmbeddedDocument {
		return bson.RawValue{}
	}
	if goesOn {
		if found := FirstAt(value.Value, rest); !found.IsZero() || value.Type != bson.TypeArray {
			return found // a field of the document, or a position in the array
		}
	}
	for _, element := range rawbson.Elements(value.Value) {
		if !goesOn {
			return element
		}
		if element.Type != bson.TypeEmbeddedDocument {
			continue
		}
		if found := FirstAt(element.Value, rest); !found.IsZero() {
			return found
		}
	}
	if goesOn {
		return bson.RawValue{}
	}
	return value // an empty array
}
