package schema

import (
	"errors"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/regex"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func compileUniqueItems(operand bson.RawValue, _ bson.Raw) (check, error) {
	wanted, ok := operand.BooleanOK()
	if !ok {
		return nil, wrongType("true or false", operand)
	}
	if !wanted {
		return nil, nil
	}
	return func(v bson.RawValue, _ *error) bool {
		_, distinct := identities(v)
		return distinct
	}, nil
}

// compileItems takes one schema for every element, or an array with a schema for each position.
func compileItems(operand bson.RawValue, _ bson.Raw) (check, error) {
	if !value.IsArray(operand) {
		c, err := compile(operand)
		return elementsFrom(0, c), err
	}
	checks, err := compileEach(operand)
	return func(v bson.RawValue, failure *error) bool {
		for i, element := range value.ElementsOf(v) {
			if i < len(checks) && !checks[i](element, failure) {
				return false
			}
		}
		return true
	}, err
}

func elementsFrom(first int, c check) check {
	return func(v bson.RawValue, failure *error) bool {
		for i, element := range value.ElementsOf(v) {
			if i >= first && !c(element, failure) {
				return false
			}
		}
		return true
	}
}

// compileAdditionalItems speaks of the elements past those that an array of items has schemas for.
func compileAdditionalItems(operand bson.RawValue, siblings bson.Raw) (check, error) {
	c, err := compileSchemaOrFlag(operand)
	items := rawbson.Lookup(siblings, "items")
	if err != nil || !value.IsArray(items) {
		return nil, err
	}
	return elementsFrom(value.FieldCount(items.Value), c), nil
}

func compileSchemaOrFlag(operand bson.RawValue) (check, error) {
	if allowed, ok := operand.BooleanOK(); ok {
		return func(bson.RawValue, *error) bool { return allowed }, nil
	}
	return compile(operand)
}

// anyAt reports whether some value at a path passes a test. MongoDB reads the name of a property as a filter's path.
func anyAt(doc bson.RawValue, path string, passes func(bson.RawValue) bool) bool {
	return (*fieldpath.Finder)(nil).Walk(doc.Value, path, func(v bson.RawValue, _ bool) bool {
		return !value.IsMissing(v) && passes(v)
	})
}

func has(doc bson.RawValue, path string) bool {
	return anyAt(doc, path, func(bson.RawValue) bool { return true })
}

func compileRequired(operand bson.RawValue, _ bson.Raw) (check, error) {
	paths, err := distinctNames(operand)
	return func(doc bson.RawValue, _ *error) bool {
		return !slices.ContainsFunc(paths, func(path string) bool { return !has(doc, path) })
	}, err
}

// byName compiles each field of a keyword's document, and checks them all.
func byName(operand bson.RawValue, compileField func(name string, spec bson.RawValue) (check, error)) (check, error) {
	if !value.IsDocument(operand) {
		return nil, wrongType("a document", operand)
	}
	var checks []check
	for name, spec := range rawbson.Elements(operand.Value) {
		c, err := compileField(string(name), spec)
		if err != nil {
			return nil, err
		}
		checks = append(checks, c)
	}
	return all(checks), nil
}

func compileProperties(operand bson.RawValue, _ bson.Raw) (check, error) {
	return byName(operand, func(path string, spec bson.RawValue) (check, error) {
		c, err := compile(spec)
		return func(doc bson.RawValue, failure *error) bool {
			return anyAt(doc, path, func(v bson.RawValue) bool { return c(v, failure) }) || !has(doc, path)
		}, err
	})
}

// compileDependencies takes, for a field that may be there, other fields to require or a schema for the whole.
func compileDependencies(operand bson.RawValue, _ bson.Raw) (check, error) {
	return byName(operand, func(path string, spec bson.RawValue) (c check, err error) {
		if value.IsArray(spec) {
			c, err = compileRequired(spec, nil)
		} else {
			c, err = compile(spec)
		}
		return onlyIf(func(doc bson.RawValue) bool { return has(doc, path) }, c), err
	})
}

// fieldsWhere checks the fields whose names are chosen.
func fieldsWhere(chosen func(name string, failure *error) bool, c check) check {
	return func(doc bson.RawValue, failure *error) bool {
		for name, v := range rawbson.Elements(doc.Value) {
			if chosen(value.View(name), failure) && !c(v, failure) {
				return false
			}
		}
		return true
	}
}

func compilePatternProperties(operand bson.RawValue, _ bson.Raw) (check, error) {
	return byName(operand, func(text string, spec bson.RawValue) (check, error) {
		pattern, err := compileNamePattern(text)
		if err != nil {
			return nil, err
		}
		c, err := compile(spec)
		return fieldsWhere(func(name string, failure *error) bool { return occurs(pattern, name, failure) }, c), err
	})
}

// compileAdditionalProperties speaks of the fields that neither properties nor patternProperties does.
func compileAdditionalProperties(operand bson.RawValue, siblings bson.Raw) (check, error) {
	listed := map[string]bool{}
	for _, name := range namesUnder(siblings, "properties") {
		listed[name] = true
	}
	var patterns []*regex.Regex
	for _, text := range namesUnder(siblings, "patternProperties") {
		pattern, err := compileNamePattern(text)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, pattern)
	}
	c, err := compileSchemaOrFlag(operand)
	return fieldsWhere(func(name string, failure *error) bool {
		coversName := func(p *regex.Regex) bool { return occurs(p, name, failure) }
		return !listed[name] && !slices.ContainsFunc(patterns, coversName)
	}, c), err
}

func namesUnder(siblings bson.Raw, keyword string) []string {
	if v := rawbson.Lookup(siblings, keyword); value.IsDocument(v) {
		return rawbson.Names(v.Value)
	}
	return nil
}

func compileNamePattern(text string) (*regex.Regex, error) {
	pattern, err := regex.Compile(text, "")
	if errors.Is(err, regex.CodeInvalid) {
		return nil, value.Bad("%q is not a regular expression", text)
	}
	return pattern, err
}
