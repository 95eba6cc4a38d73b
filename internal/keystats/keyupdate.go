package keystats

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// changesKey reports whether a statement writes another value to a field of the key. MongoDB compares
// each document before and after; a log has only the statement, so that is what is read here.
func (s Statement) changesKey(key shardkey.Pattern) bool {
	return slices.ContainsFunc(key.Fields(), func(f shardkey.Field) bool {
		switch {
		case overlap(f.Path, "_id"): // it cannot change
			return false
		case s.replaces():
			old, known := s.Compiled.Equality(f.Path)
			return known && order.Compare(old, s.Update.Lookup(strings.Split(f.Path, ".")...)) != 0
		}
		return s.writes(s.Update, f.Path) ||
			slices.ContainsFunc(s.Pipeline, func(stage bson.Raw) bool { return s.writes(stage, f.Path) })
	})
}

func (s Statement) replaces() bool {
	if s.Update == nil {
		return false
	}
	for name := range rawbson.Elements(s.Update) {
		return !strings.HasPrefix(string(name), "$")
	}
	return true
}

// writes reports whether update operators, or a stage of an update's pipeline, alter a path.
func (s Statement) writes(operators bson.Raw, path string) bool {
	if operators == nil {
		return false
	}
	for operator, operand := range rawbson.Elements(operators) {
		switch name := string(operator); {
		case name == "$setOnInsert", name == "$project", name == "$replaceRoot", name == "$replaceWith":
		case operand.Type == bson.TypeEmbeddedDocument:
			for target, value := range rawbson.Elements(operand.Value) {
				if old, known := s.Compiled.Equality(string(target)); name == "$set" && known &&
					order.Compare(old, value) == 0 {
					continue
				}
				if overlap(string(target), path) || name == "$rename" && names(value, path) {
					return true
				}
			}
		case names(operand, path): // the stage $unset
			return true
		}
	}
	return false
}

// names reports whether a string, or one in an array, is a path that overlaps this one.
func names(v bson.RawValue, path string) bool {
	if v.Type == bson.TypeArray {
		for _, element := range rawbson.Elements(v.Value) {
			if names(element, path) {
				return true
			}
		}
	}
	text, isText := v.StringValueOK()
	return isText && overlap(text, path)
}

// overlap reports whether two paths are the same, or one lies inside the other.
func overlap(a, b string) bool {
	return strings.HasPrefix(a+".", b+".") || strings.HasPrefix(b+".", a+".")
}
