package pipeline

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const codeJoinTooLarge mongoerr.Code = 4568

// A joinStage is $lookup or $graphLookup: it puts documents of another collection into each of its own.
type joinStage struct {
	written
	from   Namespace
	as     string
	inputs fieldSet
	finder finder
	// unwind is the $unwind of as that came next, if any. With it, no array is made, and any number may match.
	unwind *unwindStage
}

// A finder finds the documents that belong to another.
type finder interface {
	start(from Namespace, run *execution) func(outer bson.Raw) (Source, error)
}

func (s *joinStage) unwinding(unwind *unwindStage) *joinStage {
	joined := *s
	joined.unwind = unwind
	name, operand := value.FirstField(s.raw)
	_, options := value.FirstField(unwind.raw)
	joined.raw = single(name, value.Document(withField(operand.Value, "unwinding", options))).Value
	return &joined
}

func (s *joinStage) reads(wanted fieldSet) fieldSet { return wanted.union(s.inputs) }

func (s *joinStage) inputPath(path string) (string, bool) {
	if s.unwind != nil {
		return s.unwind.inputPath(path)
	}
	return path, !overlaps(path, s.as)
}

func (s *joinStage) open(in Source, run *execution, wanted fieldSet) Source {
	find := s.finder.start(s.from, run)
	var opened slot
	if s.unwind != nil {
		return expanded(in, func(doc bson.Raw) (Source, error) {
			found, err := find(run.visible(doc))
			opened.cut(doc, s.as, wanted)
			return run.watched(s.unwound(&opened, found, run.gap)), err
		})
	}
	return mapped(in, func(doc bson.Raw) (bson.Raw, error) {
		found, err := find(run.visible(doc))
		if err != nil {
			return nil, err
		}
		array, err := collect(found, codeJoinTooLarge, "the documents that match in a join")
		opened.cut(doc, s.as, wanted)
		return opened.fill(array), err
	})
}

// unwound returns a copy of the opened document for each that was found.
func (s *joinStage) unwound(opened *slot, found Source, gap bson.RawValue) Source {
	var count int64
	return SourceFunc(func() (bson.Raw, error) {
		doc, err := found.Next()
		count++
		switch {
		case doc != nil:
			return s.unwind.indexed(opened.fill(value.Document(doc)), count-1), nil
		case err == nil && count == 1 && s.unwind.preserve:
			return s.unwind.emptied(opened, gap), nil
		}
		return nil, err
	})
}

// collect returns a source's documents as an array. It fails with the given code if they are too many.
func collect(source Source, code mongoerr.Code, what string) (bson.RawValue, error) {
	var docs list
	err := each(source, func(doc bson.Raw) error {
		if len(docs.bytes)+len(doc) > valueLimit {
			return mongoerr.New(code, "%s take over %d MB; drop fields or documents first", what, valueLimit>>20)
		}
		docs.add(value.Document(doc))
		return nil
	})
	return docs.array(), err
}

// eachValueAt visits the values that a join takes from a path. It opens the arrays on the way and at the end,
// but reads digits after an array as a position in it.
func eachValueAt(doc bson.Raw, path string, visit func(bson.RawValue)) {
	name, below, nested := strings.Cut(path, ".")
	v := rawbson.Lookup(doc, name)
	for nested && value.IsArray(v) {
		step, after, more := strings.Cut(below, ".")
		if _, isPosition := value.Position(step); !isPosition {
			break
		}
		v, below, nested = rawbson.Lookup(v.Value, step), after, more
	}
	for _, part := range oneOrMany(v) {
		switch {
		case nested && value.IsDocument(part):
			eachValueAt(part.Value, below, visit)
		case !nested && !value.IsMissing(part):
			visit(part)
		}
	}
}

// equalsAny returns a filter for the documents that hold one of the values at path.
func equalsAny(path string, values []bson.RawValue) bson.RawValue {
	switch {
	case len(values) == 1:
		return single(path, single("$eq", values[0]))
	case !slices.ContainsFunc(values, func(v bson.RawValue) bool { return v.Type == bson.TypeRegex }):
		return single(path, single("$in", arrayOf(values...)))
	}
	var choices list // $in would take a regular expression for a pattern
	for _, v := range values {
		choices.add(single(path, single("$eq", v)))
	}
	return single("$or", choices.array())
}

// collection reads the name of a collection in the aggregation's database.
func (c compiler) collection(name bson.RawValue) (Namespace, error) {
	text, ok := name.StringValueOK()
	switch {
	case value.IsDocument(name):
		db, _ := rawbson.Lookup(name.Value, "db").StringValueOK()
		if db == "config" || db == "local" {
			return Namespace{}, mongoerr.Unsupported("%s from the %s database", c.name, db)
		}
		fallthrough
	case !ok:
		return Namespace{}, mongoerr.New(mongoerr.FailedToParse,
			"%s takes the name of a collection in the same database, not %s", c.name, describe(name))
	}
	return Namespace{Collection: text}, c.checkCollection(text)
}

func (c compiler) checkCollection(name string) error {
	if name == "" || name[0] == '.' || strings.ContainsAny(name, "\x00") {
		return mongoerr.New(mongoerr.InvalidNamespace, "%s cannot use %q as a collection's name", c.name, name)
	}
	return nil
}

// A unionStage is $unionWith.
type unionStage struct {
	from  Namespace
	other *Pipeline
}

func (c compiler) unionWith(operand bson.RawValue) ([]stage, error) {
	if operand.Type == bson.TypeString {
		operand = single("coll", operand)
	}
	if !value.IsDocument(operand) {
		return nil, mongoerr.New(mongoerr.FailedToParse, "$unionWith takes a collection's name or a document")
	}
	options, err := c.options(operand, codeUnknownOption, "coll", "pipeline")
	if err != nil {
		return nil, err
	}
	if !value.IsNullish(options["coll"]) && options["coll"].Type != bson.TypeString {
		return nil, mongoerr.New(mongoerr.TypeMismatch, "the coll of $unionWith must be a string")
	}
	from, specs, err := c.otherSide(options["coll"], options["pipeline"])
	if err != nil {
		return nil, err
	}
	other, err := c.inner(specs)
	return []stage{&unionStage{from: from, other: other}}, err
}

// otherSide reads a collection's name and a pipeline on it. Only one that begins with $documents needs no collection.
func (c compiler) otherSide(name, pipeline bson.RawValue) (from Namespace, specs []bson.Raw, err error) {
	if !value.IsMissing(pipeline) {
		if specs, err = c.stageSpecs(pipeline); err != nil {
			return from, nil, err
		}
	}
	hasOwn := len(specs) > 0 && !value.IsMissing(rawbson.Lookup(specs[0], "$documents"))
	switch {
	case value.IsMissing(name) && (!hasOwn || c.lacks("$documents")):
		err = mongoerr.New(mongoerr.FailedToParse,
			"%s needs a collection, or a pipeline that begins with $documents", c.name)
	case hasOwn && !value.IsMissing(name) && isNewest(c.env.Version):
		err = mongoerr.New(mongoerr.InvalidNamespace, "%s takes a collection or $documents, not both", c.name)
	case !value.IsMissing(name):
		from, err = c.collection(name)
	}
	return from, specs, err
}

func (s *unionStage) spec() bson.Raw {
	var stages list
	for _, spec := range s.other.Stages() {
		stages.add(value.Document(spec))
	}
	options := documentOf(field{"coll", value.String(s.from.Collection)}, field{"pipeline", stages.array()})
	return single("$unionWith", options).Value
}

func (s *unionStage) reads(wanted fieldSet) fieldSet { return wanted }

func (s *unionStage) open(in Source, run *execution, _ fieldSet) Source {
	return concatenated(in, Deferred(func() (Source, error) { return run.aggregate(s.from, s.other) }))
}
