package deployment

import (
	"cmp"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/definition"
	"github.com/shardarium/shardarium/internal/migration"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/oplog"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/shardkey"
)

// ShardOptions apply to ShardCollection.
type ShardOptions struct {
	Unique              bool
	InitialChunks       int
	PresplitHashedZones bool
	SimpleCollation     bool
}

// MongoDB's limit on the chunks that a collection starts with.
const maxInitialChunksPerShard = 8192

// CheckShardingEnabled refuses, on a release that minds, a database that enableSharding was not called on.
func (d *Deployment) CheckShardingEnabled(ns chunk.Namespace) error {
	if err := configserver.CheckNamespace(ns); err != nil {
		return err
	}
	database := ns.Database()
	db, exists := d.Config.Database(database)
	switch {
	case !d.Release.NeedsEnableSharding || db.ShardingEnabled:
		return nil
	case !exists:
		return mongoerr.New(mongoerr.NamespaceNotFound, "there is no database named %q; run enableSharding first", database)
	}
	return mongoerr.New(mongoerr.IllegalOperation, "run enableSharding on %s first", database)
}

// ShardCollection shards a collection on a key, and creates it if need be.
func (d *Deployment) ShardCollection(ns chunk.Namespace, key shardkey.Pattern, o ShardOptions) error {
	if configserver.IsReserved(ns) {
		return mongoerr.New(mongoerr.IllegalOperation, "%s cannot be sharded: names that begin with system. are MongoDB's own", ns)
	}
	dr, err := d.draft(ns)
	if err != nil {
		return err
	}
	if err := d.checkShardOptions(key, o); err != nil {
		return err
	}
	if err := checkShardable(ns, dr.options, key, o); err != nil {
		return err
	}
	if col := dr.record; col != nil {
		if err := d.checkExclusive(col); err != nil {
			return err
		}
		if col.IsSharded() {
			return checkShardedAlike(col, key, o)
		}
	}
	table, err := d.prepareHome(ns, dr.home, key, o)
	if err != nil {
		return err
	}
	col := d.commit(ns, dr)
	for _, id := range table.Shards() {
		if _, err := d.Shards.Prepare(id, dr.home, key, false); err != nil {
			return err
		}
	}
	d.Config.ShardCollection(col, table, o.Unique, dr.home.Held())
	d.LogChange(oplog.ShardCollection, shard.SubjectOf(col), rawbson.Object{}.Document("shardKey", key.Document()).Flag("unique", o.Unique))
	d.Shards.Refresh(ns)
	return nil
}

// checkShardable refuses a collection for its options. A shard key always compares strings by their bytes.
func checkShardable(ns chunk.Namespace, options definition.Options, key shardkey.Pattern, o ShardOptions) error {
	switch {
	case options.Cap.IsSet():
		return invalid("%s is capped, so it cannot be sharded", ns)
	case options.Collator == nil:
		return nil
	case !o.SimpleCollation:
		return mongoerr.New(mongoerr.BadValue,
			`%s has a default collation, so shard it with collation: {locale: "simple"}`, ns)
	case store.IDIndex.SameKey(key.Document()):
		return mongoerr.New(mongoerr.BadValue, "the _id index of %s has a collation, so it cannot serve a shard key", ns)
	}
	return nil
}

func checkShardedAlike(col *configserver.Collection, key shardkey.Pattern, o ShardOptions) error {
	if col.Key().Equal(key) && col.Unique == o.Unique {
		return nil
	}
	return mongoerr.New(mongoerr.AlreadyInitialized, "%s is sharded already, on %s with unique %t; refine the key or reshard",
		col.Namespace, col.Key(), col.Unique)
}

func (d *Deployment) checkShardOptions(key shardkey.Pattern, o ShardOptions) error {
	if key.IsZero() {
		return mongoerr.New(mongoerr.BadValue, "the shard key is empty; make one with shardkey.Parse")
	}
	if o.Unique && key.HashedField() >= 0 {
		return invalid("a hashed key cannot be unique, since values may share a hash; add a unique index on the field")
	}
	return d.checkInitialChunks(o.InitialChunks)
}

func (d *Deployment) checkInitialChunks(n int) error {
	if most := min(maxInitialChunksPerShard*len(d.Config.Shards()), chunk.MaxHashedChunks); n < 0 || n > most {
		return invalid("a collection starts with at most %d chunks here, and cannot have %d", most, n)
	}
	return nil
}

func errNeedsIndex(ns chunk.Namespace, key shardkey.Pattern) error {
	return invalid("%s has no index that begins with %s and is neither sparse, partial nor over arrays; create one first", ns, key)
}

// prepareHome checks a key against the shard that holds the collection, indexes it there, and returns the first chunks.
func (d *Deployment) prepareHome(ns chunk.Namespace, home *shard.Collection, key shardkey.Pattern, o ShardOptions) (*chunk.Table, error) {
	indexed, err := home.CheckKey(key, o.Unique)
	if err != nil {
		return nil, err
	}
	filled := home.Held().Documents > 0
	if filled && !indexed {
		return nil, errNeedsIndex(ns, key)
	}
	if err := d.Config.CheckZonesFit(ns, key); err != nil {
		return nil, err
	}
	if filled {
		const presplitNeedsEmptyCollection mongoerr.Code = 31387
		if o.PresplitHashedZones {
			return nil, mongoerr.New(presplitNeedsEmptyCollection, "presplitHashedZones needs an empty collection")
		}
		if err := home.SetShardKey(key); err != nil {
			return nil, err
		}
		return d.tableOfFilled(home, key, d.Config.Settings().ChunkSize)
	}
	table, err := d.tableOfEmpty(ns, home.Shard(), key, o)
	if err != nil {
		return nil, err
	}
	if !indexed {
		if err := createKeyIndex(home, key, o.Unique); err != nil {
			return nil, err
		}
	}
	return table, home.SetShardKey(key)
}

func createKeyIndex(part *shard.Collection, key shardkey.Pattern, unique bool) error {
	spec, err := store.NewIndexSpec(store.IndexSpec{Key: key.Document(), Unique: unique})
	if err != nil {
		return err
	}
	return part.CreateIndexes([]store.IndexSpec{spec}, shardkey.Pattern{})
}

func (d *Deployment) tableOfEmpty(ns chunk.Namespace, primary chunk.ShardID, key shardkey.Pattern, o ShardOptions) (*chunk.Table, error) {
	layout := chunk.Layout{
		Pattern: key, Primary: primary, Shards: d.Config.Recipients(),
		Zones: d.Config.Zones(ns), ZoneShards: d.Config.ZoneRecipients(), PresplitHashedZones: o.PresplitHashedZones,
		InRuns: d.Release.ContiguousInitialChunks, Rand: d.Random,
	}
	if !o.PresplitHashedZones { // which counts only the zones' shards
		layout.HashedChunks = d.Release.HashedChunksPerShard * len(d.Config.Shards())
	}
	if d.Release.HonoursInitialChunks {
		layout.HashedChunks = cmp.Or(o.InitialChunks, layout.HashedChunks)
	}
	chunks, err := chunk.FirstChunks(layout)
	if err != nil {
		return nil, err
	}
	table, err := chunk.NewTable(key, chunks)
	if err != nil {
		return nil, err
	}
	return table, d.Shards.Writable(table.Shards()...)
}

// tableOfFilled leaves a filled collection on its shard: in one chunk or, on 5.0, in half-size ones.
func (d *Deployment) tableOfFilled(home *shard.Collection, key shardkey.Pattern, chunkSize int64) (*chunk.Table, error) {
	var points []shardkey.Key
	if d.Release.AutoSplits {
		points = chunk.SplitPoints(home.Data(), chunk.Range{Min: key.Min(), Max: key.Max()}, home.Held(), chunkSize)
	}
	return tableOn(home.Shard(), key, points)
}

func tableOn(id chunk.ShardID, key shardkey.Pattern, points []shardkey.Key) (*chunk.Table, error) {
	chunks := migration.CutAt(key, points)
	for i := range chunks {
		chunks[i].Shard = id
	}
	return chunk.NewTable(key, chunks)
}
