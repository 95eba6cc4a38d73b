package store

import (
	"maps"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeCannotBuildKeys mongoerr.Code = 201
	codeLanguageType    mongoerr.Code = 17261
	codeUnknownLanguage mongoerr.Code = 17262

	maxTextWeight = 99_999
)

// In a text index's key, these two stand in the place of all its text fields.
const (
	termField  = "_fts"
	scoreField = "_ftsx"
)

var languages = strings.Fields(`none da danish nl dutch en english fi finnish fr french de german hu hungarian
	it italian nb norwegian pt portuguese ro romanian ru russian es spanish sv swedish tr turkish`)

func isLanguage(v bson.RawValue) bool {
	name, _ := v.StringValueOK()
	return slices.Contains(languages, strings.ToLower(name))
}

// completeText rewrites a text index as MongoDB keeps it, with its text fields moved from the key to the weights.
func (s *IndexSpec) completeText() error {
	weights := map[string]int{}
	var key rawbson.Object
	var begun, ended bool
	for name, v := range rawbson.Elements(s.Key) {
		path := string(name)
		switch {
		case path == scoreField:
		case kindOf(path, v) != TextIndex:
			key = key.Value(path, v)
			ended = begun
		case ended:
			return cannotCreate("the text fields of an index must stand side by side")
		default:
			if !begun {
				key = key.Text(termField, string(TextIndex)).Count(scoreField, 1)
			}
			begun = true
			weights[path] = 1
		}
	}
	delete(weights, termField)
	s.Key = key.Raw()
	if err := s.completeWeights(weights); err != nil {
		return err
	}
	s.defaultOption("default_language", "english")
	s.defaultOption("language_override", "language")
	if language := s.option("default_language"); !isLanguage(language) {
		return cannotCreate("a text index knows no language %s", rawbson.Format(language))
	}
	if err := checkType("language_override", s.option("language_override"), bson.TypeString); err != nil {
		return err
	}
	return s.completeVersion("textIndexVersion")
}

func (s *IndexSpec) completeWeights(weights map[string]int) error {
	given, _ := s.option("weights").DocumentOK()
	for path, v := range rawbson.Elements(orEmpty(given)) {
		weight, _ := v.AsInt64OK()
		if weight < 1 || weight > maxTextWeight {
			return cannotCreate("the weight of %s is 1 to %d, not %s", path, maxTextWeight, rawbson.Format(v))
		}
		weights[string(path)] = int(weight)
	}
	if len(weights) == 0 {
		return cannotCreate("a text index needs at least one text field")
	}
	var sorted rawbson.Object
	for _, path := range slices.Sorted(maps.Keys(weights)) {
		sorted = sorted.Count(path, weights[path])
	}
	s.setOption("weights", sorted.Raw())
	return nil
}

// textCheck refuses a document that names an unknown language, or has an array in a field beside the text.
func (s IndexSpec) textCheck() func(bson.Raw) error {
	override := s.option("language_override").StringValue()
	others := s.pathsOf(RangedIndex)
	return func(doc bson.Raw) error {
		for _, path := range others {
			if columnOf(doc, path).multikey {
				return mongoerr.New(codeCannotBuildKeys, "the text index %s cannot hold an array in %s", s.Name, path)
			}
		}
		language := rawbson.Lookup(doc, override)
		if language.IsZero() || isLanguage(language) {
			return nil
		}
		code := codeUnknownLanguage
		if language.Type != bson.TypeString {
			code = codeLanguageType
		}
		return mongoerr.New(code, "the text index %s takes the field %q for the document's language, and knows no %s; "+
			"give the index another language_override", s.Name, override, rawbson.Format(language))
	}
}
