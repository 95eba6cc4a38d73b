package router

import (
	"errors"
	"maps"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// Rules are what differs between MongoDB's releases. The zero value is 8.0.
type Rules struct {
	// SingleWritesNeedKey refuses a write of one document that cannot be sent to one shard.
	SingleWritesNeedKey bool
	// FiltersAsWritten routes by a filter's conditions without first looking for contradictions among them.
	FiltersAsWritten bool
	// InsertsSplitChunks makes a batch go in a document at a time, since each may change metadata.
	InsertsSplitChunks bool
}

// A Router is one mongos, with its own cache of routing tables.
type Router struct {
	cluster Cluster
	rules   Rules
	cache   map[Namespace]Placement
	nextID  uint64 // the last eight bytes of the next generated ObjectId

	// The lock lets operations share these.
	scratch [128]byte
	reading request
}

// New returns a router with an empty cache. Its identity goes into the ObjectIds that it generates.
func New(cluster Cluster, rules Rules, identity uint32) *Router {
	return &Router{cluster: cluster, rules: rules, cache: map[Namespace]Placement{}, nextID: uint64(identity) << 32}
}

// Clone returns a router in the same state, in front of another cluster. The caller holds the lock.
func (r *Router) Clone(cluster Cluster) *Router {
	return &Router{cluster: cluster, rules: r.rules, cache: maps.Clone(r.cache), nextID: r.nextID}
}

// Forget drops one collection's routing table, so that its next operation loads a new one. The caller holds the lock.
func (r *Router) Forget(ns Namespace) { delete(r.cache, ns) }

// Flush forgets the routing tables of a collection or a database or, given "", all of them. The caller holds the lock.
func (r *Router) Flush(scope string) {
	maps.DeleteFunc(r.cache, func(ns Namespace, _ Placement) bool {
		return scope == "" || scope == string(ns) || scope == ns.Database()
	})
}

func (r *Router) load(ns Namespace, create bool) (Placement, error) {
	placement, err := r.cluster.Placement(ns, create)
	switch {
	case err != nil:
		return Placement{}, err
	case placement.Epoch == 0:
		delete(r.cache, ns)
	default:
		r.cache[ns] = placement
	}
	return placement, nil
}

// A Collection is a collection as seen through one router. It is safe for concurrent use.
//
// Documents, filters, updates, sorts and projections may be bson.Raw, bson.D, bson.M or structs.
// Use bson.D where the order of fields matters: a map's fields are taken in the order of their names.
type Collection struct {
	router *Router
	ns     Namespace
}

// Collection returns a handle. The collection need not exist.
func (r *Router) Collection(ns Namespace) *Collection { return &Collection{router: r, ns: ns} }

// Namespace returns the collection's full name.
func (c *Collection) Namespace() Namespace { return c.ns }

// A request is one operation on its way through a router.
type request struct {
	*Collection
	placement Placement
	route     Route
	key       []byte // the shard key that the filter fixes, if it does
	legs      []leg  // one for each of route.Shards
	oneLeg    [1]leg
	room      *resultRoom
}

// A resultRoom holds a result of one shard and one document in one allocation.
type resultRoom struct {
	shards [1]chunk.ShardID
	work   [1]Work
	docs   [1]bson.Raw
}

// startRead locks the cluster and routes a read. Even if it fails, endRead must follow.
func (c *Collection) startRead(f *Filter) (*request, error) {
	c.router.cluster.Lock()
	q := &c.router.reading
	q.Collection = c
	return q, q.dispatch(false, func() error { return q.byFilter(f) })
}

// endRead unlocks, and lets go of the shards, which may be dropped before the next read.
func (r *Router) endRead() {
	r.reading = request{}
	r.cluster.Unlock()
}

// A leg is a shard that accepted the router's version, or the reason that it is out of reach.
type leg struct {
	shard Shard
	err   error
}

// dispatch lets choose fill in the route, and connects to its shards. If one calls the router
// stale, it refreshes and starts again; nothing has been read or written by then.
func (q *request) dispatch(create bool, choose func() error) error {
	placement, cached := q.router.cache[q.ns]
	for refreshes := 0; ; refreshes++ {
		var err error
		if !cached {
			if placement, err = q.router.load(q.ns, create); err != nil {
				return err
			}
		}
		q.placement, q.key, q.legs, q.room = placement, nil, q.oneLeg[:0], new(resultRoom)
		q.route = Route{Shards: q.room.shards[:0], Work: q.room.work[:0], Refreshes: refreshes}
		if err = choose(); err == nil {
			err = q.connect()
		} else if cached && q.outdated() {
			cached = false // a refusal must not rest on an old table
			continue
		}
		if !cached || !errors.Is(err, mongoerr.StaleConfig) {
			return err
		}
		cached = false
	}
}

// outdated reports whether the config server has a newer placement than the request used.
func (q *request) outdated() bool {
	now, err := q.router.cluster.Placement(q.ns, false)
	return err == nil && (now.Epoch != q.placement.Epoch || now.Table != nil && now.Table.Version() != q.placement.Table.Version())
}

// connect opens a leg to each shard of the route. It fails only if the router is stale.
func (q *request) connect() error {
	for i, id := range q.route.Shards {
		var believed chunk.Version
		if q.placement.Table != nil {
			believed = q.placement.Table.ShardVersion(id)
		}
		shard, err := q.router.cluster.Connect(id, q.ns, q.placement.Epoch, believed)
		if err != nil && errors.Is(err, mongoerr.StaleConfig) {
			return err
		}
		q.route.Work[i].Unreachable = err != nil
		q.legs = append(q.legs, leg{shard, err})
	}
	return nil
}

// byFilter routes to the shards that may hold a match.
func (q *request) byFilter(f *Filter) (err error) {
	if q.placement.Table == nil {
		q.route.add(q.placement.Primary)
		return nil
	}
	q.key, err = q.route.target(q.placement.Table, f, q.router.scratch[:])
	return err
}

// unreachable returns the error of the first shard that is out of reach.
func (q *request) unreachable() error {
	for _, l := range q.legs {
		if l.err != nil {
			return l.err
		}
	}
	return nil
}

func (q *request) served(command Command, f *Filter) {
	op := Operation{Namespace: q.ns, Command: command, Route: q.route}
	if f != nil {
		op.Filter = f.Raw()
	}
	q.router.cluster.Served(op)
}
