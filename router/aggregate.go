package router

import (
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/pipeline"
	"github.com/shardarium/shardarium/internal/rawbson"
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

// A Split is a pipeline in its two parts: the stages that each shard ran, and those that ran on their merged results.
type Split struct {
	Shards, Merger []bson.Raw
	MergeType      MergeType
	// MergeShard is the shard that merges, if it must be a certain one.
	MergeShard chunk.ShardID
}

// A MergeType says where the results of a pipeline's shards are merged, in the words of explain.
type MergeType string

// The places to merge.
const (
	MergeOnRouter   MergeType = "mongos"
	MergeOnAnyShard MergeType = "anyShard"
	// MergeOnOwner is the shard of an unsharded collection that the pipeline joins or writes.
	MergeOnOwner MergeType = "specificShard"
	// MergeOnPrimary is that, in the versions that keep every unsharded collection on the primary shard.
	MergeOnPrimary MergeType = "primaryShard"
	// MergeByExchange sends each group to the shard that its $merge writes it to.
	MergeByExchange MergeType = "exchange"
)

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
	cur.writes = a.err == nil && slices.ContainsFunc(cur.op.Pipeline, isWritingStage)
	return cur, a.err
}

func isWritingStage(stage bson.Raw) bool {
	return !rawbson.Lookup(stage, "$merge").IsZero() || !rawbson.Lookup(stage, "$out").IsZero()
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
	cur.writes = false // the lock has been taken for a change, and the collection itself is only read
	p, err := cur.compilePipeline()
	if err != nil {
		return err
	}
	if p, err = cur.throughViews(p); err != nil {
		return err
	}
	if name, spec := p.Origin(); name == "$changeStream" {
		return cur.openStream(p, spec)
	}
	rt := &pipelineRuntime{outer: cur, layout: pipeline.Layout{AllowDiskUse: allowDiskUse}}
	if uses := p.Uses(); len(uses) > 0 {
		if err := rt.admit(uses); err != nil {
			return err
		}
		cur.runtime = rt
		firstBatch = 0 // every shard's cursor is open before any of them reaches another collection
	}
	if cur.explain {
		firstBatch = 0 // every shard has a plan to show, even if a stage then fails
	}
	return cur.openPipeline(p, rt, firstBatch)
}

// openPipeline routes a pipeline, which may be one that another runs on a second collection.
func (cur *Cursor) openPipeline(p *pipeline.Pipeline, rt *pipelineRuntime, firstBatch int) error {
	if name, spec := p.Origin(); name != "" {
		docs, err := cur.originDocuments(name, spec)
		cur.source = p.Open(pipeline.Documents(docs), rt)
		return err
	}
	if cur.readsViewRecords() {
		cur.source = p.Open(pipeline.Documents(cur.viewRecords()), rt)
		return nil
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
	if len(cur.conns) == 1 && (!cur.explain || !cur.mergesElsewhere(p, rt)) {
		if err := cur.openOnShards(p, rt, firstBatch); err != nil {
			return err
		}
		cur.source = cur.remotes[0].cursor
		return nil
	}
	split := p.Split(rt.layout)
	if cur.explain {
		cur.op.Route.Split = rt.describe(split)
	}
	if err := cur.openOnShards(split.Shards, rt, firstBatch); err != nil {
		return err
	}
	cur.source = split.Merge(cur.sources(), rt)
	return nil
}

// mergesElsewhere reports whether MongoDB splits a pipeline that reaches one shard, because
// it joins or writes an unsharded collection on another. The results are the same.
func (cur *Cursor) mergesElsewhere(p *pipeline.Pipeline, rt *pipelineRuntime) bool {
	merger := rt.describe(p.Split(rt.layout)).MergeShard
	return merger != "" && merger != cur.op.Route.Shards[0]
}

func (rt *pipelineRuntime) describe(split pipeline.Split) *Split {
	described := &Split{Shards: split.Shards.Stages(), Merger: split.Merger.Stages(), MergeType: MergeOnRouter}
	switch split.MergeOn {
	case pipeline.OnRouter:
	case pipeline.OnAnyShard:
		described.MergeType = MergeOnAnyShard
	case pipeline.ByExchange:
		described.MergeType = MergeByExchange
	case pipeline.OnOwner:
		described.MergeType = MergeOnPrimary
		if rt.outer.router.deployment.Release.TracksUnsharded {
			described.MergeType = MergeOnOwner
		}
		described.MergeShard = rt.placements[rt.namespace(split.Owner)].Home
	}
	return described
}

// openOnShards has each shard run a pipeline, the start of it in its scan.
func (cur *Cursor) openOnShards(p *pipeline.Pipeline, rt *pipelineRuntime, firstBatch int) (err error) {
	scan := p.Pushdown()
	query := shard.Query{
		Query: store.Query{Filter: cur.filter, Sort: scan.Sort, Hint: cur.op.Hint},
		Skip:  int(min(scan.Skip, math.MaxInt32)), Rest: scan.Rest, CountOnly: scan.CountOnly,
		Runtime: rt,
	}
	if query.Limit, err = needed(scan.Skip, scan.Limit); err != nil {
		return err
	}
	// A later stage may need only a few documents, so the shards never run far ahead of it.
	return cur.openShards(query, min(firstBatch, DefaultFirstBatch))
}

// originDocuments runs a first stage that makes documents of its own. The pipeline does that itself for $documents.
func (cur *Cursor) originDocuments(name string, spec bson.RawValue) ([]bson.Raw, error) {
	switch {
	case name != "$documents" && cur.call.Transaction != nil:
		return nil, notInTransaction(name)
	case name != "$documents":
		return cur.router.deployment.StageDocuments(name, spec, cur.op.Namespace)
	case cur.op.Namespace.Collection() != "":
		return nil, mongoerr.New(mongoerr.InvalidNamespace, "$documents runs on a database, not on a collection")
	}
	return nil, nil
}
