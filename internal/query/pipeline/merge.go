package pipeline

import (
	"cmp"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeMergeNoMatch     mongoerr.Code = 13113
	codeMergeKeyTwice    mongoerr.Code = 31465
	codeMergeKeyNullish  mongoerr.Code = 51132
	codeMergeKeyElement  mongoerr.Code = 51134
	codeMergeInto        mongoerr.Code = 51178
	codeMergeModes       mongoerr.Code = 51181
	codeMergeKeyArray    mongoerr.Code = 51185
	codeMergeKeyType     mongoerr.Code = 51186
	codeMergeKeyEmpty    mongoerr.Code = 51187
	codeMergeWhenMatched mongoerr.Code = 51191
	codeMergeLetUnused   mongoerr.Code = 51199
	codeMergeLetNew      mongoerr.Code = 51273
)

// A mergeStage is $merge.
type mergeStage struct {
	written
	into           Namespace
	on             []string // nil for the collection's own key
	whenMatched    string   // "pipeline" if one was given
	whenNotMatched string
	let            []variable
	specs          []bson.Raw // the pipeline of whenMatched
	compiler       compiler
}

func (c compiler) merge(operand bson.RawValue) ([]stage, error) {
	if name, ok := operand.StringValueOK(); ok {
		if err := c.checkCollection(name); err != nil {
			return nil, err
		}
		operand = single("into", operand)
	}
	if !value.IsDocument(operand) {
		return nil, mongoerr.New(mongoerr.TypeMismatch, "$merge takes a collection's name or a document")
	}
	options, err := c.options(operand, codeUnknownOption, "into", "on", "let", "whenMatched", "whenNotMatched")
	into := options["into"]
	switch {
	case err != nil:
		return nil, err
	case value.IsMissing(into):
		return nil, mongoerr.New(codeMissingOption, "$merge needs into")
	case into.Equal(value.String("")):
		return nil, mongoerr.New(5786800, "the into of $merge cannot be empty")
	case into.Type != bson.TypeString && !value.IsDocument(into):
		return nil, mongoerr.New(codeMergeInto, "the into of $merge takes a name, or a document with db and coll")
	}
	s := &mergeStage{written: c.written(operand), compiler: c}
	if s.into, err = c.target(into); err != nil {
		return nil, err
	}
	if s.on, err = mergeKey(options["on"]); err != nil {
		return nil, err
	}
	if err := s.setModes(options["whenMatched"], options["whenNotMatched"]); err != nil {
		return nil, err
	}
	return []stage{s}, s.setLet(options["let"])
}

func mergeKey(on bson.RawValue) (paths []string, err error) {
	switch {
	case value.IsMissing(on):
		return nil, nil
	case on.Type != bson.TypeString && !value.IsArray(on):
		return nil, mongoerr.New(codeMergeKeyType, "the on of $merge takes a field name or an array of them")
	case value.IsArray(on) && value.IsEmpty(on.Value):
		return nil, mongoerr.New(codeMergeKeyEmpty, "the on of $merge needs at least one field")
	}
	for _, v := range oneOrMany(on) {
		path, ok := v.StringValueOK()
		if !ok {
			return nil, mongoerr.New(codeMergeKeyElement, "the on of $merge takes field names, not %s", v.Type)
		}
		if err := expr.CheckFieldPath(path); err != nil {
			return nil, err
		}
		if slices.Contains(paths, path) {
			return nil, mongoerr.New(codeMergeKeyTwice, "the on of $merge names %q twice", path)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func (s *mergeStage) setModes(matched, notMatched bson.RawValue) (err error) {
	s.whenMatched = "pipeline"
	switch {
	case value.IsArray(matched):
		s.specs, err = s.compiler.stageSpecs(matched)
	case !value.IsMissing(matched) && matched.Type != bson.TypeString:
		err = mongoerr.New(codeMergeWhenMatched, "the whenMatched of $merge takes a string or a pipeline")
	default:
		s.whenMatched, err = oneOf("whenMatched", matched, "merge", "replace", "keepExisting", "fail")
	}
	if err != nil {
		return err
	}
	if s.whenNotMatched, err = oneOf("whenNotMatched", notMatched, "insert", "discard", "fail"); err != nil {
		return err
	}
	if s.whenNotMatched != "insert" && (s.whenMatched == "fail" || s.whenMatched == "keepExisting") {
		return mongoerr.New(codeMergeModes, `with whenMatched %q, whenNotMatched must be "insert"`, s.whenMatched)
	}
	return nil
}

// oneOf reads an option that is one of some words, the first of which is the default.
func oneOf(option string, v bson.RawValue, words ...string) (string, error) {
	word, ok := v.StringValueOK()
	switch {
	case value.IsNullish(v):
		return words[0], nil
	case !ok:
		return "", mongoerr.New(mongoerr.TypeMismatch, "%s must be a string, not %s", option, v.Type)
	case !slices.Contains(words, word):
		return "", mongoerr.New(mongoerr.BadValue, "%s must be one of %q, not %q", option, words, word)
	}
	return word, nil
}

// setLet also checks the pipeline of whenMatched, in which $$new is always the document to be merged.
func (s *mergeStage) setLet(let bson.RawValue) error {
	root := value.String("$$ROOT")
	given, _ := let.DocumentOK()
	switch {
	case !value.IsNullish(let) && given == nil:
		return mongoerr.New(mongoerr.TypeMismatch, "the let of $merge must be a document")
	case s.whenMatched != "pipeline" && given != nil:
		return mongoerr.New(codeMergeLetUnused, "$merge takes let only with a pipeline as whenMatched")
	case !value.IsMissing(rawbson.Lookup(given, "new")) && !rawbson.Lookup(given, "new").Equal(root):
		return mongoerr.New(codeMergeLetNew, `the variable new of $merge can only be "$$ROOT"`)
	}
	c := s.compiler
	var err error
	if s.let, c.env, err = c.let(withField(given, "new", root)); err != nil {
		return err
	}
	if _, err := c.inner(s.specs); err != nil {
		return err
	}
	for _, spec := range s.specs {
		if name, _ := value.FirstField(spec); !slices.Contains(UpdateStages, name) {
			return mongoerr.New(mongoerr.InvalidOptions, "%s cannot be used to update a document", name)
		}
	}
	return nil
}

// UpdateStages are those that turn one document into another, and so can serve as an update.
var UpdateStages = []string{"$addFields", "$project", "$replaceRoot", "$replaceWith", "$set", "$unset"}

func (s *mergeStage) reads(fieldSet) fieldSet { return allFields }

func (s *mergeStage) open(in Source, run *execution, _ fieldSet) Source {
	return Deferred(func() (Source, error) {
		output, err := run.Output(s.into)
		if err != nil {
			return nil, err
		}
		key, err := output.UniqueKey(s.on)
		if err != nil {
			return nil, err
		}
		return Documents(nil), s.writeAll(in, key, output, run)
	})
}

// A mergeWrite is a document, and how to find its match.
type mergeWrite struct {
	doc, filter bson.Raw
	isNew       bool
}

// writeAll reads a batch before it writes any of it, as MongoDB does. So a small collection
// that is merged into itself does not meet its own new documents.
func (s *mergeStage) writeAll(in Source, key []string, output Output, run *execution) error {
	var batch []mergeWrite
	var size int
	err := each(in, func(doc bson.Raw) error {
		filter, isNew, err := keyFilter(doc, key)
		if err != nil {
			return err
		}
		if size += len(doc); size > rawbson.MaxSize {
			err = s.writeBatch(batch, output, run)
			batch, size = batch[:0], len(doc)
		}
		batch = append(batch, mergeWrite{doc, filter, isNew})
		return err
	})
	if err != nil {
		return err
	}
	return s.writeBatch(batch, output, run)
}

// writeBatch goes on after a refused write, and then returns the first refusal.
func (s *mergeStage) writeBatch(batch []mergeWrite, output Output, run *execution) (refusal error) {
	for _, w := range batch {
		if err := s.write(w.doc, w.filter, w.isNew, output, run); refusal == nil {
			refusal = err
		}
		if err := run.Interrupted(); err != nil {
			return cmp.Or(refusal, err)
		}
	}
	return refusal
}

func (s *mergeStage) write(doc, filter bson.Raw, isNew bool, output Output, run *execution) (err error) {
	inserts := s.whenNotMatched == "insert"
	var matched bool
	switch {
	case inserts && (isNew || s.whenMatched == "fail"):
		return output.Insert(doc)
	case isNew:
	case s.whenMatched == "merge":
		matched, err = output.Update(filter, single("$set", value.Document(doc)).Value, inserts)
	case s.whenMatched == "keepExisting":
		matched, err = output.Update(filter, single("$setOnInsert", value.Document(doc)).Value, inserts)
	case s.whenMatched == "replace":
		matched, err = output.Update(filter, doc, inserts)
	default:
		matched, err = s.updateByPipeline(doc, filter, output, run)
		if err == nil && !matched && inserts {
			return output.Insert(doc)
		}
	}
	if err == nil && !matched && s.whenNotMatched == "fail" {
		return mongoerr.New(codeMergeNoMatch, "$merge found no document for %s", describe(value.Document(filter)))
	}
	return err
}

// keyFilter returns the filter for a document's match. If the key has _id and the document does not, it is new.
func keyFilter(doc bson.Raw, key []string) (filter bson.Raw, isNew bool, err error) {
	var fields []field
	for _, path := range key {
		v, _ := fieldpath.Descend(value.Document(doc), path)
		switch {
		case value.IsArray(v):
			return nil, false, mongoerr.New(codeMergeKeyArray, "$merge cannot match on %q, which holds an array", path)
		case value.IsMissing(v) && path == "_id":
			isNew = true
		case value.IsNullish(v):
			return nil, false, mongoerr.New(codeMergeKeyNullish,
				"$merge cannot match on %q, which is null or missing", path)
		}
		fields = append(fields, field{path, single("$eq", v)})
	}
	return documentOf(fields...).Value, isNew, nil
}

func (s *mergeStage) updateByPipeline(doc, filter bson.Raw, output Output, run *execution) (matched bool, err error) {
	c := s.compiler
	for _, variable := range s.let {
		v, err := variable.definition(doc)
		if err != nil {
			return false, err
		}
		if !value.IsMissing(v) { // MongoDB sends the variables as a document, so a missing one is not defined
			c.env = c.env.With(variable.name, v)
		}
	}
	query, err := c.inner(append([]bson.Raw{single("$match", value.Document(filter)).Value}, s.specs...))
	if err != nil {
		return false, err
	}
	found, err := run.aggregate(s.into, query)
	if err != nil {
		return false, err
	}
	updated, err := ReadAll(found)
	if len(updated) == 0 || err != nil {
		return false, err
	}
	return output.Update(filter, updated[0], false)
}
