package workload

import (
	"context"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// runIntervals is how many intervals a run, or a simulation's load, is recorded in.
const runIntervals = 60

// Run sends a workload's operations to a collection for a span of virtual time, each when it is due,
// while the balancer does its work. If one is refused, Run stops and returns the history so far with the error.
func Run(ctx context.Context, collection *cluster.Collection, w Workload, span time.Duration) (*History, error) {
	if collection == nil {
		return nil, mongoerr.New(mongoerr.BadValue, "a run needs a collection; get one from ShardCollection")
	}
	if span <= 0 {
		return nil, mongoerr.New(mongoerr.BadValue, "a run lasts for more than 0, and %v does not", span)
	}
	operations, err := w.Operations(span)
	if err != nil {
		return nil, err
	}
	c, r := collection.Cluster(), Record(collection)
	start, marks := c.Now(), 0
	advanceTo := func(at time.Duration) {
		for ; marks < runIntervals; marks++ {
			end := span - span/runIntervals*time.Duration(runIntervals-1-marks)
			if end > at {
				break
			}
			c.Advance(start.Add(end).Sub(c.Now()))
			r.Mark()
		}
		c.Advance(start.Add(at).Sub(c.Now()))
	}
	for op := range operations {
		advanceTo(op.At)
		if err = ctx.Err(); err == nil {
			err = r.Do(op)
		}
		if err != nil {
			r.Mark()
			return r.History(), fmt.Errorf("after %v, %s: %w", op.At, op.Command, err)
		}
	}
	advanceTo(span)
	return r.History(), nil
}

// Do sends one operation now. Any read is sent as a find.
func (r *Recorder) Do(op Operation) error {
	switch {
	case op.Kind == Insert && op.Document == nil:
		return mongoerr.New(mongoerr.BadValue, "the insert has no document")
	case op.Kind == Insert:
		return r.InsertOne(op.Document)
	case op.Kind == Find:
		_, err := r.collection.Find(op.Filter, cluster.FindOptions{
			Skip: op.Skip, Limit: op.Limit,
			Sort: optional(op.Sort), Collation: optional(op.Collation), Let: optional(op.Let),
		})
		return err
	case op.Kind == Update || op.Kind == Delete:
		return r.write(op)
	}
	return mongoerr.New(mongoerr.BadValue, "%q is no kind of operation", op.Kind)
}

func (r *Recorder) write(op Operation) error {
	write := cluster.Write{
		Filter: op.Filter, Update: optional(op.Update), Delete: op.Kind == Delete,
		Multi: op.Multi, Upsert: op.Upsert, Collation: optional(op.Collation),
	}
	if op.Pipeline != nil {
		write.Update = op.Pipeline
	}
	options := cluster.BulkOptions{Retryable: !op.Multi, Let: optional(op.Let)}
	results, err := r.collection.BulkWrite([]cluster.Write{write}, options)
	if err != nil {
		return err
	}
	// A filter that fixes the key by plain values reads as a document with that key.
	pattern := r.collection.Key()
	if exact, ok := pattern.AppendExactKey(nil, op.Filter); ok {
		if key, err := pattern.KeyOf(op.Filter); err == nil && key.Ordered() == string(exact) {
			for range results[0].Modified + results[0].Deleted {
				r.written.Add([]bson.Raw{op.Filter})
			}
		}
	}
	return nil
}

// optional keeps a missing document from becoming an option that is set.
func optional(doc bson.Raw) any {
	if doc == nil {
		return nil
	}
	return doc
}
