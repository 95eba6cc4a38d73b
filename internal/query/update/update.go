// Package update compiles updates: operators such as $set, whole replacements, and pipelines.
// Applying one builds a new document and leaves the old bytes alone.
//
// The operators' paths form one tree, so a single pass over a document makes all the changes. A path with
// $, $[] or $[identifier] stands for other paths in each document, and those are worked out first.
package update

import (
	"bytes"
	"cmp"
	"slices"
	"sort"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/pipeline"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeUnsupportedFormat  mongoerr.Code = 12
	codeNotExactValueField mongoerr.Code = 111
)

// An Update is a compiled update: operators, a replacement or a pipeline.
type Update struct {
	env         *expr.Env
	replacement bson.Raw
	stages      *pipeline.Pipeline

	operators      bson.Raw
	changes        changeTree
	isPositional   bool                         // some path has $, $[] or $[identifier]
	arrayFilters   map[string]match.ElementTest // by the part of a path that they serve, such as "$[i]"
	alwaysModifies bool
	renames        int
}

// Options are what a command says about an update besides the update itself.
type Options struct {
	// ArrayFilters choose the elements that each $[identifier] stands for.
	ArrayFilters []bson.Raw
	// RefuseMixture is for the update command. Unlike findAndModify's, its updates are sorted
	// into operators and replacements by mongos, which refuses a mixture with a code of its own.
	RefuseMixture bool
}

var defaultEnv expr.Env

// Compile checks an update, which is a document or an array of stages. The result points into it.
func Compile(spec bson.RawValue, options Options, env *expr.Env) (*Update, error) {
	u := &Update{env: cmp.Or(env, &defaultEnv)}
	if len(spec.Value) == 0 && spec.Type != bson.TypeNull {
		spec = value.EmptyDocument
	}
	err := u.addArrayFilters(options.ArrayFilters)
	switch {
	case err != nil:
	case value.IsArray(spec):
		err = u.setStages(spec)
	case !value.IsDocument(spec):
		err = mongoerr.New(mongoerr.FailedToParse, "an update is a document or an array of stages, not %s", spec.Type)
	case options.RefuseMixture && isMixture(spec.Value):
		err = mongoerr.New(codeUnsupportedFormat,
			"the update mixes operators with fields; write only operators, such as $set, or only fields")
	case value.HoldsOperators(spec):
		u.operators = spec.Value
		err = u.addOperators(spec.Value)
	default:
		err = u.setReplacement(spec.Value)
	}
	if err != nil {
		return nil, err
	}
	return u, nil
}

// Operators returns the update as it was written, or nil for a replacement or a pipeline.
func (u *Update) Operators() bson.Raw { return u.operators }

func isMixture(spec bson.Raw) bool {
	var operators, fields bool
	for name := range rawbson.Elements(spec) {
		if value.IsOperatorName(value.View(name)) {
			operators = true
		} else {
			fields = true
		}
	}
	return operators && fields
}

func (u *Update) setReplacement(doc bson.Raw) error {
	for name := range rawbson.Elements(doc) {
		if value.IsOperatorName(value.View(name)) {
			return mongoerr.New(mongoerr.DollarPrefixedFieldName,
				"a replacement cannot hold %s; write only operators or only fields", name)
		}
	}
	u.replacement = doc
	return nil
}

// Stages lists the stages that an update's pipeline may have.
func Stages() []string { return slices.Clone(pipeline.UpdateStages) }

func (u *Update) setStages(array bson.RawValue) (err error) {
	if len(u.arrayFilters) > 0 {
		return mongoerr.New(mongoerr.FailedToParse, "an update by pipeline takes no arrayFilters; use $map")
	}
	var stages []bson.Raw
	for _, stage := range rawbson.Elements(array.Value) {
		if !value.IsDocument(stage) {
			return mongoerr.New(mongoerr.TypeMismatch,
				"each stage of a pipeline must be a document, not %s", stage.Type)
		}
		stages = append(stages, stage.Value)
	}
	if u.stages, err = pipeline.Compile(stages, u.env); err != nil {
		return err
	}
	for _, stage := range stages {
		if name, _ := value.FirstField(stage); !slices.Contains(Stages(), name) {
			return mongoerr.New(mongoerr.InvalidOptions,
				"an update cannot use %s, only %s", name, strings.Join(Stages(), ", "))
		}
	}
	return nil
}

// IsReplacement reports whether the update is a whole new document.
func (u *Update) IsReplacement() bool { return u.replacement != nil }

// IsPipeline reports whether the update is an array of stages.
func (u *Update) IsPipeline() bool { return u.stages != nil }

// Apply returns the updated document in new bytes, which equal doc if nothing changed. It refuses to change _id.
// filter is the one that doc matched, and gives the position for $. It may be nil.
func (u *Update) Apply(doc bson.Raw, filter *match.Filter) (bson.Raw, error) {
	return u.apply(&edit{original: value.Document(doc), filter: filter})
}

// Modifies reports whether MongoDB counts a document as modified, given what Apply made of it.
// That is nearly always whether it differs. But a replacement is compared as it was sent, so one that leaves
// out _id counts, and so do a $push that adds or sorts elements,
// arithmetic on NaN, and the $unset of a null element.
func (u *Update) Modifies(before, after bson.Raw) bool {
	if u.IsReplacement() && !bytes.Equal(before, u.replacement) {
		return true
	}
	return u.alwaysModifies || !bytes.Equal(before, after) || rewrites(&u.changes, value.Document(after))
}

// rewrites reports whether a change in t has written a value of v over itself.
func rewrites(t *changeTree, v bson.RawValue) bool {
	if t.Leaf != nil {
		return t.Leaf.rewrites != nil && t.Leaf.rewrites(v)
	}
	if !value.IsDocument(v) && !value.IsArray(v) {
		return false
	}
	for name, inner := range rawbson.Elements(v.Value) {
		child := cmp.Or(t.Children[value.View(name)], t.Children["$[]"])
		if child != nil && rewrites(child, inner) {
			return true
		}
	}
	return false
}

// Upsert returns the document to insert when f matches nothing: f's equalities, with the
// update applied. A replacement keeps only the _id of those. If there is an _id, it is first.
func (u *Update) Upsert(f *match.Filter) (bson.Raw, error) {
	if f.HasExpr() {
		return nil, mongoerr.New(match.CodeNotAllowedHere, "the filter of an upsert cannot use $expr")
	}
	seed, err := u.seed(f)
	if err != nil {
		return nil, err
	}
	inserted, err := u.apply(&edit{original: seed, inserting: true})
	if err != nil {
		return nil, err
	}
	return WithIDFirst(inserted, nil)
}

// seed returns the document that an upsert starts from.
func (u *Update) seed(f *match.Filter) (bson.RawValue, error) {
	var fields changeTree
	for path, operand := range f.AsWritten().Equalities() {
		_, inID := fieldpath.Below(path, "_id")
		switch {
		case u.IsReplacement() && inID:
			return value.Missing, mongoerr.New(codeNotExactValueField,
				"an upsert by replacement needs the whole _id in its filter, not %q", path)
		case u.IsReplacement() && path != "_id":
			continue
		}
		if err := checkPath(path); err != nil {
			return value.Missing, err
		}
		if !fields.Insert(path, setTo(operand)) {
			return value.Missing, mongoerr.New(mongoerr.NotSingleValueField,
				"the filter fixes %q twice, so an upsert cannot tell what to insert", path)
		}
		if err := fields.CheckSize(); err != nil {
			return value.Missing, err
		}
	}
	sortNames(&fields)
	return new(edit).apply(&fields, value.EmptyDocument, rawbson.MaxSize)
}

func (u *Update) apply(e *edit) (updated bson.Raw, err error) {
	id := rawbson.Lookup(e.original.Value, "_id")
	switch {
	case u.IsReplacement():
		updated, err = AsStored(bytes.Clone(u.replacement), u.env, func() bson.RawValue { return id })
	case u.IsPipeline():
		updated, err = u.stages.Open(pipeline.Documents([]bson.Raw{e.original.Value}), pipeline.Isolated{}).Next()
		if err == nil {
			updated, err = replace(updated, id)
		}
	default:
		if updated, err = u.applyOperators(e); err != nil {
			err = u.firstErrorByName(e, err)
		}
	}
	if err != nil {
		return nil, err
	}
	if !value.IsMissing(id) && !u.keepsID(id, rawbson.Lookup(updated, "_id")) {
		return nil, mongoerr.New(mongoerr.ImmutableField,
			"an update cannot change the _id %s; insert a new document instead", rawbson.Format(id))
	}
	if err := rawbson.Validate(updated); err != nil {
		return nil, err
	}
	return updated, nil
}

// replace returns a copy of a whole new document, which inherits the old one's _id if it has none.
func replace(doc bson.Raw, oldID bson.RawValue) (bson.Raw, error) {
	return WithIDFirst(bytes.Clone(doc), func() bson.RawValue { return oldID })
}

// keepsID lets a whole new document, but not an operator, write an equal _id of another numeric type.
func (u *Update) keepsID(before, after bson.RawValue) bool {
	return before.Equal(after) || (u.IsReplacement() || u.IsPipeline()) && value.Equal(before, after)
}

// firstErrorByName chooses among several faults as MongoDB does: it visits fields in the order of their names,
// where applyOperators follows the document. err is the error of the whole update.
func (u *Update) firstErrorByName(e *edit, err error) error {
	sort.Search(len(u.changes.Names), func(last int) bool {
		prefix := *u
		prefix.changes = changeTree{Names: u.changes.Names[:last+1], Children: map[string]*changeTree{}}
		for _, name := range prefix.changes.Names {
			prefix.changes.Children[name] = u.changes.Children[name]
		}
		_, failure := prefix.applyOperators(e)
		if failure != nil {
			err = failure
		}
		return failure != nil
	})
	return err
}

func (u *Update) applyOperators(e *edit) (bson.Raw, error) {
	if u.isPositional || u.renames > 1 {
		e.finder = &fieldpath.Finder{}
	}
	changes := &u.changes
	if u.isPositional {
		var err error
		if changes, err = u.resolvePositions(e); err != nil {
			return nil, err
		}
	}
	updated, err := e.apply(changes, e.original, rawbson.MaxSize)
	if err != nil {
		return nil, err
	}
	for _, name := range changes.Names {
		if !value.IsOperatorName(name) {
			continue
		}
		if !rawbson.Lookup(updated.Value, name).Equal(rawbson.Lookup(e.original.Value, name)) {
			return nil, mongoerr.New(mongoerr.DollarPrefixedFieldName,
				"an update cannot write the top-level field %q, which begins with $", name)
		}
	}
	return updated.Value, nil
}
