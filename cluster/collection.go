package cluster

import (
	"slices"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/router"
	"github.com/shardarium/shardarium/shardkey"
)

// A Collection is a handle on a collection, through one router. It is safe for concurrent use.
//
// Documents, filters, updates, sorts and projections may be bson.Raw, bson.D, bson.M or structs.
// Use bson.D where the order of fields matters: a map's fields are taken in the order of their names.
type Collection struct {
	router *Router
	d      *deployment.Deployment
	routed *router.Collection
}

// With returns a handle on the same collection whose reads and writes have a context, a time limit or a read preference.
// A handle that is in a transaction stays in it.
func (h *Collection) With(options CallOptions) *Collection {
	if options.Transaction == nil {
		options.Transaction = h.routed.Options().Transaction
	}
	return h.with(options)
}

func (h *Collection) with(options CallOptions) *Collection {
	return &Collection{router: h.router, d: h.d, routed: h.router.mongos.Collection(h.Namespace(), options)}
}

// Cluster returns the cluster that the collection belongs to.
func (h *Collection) Cluster() *Cluster { return h.router.cluster }

// Namespace returns the collection's full name.
func (h *Collection) Namespace() Namespace { return h.routed.Namespace() }

// FullName returns "database.collection", as the methods of [Cluster] take it.
func (h *Collection) FullName() string { return string(h.Namespace()) }

// ifSharded looks at the collection if it is sharded, and otherwise gives the zero value.
func ifSharded[T any](h *Collection, look func(*configserver.Collection) T) (result T) {
	defer h.Cluster().lockToRead()()
	if col := h.d.Config.Collection(h.Namespace()); col != nil && col.IsSharded() {
		result = look(col)
	}
	return result
}

// Key returns the shard key, or the zero Pattern if the collection is not sharded.
func (h *Collection) Key() shardkey.Pattern { return ifSharded(h, (*configserver.Collection).Key) }

// Chunks returns the chunks in key order. An unsharded collection has none.
func (h *Collection) Chunks() []chunk.Chunk {
	return ifSharded(h, func(col *configserver.Collection) []chunk.Chunk { return slices.Collect(col.Table.All()) })
}

// Table returns a copy of the routing table, cheaply, or nil if the collection is not sharded.
func (h *Collection) Table() *chunk.Table {
	return ifSharded(h, func(col *configserver.Collection) *chunk.Table { return col.Table.Clone() })
}

// Zones returns the collection's zone ranges in key order.
func (h *Collection) Zones() []chunk.Zone {
	defer h.Cluster().lockToRead()()
	return slices.Collect(h.d.Config.Zones(h.Namespace()).All())
}

// Drop removes the collection, with its indexes, key and zone ranges.
func (h *Collection) Drop() error {
	return h.router.Admin().changeCollection(h.FullName(), func() error { return h.d.Drop(h.Namespace()) })
}
