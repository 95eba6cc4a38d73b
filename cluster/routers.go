package cluster

import (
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

// learn spares the router a stale request after a change that it carried itself.
func (r *Router) learn(ns Namespace) { r.mongos.Forget(ns) }
