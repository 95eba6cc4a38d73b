package router

import (
	"bytes"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/option"
	"github.com/shardarium/shardarium/internal/query/pipeline"
)

// ReadOptions apply to Distinct and Aggregate. See [FindOptions].
type ReadOptions struct {
	Hint    any
	Explain bool
}

// CountOptions apply to Count and CountDocuments. See [FindOptions].
type CountOptions struct {
	Skip, Limit int64
	Hint        any
	Explain     bool
}

// A CountResult is a count with its route.
type CountResult struct {
	N     int64
	Route Route
}

// CountDocuments counts the documents that match a filter. It never counts orphans.
func (c *Collection) CountDocuments(filter any, options ...CountOptions) (int64, error) {
	result, err := c.count(filter, false, options)
	return result.N, err
}

// EstimatedDocumentCount adds up what the shards store, orphans included.
func (c *Collection) EstimatedDocumentCount() (int64, error) {
	result, err := c.Count(nil)
	return result.N, err
}

// Count is MongoDB's count command: exact with a filter, and the estimate without one.
func (c *Collection) Count(filter any, options ...CountOptions) (CountResult, error) {
	return c.count(filter, true, options)
}

func (c *Collection) count(filter any, mayEstimate bool, options []CountOptions) (CountResult, error) {
	o, err := option.One(options)
	if err != nil {
		return CountResult{}, err
	}
	ask, err := c.compileQuery(filter, nil, o.Hint, o.Explain)
	if err != nil {
		return CountResult{}, err
	}
	if ask.Limit, err = needed(o.Skip, o.Limit); err != nil {
		return CountResult{}, err
	}
	var result CountResult
	if mayEstimate && ask.Filter.IsEmpty() && o.Hint == nil {
		result, err = c.estimate(ask)
	} else {
		var found FindResult
		found, err = c.read(Count, ask, false)
		result = CountResult{N: int64(len(found.Docs)), Route: found.Route}
	}
	from, to := window(result.N, o.Skip, o.Limit)
	result.N = to - from
	return result, err
}

func (c *Collection) estimate(ask Query) (CountResult, error) {
	defer c.router.endRead()
	q, err := c.startRead(ask.Filter)
	if err != nil {
		return CountResult{}, err
	}
	result := CountResult{Route: q.route}
	if err := q.unreachable(); err != nil {
		return result, err
	}
	for _, l := range q.legs {
		result.N += l.shard.Stored()
	}
	if !ask.Plan {
		q.served(Count, ask.Filter)
	}
	return result, nil
}

// A DistinctResult holds values in BSON's order.
type DistinctResult struct {
	Values []bson.RawValue
	Route  Route
}

// Distinct returns the different values of a field among the documents that match.
func (c *Collection) Distinct(path string, filter any, options ...ReadOptions) (DistinctResult, error) {
	found, err := c.readWith(Distinct, filter, options)
	if err != nil {
		return DistinctResult{Route: found.Route}, err
	}
	values, err := pipeline.Distinct(found.Docs, path)
	for i := range values {
		values[i].Value = bytes.Clone(values[i].Value)
	}
	return DistinctResult{Values: values, Route: found.Route}, err
}

// Aggregate runs a pipeline, which is a slice of stages. Its leading $match decides the route.
func (c *Collection) Aggregate(written any, options ...ReadOptions) (FindResult, error) {
	entries, err := entriesOf(written)
	if err != nil {
		return FindResult{}, err
	}
	stages := make([]bson.Raw, len(entries))
	for i, e := range entries {
		if e.validate(); e.err != nil {
			return FindResult{}, e.err
		}
		stages[i] = e.doc
	}
	compiled, err := pipeline.Compile(stages, nil)
	if err != nil {
		return FindResult{}, err
	}
	if name, _ := compiled.Origin(); name != "" {
		return FindResult{}, mongoerr.Unsupported("the pipeline stage %s", name)
	}
	found, err := c.readWith(Aggregate, compiled.Filter(), options)
	if err != nil {
		return found, err
	}
	found.Docs, err = pipeline.ReadAll(compiled.Open(pipeline.Documents(found.Docs), pipeline.Isolated{}))
	detach(found.Docs)
	return found, err
}

func (c *Collection) readWith(command Command, filter any, options []ReadOptions) (FindResult, error) {
	o, err := option.One(options)
	if err != nil {
		return FindResult{}, err
	}
	ask, err := c.compileQuery(filter, nil, o.Hint, o.Explain)
	if err != nil {
		return FindResult{}, err
	}
	return c.read(command, ask, false)
}
