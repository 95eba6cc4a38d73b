package router

import (
	"bytes"
	"sync/atomic"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/distinct"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/store"
)

// CountOptions apply to Count and CountDocuments. See [FindOptions].
type CountOptions struct {
	Skip, Limit int64
	Hint        any
	Collation   any
	Explain     bool
}

// A CountResult is a count with its route.
type CountResult struct {
	N     int64
	Route Route
}

// Count is MongoDB's count command: exact with a filter. Without one it adds up what the shards store, orphans included.
func (c *Collection) Count(filter any, o CountOptions) (CountResult, error) {
	return c.count(filter, true, o)
}

// CountDocuments counts the documents that match a filter. It never counts orphans.
func (c *Collection) CountDocuments(filter any, o CountOptions) (CountResult, error) {
	return c.count(filter, false, o)
}

func (c *Collection) count(filter any, mayEstimate bool, o CountOptions) (CountResult, error) {
	var a arguments
	q := c.newRequest(Operation{
		Command: Count, Filter: a.filter(filter), Skip: o.Skip, Limit: o.Limit, Hint: a.hint(o.Hint), Collation: a.optional(o.Collation),
	})
	if a.err != nil {
		return CountResult{}, a.err
	}
	if mayEstimate && q.isIsolated() {
		return CountResult{}, notInTransaction("the count command; use CountDocuments")
	}
	q.explain = o.Explain
	var total atomic.Int64
	var ofView bool
	err := q.serve(func() error {
		if ofView = q.readsView(); ofView {
			n, err := q.countView()
			total.Store(n)
			return err
		}
		query, err := q.compileQuery()
		if err != nil {
			return err
		}
		if query.Limit, err = needed(o.Skip, o.Limit); err != nil {
			return err
		}
		if err := q.reachAll(); err != nil {
			return err
		}
		if mayEstimate && q.filter.IsEmpty() && o.Hint == nil {
			total.Store(q.estimate())
			return nil
		}
		return q.summarize(query, func(_ int, cur *shard.Cursor) error {
			n, err := cur.Count()
			total.Add(n)
			return err
		})
	})
	if err != nil {
		return CountResult{Route: q.op.Route}, err
	}
	if ofView {
		return CountResult{N: total.Load(), Route: q.op.Route}, nil
	}
	n := max(total.Load()-o.Skip, 0)
	if o.Limit > 0 {
		n = min(n, o.Limit)
	}
	return CountResult{N: n, Route: q.op.Route}, nil
}

// reachAll routes a read that needs every shard that its filter names.
func (q *request) reachAll() error {
	if err := q.dispatch(false, q.byFilter); err != nil {
		return err
	}
	if err := q.unreachable(); err != nil {
		return err
	}
	q.countRead()
	return nil
}

func (q *request) estimate() (n int64) {
	for i, conn := range q.conns {
		n += conn.part.Held().Documents
		if q.explain {
			q.noteWork(i, store.Work{}, shard.FastCountPlan())
		}
	}
	return n
}

// summarize has each shard read its matches to their end, for an answer that needs no cursor.
func (q *request) summarize(query store.Query, read func(position int, cur *shard.Cursor) error) error {
	query.Key = q.key
	return q.eachShard(func(position int, part *shard.Collection) error {
		cur, err := part.Open(&shard.Query{Query: query, ShowOrphans: q.call.ShowOrphans})
		if err != nil {
			return err
		}
		err = read(position, cur)
		var plan *shard.Plan
		if q.explain {
			plan = cur.Plan()
		}
		q.noteWork(position, cur.Work(), plan)
		return err
	})
}

// A DistinctResult holds values in BSON's order.
type DistinctResult struct {
	Values []bson.RawValue
	Route  Route
}

// Distinct returns the different values of a field among the documents that match.
func (c *Collection) Distinct(path string, filter any, o ReadOptions) (DistinctResult, error) {
	var a arguments
	q := c.newRequest(Operation{
		Command: Distinct, Filter: a.filter(filter), Hint: a.hint(o.Hint), Collation: a.optional(o.Collation), Let: a.optional(o.Let),
	})
	if a.err != nil {
		return DistinctResult{}, a.err
	}
	q.explain = o.Explain
	var values []bson.RawValue
	err := q.serve(func() (err error) {
		values, err = q.distinct(path)
		return err
	})
	for i := range values {
		values[i].Value = bytes.Clone(values[i].Value)
	}
	return DistinctResult{Values: values, Route: q.op.Route}, err
}

func (q *request) distinct(path string) ([]bson.RawValue, error) {
	query, err := q.compileQuery()
	if err != nil {
		return nil, err
	}
	query.Distinct = path
	merged, err := distinct.New(path, q.env.Collator)
	if err != nil {
		return nil, err
	}
	if q.readsView() {
		return q.distinctOfView(merged)
	}
	if err := q.reachAll(); err != nil {
		return nil, err
	}
	sets := make([]*distinct.Set, len(q.conns))
	err = q.summarize(query, func(position int, cur *shard.Cursor) (err error) {
		sets[position], err = cur.Distinct(q.env.Collator)
		return err
	})
	for i := 0; err == nil && i < len(sets); i++ {
		err = merged.Merge(sets[i])
	}
	if err != nil {
		return nil, err
	}
	return merged.Sorted(), nil
}
