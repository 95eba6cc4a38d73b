// Package schema checks documents against a $jsonSchema: draft 4 of JSON Schema, with BSON's types
// and without references.
//
// A schema is a set of keywords, all of which must hold. Most speak of one type, as minLength does of
// strings, and hold of any value of another type.
package schema

import (
	"errors"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A Schema is a compiled $jsonSchema.
type Schema struct{ root check }

// A check tests one value. Only a pattern can fail, which it reports through failure.
type check func(v bson.RawValue, failure *error) bool

// A keyword compiles to a check, or to nil if it only qualifies another keyword of its schema.
type keyword struct {
	appliesTo func(bson.RawValue) bool // nil for values of every type
	compile   func(operand bson.RawValue, siblings bson.Raw) (check, error)
}

var keywords map[string]keyword

// The table is filled here because it refers, through the keywords that hold schemas, to itself.
func init() {
	isNumber, isString, isArray, isDocument := bson.RawValue.IsNumber, value.IsString, value.IsArray, value.IsDocument
	keywords = map[string]keyword{
		"title":       {nil, compileRemark},
		"description": {nil, compileRemark},
		"bsonType":    {nil, compileBSONType},
		"type":        {nil, compileJSONType},
		"enum":        {nil, compileEnum},
		"not":         {nil, compileNot},
		"allOf":       {nil, combination(func(passed, of int) bool { return passed == of })},
		"anyOf":       {nil, combination(func(passed, _ int) bool { return passed > 0 })},
		"oneOf":       {nil, combination(func(passed, _ int) bool { return passed == 1 })},

		"minimum":          {isNumber, limit(+1, "exclusiveMinimum")},
		"maximum":          {isNumber, limit(-1, "exclusiveMaximum")},
		"exclusiveMinimum": {isNumber, flagOf("minimum")},
		"exclusiveMaximum": {isNumber, flagOf("maximum")},
		"multipleOf":       {isNumber, compileMultipleOf},

		"minLength": {isString, sizeLimit(+1)},
		"maxLength": {isString, sizeLimit(-1)},
		"pattern":   {isString, compilePattern},

		"minItems":        {isArray, sizeLimit(+1)},
		"maxItems":        {isArray, sizeLimit(-1)},
		"uniqueItems":     {isArray, compileUniqueItems},
		"items":           {isArray, compileItems},
		"additionalItems": {isArray, compileAdditionalItems},

		"minProperties":        {isDocument, sizeLimit(+1)},
		"maxProperties":        {isDocument, sizeLimit(-1)},
		"required":             {isDocument, compileRequired},
		"properties":           {isDocument, compileProperties},
		"patternProperties":    {isDocument, compilePatternProperties},
		"additionalProperties": {isDocument, compileAdditionalProperties},
		"dependencies":         {isDocument, compileDependencies},
	}
}

// Compile checks the operand of $jsonSchema. The result points into it.
func Compile(spec bson.RawValue) (*Schema, error) {
	root, err := compile(spec)
	if err != nil {
		return nil, err
	}
	return &Schema{root}, nil
}

// Matches reports whether doc satisfies the schema.
func (s *Schema) Matches(doc bson.Raw) (bool, error) {
	var failure error
	matches := s.root(value.Document(doc), &failure)
	return matches, failure
}

func compile(spec bson.RawValue) (check, error) {
	if !value.IsDocument(spec) {
		return nil, wrongType("a schema, which is a document", spec)
	}
	var checks []check
	for key, operand := range rawbson.Elements(spec.Value) {
		name := string(key)
		k, known := keywords[name]
		if name == "encrypt" || name == "encryptMetadata" {
			return nil, mongoerr.Unsupported("the $jsonSchema keyword %s", name)
		}
		if !known {
			return nil, malformed("MongoDB's $jsonSchema has no keyword %q", name)
		}
		c, err := k.compile(operand, spec.Value)
		if cause, ok := errors.AsType[*mongoerr.Error](err); ok {
			return nil, mongoerr.New(cause.Code, "in %s: %s", name, cause.Message)
		}
		if c != nil {
			checks = append(checks, onlyIf(k.appliesTo, c))
		}
	}
	return all(checks), nil
}

func compileEach(specs bson.RawValue) ([]check, error) {
	var checks []check
	for _, spec := range rawbson.Elements(specs.Value) {
		c, err := compile(spec)
		if err != nil {
			return nil, err
		}
		checks = append(checks, c)
	}
	return checks, nil
}

func onlyIf(applies func(bson.RawValue) bool, c check) check {
	if applies == nil {
		return c
	}
	return func(v bson.RawValue, failure *error) bool { return !applies(v) || c(v, failure) }
}

func all(checks []check) check {
	return func(v bson.RawValue, failure *error) bool {
		return !slices.ContainsFunc(checks, func(c check) bool { return !c(v, failure) })
	}
}

func malformed(format string, args ...any) error {
	return mongoerr.New(mongoerr.FailedToParse, format, args...)
}

func wrongType(wanted string, v bson.RawValue) error {
	return mongoerr.New(mongoerr.TypeMismatch, "expected %s, not %s", wanted, rawbson.Format(v))
}

func compileRemark(operand bson.RawValue, _ bson.Raw) (check, error) {
	if !value.IsString(operand) {
		return nil, wrongType("a string", operand)
	}
	return nil, nil
}

func compileNot(operand bson.RawValue, _ bson.Raw) (check, error) {
	c, err := compile(operand)
	return func(v bson.RawValue, failure *error) bool { return !c(v, failure) }, err
}

// combination makes a keyword that takes several schemas, and asks how many of them a value passes.
func combination(enough func(passed, of int) bool) func(bson.RawValue, bson.Raw) (check, error) {
	return func(operand bson.RawValue, _ bson.Raw) (check, error) {
		if !value.IsArray(operand) {
			return nil, wrongType("an array of schemas", operand)
		}
		if value.IsEmpty(operand.Value) {
			return nil, value.Bad("expected at least one schema")
		}
		checks, err := compileEach(operand)
		return func(v bson.RawValue, failure *error) bool {
			passed := 0
			for _, c := range checks {
				if c(v, failure) {
					passed++
				}
			}
			return enough(passed, len(checks))
		}, err
	}
}
