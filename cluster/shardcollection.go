package cluster

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/option"
	"github.com/shardarium/shardarium/shardkey"
)

// ShardOptions apply to ShardCollection.
type ShardOptions struct {
	// Unique makes the key's index unique.
	Unique bool
	// InitialChunks is how many chunks an empty hashed collection starts with on 5.0. MongoDB 8.0 ignores it.
	InitialChunks int
	// PresplitHashedZones cuts each zone range of an empty collection on the hash, over the zone's shards.
	PresplitHashedZones bool
	// RequireEnabled refuses, on 5.0, a database that EnableSharding was not called on, as the bare command does.
	RequireEnabled bool
}

// MongoDB's limit on the chunks that a collection starts with.
const maxInitialChunksPerShard = 8192

const presplitNeedsEmptyCollection mongoerr.Code = 31387

// ShardCollection shards a collection on a key, and creates it if need be. An empty collection gets
// an index on the key; one that holds documents must have an index that begins with the key.
func (c *Cluster) ShardCollection(ns string, key shardkey.Pattern, options ...ShardOptions) (*Collection, error) {
	o, err := option.One(options)
	if err != nil {
		return nil, err
	}
	if err := c.change(func() error { return c.shardCollection(Namespace(ns), key, o) }); err != nil {
		return nil, err
	}
	return c.Collection(ns), nil
}

func (c *Cluster) shardCollection(ns Namespace, key shardkey.Pattern, o ShardOptions) error {
	if isReserved(ns) {
		return mongoerr.New(mongoerr.IllegalOperation, "%s cannot be sharded: names that begin with system. are MongoDB's own", ns)
	}
	col, err := c.draft(ns)
	if err != nil {
		return err
	}
	if err := cmp.Or(c.checkShardOptions(ns, key, o), col.reachable()); err != nil {
		return err
	}
	if col.table != nil {
		if col.table.Pattern().Equal(key) && col.unique == o.Unique {
			return nil
		}
		return mongoerr.New(mongoerr.AlreadyInitialized, "%s is sharded already, on %s with unique %t; refine the key or reshard", ns, col.table.Pattern(), col.unique)
	}
	empty := col.size().Documents == 0
	indexed, err := col.checkIndexes(key, o.Unique)
	if !indexed && !empty {
		err = cmp.Or(err, col.needsIndex(key))
	}
	if err = cmp.Or(err, zonesFit(c.zones[ns], key)); err != nil {
		return err
	}
	chunks, err := c.firstChunks(col, key, o)
	if err != nil {
		return err
	}
	table, err := chunk.NewTable(key, chunks)
	if err != nil {
		return err
	}
	if !indexed {
		if err := col.addKeyIndex(key, o.Unique); err != nil {
			return err
		}
	}
	if err := col.orderBy(key); err != nil {
		return err
	}
	c.keep(col)
	db := c.databases[ns.Database()]
	db.ShardingEnabled = true
	c.keepDatabase(db)
	col.unique = o.Unique
	c.installTable(col, table, Event{Kind: CollectionSharded})
	return nil
}

func (c *Cluster) checkShardOptions(ns Namespace, key shardkey.Pattern, o ShardOptions) error {
	db, exists := c.databases[ns.Database()]
	switch strict := o.RequireEnabled && c.rules.needsEnabling; {
	case key.IsZero():
		return mongoerr.New(mongoerr.BadValue, "the shard key is empty; make one with shardkey.Parse")
	case strict && !exists:
		return mongoerr.New(mongoerr.NamespaceNotFound, "there is no database named %q; run enableSharding first", ns.Database())
	case strict && !db.ShardingEnabled:
		return mongoerr.New(mongoerr.IllegalOperation, "run enableSharding on %s first", db.Name)
	case o.Unique && key.HashedField() >= 0:
		return badOption("a hashed key cannot be unique, since values may share a hash; add a unique index on the field")
	}
	return c.checkInitialChunks(o.InitialChunks)
}

func (c *Cluster) checkInitialChunks(n int) error {
	if most := min(maxInitialChunksPerShard*len(c.shards), chunk.MaxHashedChunks); n < 0 || n > most {
		return badOption("a collection starts with at most %d chunks here, and cannot have %d", most, n)
	}
	return nil
}

// checkIndexes refuses a key that an index rules out, and reports whether one supports it.
func (col *collection) checkIndexes(key shardkey.Pattern, unique bool) (supported bool, err error) {
	enforced := false
	for i, index := range col.indexes {
		if !index.UniqueAllows(key) {
			return false, badOption("unique index %s does not begin with %s, so shards could not enforce it; drop it or choose another key", index.Name, key)
		}
		if col.supports(index, key) {
			supported = true
			enforced = enforced || index.SameKey(key.Document()) && (index.Unique || i == 0)
		}
	}
	if supported && unique && !enforced {
		return false, badOption("a unique key needs a unique index on exactly %s", key)
	}
	return supported, nil
}

func (col *collection) needsIndex(key shardkey.Pattern) error {
	return badOption("%s has no index that begins with %s and is neither sparse, partial nor over arrays; create one first", col.ns, key)
}

func (col *collection) addKeyIndex(key shardkey.Pattern, unique bool) error {
	spec, err := IndexModel{key, IndexOptions{Unique: unique}}.spec()
	if err != nil {
		return err
	}
	return col.addIndex(spec)
}

// orderBy has each shard keep its documents in the order of a key.
func (col *collection) orderBy(key shardkey.Pattern) error {
	for _, p := range col.sortedParts() {
		if err := p.docs.SetShardKey(key); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) firstChunks(col *collection, key shardkey.Pattern, o ShardOptions) ([]chunk.Chunk, error) {
	if col.size().Documents > 0 {
		if o.PresplitHashedZones {
			return nil, mongoerr.New(presplitNeedsEmptyCollection, "presplitHashedZones needs an empty collection")
		}
		return col.chunksOfFilled(key)
	}
	layout := chunk.Layout{
		Pattern: key, Primary: col.primary(), Shards: c.recipients(),
		Zones: c.zones[col.ns], ZoneShards: c.zoneShards(), PresplitHashedZones: o.PresplitHashedZones,
		InRuns: c.rules.dealsInRuns, Rand: rand.New(&c.random),
	}
	if !o.PresplitHashedZones { // which counts only the zones' shards
		layout.HashedChunks = c.rules.hashedChunksPerShard * len(c.shards)
	}
	if c.rules.dealsInRuns {
		layout.HashedChunks = cmp.Or(o.InitialChunks, layout.HashedChunks)
	}
	chunks, err := chunk.FirstChunks(layout)
	for i := 0; err == nil && i < len(chunks); i++ {
		err = c.shardByID[chunks[i].Shard].reachable()
	}
	return chunks, err
}

// chunksOfFilled leaves a filled collection on its primary shard: in one chunk or, on 5.0, in half-size ones.
func (col *collection) chunksOfFilled(key shardkey.Pattern) ([]chunk.Chunk, error) {
	p, all := col.part(col.primary()), chunk.Range{Min: key.Min(), Max: key.Max()}
	var points []shardkey.Key
	if col.cluster.rules.autoSplits {
		if err := col.orderBy(key); err != nil {
			return nil, err
		}
		points = chunk.SplitPoints(p.contents(), all, p.held(), col.chunkSize())
	}
	chunks := cutAt(all, points)
	for i := range chunks {
		chunks[i].Shard = p.shard.name
	}
	return chunks, nil
}

// cutAt returns the chunks, as yet on no shard, that ascending points make of a range.
func cutAt(r chunk.Range, points []shardkey.Key) []chunk.Chunk {
	chunks := make([]chunk.Chunk, 0, len(points)+1)
	for _, end := range append(slices.Clip(points), r.Max) {
		chunks, r.Min = append(chunks, chunk.Chunk{Range: chunk.Range{Min: r.Min, Max: end}}), end
	}
	return chunks
}

// installTable starts a new epoch of the collection, under a new key.
func (c *Cluster) installTable(col *collection, table *chunk.Table, e Event) {
	col.table, col.epoch, col.written = table, c.nextEpoch(), nil
	e.Namespace, e.Key, e.Chunks, e.Reason = col.ns, table.Pattern(), slices.Collect(table.All()), byHand
	c.emit(e)
	c.router.learn(col.ns)
	c.wake(col)
}
