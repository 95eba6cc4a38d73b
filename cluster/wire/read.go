package wire

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/router"
)

// An operation is a read or a write that can also be explained.
type operation struct {
	ns      string
	command router.Command
	filter  bson.Raw
	sorted  bool
	hinted  bool       // a find's
	stages  []bson.Raw // an aggregation's
	run     func(col *cluster.Collection, explain bool) (outcome, error)
	// sourced stands in for run if the documents come from no collection.
	sourced action
}

// An outcome holds what an operation's reply needs or, if it was explained, its plan.
type outcome struct {
	reply    object
	route    router.Route
	returned int
}

// reading makes a command of a read, which may be of a view of the config server.
func reading(parse func(*request) operation) command {
	return func(r *request) action {
		op := parse(r)
		switch {
		case op.command == router.Aggregate && r.flag("explain"):
			return r.explaining(op, false)
		case op.sourced != nil:
			return op.sourced
		}
		return func() (object, error) {
			col, err := r.readable(cluster.Namespace(op.ns), op.filter)
			if err != nil {
				return nil, err
			}
			out, err := op.run(col, false)
			return out.reply, err
		}
	}
}

func find(r *request) operation {
	op := operation{ns: r.namespace(), command: router.Find, filter: r.document("filter"), sorted: !isEmpty(r.document("sort"))}
	o := cluster.FindOptions{
		Projection: r.optional("projection"), Sort: r.optional("sort"), Hint: r.hint(),
		Skip: r.integer("skip"), Limit: r.integer("limit"), AllowPartialResults: r.flag("allowPartialResults"),
	}
	if o.Skip < 0 || o.Limit < 0 {
		r.failf(r.release.negativeCount, "a find's skip and limit cannot be negative")
	}
	op.hinted = o.Hint != nil
	b := batching{size: r.firstBatchSize(), single: r.flag("singleBatch"), patient: r.flag("noCursorTimeout")}
	r.simpleCollation()
	r.ignore("allowDiskUse")
	r.refuseIfSet("tailable", "awaitData", "returnKey", "showRecordId")
	op.run = func(col *cluster.Collection, explain bool) (outcome, error) {
		o.Explain = explain
		found, err := col.Find(op.filter, o)
		out, err := r.throughCursor(op.ns, found, b, explain, err)
		if explain && len(found.Route.Work) > 1 {
			out.returned = sentByShards(found.Route, o)
		}
		return out, err
	}
	return op
}

// sentByShards is the nReturned of mongos's explain, which adds up the shards' before its own skip and limit.
func sentByShards(route router.Route, o cluster.FindOptions) (sent int) {
	for _, w := range route.Work {
		if n := int64(w.Returned); o.Limit > 0 && n-o.Skip > o.Limit {
			w.Returned = int(o.Skip + o.Limit)
		}
		sent += w.Returned
	}
	return sent
}

func (r *request) throughCursor(ns string, found router.FindResult, b batching, explain bool, err error) (outcome, error) {
	out := outcome{route: found.Route, returned: len(found.Docs)}
	if err == nil && !explain {
		out.reply, err = r.cursors.open(&cursor{ns: ns, rest: found.Docs, partial: found.Partial}, b)
	}
	return out, err
}

func count(r *request) operation {
	op := operation{ns: r.namespace(), command: router.Count, filter: r.document("query")}
	limit := r.integer("limit") // whose sign MongoDB drops
	o := cluster.CountOptions{Skip: r.integer("skip"), Limit: max(limit, -limit), Hint: r.hint()}
	r.simpleCollation()
	op.run = func(col *cluster.Collection, explain bool) (outcome, error) {
		o.Explain = explain
		result, err := col.Count(op.filter, o)
		return outcome{reply: object{}.number("n", result.N), route: result.Route}, err
	}
	return op
}

func distinct(r *request) operation {
	op := operation{ns: r.namespace(), command: router.Distinct, filter: r.document("query")}
	r.require("key")
	path, hint := r.text("key"), r.hint()
	r.simpleCollation()
	op.run = func(col *cluster.Collection, explain bool) (outcome, error) {
		result, err := col.Distinct(path, op.filter, cluster.ReadOptions{Hint: hint, Explain: explain})
		return outcome{reply: appendArray(nil, "values", result.Values, object.value), route: result.Route, returned: len(result.Values)}, err
	}
	return op
}
