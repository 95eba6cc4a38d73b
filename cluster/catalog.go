package cluster

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/sample"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/router"
)

// A collection is the config server's record of one, with each shard's part of its data.
type collection struct {
	cluster *Cluster
	ns      Namespace
	id      router.Epoch // its first epoch, which names it until it is dropped or resharded
	epoch   router.Epoch
	created time.Time
	indexes []store.IndexSpec // never changed in place
	parts   map[ShardID]*part

	table    *chunk.Table // nil while unsharded
	unique   bool
	settings CollectionSettings
	sample   *sample.Model // stands in for the documents, if the collection is scaled
	totals   Totals

	weighed   map[ShardID]int64 // its part in the cluster's loads; never changed in place
	outdated  bool              // it has changed since it was weighed
	awake     bool              // the balancer has yet to look at its latest change
	tieSeed   uint64            // broke the ties of the last round, so that the status agrees with it
	failures  int               // the balancer's migrations that have failed in a row
	lastError error             // why the last of them failed
	written   map[string]int64  // bytes since the last check for a split, by each chunk's lower bound
	discarded int64             // bytes deleted or replaced since the last check for waste
}

// Totals count what has happened to a collection's chunks.
type Totals struct {
	// Splits counts the cuts made, those that a migration makes included.
	Splits           int        `json:"splits"`
	Merges           int        `json:"merges"`
	Migrations       int        `json:"migrations"`
	FailedMigrations int        `json:"failedMigrations"`
	Migrated         chunk.Size `json:"migrated"`
}

func (c *Cluster) sortedCollections() []*collection {
	return slices.SortedFunc(maps.Values(c.collections), func(a, b *collection) int { return cmp.Compare(a.ns, b.ns) })
}

func (c *Cluster) existing(ns Namespace) (*collection, error) {
	if col := c.collections[ns]; col != nil {
		return col, nil
	}
	return nil, mongoerr.New(mongoerr.NamespaceNotFound, "there is no collection named %q", ns)
}

func (c *Cluster) sharded(ns Namespace) (*collection, error) {
	if col := c.collections[ns]; col != nil && col.table != nil {
		return col, nil
	}
	return nil, mongoerr.New(mongoerr.NamespaceNotSharded, "%q is not a sharded collection; shard it first", ns)
}

// draft returns a collection, or a new one that is not in the catalog until it is kept.
// A command that is refused then leaves nothing behind.
func (c *Cluster) draft(ns Namespace) (*collection, error) {
	if col := c.collections[ns]; col != nil {
		return col, nil
	}
	if err := cmp.Or(checkNamespace(ns), c.checkNewDatabase(ns.Database())); err != nil {
		return nil, err
	}
	if isReserved(ns) {
		return nil, mongoerr.New(mongoerr.InvalidNamespace, "%s cannot be created: names that begin with system. are MongoDB's own", ns)
	}
	col := &collection{cluster: c, ns: ns, created: c.clock.now, indexes: []store.IndexSpec{store.IDIndex}, parts: map[ShardID]*part{}}
	// A shard registers a new collection with the config server's primary.
	return col, cmp.Or(c.configSet.reachable(), col.reachable())
}

func (c *Cluster) keep(col *collection) {
	if col.id == 0 {
		c.keepDatabase(c.database(col.ns.Database()))
		col.id = c.nextEpoch()
		col.epoch, c.collections[col.ns] = col.id, col
	}
}

func (c *Cluster) drop(col *collection) {
	c.abortMigrationsOf(col, "the collection was dropped")
	for _, p := range col.parts {
		p.forgetOrphans()
	}
	c.loads.forget(col)
	delete(c.collections, col.ns)
	delete(c.zones, col.ns)
	c.balancing.awake = slices.DeleteFunc(c.balancing.awake, func(ns Namespace) bool { return ns == col.ns })
	c.emit(Event{Kind: CollectionDropped, Namespace: col.ns, Reason: byHand})
	c.router.learn(col.ns)
}

func (col *collection) primary() ShardID { return col.cluster.database(col.ns.Database()).Primary }

func (col *collection) chunkSize() int64 {
	return cmp.Or(col.settings.ChunkSize, col.cluster.settings.ChunkSize)
}

// owners lists the shards that own some of the collection.
func (col *collection) owners() []ShardID {
	if col.table == nil {
		return []ShardID{col.primary()}
	}
	return col.table.Shards()
}

// reachable returns the error of the first owner that has no primary.
func (col *collection) reachable() error {
	if col.cluster.outage() == nil {
		return nil // much quicker than listing the owners
	}
	for _, id := range col.owners() {
		if err := col.cluster.shardByID[id].reachable(); err != nil {
			return err
		}
	}
	return nil
}

// sortedParts lists the parts that have been used, in their shards' order.
func (col *collection) sortedParts() []*part {
	return slices.SortedFunc(maps.Values(col.parts), func(a, b *part) int { return chunk.CompareShards(a.shard.name, b.shard.name) })
}

// size adds up what the shards own.
func (col *collection) size() (total chunk.Size) {
	for _, p := range col.parts {
		total = total.Add(p.owned())
	}
	return total
}

// reclaim gives back the memory of dead documents once it outweighs the living. A migration
// moves references, so one shard's documents may lie in another's slabs, and all repack together.
func (col *collection) reclaim() {
	const slack = 64 << 10
	if col.discarded < slack {
		return
	}
	col.discarded = 0
	var allocated, live int64
	for _, p := range col.parts {
		allocated += p.docs.Allocated()
		live += p.docs.Size().Bytes
	}
	for _, p := range col.parts {
		if allocated > 2*live+slack || p.docs.Wasteful() {
			p.docs.Repack()
		}
	}
}
