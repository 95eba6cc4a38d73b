package update

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// Operators lists the update operators, in order.
func Operators() []string {
	return slices.Sorted(slices.Values(slices.AppendSeq([]string{"$rename"}, maps.Keys(updateOperators))))
}

func (u *Update) addOperators(spec bson.Raw) error {
	for name, fields := range rawbson.Elements(spec) {
		if err := u.addOperator(value.View(name), fields); err != nil {
			return err
		}
	}
	sortNames(&u.changes)
	return u.checkPositions()
}

func (u *Update) addOperator(name string, fields bson.RawValue) error {
	compile, known := updateOperators[name]
	switch {
	case !known && name != "$rename":
		return mongoerr.New(mongoerr.FailedToParse,
			"%s is not an update operator; write only operators, such as $set, or only fields", name)
	case !value.IsDocument(fields):
		return mongoerr.New(mongoerr.FailedToParse, "%s takes a document of fields, not %s", name, fields.Type)
	}
	for key, operand := range rawbson.Elements(fields.Value) {
		path := string(key)
		var c change
		var err error
		if name == "$rename" {
			c, err = u.addRenameTarget(path, operand)
		} else {
			c, err = compile(u.env, operand)
		}
		if err != nil {
			return err
		}
		if err := u.add(path, c); err != nil {
			return err
		}
	}
	return nil
}

// addRenameTarget adds the change at the new name, and returns the one at the old.
func (u *Update) addRenameTarget(from string, operand bson.RawValue) (change, error) {
	to, ok := operand.StringValueOK()
	_, within := fieldpath.Below(to, from)
	_, above := fieldpath.Below(from, to)
	if !ok || within || above || to == from || strings.ContainsRune(to, 0) {
		return change{}, value.Bad("$rename takes a new name, as a string, that is not on the path of %q", from)
	}
	if hasPositionalPart(from) || hasPositionalPart(to) {
		return change{}, value.Bad("$rename cannot use a positional operator, as it does for %q", from)
	}
	u.renames++
	return change{apply: remove, needsRoute: true}, u.add(to, renameFrom(from, to))
}

func (u *Update) add(path string, c change) error {
	if err := checkPath(path); err != nil {
		return err
	}
	if hasPositionalPart(path) {
		if err := u.checkPositionalPath(path); err != nil {
			return err
		}
		u.isPositional = true
	}
	// A path that selects elements may select none.
	// The element that $ stands for is not known afterwards, so an array sorted there is taken to have elements.
	always := c.alwaysModifies || c.sorts && strings.Contains(path+".", ".$.")
	u.alwaysModifies = u.alwaysModifies || always && !strings.Contains(path, "$[")
	c.path = path
	if !u.changes.Insert(path, c) {
		return conflictAt(path)
	}
	return u.changes.CheckSize()
}

func conflictAt(path string) error {
	return mongoerr.New(mongoerr.ConflictingUpdateOperators,
		"the update changes %q twice, or with a field above or below it", path)
}

func checkPath(path string) error {
	for name := range strings.SplitSeq(path, ".") {
		if name == "" {
			return mongoerr.New(mongoerr.EmptyFieldName, "the update path %q has an empty field name", path)
		}
	}
	return fieldpath.Check(path)
}

// sortNames puts fields in the order that MongoDB adds them: by name, and numbers by value.
func sortNames(t *changeTree) {
	slices.SortFunc(t.Names, compareNames)
	for _, child := range t.Children {
		sortNames(child)
	}
}

func compareNames(a, b string) int {
	i, aIsNumber := value.Position(a)
	j, bIsNumber := value.Position(b)
	if aIsNumber && bIsNumber {
		return cmp.Compare(i, j)
	}
	return strings.Compare(a, b)
}
