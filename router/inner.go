package router

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/pipeline"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// An InnerRoute adds up what a pipeline's joins read of another collection, or what its $merge or $out wrote.
// A join sends a query for each document, but the same query only once.
type InnerRoute struct {
	Namespace Namespace
	Writes    bool
	// Operations counts the queries or writes by their kind of route.
	Operations map[Kind]int
	// Untargeted is set if the filter of any of them does not narrow that collection's shard key.
	Untargeted bool
	// Work has an entry for each shard that any of them reached, in the shards' order.
	Work []Work
}

// String prints the collection, how its operations spread, and each shard's work.
func (r InnerRoute) String() string {
	var kinds, work []string
	for _, kind := range []Kind{SingleShard, MultiShard, ScatterGather} {
		if n := r.Operations[kind]; n > 0 {
			kinds = append(kinds, fmt.Sprintf("%d %s", n, kind))
		}
	}
	for _, w := range r.Work {
		work = append(work, w.String())
	}
	verb := "reads"
	if r.Writes {
		verb = "writes"
	}
	return fmt.Sprintf("%s %s, %s: %s", verb, r.Namespace, strings.Join(kinds, " and "), strings.Join(work, ", "))
}

func (r *InnerRoute) add(route *Route) {
	r.Operations[route.Kind]++
	r.Untargeted = r.Untargeted || route.Untargeted
	for _, w := range route.Work {
		at, found := slices.BinarySearchFunc(r.Work, w.Shard, func(w Work, id chunk.ShardID) int {
			return chunk.CompareShards(w.Shard, id)
		})
		if !found {
			r.Work = slices.Insert(r.Work, at, Work{Shard: w.Shard})
		}
		sum := &r.Work[at]
		sum.Index = cmp.Or(sum.Index, w.Index)
		sum.Keys += w.Keys
		sum.Documents += w.Documents
		sum.Orphans += w.Orphans
		sum.Returned += w.Returned
		sum.Written += w.Written
		sum.Unreachable = sum.Unreachable || w.Unreachable
	}
}

// A pipelineRuntime runs the reads and writes that an aggregation's stages make on other collections.
// They are routed like any other, under the lock that the aggregation holds.
type pipelineRuntime struct {
	outer  *Cursor
	layout pipeline.Layout
	// placements are those of the other collections when the aggregation began. They decide how it splits.
	placements map[Namespace]configserver.Placement
	open       []*Cursor // the inner reads that have not ended
}

// Interrupted returns an error once the aggregation's context has ended.
func (rt *pipelineRuntime) Interrupted() error { return rt.outer.Interrupted() }

func (rt *pipelineRuntime) namespace(ns pipeline.Namespace) Namespace {
	return Namespace(cmp.Or(ns.DB, rt.outer.op.Namespace.Database()) + "." + ns.Collection)
}

// admit looks up the collections that a pipeline uses, and refuses what MongoDB refuses before it reads anything.
func (rt *pipelineRuntime) admit(uses []pipeline.Use) error {
	d := rt.outer.router.deployment
	if err := d.Config.Readable(); err != nil {
		return err
	}
	rt.placements = map[Namespace]configserver.Placement{}
	rt.layout.ShardKey = rt.shardKey
	for _, use := range uses {
		ns := rt.namespace(use.Namespace)
		placement, _ := d.Placement(rt.beneathViews(ns), false) // a name that no collection can have is one that is empty
		rt.placements[ns] = placement
		_, hasDatabase := d.Config.Database(ns.Database())
		refusal := d.Release.CheckStageOnSharded(use.Stage, ns)
		switch {
		case use.Stage == "$unionWith" && rt.outer.call.Transaction != nil:
			return notInTransaction(use.Stage)
		case d.Config.View(ns) != nil && (use.Stage == "$out" || use.Stage == "$merge"):
			return d.Config.RefuseView(ns)
		case placement.Table != nil && refusal != nil:
			return refusal
		case use.DB != "" && !hasDatabase && (use.Stage == "$merge" || !d.Release.OutCreatesDatabase):
			return mongoerr.New(mongoerr.NamespaceNotFound, "%s cannot create the database %s", use.Stage, use.DB)
		}
	}
	return nil
}

func (rt *pipelineRuntime) shardKey(ns pipeline.Namespace) []string {
	if table := rt.placements[rt.namespace(ns)].Table; table != nil {
		return rawbson.Names(table.Pattern().Document())
	}
	return nil
}

// newRequest returns a request that is a part of the aggregation.
func (rt *pipelineRuntime) newRequest(op Operation) request {
	outer := rt.outer
	// Migrations go on while a request waits for a primary or a transaction, and a write may repack what is being read.
	if !op.Command.Reads() || outer.router.deployment.Shards.Outage() != nil {
		outer.hold()
	}
	q := request{router: outer.router, call: outer.call, op: op, env: outer.env, writes: !op.Command.Reads()}
	q.call.Retry = nil
	q.need = outer.need
	q.startWaiting()
	return q
}

// Aggregate runs a join's query, or the other side of a $unionWith.
func (rt *pipelineRuntime) Aggregate(from pipeline.Namespace, p *pipeline.Pipeline) (pipeline.Source, error) {
	inner := &Cursor{request: rt.newRequest(Operation{Namespace: rt.namespace(from), Command: Aggregate})}
	if strings.Contains(from.Collection, "$") {
		return p.Open(pipeline.Documents(nil), rt), nil // MongoDB reads such a name, though it never creates one
	}
	p, err := inner.throughViews(p)
	if err != nil {
		return nil, err
	}
	inner.useFilter(p.Filter())
	rt.open = append(rt.open, inner)
	if err := inner.openPipeline(p, rt, 0); err != nil {
		return nil, err
	}
	return pipeline.SourceFunc(func() (bson.Raw, error) {
		if inner.closed {
			return nil, nil
		}
		doc, err := inner.source.Next()
		if doc == nil {
			rt.end(inner)
		}
		return doc, err
	}), nil
}

// end closes an inner read, and adds its work to the aggregation's route.
func (rt *pipelineRuntime) end(inner *Cursor) {
	inner.noteRemotes()
	inner.close()
	rt.open = slices.DeleteFunc(rt.open, func(open *Cursor) bool { return open == inner })
	rt.note(&inner.request)
}

func (rt *pipelineRuntime) note(inner *request) {
	if len(inner.op.Route.Work) == 0 {
		return
	}
	route := &rt.outer.op.Route
	route.Refreshes += inner.op.Route.Refreshes
	at := slices.IndexFunc(route.Inner, func(r InnerRoute) bool {
		return r.Namespace == inner.op.Namespace && r.Writes == inner.writes
	})
	if at < 0 {
		at = len(route.Inner)
		added := InnerRoute{Namespace: inner.op.Namespace, Writes: inner.writes, Operations: map[Kind]int{}}
		route.Inner = append(route.Inner, added)
	}
	route.Inner[at].add(&inner.op.Route)
}

// reads returns the inner reads that have not ended. A nil runtime has none.
func (rt *pipelineRuntime) reads() []*Cursor {
	if rt == nil {
		return nil
	}
	return rt.open
}

// endReads ends the inner reads that a $limit or an error left unfinished.
func (rt *pipelineRuntime) endReads() {
	for len(rt.reads()) > 0 {
		rt.end(rt.open[0])
	}
}
