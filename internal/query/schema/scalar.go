package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/regex"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func compileBSONType(operand bson.RawValue, _ bson.Raw) (check, error) {
	return compileTypes(operand, value.TypesNamed)
}

func compileJSONType(operand bson.RawValue, siblings bson.Raw) (check, error) {
	if !value.IsMissing(rawbson.Lookup(siblings, "bsonType")) {
		return nil, malformed("a schema has type or bsonType, not both")
	}
	return compileTypes(operand, func(name string) []bson.Type {
		aliases := map[string]string{
			"object": "object", "array": "array", "number": "number",
			"string": "string", "null": "null", "boolean": "bool",
		}
		return value.TypesNamed(aliases[name])
	})
}

func compileTypes(operand bson.RawValue, typesNamed func(string) []bson.Type) (check, error) {
	if value.IsString(operand) {
		operand, _ = value.Array(operand) // which fits, having come from a document
	}
	names, err := distinctNames(operand)
	if err != nil {
		return nil, err
	}
	var types []bson.Type
	for _, name := range names {
		if name == "integer" {
			return nil, malformed(`MongoDB has no type "integer"; use bsonType with "int" or "long"`)
		}
		named := typesNamed(name)
		if named == nil {
			return nil, value.Bad("%q is not the name of a type", name)
		}
		types = append(types, named...)
	}
	return func(v bson.RawValue, _ *error) bool { return slices.Contains(types, v.Type) }, nil
}

// distinctNames reads an array of at least one string, with no repeats.
func distinctNames(operand bson.RawValue) ([]string, error) {
	if !value.IsArray(operand) {
		return nil, wrongType("an array of names", operand)
	}
	var names []string
	seen := value.Set{}
	for _, v := range rawbson.Elements(operand.Value) {
		if !value.IsString(v) {
			return nil, wrongType("a name", v)
		}
		if !seen.Add(v) {
			return nil, malformed("%s is there twice", rawbson.Format(v))
		}
		names = append(names, v.StringValue())
	}
	if len(names) == 0 {
		return nil, malformed("expected at least one name")
	}
	return names, nil
}

func compileEnum(operand bson.RawValue, _ bson.Raw) (check, error) {
	if !value.IsArray(operand) {
		return nil, wrongType("an array of values", operand)
	}
	allowed, distinct := identities(operand)
	if len(allowed) == 0 || !distinct {
		return nil, malformed("expected at least one value, and none twice")
	}
	return func(v bson.RawValue, _ *error) bool { return allowed[identity(v)] }, nil
}

func identities(array bson.RawValue) (set map[string]bool, distinct bool) {
	set = map[string]bool{}
	for _, element := range rawbson.Elements(array.Value) {
		set[identity(element)] = true
	}
	return set, len(set) == value.FieldCount(array.Value)
}

// identity is the same for values that JSON Schema finds equal. Unlike BSON, it ignores the order of fields.
func identity(v bson.RawValue) string {
	if !value.IsDocument(v) && !value.IsArray(v) {
		return string(order.Append(nil, v))
	}
	var fields []string
	for name, field := range rawbson.Elements(v.Value) {
		fields = append(fields, string(name)+"\x00"+identity(field))
	}
	slices.Sort(fields)
	// No ordered value begins with 0xFF.
	return fmt.Sprintf("\xff%c%d:%s", v.Type, len(fields), strings.Join(fields, ""))
}

// limit makes minimum, whose values lie on the side +1 of it, or maximum.
func limit(side int, exclusiveFlag string) func(bson.RawValue, bson.Raw) (check, error) {
	return func(operand bson.RawValue, siblings bson.Raw) (check, error) {
		if !operand.IsNumber() {
			return nil, wrongType("a number", operand)
		}
		exclusive, _ := rawbson.Lookup(siblings, exclusiveFlag).BooleanOK()
		return func(v bson.RawValue, _ *error) bool {
			c := order.Compare(v, operand)
			return value.IsNaN(v) == value.IsNaN(operand) && (c == side || c == 0 && !exclusive)
		}, nil
	}
}

func flagOf(qualified string) func(bson.RawValue, bson.Raw) (check, error) {
	return func(operand bson.RawValue, siblings bson.Raw) (check, error) {
		if value.IsMissing(rawbson.Lookup(siblings, qualified)) {
			return nil, malformed("it belongs beside a %s", qualified)
		}
		if operand.Type != bson.TypeBoolean {
			return nil, wrongType("true or false", operand)
		}
		return nil, nil
	}
}

// compileMultipleOf divides in decimal, so that 0.3 is a multiple of 0.1.
func compileMultipleOf(operand bson.RawValue, _ bson.Raw) (check, error) {
	divisor, ok := number.Of(operand)
	if !ok {
		return nil, wrongType("a number", operand)
	}
	if divisor.Sign() <= 0 {
		return nil, malformed("expected a number above 0, not %s", rawbson.Format(operand))
	}
	return func(v bson.RawValue, _ *error) bool {
		n, _ := number.Of(v)
		return number.Remainder(n.AsDecimal(), divisor.AsDecimal()).IsZero()
	}, nil
}

// sizeLimit is limit for the characters of a string, the elements of an array or the fields of a document.
func sizeLimit(side int) func(bson.RawValue, bson.Raw) (check, error) {
	return func(operand bson.RawValue, _ bson.Raw) (check, error) {
		bound, ok := number.WholeOf(operand)
		if !ok || bound < 0 {
			return nil, malformed("expected a whole number from 0 up, not %s", rawbson.Format(operand))
		}
		return func(v bson.RawValue, _ *error) bool { return cmp.Compare(int64(sizeOf(v)), bound) != -side }, nil
	}
}

func sizeOf(v bson.RawValue) int {
	if value.IsString(v) {
		return utf8.RuneCount(rawbson.Text(v))
	}
	return value.FieldCount(v.Value)
}

func compilePattern(operand bson.RawValue, _ bson.Raw) (check, error) {
	if !value.IsString(operand) {
		return nil, wrongType("a string", operand)
	}
	pattern, err := regex.Compile(operand.StringValue(), "")
	return func(v bson.RawValue, failure *error) bool { return occurs(pattern, value.Text(v), failure) }, err
}

func occurs(pattern *regex.Regex, text string, failure *error) bool {
	found, err := pattern.Matches(text)
	if err != nil {
		*failure = err
	}
	return found
}
