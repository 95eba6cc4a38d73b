package cluster

import (
	"slices"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/router"
	"github.com/shardarium/shardarium/shardkey"
)

// A Collection is a handle on a collection, through one router.
//
// Its reads and writes are those of [router.Collection]: InsertOne, InsertMany, Find, FindOne,
// CountDocuments, EstimatedDocumentCount, Distinct, Aggregate, UpdateOne, UpdateMany, ReplaceOne,
// DeleteOne, DeleteMany, FindOneAndUpdate, FindOneAndReplace, FindOneAndDelete, BulkWrite and Target.
type Collection struct {
	*router.Collection
	cluster *Cluster
}

// Cluster returns the cluster that the collection belongs to.
func (h *Collection) Cluster() *Cluster { return h.cluster }

// FullName returns "database.collection", as the methods of [Cluster] take it.
func (h *Collection) FullName() string { return string(h.Namespace()) }

// ifSharded looks at the collection if it is sharded, and otherwise gives the zero value.
func ifSharded[T any](h *Collection, look func(*collection) T) (result T) {
	defer h.cluster.lock()()
	if col := h.cluster.collections[h.Namespace()]; col != nil && col.table != nil {
		result = look(col)
	}
	return result
}

// Key returns the shard key, or the zero Pattern if the collection is not sharded.
func (h *Collection) Key() shardkey.Pattern {
	return ifSharded(h, func(col *collection) shardkey.Pattern { return col.table.Pattern() })
}

// Chunks returns the chunks in key order. An unsharded collection has none.
func (h *Collection) Chunks() []chunk.Chunk {
	return ifSharded(h, func(col *collection) []chunk.Chunk { return slices.Collect(col.table.All()) })
}

// Table returns a copy of the routing table, cheaply, or nil if the collection is not sharded.
func (h *Collection) Table() *chunk.Table {
	return ifSharded(h, func(col *collection) *chunk.Table { return col.table.Clone() })
}

// ThinTable is Table().Thin(n), without the copying that the table's next changes would then have to do.
func (h *Collection) ThinTable(n int) *chunk.Table {
	return ifSharded(h, func(col *collection) *chunk.Table { return col.table.Thin(n) })
}

// Zones returns the collection's zone ranges in key order.
func (h *Collection) Zones() []chunk.Zone {
	defer h.cluster.lock()()
	return slices.Collect(h.cluster.zones[h.Namespace()].All())
}

// Create makes the collection, empty and unsharded, unless it exists.
func (h *Collection) Create() error {
	defer h.cluster.lock()()
	col, err := h.cluster.draft(h.Namespace())
	if err == nil {
		h.cluster.keep(col)
	}
	return err
}

// Drop removes the collection, with its indexes, key and zone ranges.
func (h *Collection) Drop() error {
	c := h.cluster
	return c.change(func() error {
		col := c.collections[h.Namespace()]
		if col == nil {
			delete(c.zones, h.Namespace())
			return nil
		}
		if err := col.reachable(); err != nil {
			return err
		}
		c.drop(col)
		return nil
	})
}
