package router

import (
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/pipeline"
	"github.com/shardarium/shardarium/internal/query/project"
	"github.com/shardarium/shardarium/internal/query/sorting"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/store"
)

// FindOptions shape the result of a find.
type FindOptions struct {
	Projection, Sort any
	Skip, Limit      int64
	// Hint names the index to use, by its name or its key.
	Hint any
	// Min and Max are keys of the hinted index, to read from and up to. They do not narrow the route.
	Min, Max any
	// Collation says how strings compare, and Let defines variables for expressions.
	Collation, Let any
	// AllowPartialResults answers from the shards that can be reached.
	AllowPartialResults bool
	// Explain adds each shard's plan to the route, and leaves the operation out of the statistics.
	Explain bool
}

// onlyLimits reports whether no option is set, but perhaps a valid limit.
func (o *FindOptions) onlyLimits() bool { return o.Limit >= 0 && *o == FindOptions{Limit: o.Limit} }

// A FindResult holds documents, which the caller owns.
type FindResult struct {
	Docs  []bson.Raw
	Route Route
	// Partial is set if AllowPartialResults left a shard out.
	Partial bool
}

// Find returns the documents that match a filter, merged across shards.
func (c *Collection) Find(filter any, o FindOptions) (FindResult, error) {
	raw, err := rawbson.FromCommand(filter)
	if err != nil {
		return FindResult{}, err
	}
	if o.onlyLimits() {
		if found, ok := c.findExpress(raw, int(min(o.Limit, math.MaxInt32))); ok {
			return found, nil
		}
	}
	cur, err := c.newFind(raw, &o)
	if err != nil {
		return FindResult{}, err
	}
	return cur.all(func(firstBatch int) error { return cur.openFind(o.AllowPartialResults, firstBatch) })
}

// FindCursor is Find, as a cursor and a first batch of up to so many documents.
func (c *Collection) FindCursor(filter any, o FindOptions, firstBatch int) (*Cursor, Batch, error) {
	raw, err := rawbson.FromCommand(filter)
	if err != nil {
		return nil, Batch{}, err
	}
	cur, err := c.newFind(raw, &o)
	if err != nil {
		return nil, Batch{}, err
	}
	cur.op = cur.op.Clone() // the cursor outlives the call, and the caller may change its bytes
	return cur.first(firstBatch, func(firstBatch int) error { return cur.openFind(o.AllowPartialResults, firstBatch) })
}

func (c *Collection) newFind(filter bson.Raw, o *FindOptions) (*Cursor, error) {
	var a arguments
	cur := &Cursor{request: c.newRequest(Operation{
		Command: Find, Filter: filter, Sort: a.sort(o.Sort), Projection: a.optional(o.Projection),
		Skip: o.Skip, Limit: o.Limit, Hint: a.hint(o.Hint), Collation: a.optional(o.Collation), Let: a.optional(o.Let),
	})}
	cur.explain = o.Explain
	cur.min = a.bound(o.Min)
	cur.max = a.bound(o.Max)
	return cur, a.err
}

// compileQuery reads the filter, the sort and the hint.
func (q *request) compileQuery() (query store.Query, err error) {
	if err := q.compileFilter(); err != nil {
		return query, err
	}
	query = store.Query{Filter: q.filter, Hint: q.op.Hint, Interrupt: q}
	if q.op.Sort == nil {
		return query, nil
	}
	if query.Sort, err = sorting.CompileFind(q.op.Sort, q.env); err != nil {
		return query, err
	}
	if query.Sort.Natural() != 0 { // the order of insertion is a way to scan, and no sort
		query.Sort = nil
		query.Hint = bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: q.op.Sort}
	}
	return query, nil
}

func (q *request) compileProjection() (*project.Projection, error) {
	if q.op.Projection == nil {
		return nil, nil
	}
	return project.CompileFind(q.op.Projection, q.filter, q.env)
}

// needed returns how many documents each shard must find, since any one may hold them all. Zero means all.
func needed(skip, limit int64) (int, error) {
	switch {
	case skip < 0 || limit < 0:
		return 0, mongoerr.New(mongoerr.BadValue, "skip (%d) and limit (%d) cannot be negative", skip, limit)
	case limit == 0 || limit > math.MaxInt32 || skip > math.MaxInt32-limit:
		return 0, nil
	}
	return int(skip + limit), nil
}

func (cur *Cursor) openFind(allowPartial bool, firstBatch int) (err error) {
	if cur.readsView() {
		cur.becomeAggregation()
		return cur.openAggregate(false, firstBatch)
	}
	query := shard.Query{IsFind: true}
	if cur.op.Sort != nil { // sorting asks the runtime whether to stop
		query.Runtime = &pipelineRuntime{outer: cur}
	}
	if query.Query, err = cur.compileQuery(); err != nil {
		return err
	}
	if (cur.min != nil || cur.max != nil) && query.Hint.IsZero() {
		code := cur.router.deployment.Release.BoundsNeedHintCode
		return mongoerr.New(code, "min and max need a hint that names their index")
	}
	query.Min = cur.min
	query.Max = cur.max
	projection, err := cur.compileProjection()
	if err != nil {
		return err
	}
	if query.Limit, err = needed(cur.op.Skip, cur.op.Limit); err != nil {
		return err
	}
	if err := cur.dispatch(false, cur.byFilter); err != nil {
		return err
	}
	if err := cur.unreachable(); err != nil {
		cur.partial = allowPartial && slices.ContainsFunc(cur.conns, func(conn shardConn) bool { return conn.err == nil })
		if !cur.partial {
			return err
		}
	}
	if len(cur.conns) == 1 {
		query.Skip = int(min(cur.op.Skip, math.MaxInt32))
		query.Projection = projection
		if err := cur.openShards(query, firstBatch); err != nil {
			return err
		}
		cur.source = cur.remotes[0].cursor
		return nil
	}
	// A sorted merge needs the sort's fields, which the projection may drop.
	if query.Sort == nil {
		query.Projection, projection = projection, nil
	}
	if err := cur.openShards(query, firstBatch); err != nil {
		return err
	}
	merged := concatenated(cur.sources())
	if query.Sort != nil {
		merged = pipeline.MergeSorted(cur.sources(), query.Sort)
	}
	cur.source = pipeline.Projected(pipeline.SkipAndLimit(merged, cur.op.Skip, cur.op.Limit), projection)
	return nil
}
