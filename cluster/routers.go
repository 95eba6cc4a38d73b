package cluster

import (
	"bytes"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/router"
)

// A Router is one mongos. Each caches routing tables of its own, and so can be stale on its own.
type Router struct {
	cluster *Cluster
	mongos  *router.Router
}

// NewRouter starts another router, with an empty cache.
func (c *Cluster) NewRouter() *Router {
	defer c.lock()()
	return c.newRouter()
}

func (c *Cluster) newRouter() *Router {
	return &Router{c, router.New((*backend)(c), c.rules.router, uint32(c.random.Uint64()>>33))}
}

// Router returns the cluster's first router.
func (c *Cluster) Router() *Router { return c.router }

// Cluster returns the cluster that the router belongs to.
func (r *Router) Cluster() *Cluster { return r.cluster }

// Flush makes the router forget the routing tables of a collection or a database or, given "", all of them.
func (r *Router) Flush(scope string) {
	defer r.cluster.lock()()
	r.mongos.Flush(scope)
}

// Collection returns a handle that goes through this router. The collection need not exist.
func (r *Router) Collection(ns string) *Collection {
	return &Collection{Collection: r.mongos.Collection(Namespace(ns)), cluster: r.cluster}
}

// Collection returns a handle that goes through the cluster's first router. The collection
// need not exist: an insert creates it, unsharded, on its database's primary shard.
func (c *Cluster) Collection(ns string) *Collection { return c.router.Collection(ns) }

// learn refreshes the router. If the config server is down, a shard will call it stale later.
func (r *Router) learn(ns Namespace) { _ = r.mongos.Refresh(ns) }

// backend is the Cluster as a [router.Cluster], under a type that keeps these methods from users.
type backend Cluster

func (b *backend) Lock()          { b.mu.Lock() }
func (b *backend) Unlock()        { b.mu.Unlock() }
func (b *backend) Now() time.Time { return b.clock.now }

func (b *backend) Placement(ns Namespace, create bool) (router.Placement, error) {
	c := (*Cluster)(b)
	if err := c.configSet.readable(); err != nil {
		return router.Placement{}, err
	}
	col := c.collections[ns]
	if col == nil && !create {
		return router.Placement{Primary: c.database(ns.Database()).Primary}, checkNamespace(ns)
	}
	col, err := c.draft(ns)
	if err != nil {
		return router.Placement{}, err
	}
	c.keep(col)
	placement := router.Placement{Epoch: col.epoch, Primary: col.primary()}
	if col.table != nil {
		placement.Table = col.table.Clone()
	}
	return placement, nil
}

var errStale = mongoerr.New(mongoerr.StaleConfig, "the router's routing table is out of date")

func (b *backend) Connect(id ShardID, ns Namespace, epoch router.Epoch, believed chunk.Version) (router.Shard, error) {
	// Recorded: with every config member down, even a warm router stops serving.
	if err := b.configSet.readable(); err != nil {
		return nil, err
	}
	s, col := b.shardByID[id], b.collections[ns]
	if s == nil {
		return nil, errStale
	}
	if err := s.reachable(); err != nil {
		return nil, err
	}
	if col == nil && epoch == 0 {
		return absent{}, nil
	}
	// Only a migration changes what a shard owns, and it raises the major version of both its shards.
	if col == nil || col.epoch != epoch || col.table != nil && col.table.ShardVersion(id).Major != believed.Major {
		return nil, errStale
	}
	return col.part(id), nil
}

// absent is a collection that does not exist. A router creates one before it writes, so it only reads this.
type absent struct{ router.Shard }

func (absent) Stored() int64 { return 0 }
func (absent) Find(dst []bson.Raw, _ router.Query) ([]bson.Raw, router.Work, error) {
	return dst, router.Work{}, nil
}

func (b *backend) Served(op router.Operation) {
	c := (*Cluster)(b)
	for _, r := range c.recorders {
		kept := op
		kept.Filter, kept.Route = bytes.Clone(op.Filter), op.Route.Clone()
		r.operations = append(r.operations, kept)
	}
	col := c.collections[op.Namespace]
	if col == nil {
		return
	}
	wrote := false
	for _, w := range op.Route.Work {
		if w.Unreachable {
			continue
		}
		wrote = wrote || w.Written > 0
		switch counts := &col.part(w.Shard).counts; {
		case op.Command == router.Insert:
			counts.Inserts += int64(w.Written)
		case op.Command.Reads():
			counts.Reads++
		default:
			counts.Writes++
		}
	}
	if wrote {
		c.wake(col)
		col.reclaim()
	}
}

// A Recorder collects the operations that the cluster's routers serve.
type Recorder struct {
	cluster    *Cluster
	operations []router.Operation
}

// Record starts to collect operations, with their filters and routes, until Stop.
func (c *Cluster) Record() *Recorder {
	defer c.lock()()
	r := &Recorder{cluster: c}
	c.recorders = append(c.recorders, r)
	return r
}

// Stop ends the recording, and returns the operations in the order served.
func (r *Recorder) Stop() []router.Operation {
	defer r.cluster.lock()()
	r.cluster.recorders = slices.DeleteFunc(r.cluster.recorders, func(other *Recorder) bool { return other == r })
	return r.operations
}
