package pipeline

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A lookup is the finder of $lookup. As in MongoDB, each outer document makes a query of its own, which is routed
// like any other: the local value and the let variables are constants in it.
type lookup struct {
	local, foreign string // empty if there is only a pipeline
	let            []variable
	specs          []bson.Raw
	// compiled is the pipeline with the variables only declared. If there are none, it is the one that runs.
	compiled *Pipeline
	compiler compiler
	random   bool
}

func (c compiler) lookup(operand bson.RawValue) ([]stage, error) {
	options, err := c.options(operand, mongoerr.FailedToParse,
		"from", "as", "localField", "foreignField", "let", "pipeline")
	if err != nil {
		return nil, err
	}
	from, specs, err := c.otherSide(options["from"], options["pipeline"])
	if err != nil {
		return nil, err
	}
	l := &lookup{specs: specs, compiler: c, random: isRandom(options["pipeline"])}
	s := &joinStage{written: c.written(operand), from: from, finder: l}
	err = c.paths(options, mongoerr.FailedToParse, pathOption{"as", &s.as},
		pathOption{"localField", &l.local}, pathOption{"foreignField", &l.foreign})
	var problem string
	switch hasPipeline := !value.IsMissing(options["pipeline"]); {
	case err != nil:
		return nil, err
	case !value.IsMissing(options["let"]) && !value.IsDocument(options["let"]):
		problem = "takes a document as let"
	case s.as == "":
		problem = "needs as"
	case (l.local == "") != (l.foreign == "") || l.local == "" && !hasPipeline:
		problem = "needs a pipeline, or both localField and foreignField"
	case !value.IsEmpty(options["let"].Value) && !hasPipeline:
		problem = "takes let only with a pipeline"
	}
	if problem != "" {
		return nil, mongoerr.New(mongoerr.FailedToParse, "$lookup %s", problem)
	}
	s.inputs = fieldsReadBy(options["let"])
	if l.local != "" {
		s.inputs = s.inputs.union(fieldsOf(l.local))
	}
	if l.let, c.env, err = c.let(options["let"].Value); err != nil {
		return nil, err
	}
	l.compiled, err = c.inner(specs)
	return []stage{s}, err
}

// A pathOption is an option that names a field, and where to keep it.
type pathOption struct {
	name string
	path *string
}

// paths reads those of the options that are given and not empty. One that is no string fails with the given code.
func (c compiler) paths(options map[string]bson.RawValue, notString mongoerr.Code, wanted ...pathOption) error {
	for _, option := range wanted {
		v := options[option.name]
		text, ok := v.StringValueOK()
		if !ok && !value.IsMissing(v) {
			return mongoerr.New(notString, "the %s of %s must be a string, not %s", option.name, c.name, v.Type)
		}
		if text == "" {
			continue
		}
		if err := expr.CheckFieldPath(text); err != nil {
			return err
		}
		*option.path = text
	}
	return nil
}

// A variable is one entry of the let of a $lookup or a $merge. It is computed from each document.
type variable struct {
	name       string
	definition expression
}

// let compiles a let document. In the Env that it returns, the variables exist but have no value yet.
func (c compiler) let(spec bson.Raw) ([]variable, *expr.Env, error) {
	var variables []variable
	declared := c.env
	for key, v := range rawbson.Elements(spec) {
		name := value.View(key)
		if err := expr.CheckVariableName(name); err != nil {
			return nil, nil, err
		}
		definition, err := c.expression(v)
		if err != nil {
			return nil, nil, err
		}
		variables = append(variables, variable{name, definition})
		declared = declared.Declare(name)
	}
	return variables, declared, nil
}

func (l *lookup) start(from Namespace, run *execution) func(outer bson.Raw) (Source, error) {
	var cache resultCache
	return func(outer bson.Raw) (Source, error) {
		parameters, err := l.parameters(outer)
		if err != nil {
			return nil, err
		}
		if docs, ok := cache.known[string(parameters)]; ok {
			return run.watched(Documents(docs)), nil
		}
		query, err := l.query(parameters)
		if err != nil {
			return nil, err
		}
		found, err := run.aggregate(from, query)
		if l.random {
			return found, err
		}
		return cache.recording(parameters, found), err
	}
}

// parameters returns all that the inner query takes from an outer document: {match: a filter, let: the values}.
func (l *lookup) parameters(outer bson.Raw) (bson.Raw, error) {
	var condition bson.RawValue
	if l.local != "" {
		var values []bson.RawValue
		eachValueAt(outer, l.local, func(v bson.RawValue) { values = append(values, v) })
		if len(values) == 0 {
			values = []bson.RawValue{value.Null}
		}
		condition = equalsAny(l.foreign, values)
	}
	var variables []field
	for _, variable := range l.let {
		v, err := variable.definition(outer)
		if err != nil {
			return nil, err
		}
		variables = append(variables, field{variable.name, v})
	}
	return documentOf(field{"match", condition}, field{"let", documentOf(variables...)}).Value, nil
}

func (l *lookup) query(parameters bson.Raw) (query *Pipeline, err error) {
	query = l.compiled
	if len(l.let) > 0 {
		c, values := l.compiler, rawbson.Lookup(parameters, "let").Value
		for _, variable := range l.let {
			c.env = c.env.With(variable.name, rawbson.Lookup(values, variable.name))
		}
		if query, err = c.inner(l.specs); err != nil {
			return nil, err
		}
	}
	if l.local == "" {
		return query, nil
	}
	return query.restricted(rawbson.Lookup(parameters, "match").Value)
}

// restricted returns the pipeline with a $match in front, or just after a stage that makes the documents.
func (p *Pipeline) restricted(condition bson.Raw) (*Pipeline, error) {
	filter, err := newMatch(condition, p.env)
	if err != nil {
		return nil, err
	}
	at := 0
	if name, _ := p.Origin(); name != "" {
		at = 1
	}
	return p.optimized(slices.Concat(p.stages[:at], []stage{filter}, p.stages[at:]))
}

// A resultCache keeps the results of inner queries. Asking again would reach the same shards and get the same.
type resultCache struct {
	known map[string][]bson.Raw
	size  int
}

const resultCacheLimit = 32 << 20

// recording passes a source on, and keeps its documents if they fit and are read to the end.
func (c *resultCache) recording(parameters bson.Raw, source Source) Source {
	var docs []bson.Raw
	size := len(parameters) + 2*itemOverhead
	return SourceFunc(func() (bson.Raw, error) {
		doc, err := source.Next()
		switch {
		case err != nil || c.size+size > resultCacheLimit:
			docs = nil
		case doc != nil:
			docs = append(docs, doc)
			size += len(doc) + itemOverhead
		default:
			if c.known == nil {
				c.known = map[string][]bson.Raw{}
			}
			c.known[string(parameters)] = docs
			c.size += size
		}
		return doc, err
	})
}
