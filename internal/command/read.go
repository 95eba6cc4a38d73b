package command

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
)

// A statement is a read or a write that has been parsed, and can be run or explained.
type statement struct {
	// These fields of the operation are what explain shows: Namespace, Command, Filter and Sort.
	router.Operation
	run action
	// explain returns the route with each shard's plan, and the number of results.
	explain func() (route router.Route, returned int, err error)
}

// explainable makes a command of a statement.
func explainable(parse func(*request) statement) command {
	return func(r *request) action {
		s := parse(r)
		if s.Command == router.Aggregate && r.Flag("explain") {
			return r.explaining(s, false)
		}
		return s.run
	}
}

func (r *request) newStatement(command router.Command, filterField string) statement {
	return statement{Operation: router.Operation{Namespace: r.namespace(), Command: command, Filter: r.Document(filterField)}}
}

func find(r *request) statement {
	s := r.newStatement(router.Find, "filter")
	s.Sort = r.Document("sort")
	o := router.FindOptions{
		Projection: r.Optional("projection"), Sort: r.Optional("sort"), Hint: readHint(&r.Reader),
		Skip: r.Integer("skip"), Limit: r.Integer("limit"), Collation: r.Optional("collation"), Let: r.Optional("let"),
		Min: r.Optional("min"), Max: r.Optional("max"),
		AllowPartialResults: r.Flag("allowPartialResults"),
	}
	if o.Skip < 0 || o.Limit < 0 {
		r.Failf(r.release.NegativeCountCode, "a find's skip and limit cannot be negative")
	}
	b := batching{size: readFirstBatchSize(&r.Reader), single: r.Flag("singleBatch"), noTimeout: r.Flag("noCursorTimeout")}
	r.Ignore("allowDiskUse")
	r.RefuseIfSet("tailable", "awaitData", "returnKey", "showRecordId")
	ns, filter := s.Namespace, s.Filter
	s.run = func() (object, error) {
		cur, batch, err := r.routed(ns).FindCursor(filter, o, b.size)
		if err != nil {
			return nil, err
		}
		return r.firstBatch(ns, b, cur, batch)
	}
	s.explain = func() (router.Route, int, error) {
		o.Explain = true
		found, err := r.routed(ns).Find(filter, o)
		// mongos adds up what the shards sent, before its own skip and limit.
		sent := 0
		for _, w := range found.Route.Work {
			sent += w.Returned
		}
		return found.Route, sent, err
	}
	return s
}

func aggregate(r *request) statement {
	r.Require("pipeline")
	// A pipeline on a whole database has a cursor under a name of MongoDB's own.
	ns, cursorNS := cluster.Namespace(r.database), cluster.Namespace(r.database+".$cmd.aggregate")
	if rawbson.Lookup(r.Doc, r.Owner).Type == bson.TypeString {
		ns = r.namespace()
		cursorNS = ns
	}
	stages := r.Documents("pipeline")
	b := r.cursorOption()
	o := router.ReadOptions{
		Hint: readHint(&r.Reader), Collation: r.Optional("collation"), Let: r.Optional("let"), AllowDiskUse: r.Flag("allowDiskUse"),
	}
	r.readBypass()
	s := statement{Operation: router.Operation{Namespace: ns, Command: router.Aggregate}}
	if len(stages) > 0 {
		s.Filter, _ = rawbson.Lookup(stages[0], "$match").DocumentOK()
		last := stages[len(stages)-1]
		writes := !rawbson.Lookup(last, "$out").IsZero() || !rawbson.Lookup(last, "$merge").IsZero()
		if writes && r.readConcern.linearizable {
			r.Failf(mongoerr.InvalidOptions, "$out and $merge cannot have the read concern linearizable")
		}
	}
	s.run = func() (object, error) {
		if docs, isLocal, err := r.aggregateLocally(ns, stages); err != nil {
			return nil, err
		} else if isLocal {
			return r.listing(cursorNS, b, docs)
		}
		cur, batch, err := r.routed(ns).AggregateCursor(stages, o, b.size)
		if err != nil {
			return nil, err
		}
		return r.firstBatch(cursorNS, b, cur, batch)
	}
	s.explain = func() (router.Route, int, error) {
		o.Explain = true
		found, err := r.routed(ns).Aggregate(stages, o)
		return found.Route, len(found.Docs), err
	}
	return s
}

func count(r *request) statement {
	s := r.newStatement(router.Count, "query")
	limit := r.Integer("limit") // whose sign MongoDB drops
	o := router.CountOptions{Skip: r.Integer("skip"), Limit: max(limit, -limit), Hint: readHint(&r.Reader), Collation: r.Optional("collation")}
	ns, filter := s.Namespace, s.Filter
	s.run = func() (object, error) {
		result, err := r.routed(ns).Count(filter, o)
		return object{}.Number("n", result.N), err
	}
	s.explain = func() (router.Route, int, error) {
		o.Explain = true
		result, err := r.routed(ns).Count(filter, o)
		return result.Route, 0, err
	}
	return s
}

func distinct(r *request) statement {
	s := r.newStatement(router.Distinct, "query")
	r.Require("key")
	path := r.Text("key")
	o := router.ReadOptions{Hint: readHint(&r.Reader), Collation: r.Optional("collation")}
	ns, filter := s.Namespace, s.Filter
	s.run = func() (object, error) {
		result, err := r.routed(ns).Distinct(path, filter, o)
		return rawbson.AppendArray(nil, "values", result.Values, object.Value), err
	}
	s.explain = func() (router.Route, int, error) {
		o.Explain = true
		result, err := r.routed(ns).Distinct(path, filter, o)
		return result.Route, len(result.Values), err
	}
	return s
}
