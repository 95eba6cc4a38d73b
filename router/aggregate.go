package router

import (
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/pipeline"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/store"
)

// ReadOptions apply to Distinct and Aggregate. See [FindOptions].
type ReadOptions struct {
	Hint           any
	Collation, Let any
	// AllowDiskUse makes MongoDB merge a pipeline's blocking stages on a shard. It changes no result.
	AllowDiskUse bool
	Explain      bool
}

// Aggregate runs a pipeline, which is a slice of stages. Its leading $match decides the route.
func (c *Collection) Aggregate(stages any, o ReadOptions) (FindResult, error) {
	cur, err := c.newAggregate(stages, &o)
	if err != nil {
		return FindResult{}, err
	}
	return cur.all(func(firstBatch int) error { return cur.openAggregate(o.AllowDiskUse, firstBatch) })
}

// AggregateCursor is Aggregate, as a cursor and a first batch of up to so many documents.
func (c *Collection) AggregateCursor(stages any, o ReadOptions, firstBatch int) (*Cursor, Batch, error) {
	cur, err := c.newAggregate(stages, &o)
	if err != nil {
		return nil, Batch{}, err
	}
	cur.op = cur.op.Clone() // the cursor outlives the call, and the caller may change its bytes
	return cur.first(firstBatch, func(firstBatch int) error { return cur.openAggregate(o.AllowDiskUse, firstBatch) })
}

func (c *Collection) newAggregate(stages any, o *ReadOptions) (*Cursor, error) {
	var a arguments
	cur := &Cursor{request: c.newRequest(Operation{
		Command: Aggregate, Pipeline: a.documents(stages),
		Hint: a.hint(o.Hint), Collation: a.optional(o.Collation), Let: a.optional(o.Let),
	})}
	cur.explain = o.Explain
	return cur, a.err
}

// pipelineRuntime is what a running pipeline may ask of the router.
type pipelineRuntime struct{ *request }

func (pipelineRuntime) Aggregate(from pipeline.Namespace, p *pipeline.Pipeline) (pipeline.Source, error) {
	return pipeline.Isolated{}.Aggregate(from, p)
}

func (pipelineRuntime) Output(to pipeline.Namespace) (pipeline.Output, error) {
	return pipeline.Isolated{}.Output(to)
}

func (q *request) compilePipeline() (*pipeline.Pipeline, error) {
	p, err := pipeline.Compile(q.op.Pipeline, q.env)
	if err != nil {
		return nil, err
	}
	q.op.Filter = p.Filter().Raw()
	q.useFilter(p.Filter())
	return p, nil
}

func (cur *Cursor) openAggregate(allowDiskUse bool, firstBatch int) error {
	p, err := cur.compilePipeline()
	if err != nil {
		return err
	}
	if name, spec := p.Origin(); name == "$changeStream" {
		return cur.openStream(p, spec)
	} else if name != "" {
		return cur.openOrigin(p, name, spec)
	}
	if cur.op.Namespace.Collection() == "" {
		return mongoerr.New(mongoerr.InvalidNamespace, "this pipeline needs a collection")
	}
	if err := cur.dispatch(false, cur.byFilter); err != nil {
		return err
	}
	if err := cur.unreachable(); err != nil {
		return err
	}
	if len(cur.conns) == 1 { // one shard runs the whole pipeline
		if err := cur.openPipeline(p, firstBatch); err != nil {
			return err
		}
		cur.source = cur.remotes[0].cursor
		return nil
	}
	split := p.Split(pipeline.Layout{AllowDiskUse: allowDiskUse})
	if cur.explain {
		cur.op.Route.Split = &Split{Shards: split.Shards.Stages(), Merger: split.Merger.Stages()}
	}
	if err := cur.openPipeline(split.Shards, firstBatch); err != nil {
		return err
	}
	cur.source = split.Merge(cur.sources(), pipelineRuntime{&cur.request})
	return nil
}

// openPipeline has each shard run a pipeline, the start of it in its scan.
func (cur *Cursor) openPipeline(p *pipeline.Pipeline, firstBatch int) (err error) {
	scan := p.Pushdown()
	query := shard.Query{
		Query: store.Query{Filter: cur.filter, Sort: scan.Sort, Hint: cur.op.Hint},
		Skip:  int(min(scan.Skip, math.MaxInt32)), Rest: scan.Rest, CountOnly: scan.CountOnly,
		Runtime: pipelineRuntime{&cur.request},
	}
	if query.Limit, err = needed(scan.Skip, scan.Limit); err != nil {
		return err
	}
	// A later stage may need only a few documents, so the shards never run far ahead of it.
	return cur.openShards(query, min(firstBatch, DefaultFirstBatch))
}

// openOrigin runs a pipeline whose first stage makes documents of its own.
func (cur *Cursor) openOrigin(p *pipeline.Pipeline, name string, spec bson.RawValue) (err error) {
	var docs []bson.Raw
	if name != "$documents" {
		docs, err = cur.router.deployment.StageDocuments(name, spec, cur.op.Namespace)
	} else if cur.op.Namespace.Collection() != "" {
		err = mongoerr.New(mongoerr.InvalidNamespace, "$documents runs on a database, not on a collection")
	}
	cur.source = p.Open(pipeline.Documents(docs), pipelineRuntime{&cur.request})
	return err
}
