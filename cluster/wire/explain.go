package wire

import (
	"bytes"
	"cmp"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
)

var explainable = map[string]func(*request) operation{
	"find": find, "count": count, "distinct": distinct, "aggregate": aggregate,
	"update": update, "delete": remove, "findAndModify": findAndModify, "findandmodify": findAndModify,
}

func explain(r *request) action {
	verbosity := cmp.Or(r.text("verbosity"), "allPlansExecution")
	if !slices.Contains([]string{"queryPlanner", "executionStats", "allPlansExecution"}, verbosity) {
		r.failf(mongoerr.BadValue, "verbosity is queryPlanner, executionStats or allPlansExecution, not %q", verbosity)
	}
	r.require(r.owner)
	inner := *r
	if inner.fields = (fields{doc: r.document(r.owner)}); inner.doc == nil {
		return nil
	}
	inner.readName()
	parse := explainable[inner.owner]
	if parse == nil {
		r.fail(mongoerr.Unsupported("explaining the command %q", inner.owner))
		return nil
	}
	inner.readGenericFields()
	inner.database, r.patience = r.database, cmp.Or(r.patience, inner.patience)
	act := inner.explaining(parse(&inner), verbosity != "queryPlanner")
	inner.refuseRest()
	r.fail(inner.err)
	return act
}

// An explanation writes a route in the shape of mongos's explain. There is one plan and no
// rejected one, so allPlansExecution tells no more than executionStats.
type explanation struct {
	operation
	outcome
	release                     release
	sharded, deletes, withStats bool
}

func (r *request) explaining(op operation, withStats bool) action {
	if op.sourced != nil || isInternal(r.database) {
		r.fail(mongoerr.Unsupported("explaining a read or write of anything but a user's collection"))
	}
	deletes := op.command == router.Delete || op.command == router.FindAndModify && r.flag("remove")
	return func() (object, error) {
		col := r.router.Collection(op.ns)
		out, err := op.run(col, true)
		if err != nil {
			return nil, err
		}
		if op.filter == nil {
			op.filter = object{}.raw()
		}
		e := explanation{operation: op, outcome: out, release: r.release, sharded: !col.Key().IsZero(), deletes: deletes, withStats: withStats}
		describe := e.ofCommand
		if op.command == router.Aggregate {
			describe = e.ofPipeline
		}
		server := object{}.text("host", hostName).count("port", routerPort).text("version", r.release.String())
		return describe().object("serverInfo", server).document("command", r.doc), nil
	}
}

func (e explanation) ofCommand() object {
	var plans, stats []object
	for _, w := range e.route.Work {
		name := object{}.text("shardName", string(w.Shard))
		plans = append(plans, append(slices.Clip(name).text("connectionString", shardHost(w.Shard)), e.planner(w)...))
		stats = append(stats, append(name, e.execution(w)...))
	}
	stage := object{}.text("stage", e.routerStage())
	reply := object{}.object("queryPlanner", object{}.object("winningPlan", slices.Clip(stage).objects("shards", plans)))
	if !e.withStats {
		return reply
	}
	keys, documents := e.route.Examined()
	totals := totals(e.returned, keys, documents)
	return reply.object("executionStats", totals.object("executionStages", append(stage, totals...).objects("shards", stats)))
}

// ofPipeline shows the pipeline as it runs here: shards match, and the router does the rest.
func (e explanation) ofPipeline() object {
	reply := object{}.null("splitPipeline")
	if len(e.route.Work) > 1 {
		matches := 0
		for matches < len(e.stages) && !rawbson.Lookup(e.stages[matches], "$match").IsZero() {
			matches++
		}
		parts := object{}.documents("shardsPart", e.stages[:matches]).documents("mergerPart", e.stages[matches:])
		reply = object{}.text("mergeType", "mongos").object("splitPipeline", parts)
	}
	var shards object
	for _, w := range e.route.Work {
		shard := object{}.text("host", shardHost(w.Shard)).object("queryPlanner", e.planner(w))
		if e.withStats {
			shard = shard.object("executionStats", e.execution(w))
		}
		shards = shards.object(string(w.Shard), shard)
	}
	return reply.object("shards", shards)
}

func (e explanation) routerStage() string {
	// A findAndModify that the key does not send to one shard first looks for its document, as an update does.
	untargetedModify := e.command == router.FindAndModify && e.route.Kind != router.SingleShard
	switch {
	case e.command == router.Update || e.command == router.Delete || untargetedModify:
		return "SHARD_WRITE"
	case len(e.route.Work) == 1:
		return "SINGLE_SHARD"
	case e.sorted:
		return "SHARD_MERGE_SORT"
	}
	return "SHARD_MERGE"
}

func (e explanation) planner(w router.Work) object {
	return object{}.text("namespace", e.ns).document("parsedQuery", e.filter).flag("indexFilterSet", false).
		object("winningPlan", nest(e.shardStages(w), false)).objects("rejectedPlans", nil)
}

func (e explanation) execution(w router.Work) object {
	stages := e.shardStages(w)
	return append(object{}.flag("executionSuccess", !w.Unreachable), totals(stages[len(stages)-1].returned, w.Keys, w.Documents)...).
		object("executionStages", nest(stages, true))
}

// totals takes no time, since reads take none on the virtual clock.
func totals(returned, keys, documents int) object {
	return object{}.count("nReturned", returned).count("executionTimeMillis", 0).
		count("totalKeysExamined", keys).count("totalDocsExamined", documents)
}

// A stage is one step of a shard's plan.
type stage struct {
	name        string
	returned    int
	plan, stats object
}

// shardStages lists a shard's steps, from the one that reads first.
func (e explanation) shardStages(w router.Work) []stage {
	if e.command == router.Count && isEmpty(e.filter) && w.Index == "" && w.Documents == 0 {
		return []stage{{name: "RECORD_STORE_FAST_COUNT"}}
	}
	stages := scanStages(w, e.filter)
	if e.command == router.Find && !e.hinted && w.Plan != nil && isLookUpByID(e.filter) {
		stats := object{}.count("keysExamined", w.Keys).count("docsExamined", w.Documents)
		stages = []stage{{name: e.release.byID, returned: w.Returned + w.Orphans, stats: stats}}
	}
	if e.sharded {
		stages = append(stages, stage{name: "SHARDING_FILTER", returned: w.Returned, stats: object{}.count("chunkSkips", w.Orphans)})
	}
	if e.sorted && !w.Sorted {
		stages = append(stages, stage{name: "SORT", returned: w.Returned})
	}
	switch {
	case e.command == router.Count:
		return append(stages, stage{name: "COUNT", stats: object{}.count("nCounted", w.Returned)})
	case e.deletes:
		return append(stages, stage{name: "DELETE", stats: object{}.count("nWouldDelete", w.Returned)})
	case !e.command.Reads():
		return append(stages, stage{name: "UPDATE", stats: object{}.count("nMatched", w.Returned)})
	}
	return stages
}

// isLookUpByID reports whether a filter is {_id: value}, for which MongoDB skips its planner.
func isLookUpByID(filter bson.Raw) bool {
	id, fields := rawbson.Lookup(filter, "_id"), 0
	for range rawbson.Elements(filter) {
		fields++
	}
	if doc, ok := id.DocumentOK(); ok {
		for name := range rawbson.Elements(doc) {
			if bytes.HasPrefix(name, []byte("$")) {
				return false
			}
		}
	}
	return fields == 1 && !slices.Contains([]bson.Type{0, bson.TypeArray, bson.TypeRegex, bson.TypeNull}, id.Type)
}

func scanStages(w router.Work, filter bson.Raw) []stage {
	scan := stage{name: "COLLSCAN", returned: w.Returned + w.Orphans, stats: object{}.count("docsExamined", w.Documents)}
	if !isEmpty(filter) {
		scan.plan = object{}.document("filter", filter)
	}
	if w.Plan == nil {
		return []stage{scan}
	}
	var bounds object
	position := 0
	for path := range rawbson.Elements(w.Plan.Key) {
		bounds = bounds.texts(string(path), w.Plan.Bounds[position])
		position++
	}
	scan.name = "FETCH"
	return []stage{{
		name: "IXSCAN", returned: w.Documents, stats: object{}.count("keysExamined", w.Keys),
		plan: object{}.document("keyPattern", w.Plan.Key).text("indexName", w.Index).object("indexBounds", bounds),
	}, scan}
}

// nest writes each stage as the input of the next.
func nest(stages []stage, withStats bool) (input object) {
	for _, s := range stages {
		o := append(object{}.text("stage", s.name), s.plan...)
		if withStats {
			o = append(o.count("nReturned", s.returned), s.stats...)
		}
		if input != nil {
			o = o.object("inputStage", input)
		}
		input = o
	}
	return input
}
