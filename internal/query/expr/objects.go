package expr

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func mergeObjects(c call) bson.RawValue {
	var merged value.Fields
	c.each(func(v bson.RawValue) {
		if !value.IsNullish(v) {
			merged.SetAll(c.document(v, 40400, "argument").Value)
		}
	})
	return must(merged.Document())
}

func objectToArray(c call) bson.RawValue {
	doc := c.arg(0)
	if value.IsNullish(doc) {
		return null
	}
	var pairs value.Builder
	for name, v := range rawbson.Elements(c.document(doc, 40390, "argument").Value) {
		var pair value.Builder
		pair.Field("k", value.String(value.View(name)))
		pair.Field("v", v)
		pairs.Push(must(pair.Document()))
	}
	return must(pairs.Array())
}

// arrayToObject takes pairs that are all like the first: [name, value] or {k: name, v: value}.
func arrayToObject(c call) bson.RawValue {
	array := c.arg(0)
	if value.IsNullish(array) {
		return null
	}
	first := nth(c.array(array, 40386, "argument"), 0)
	var fields value.Fields
	for pair := range elements(array) {
		switch {
		case value.IsArray(first):
			fields.Set(c.arrayPair(pair))
		case value.IsDocument(first):
			fields.Set(c.documentPair(pair))
		default:
			panic(c.wrongType(first, 40398, "first element", "an array or a document"))
		}
	}
	return must(fields.Document())
}

func (s *site) arrayPair(pair bson.RawValue) (string, bson.RawValue) {
	if n := value.FieldCount(s.array(pair, 40396, "element").Value); n != 2 {
		raise(40397, "a pair in $arrayToObject must have two elements, not %d", n)
	}
	return s.fieldName(nth(pair, 0), 40395, 4940400), nth(pair, 1)
}

func (s *site) documentPair(pair bson.RawValue) (string, bson.RawValue) {
	if n := value.FieldCount(s.document(pair, 40391, "element").Value); n != 2 {
		raise(40392, "a pair in $arrayToObject must have the two fields k and v, but has %d", n)
	}
	name, v := rawbson.Lookup(pair.Value, "k"), rawbson.Lookup(pair.Value, "v")
	if value.IsMissing(name) || value.IsMissing(v) {
		raise(40393, "a pair in $arrayToObject must have the fields k and v")
	}
	return s.fieldName(name, 40394, 4940401), v
}

func (s *site) fieldName(v bson.RawValue, typeCode, nulCode mongoerr.Code) string {
	name := s.text(v, typeCode, "field name")
	if strings.ContainsRune(name, 0) {
		raise(nulCode, "the field name %q in %s cannot hold a NUL byte", name, s.name)
	}
	return name
}

var getFieldForm = form{unknown: 3041701, params: []param{{"field", 3041702}, {"input", 3041703}}}

// getFieldSyntax also takes a lone name, which is looked up in $$CURRENT.
func getFieldSyntax(c *compiler, s *site, operand bson.RawValue) {
	if isNamedArguments(operand) {
		getFieldForm.named(c, s, operand)
	} else {
		s.args = []*Expr{c.compile(operand), c.variable("CURRENT")}
	}
	if s.version < 8 {
		s.text(s.constantName(5654600, 5654601), 5654602, "field")
	}
}

// isNamedArguments tells a document of arguments from an expression that stands for the main one.
func isNamedArguments(operand bson.RawValue) bool {
	if !value.IsDocument(operand) {
		return false
	}
	_, _, isCall := operatorOf(operand)
	return !isCall
}

// constantName returns the first argument, which must be a constant.
func (s *site) constantName(pathCode, otherCode mongoerr.Code) bson.RawValue {
	name := s.args[0]
	if name.readsRoot {
		raise(pathCode, "the field of %s cannot be a field path; for a name that begins with $, use $literal", s.name)
	}
	if !name.isConstant {
		raise(otherCode, "the field of %s must be a constant", s.name)
	}
	return name.constant
}

func getField(c call) bson.RawValue {
	name := c.text(c.arg(0), 3041704, "field")
	switch input := c.arg(1); {
	case value.IsDocument(input):
		return rawbson.Lookup(input.Value, name)
	case value.IsNullish(input) && !value.IsMissing(input):
		return null
	}
	return missing
}

var (
	setFieldForm   = form{4161100, 4161101, []param{{"field", 4161102}, {"value", 4161103}, {"input", 4161109}}}
	unsetFieldForm = form{4161100, 4161101, []param{{"field", 4161102}, {"input", 4161109}}}
)

func setFieldSyntax(c *compiler, s *site, operand bson.RawValue) {
	setFieldForm.named(c, s, operand)
	s.fieldName(s.constantName(4161108, 4161106), 4161107, 9534700)
}

// unsetFieldSyntax reads $unsetField as $setField without a value.
func unsetFieldSyntax(c *compiler, s *site, operand bson.RawValue) {
	unsetFieldForm.named(c, s, operand)
	s.args = slices.Insert(s.args, 1, nil)
	s.fieldName(s.constantName(4161108, 4161106), 4161107, 9534700)
}

func setField(c call) bson.RawValue {
	input := c.arg(2)
	if value.IsNullish(input) {
		return null
	}
	var fields value.Fields
	fields.SetAll(c.document(input, 4161105, "input").Value)
	fields.Set(value.Text(c.arg(0)), c.arg(1))
	return must(fields.Document())
}
