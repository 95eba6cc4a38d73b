package cluster

import (
	"github.com/shardarium/shardarium/router"
)

// A Router is one mongos. Each caches routing tables of its own, and so can be stale on its own.
type Router struct {
	routerHandle
	cluster *Cluster
	mongos  *router.Router
}

type routerHandle = router.Handle

func (c *Cluster) wrap(mongos *router.Router) *Router { return &Router{mongos.Handle(), c, mongos} }

// NewRouter starts another router, with an empty cache.
func (c *Cluster) NewRouter() *Router {
	defer c.lockToRead()()
	return c.wrap(c.router.mongos.Sibling())
}

// Router returns the cluster's first router.
func (c *Cluster) Router() *Router { return c.router }

// Cluster returns the cluster that the router belongs to.
func (r *Router) Cluster() *Cluster { return r.cluster }

// Admin returns the same cluster, with this router in the place of its first. A change that is
// asked for through it is known to this router at once, and leaves the others stale.
func (r *Router) Admin() *Cluster {
	through := *r.cluster
	through.router = r
	return &through
}

// Flush makes the router forget the routing tables of a collection or a database or, given "", all of them.
func (r *Router) Flush(scope string) {
	defer r.cluster.lockToRead()()
	r.mongos.Flush(scope)
}

// Collection returns a handle that goes through this router. The collection need not exist.
func (r *Router) Collection(ns string) *Collection {
	return &Collection{router: r, d: r.cluster.d, routed: r.mongos.Collection(Namespace(ns), CallOptions{})}
}

// Collection returns a handle that goes through the cluster's first router. The collection
// need not exist: an insert creates it, unsharded, on its database's primary shard.
func (c *Cluster) Collection(ns string) *Collection { return c.router.Collection(ns) }
