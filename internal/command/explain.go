package command

import (
	"cmp"
	"slices"

	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
)

var statements = map[string]func(*request) statement{
	"find": find, "count": count, "distinct": distinct, "aggregate": aggregate,
	"update": update, "delete": remove, "findAndModify": findAndModify, "findandmodify": findAndModify,
}

func explain(r *request) action {
	verbosity := cmp.Or(r.Text("verbosity"), "allPlansExecution")
	if !slices.Contains([]string{"queryPlanner", "executionStats", "allPlansExecution"}, verbosity) {
		r.Failf(mongoerr.BadValue, "verbosity is queryPlanner, executionStats or allPlansExecution, not %q", verbosity)
	}
	r.Require(r.Owner)
	inner := *r
	inner.Reader = fields.Reader{Doc: r.Document(r.Owner)}
	if inner.Doc == nil {
		return nil
	}
	inner.readName()
	parse := statements[inner.Owner]
	if parse == nil {
		r.Fail(mongoerr.Unsupported("explaining the command %q", inner.Owner))
		return nil
	}
	inner.readGenericFields()
	inner.database = r.database
	r.call.MaxTime = cmp.Or(r.call.MaxTime, inner.call.MaxTime)
	act := inner.explaining(parse(&inner), verbosity != "queryPlanner")
	inner.RefuseRest()
	r.Fail(inner.Err)
	return func() (object, error) {
		inner.call = r.call
		return act()
	}
}

// An explanation writes a route in the shape of mongos's explain. There is one plan and no
// rejected one, so allPlansExecution tells no more than executionStats.
type explanation struct {
	router.Operation
	returned       int
	withStatistics bool
}

func (r *request) explaining(s statement, withStatistics bool) action {
	errNoCollection := mongoerr.Unsupported("explaining a read or write of anything but a user's collection")
	if configserver.IsInternal(r.database) {
		r.Fail(errNoCollection)
	}
	return func() (_ object, err error) {
		e := explanation{Operation: s.Operation, withStatistics: withStatistics}
		e.Route, e.returned, err = s.explain()
		// Without statistics MongoDB does not run a pipeline, and so meets no document that a stage fails on.
		planned := e.Command == router.Aggregate && len(e.Route.Work) > 0 && e.Route.Work[0].Stages != nil
		if err != nil && (withStatistics || !planned) {
			return nil, err
		}
		if len(e.Route.Work) == 0 {
			return nil, errNoCollection
		}
		if e.Filter == nil {
			e.Filter = object{}.Raw()
		}
		reply := e.ofCommand
		if e.Command == router.Aggregate {
			reply = e.ofPipeline
		}
		server := object{}.Text("host", configserver.HostName).Count("port", configserver.RouterPort).Text("version", r.release.String())
		return reply().Object("serverInfo", server).Document("command", r.Doc), nil
	}
}

func (e explanation) ofCommand() object {
	var plans, statistics []object
	for _, w := range e.Route.Work {
		name := slices.Clip(object{}.Text("shardName", string(w.Shard)))
		plans = append(plans, append(name.Text("connectionString", configserver.ShardHost(w.Shard)), e.planner(w)...))
		statistics = append(statistics, append(name, execution(w)...))
	}
	stage := slices.Clip(object{}.Text("stage", e.routerStage()))
	reply := object{}.Object("queryPlanner", object{}.Object("winningPlan", stage.Objects("shards", plans)))
	if !e.withStatistics {
		return reply
	}
	keys, documents := e.Route.Examined()
	sums := totals(e.returned, keys, documents)
	stages := append(stage, sums...).Objects("shards", statistics)
	return reply.Object("executionStats", sums.Object("executionStages", stages))
}

func (e explanation) ofPipeline() object {
	reply := object{}.Null("splitPipeline")
	if split := e.Route.Split; split != nil {
		parts := object{}.Documents("shardsPart", split.Shards).Documents("mergerPart", split.Merger)
		reply = object{}.Text("mergeType", string(split.MergeType))
		if split.MergeType == router.MergeOnOwner {
			reply = reply.Text("mergeShardId", string(split.MergeShard))
		}
		reply = reply.Object("splitPipeline", parts)
	}
	var shards object
	for _, w := range e.Route.Work {
		shard := object{}.Text("host", configserver.ShardHost(w.Shard)).Object("queryPlanner", e.planner(w))
		if e.withStatistics {
			shard = shard.Object("executionStats", execution(w))
		}
		shards = shards.Object(string(w.Shard), shard)
	}
	return reply.Object("shards", shards)
}

func (e explanation) routerStage() string {
	// A findAndModify that the key does not send to one shard first looks for its document, as an update does.
	untargetedModify := e.Command == router.FindAndModify && e.Route.Kind != router.SingleShard
	switch {
	case e.Command == router.Update || e.Command == router.Delete || untargetedModify:
		return "SHARD_WRITE"
	case len(e.Route.Work) == 1:
		return "SINGLE_SHARD"
	case !isEmpty(e.Sort):
		return "SHARD_MERGE_SORT"
	}
	return "SHARD_MERGE"
}

// stagesOf gives a shard that was out of reach, and so ran nothing, the plan that reads nothing.
func stagesOf(w router.Work) router.Stages {
	if w.Stages != nil {
		return *w.Stages
	}
	nothing := object{}.Text("stage", "EOF")
	return router.Stages{Plan: nothing.Raw(), Statistics: nothing.Count("nReturned", 0).Raw()}
}

func (e explanation) planner(w router.Work) object {
	return object{}.Text("namespace", string(e.Namespace)).Document("parsedQuery", e.Filter).Flag("indexFilterSet", false).
		Document("winningPlan", stagesOf(w).Plan).Objects("rejectedPlans", nil)
}

func execution(w router.Work) object {
	stages := stagesOf(w).Statistics
	returned := int(rawbson.Lookup(stages, "nReturned").AsInt64())
	return append(object{}.Flag("executionSuccess", !w.Unreachable), totals(returned, w.Keys, w.Documents)...).
		Document("executionStages", stages)
}

// totals takes no time, since reads take none on the virtual clock.
func totals(returned, keys, documents int) object {
	return object{}.Count("nReturned", returned).Count("executionTimeMillis", 0).
		Count("totalKeysExamined", keys).Count("totalDocsExamined", documents)
}
