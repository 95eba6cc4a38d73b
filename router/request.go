package router

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/parallel"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/replicaset"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/store"
)

// A request is one operation on its way through a router.
type request struct {
	router *Router
	call   CallOptions
	op     Operation // its Route is filled in on the way
	env    *expr.Env

	writes  bool
	explain bool // describe each shard's plan, change nothing, and leave the operation out of the statistics
	need    replicaset.Need
	// waitUntil is when, in virtual time, the request stops waiting for a primary.
	waitUntil time.Time

	placement configserver.Placement
	filter    *match.Filter
	key       []byte      // the shard key that the filter fixes, if it does
	conns     []shardConn // one for each shard of the route

	// Most operations reach one shard, and these spare them their allocations.
	ownEnv  expr.Env
	keyRoom [48]byte
	oneConn [1]shardConn
}

// A shardConn is a shard that accepted the router's version, or the reason that it is out of reach.
type shardConn struct {
	part *shard.Collection
	err  error
}

func (c *Collection) newRequest(op Operation) request {
	op.Namespace = c.ns
	op.Application = c.call.Application
	op.Comment = c.call.Comment
	op.CallSite = c.call.CallSite
	return request{router: c.router, call: c.call, op: op, writes: !op.Command.Reads()}
}

// serve runs the request under the cluster's lock, and tells the observers what came of it.
func (q *request) serve(run func() error) error {
	d := q.router.deployment
	if t := q.call.Transaction; t != nil && t.router.deployment != d {
		return mongoerr.New(mongoerr.NoSuchTransaction, "the transaction belongs to another cluster")
	}
	if err := q.lock(q.call.Context); err != nil {
		return err
	}
	defer d.Unlock()
	err := q.begin()
	if err == nil {
		err = run()
	}
	err = q.timedOut(err)
	if !q.explain && len(q.router.shared.observers) > 0 {
		q.report(err)
	}
	return q.abortOn(err)
}

// lock takes the cluster's lock, and ends the transactions that have expired if the request could notice them.
func (q *request) lock(ctx context.Context) error {
	changes := q.writes || q.isIsolated()
	if err := q.router.deployment.LockWithin(ctx, changes); err != nil {
		return mongoerr.Interruption(err)
	}
	if changes {
		q.router.deployment.Transactions.Expire()
	}
	return nil
}

func (q *request) begin() (err error) {
	d := q.router.deployment
	if err := q.Interrupted(); err != nil {
		return err
	}
	if !q.writes {
		if q.need, err = q.call.ReadPreference.need(); err != nil {
			return err
		}
	}
	if err := q.checkIsolation(); err != nil {
		return err
	}
	q.startWaiting()
	now := d.DocumentTime()
	d.Shards.Oplog.SetWall(now)
	if q.writes {
		d.Shards.Oplog.Tick() // so that each write's $currentDate has a timestamp of its own
	}
	q.ownEnv = expr.Env{Now: now, ClusterTime: d.Shards.Oplog.Now(), Random: q.router.random, Version: d.Release.Major}
	if q.ownEnv.Collator, err = q.collator(); err != nil {
		return err
	}
	q.env, err = q.ownEnv.Let(q.op.Let)
	return err
}

// startWaiting sets the time until which the request may wait for a primary.
func (q *request) startWaiting() {
	wait := q.router.deployment.PrimaryWait
	if q.call.MaxTime > 0 {
		wait = min(wait, q.call.MaxTime)
	}
	q.waitUntil = q.router.deployment.Clock.Now().Add(wait)
}

func (q *request) isInternal() bool { return configserver.IsInternal(q.op.Namespace.Database()) }

// Interrupted returns an error once the operation's context has ended.
func (q *request) Interrupted() error { return mongoerr.Interruption(q.call.Context.Err()) }

// timedOut gives MaxTime's code to a wait for a primary that MaxTime cut short.
func (q *request) timedOut(err error) error {
	if q.call.MaxTime <= 0 || q.call.MaxTime >= q.router.deployment.PrimaryWait {
		return err
	}
	if down, ok := err.(*replicaset.Unavailable); ok { //nolint:errorlint // a batch's failures were each handled
		return mongoerr.New(mongoerr.MaxTimeMSExpired, "the time ran out while waiting: %v", down)
	}
	return err
}

// compileFilter reads the operation's filter as the release does.
func (q *request) compileFilter() error {
	filter, err := match.Compile(q.op.Filter, q.env)
	if err == nil {
		q.useFilter(filter)
	}
	return err
}

func (q *request) useFilter(filter *match.Filter) {
	q.filter = filter
	if !q.router.deployment.Release.SimplifiesFilters {
		q.filter = filter.AsWritten()
	}
}

// dispatch lets choose fill in the route, and connects to its shards. While one has no primary it waits,
// and then starts again. A shard that is still out of reach has its error in conns.
func (q *request) dispatch(create bool, choose func() error) error {
	for {
		err := q.connectFresh(create, choose)
		obstacle := err
		if obstacle == nil {
			obstacle = q.unreachable()
		}
		if obstacle == nil || !q.router.deployment.Clock.Now().Before(q.waitUntil) {
			return err
		}
		before := q.router.deployment.Clock.Now()
		// Time may have passed even if the wait was in vain, and with it the versions that the shards accepted.
		if !q.await(obstacle) && q.router.deployment.Clock.Now().Equal(before) {
			return err
		}
	}
}

func (q *request) await(obstacle error) bool { return q.router.deployment.Await(obstacle, q.waitUntil) }

// connectFresh is dispatch without the wait. If a shard calls the router stale, it refreshes
// and starts again; nothing has been read or written by then.
func (q *request) connectFresh(create bool, choose func() error) error {
	switch {
	case q.isInternal():
		return q.connectInternal(choose)
	case q.isIsolated():
		return q.connectIsolated(create, choose)
	}
	return q.connectCurrent(create, choose)
}

func (q *request) connectCurrent(create bool, choose func() error) error {
	placement, cached := q.router.cache[q.op.Namespace]
	for {
		var err error
		if !cached {
			if placement, err = q.router.load(q.op.Namespace, create); err != nil {
				return err
			}
		}
		q.startRoute(placement)
		if err = choose(); err == nil {
			err = q.connect()
		} else if cached && q.outdated() {
			err = shard.ErrStale // a refusal must not rest on an old table
		} else {
			q.startRoute(placement) // it has reached no shard
		}
		if err == nil || !cached || !errors.Is(err, mongoerr.StaleConfig) {
			return err
		}
		cached = false
		q.op.Route.Refreshes++
		q.startRoute(placement) // should the refresh fail, the route must not name the shards of the stale table
	}
}

// routeRoom holds the slices of a route to one shard in one allocation.
// BenchmarkTargeted in package cluster, with Count, shows its worth.
type routeRoom struct {
	shards [1]chunk.ShardID
	work   [1]Work
}

func (q *request) startRoute(placement configserver.Placement) {
	room := new(routeRoom)
	q.placement = placement
	q.key = nil
	q.conns = q.oneConn[:0]
	q.op.Route = Route{Shards: room.shards[:0], Work: room.work[:0], Refreshes: q.op.Route.Refreshes}
}

func (q *request) connectInternal(choose func() error) error {
	q.startRoute(configserver.Placement{Home: configserver.Name})
	if err := choose(); err != nil {
		return err
	}
	visible := q.filter
	if q.writes {
		visible = nil // what a write leaves is taken as the whole collection
	}
	part, err := q.router.deployment.ConnectInternal(q.op.Namespace, visible, q.need, q.writes)
	q.conns = append(q.conns, shardConn{part: part})
	return err
}

// outdated reports whether the config server has a newer placement than the request used.
func (q *request) outdated() bool {
	now, err := q.router.deployment.Placement(q.op.Namespace, false)
	if err != nil {
		return false
	}
	return now.Epoch != q.placement.Epoch || now.Table != nil && now.Table.Version() != q.placement.Table.Version()
}

// connect reaches each shard of the route. It fails only if the router is stale.
func (q *request) connect() error {
	for i, id := range q.op.Route.Shards {
		part, err := q.router.deployment.Connect(id, q.op.Namespace, q.placement.VersionOf(id), q.need)
		if err != nil && errors.Is(err, mongoerr.StaleConfig) {
			return err
		}
		q.op.Route.Work[i].Unreachable = err != nil
		q.conns = append(q.conns, shardConn{part, err})
	}
	return nil
}

// byFilter routes to the shards that may hold a match.
func (q *request) byFilter() (err error) {
	if q.placement.Table == nil {
		q.op.Route.add(q.placement.Home)
		return nil
	}
	q.key, err = q.op.Route.target(q.placement.Table, q.filter, q.keyRoom[:])
	return err
}

// unreachable returns the error of the first shard that is out of reach.
func (q *request) unreachable() error {
	for _, conn := range q.conns {
		if conn.err != nil {
			return conn.err
		}
	}
	return nil
}

// noteWork copies what a shard has done into the route.
func (q *request) noteWork(position int, did store.Work, plan *shard.Plan) {
	w := &q.op.Route.Work[position]
	w.Index = did.Index
	w.Keys = did.Keys
	w.Documents = did.Documents
	w.Orphans = did.Orphans
	w.Returned = did.Returned
	w.Sorted = did.Sorted
	if plan == nil {
		return
	}
	w.Stages = &Stages{Plan: plan.Stages, Statistics: plan.Statistics}
	if len(plan.Scans) > 0 {
		w.Plan = &Plan{Key: bytes.Clone(plan.Scans[0].Index.Key), Bounds: plan.Scans[0].Bounds}
	}
}

// Below so many stored documents, a second core costs more than it saves on a scan, or on a pipeline over them all.
const (
	parallelScan     = 4096
	parallelPipeline = 512
)

// eachShard calls work for each shard that can be reached, side by side if that pays, and returns the first one's error.
func (q *request) eachShard(work func(position int, part *shard.Collection) error) error {
	if len(q.conns) == 1 && q.conns[0].err == nil {
		return work(0, q.conns[0].part)
	}
	errs := make([]error, len(q.conns))
	shardsPerGoroutine := len(q.conns)
	if q.gainsFromCores() {
		shardsPerGoroutine = 1
	}
	parallel.Runs(len(q.conns), shardsPerGoroutine, func(from, to int) {
		for i := from; i < to; i++ {
			if q.conns[i].err == nil {
				errs[i] = work(i, q.conns[i].part)
			}
		}
	})
	return cmp.Or(errs...)
}

// sharesState names what makes shards draw on one random source or reach other collections, and so take turns.
var sharesState = []string{"$rand", "$sample", "$lookup", "$graphLookup", "$unionWith", "$merge"}

func (q *request) gainsFromCores() bool {
	var stored int64
	for _, conn := range q.conns {
		if conn.err == nil {
			stored += conn.part.Held().Documents
		}
	}
	worthwhile := stored >= parallelScan || stored >= parallelPipeline && len(q.op.Pipeline) > 0 && q.filter.IsEmpty()
	if !worthwhile || fixesID(q.filter) {
		return false
	}
	for _, doc := range append([]bson.Raw{q.op.Filter, q.op.Projection}, q.op.Pipeline...) {
		if slices.ContainsFunc(sharesState, func(name string) bool { return bytes.Contains(doc, []byte(name)) }) {
			return false
		}
	}
	return true
}
