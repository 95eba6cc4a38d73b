// Package update compiles updates: operators such as $set, whole replacements, and pipelines.
// Applying one builds a new document and leaves the old bytes alone.
package update

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeUnsupportedFormat  mongoerr.Code = 12
	codeNotExactValueField mongoerr.Code = 111
)

// An Update is a compiled update document: either operators, or a replacement.
type Update struct {
	replacement bson.Raw
	changes     changeTree
	paths       []string
	env *expr.Env
}

// Options are what a command says about an update besides the update itself.
type Options struct {
	// ArrayFilters choose the elements that each $[identifier] stands for.
	ArrayFilters []bson.Raw
	// RefuseMixture is for the update command. Unlike findAndModify's, its updates are sorted
	// into operators and replacements by mongos, which refuses a mixture with a code of its own.
	RefuseMixture bool
}

// Compile checks an update document. The result points into it.
func Compile(spec bson.RawValue, options Options, env *expr.Env) (*Update, error) {
	if value.IsArray(spec) {
		return nil, mongoerr.Unsupported("an update pipeline")
	}
	written := bson.Raw(spec.Value)
	if options.RefuseMixture {
		if err := refuseMixture(written); err != nil {
			return nil, err
		}
	}
	if len(written) == 0 {
		written = value.EmptyDocument.Value
	}
	if !value.HoldsOperators(value.Document(written)) {
		for name := range rawbson.Elements(written) {
			if value.IsOperatorName(value.View(name)) {
				return nil, mongoerr.New(mongoerr.DollarPrefixedFieldName, "a replacement cannot hold %s; write only operators or only fields", name)
			}
		}
		return &Update{replacement: written}, nil
	}
	u := &Update{env: cmp.Or(env, &expr.Env{})}
	for name, fields := range rawbson.Elements(written) {
		if err := u.addOperator(env, value.View(name), fields); err != nil {
			return nil, err
		}
	}
	sortNames(&u.changes)
	return u, nil
}

func refuseMixture(written bson.Raw) error {
	var operators, fields bool
	if len(written) > 0 {
		for name := range rawbson.Elements(written) {
			isOperator := value.IsOperatorName(value.View(name))
			if operators, fields = operators || isOperator, fields || !isOperator; operators && fields {
				return mongoerr.New(codeUnsupportedFormat, "the update mixes operators with fields at %s; write only operators, such as $set, or only fields", name)
			}
		}
	}
	return nil
}

func (u *Update) addOperator(p *expr.Env, name string, fields bson.RawValue) error {
	compile, known := updateOperators[name]
	switch {
	case name == "$bit":
		return mongoerr.Unsupported("the update operator %s", name)
	case !known && name != "$rename":
		return mongoerr.New(mongoerr.FailedToParse, "%s is not an update operator; write only operators, such as $set, or only fields", name)
	case !value.IsDocument(fields):
		return mongoerr.New(mongoerr.FailedToParse, "%s takes a document of fields, not %s", name, fields.Type)
	}
	for key, operand := range rawbson.Elements(fields.Value) {
		path := string(key)
		if !known {
			if err := u.addRename(path, operand); err != nil {
				return err
			}
			continue
		}
		c, err := compile(p, operand)
		if err != nil {
			return err
		}
		if err := u.add(path, c); err != nil {
			return err
		}
	}
	return nil
}

func (u *Update) addRename(from string, operand bson.RawValue) error {
	to, ok := operand.StringValueOK()
	_, within := fieldpath.Below(to, from)
	_, above := fieldpath.Below(from, to)
	if !ok || within || above || to == from || strings.ContainsRune(to, 0) {
		return value.Bad("$rename takes a new name, as a string, that is not on the path of %q", from)
	}
	if err := u.add(to, renameFrom(from, to)); err != nil {
		return err
	}
	return u.add(from, change{apply: remove, needsRoute: true})
}

func (u *Update) add(path string, c change) error {
	if err := checkUpdatePath(path); err != nil {
		return err
	}
	c.path = path
	if !u.changes.Insert(path, c) {
		return mongoerr.New(mongoerr.ConflictingUpdateOperators, "the update changes %q twice, or with a field above or below it", path)
	}
	u.paths = append(u.paths, path)
	return u.changes.CheckSize()
}

func checkUpdatePath(path string) error {
	for name := range strings.SplitSeq(path, ".") {
		if name == "" {
			return mongoerr.New(mongoerr.EmptyFieldName, "the update path %q has an empty field name", path)
		}
		if name == "$" || strings.HasPrefix(name, "$[") {
			return mongoerr.Unsupported("the positional update operator %s in %q", name, path)
		}
	}
	return fieldpath.Check(path)
}

// sortNames puts fields in the order that MongoDB adds them: by name, and numbers by value.
func sortNames(t *changeTree) {
	slices.SortFunc(t.Names, func(a, b string) int {
		i, aIsNumber := value.Position(a)
		j, bIsNumber := value.Position(b)
		if aIsNumber && bIsNumber {
			return cmp.Compare(i, j)
		}
		return strings.Compare(a, b)
	})
	for _, child := range t.Children {
		sortNames(child)
	}
}

// IsReplacement reports whether the update is a whole new document.
func (u *Update) IsReplacement() bool { return u.replacement != nil }

// Paths lists the paths that the operators name, in the order written.
func (u *Update) Paths() []string { return slices.Clone(u.paths) }

// Apply returns the updated document in new bytes, which equal doc if nothing changed.
// It refuses to change _id.
func (u *Update) Apply(doc bson.Raw, filter *match.Filter) (bson.Raw, error) {
	return u.apply(doc, false)
}

// Modifies reports whether MongoDB counts a document as modified, given what Apply made of it.
// It compares a replacement as it was sent, so one that leaves out _id always counts.
func (u *Update) Modifies(before, after bson.Raw) bool {
	return !bytes.Equal(before, after) || u.IsReplacement() && !bytes.Equal(before, u.replacement)
}

// Upsert returns the document to insert when f matches nothing: f's equalities, with the
// update applied. A replacement keeps only the _id of those. If there is an _id, it is first.
func (u *Update) Upsert(f *match.Filter) (bson.Raw, error) {
	var seed changeTree
	var err error
	for path, operand := range f.AsWritten().Equalities() {
		_, inID := fieldpath.Below(path, "_id")
		if err != nil || u.IsReplacement() && path != "_id" && !inID {
			continue
		}
		if inID && u.IsReplacement() {
			err = mongoerr.New(codeNotExactValueField, "an upsert by replacement needs the whole _id in its filter, not %q", path)
		} else if err = checkUpdatePath(path); err == nil && !seed.Insert(path, setTo(operand)) {
			err = mongoerr.New(mongoerr.NotSingleValueField, "the filter fixes %q twice, so an upsert cannot tell what to insert", path)
		}
		err = cmp.Or(err, seed.CheckSize())
	}
	if err != nil {
		return nil, err
	}
	sortNames(&seed)
	doc, err := new(edit).apply(&seed, value.EmptyDocument, rawbson.MaxSize)
	if err != nil {
		return nil, err
	}
	if value.IsMissing(doc) {
		doc = value.EmptyDocument
	}
	inserted, err := u.apply(doc.Value, true)
	if err != nil {
		return nil, err
	}
	doc, err = withIDFirst(inserted, value.Missing)
	return doc.Value, err
}

func (u *Update) apply(doc bson.Raw, inserting bool) (bson.Raw, error) {
	id := rawbson.Lookup(doc, "_id")
	var updated bson.RawValue
	var err error
	if u.IsReplacement() {
		updated, err = withIDFirst(u.replacement, id)
	} else {
		e := edit{original: value.Document(doc), inserting: inserting, now: u.env.Now}
		updated, err = e.apply(&u.changes, e.original, rawbson.MaxSize)
	}
	if err != nil {
		return nil, err
	}
	if newID := rawbson.Lookup(updated.Value, "_id"); !value.IsMissing(id) && !u.keepsID(id, newID) {
		return nil, mongoerr.New(mongoerr.ImmutableField, "an update cannot change the _id %s; insert a new document instead", rawbson.Format(id))
	}
	for _, name := range u.changes.Names {
		if value.IsOperatorName(name) && !rawbson.Lookup(updated.Value, name).Equal(rawbson.Lookup(doc, name)) {
			return nil, mongoerr.New(mongoerr.DollarPrefixedFieldName, "an update cannot write the top-level field %q, which begins with $", name)
		}
	}
	if err := rawbson.Validate(updated.Value); err != nil {
		return nil, err
	}
	return updated.Value, nil
}

// keepsID lets a replacement, but not an operator, write an equal _id of another numeric type.
func (u *Update) keepsID(before, after bson.RawValue) bool {
	return before.Equal(after) || u.IsReplacement() && value.Equal(before, after)
}

// withIDFirst copies doc with its _id, or else the fallback, at the front.
func withIDFirst(doc bson.Raw, fallback bson.RawValue) (bson.RawValue, error) {
	id := rawbson.Lookup(doc, "_id")
	if value.IsMissing(id) {
		id = fallback
	}
	b := value.NewDocument()
	b.Add("_id", id)
	for name, v := range rawbson.Elements(doc) {
		if value.View(name) != "_id" {
			b.Add(value.View(name), v)
		}
	}
	return b.Finish()
}
