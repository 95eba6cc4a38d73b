package query

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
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
	now         time.Time
}

// CompileUpdate checks an update document. The result points into it.
func CompileUpdate(update bson.Raw) (*Update, error) {
	if len(update) == 0 {
		update = emptyDocument.Value
	}
	if !holdsOperators(documentValue(update)) {
		for name := range rawbson.Elements(update) {
			if isOperatorName(view(name)) {
				return nil, mongoerr.New(mongoerr.DollarPrefixedFieldName, "a replacement cannot hold %s; write only operators or only fields", name)
			}
		}
		return &Update{replacement: update}, nil
	}
	u := &Update{}
	var p parser
	for name, fields := range rawbson.Elements(update) {
		if err := u.addOperator(&p, view(name), fields); err != nil {
			return nil, err
		}
	}
	sortNames(&u.changes)
	return u, nil
}

// CompileStatement is CompileUpdate for the update command. Unlike findAndModify's, its
// updates are sorted into operators and replacements by mongos, which refuses a mixture itself.
func CompileStatement(update bson.Raw) (*Update, error) {
	var operators, fields bool
	if len(update) > 0 {
		for name := range rawbson.Elements(update) {
			isOperator := isOperatorName(view(name))
			if operators, fields = operators || isOperator, fields || !isOperator; operators && fields {
				return nil, mongoerr.New(codeUnsupportedFormat, "the update mixes operators with fields at %s; write only operators, such as $set, or only fields", name)
			}
		}
	}
	return CompileUpdate(update)
}

func (u *Update) addOperator(p *parser, name string, fields value) error {
	compile, known := updateOperators[name]
	switch {
	case name == "$bit":
		return mongoerr.Unsupported("the update operator %s", name)
	case !known && name != "$rename":
		return mongoerr.New(mongoerr.FailedToParse, "%s is not an update operator; write only operators, such as $set, or only fields", name)
	case !isDocument(fields):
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

func (u *Update) addRename(from string, operand value) error {
	to, ok := operand.StringValueOK()
	_, within := below(to, from)
	_, above := below(from, to)
	if !ok || within || above || to == from || strings.ContainsRune(to, 0) {
		return badValue("$rename takes a new name, as a string, that is not on the path of %q", from)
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
	if !u.changes.insert(path, c) {
		return mongoerr.New(mongoerr.ConflictingUpdateOperators, "the update changes %q twice, or with a field above or below it", path)
	}
	u.paths = append(u.paths, path)
	return u.changes.checkSize()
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
	return CheckPath(path)
}

// sortNames puts fields in the order that MongoDB adds them: by name, and numbers by value.
func sortNames(t *changeTree) {
	slices.SortFunc(t.names, func(a, b string) int {
		i, aIsNumber := position(a)
		j, bIsNumber := position(b)
		if aIsNumber && bIsNumber {
			return cmp.Compare(i, j)
		}
		return strings.Compare(a, b)
	})
	for _, child := range t.children {
		sortNames(child)
	}
}

// SetTime says what $currentDate writes from here on.
func (u *Update) SetTime(now time.Time) { u.now = now }

// IsReplacement reports whether the update is a whole new document.
func (u *Update) IsReplacement() bool { return u.replacement != nil }

// Paths lists the paths that the operators name, in the order written.
func (u *Update) Paths() []string { return slices.Clone(u.paths) }

// Apply returns the updated document in new bytes, which equal doc if nothing changed.
// It refuses to change _id.
func (u *Update) Apply(doc bson.Raw) (bson.Raw, error) { return u.apply(doc, false) }

// Modifies reports whether MongoDB counts a document as modified, given what Apply made of it.
// It compares a replacement as it was sent, so one that leaves out _id always counts.
func (u *Update) Modifies(before, after bson.Raw) bool {
	return !bytes.Equal(before, after) || u.IsReplacement() && !bytes.Equal(before, u.replacement)
}

// Upsert returns the document to insert when f matches nothing: f's equalities, with the
// update applied. A replacement keeps only the _id of those. If there is an _id, it is first.
func (u *Update) Upsert(f *Filter) (bson.Raw, error) {
	var seed changeTree
	var err error
	f.AsWritten().root.conjuncts(func(n *node) {
		_, inID := below(n.path, "_id")
		if n.op != opEq || err != nil || u.IsReplacement() && n.path != "_id" && !inID {
			return
		}
		if inID && u.IsReplacement() {
			err = mongoerr.New(codeNotExactValueField, "an upsert by replacement needs the whole _id in its filter, not %q", n.path)
		} else if err = checkUpdatePath(n.path); err == nil && !seed.insert(n.path, setTo(n.operand)) {
			err = mongoerr.New(mongoerr.NotSingleValueField, "the filter fixes %q twice, so an upsert cannot tell what to insert", n.path)
		}
		err = cmp.Or(err, seed.checkSize())
	})
	if err != nil {
		return nil, err
	}
	sortNames(&seed)
	doc, err := new(edit).apply(&seed, emptyDocument, rawbson.MaxSize)
	if err != nil {
		return nil, err
	}
	if isMissing(doc) {
		doc = emptyDocument
	}
	inserted, err := u.apply(doc.Value, true)
	if err != nil {
		return nil, err
	}
	doc, err = withIDFirst(inserted, missing)
	return doc.Value, err
}

func (u *Update) apply(doc bson.Raw, inserting bool) (bson.Raw, error) {
	id := rawbson.Lookup(doc, "_id")
	var updated value
	var err error
	if u.IsReplacement() {
		updated, err = withIDFirst(u.replacement, id)
	} else {
		e := edit{original: documentValue(doc), inserting: inserting, now: u.now}
		updated, err = e.apply(&u.changes, e.original, rawbson.MaxSize)
	}
	if err != nil {
		return nil, err
	}
	if newID := rawbson.Lookup(updated.Value, "_id"); !isMissing(id) && !u.keepsID(id, newID) {
		return nil, mongoerr.New(mongoerr.ImmutableField, "an update cannot change the _id %s; insert a new document instead", rawbson.Format(id))
	}
	for _, name := range u.changes.names {
		if isOperatorName(name) && !rawbson.Lookup(updated.Value, name).Equal(rawbson.Lookup(doc, name)) {
			return nil, mongoerr.New(mongoerr.DollarPrefixedFieldName, "an update cannot write the top-level field %q, which begins with $", name)
		}
	}
	if err := rawbson.Validate(updated.Value); err != nil {
		return nil, err
	}
	return updated.Value, nil
}

// keepsID lets a replacement, but not an operator, write an equal _id of another numeric type.
func (u *Update) keepsID(before, after value) bool {
	return before.Equal(after) || u.IsReplacement() && equal(before, after)
}

// withIDFirst copies doc with its _id, or else the fallback, at the front.
func withIDFirst(doc bson.Raw, fallback value) (value, error) {
	id := rawbson.Lookup(doc, "_id")
	if isMissing(id) {
		id = fallback
	}
	b := newDocument()
	b.add("_id", id)
	for name, v := range rawbson.Elements(doc) {
		if view(name) != "_id" {
			b.add(view(name), v)
		}
	}
	return b.finish()
}
