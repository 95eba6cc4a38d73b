package snapshot

import (
	"cmp"
	"slices"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/option"
	"github.com/shardarium/shardarium/internal/shard/sizes"
)

// Restore returns a simulated cluster with the snapshot's shards, databases, collections, chunks, zones and settings.
//
// A collection whose sizes are known has those sizes and no documents: its ranges split, merge and migrate, and reads
// and writes are refused. Any other is empty. Orphans are left out. The snapshot decides the options' Shards, ChunkSize
// and Version. Start defaults to when it was taken, and MigrationRate to its changelog's.
func (s *Snapshot) Restore(options ...cluster.Options) (*cluster.Cluster, error) {
	o, err := option.One(options)
	if err != nil {
		return nil, err
	}
	o.MigrationRate = cmp.Or(o.MigrationRate, s.ratesFor(PlanOptions{}).usual)
	return s.restore(o, s.guessSizes)
}

func (s *Snapshot) restore(o cluster.Options, guess func(*Collection) []guess) (*cluster.Cluster, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	o.Version, o.Shards, o.ChunkSize = s.Version, len(s.Shards), s.Settings.ChunkSize
	if o.Start.IsZero() {
		o.Start = s.Taken
	}
	c, err := cluster.New(o)
	if err != nil {
		return nil, err
	}
	var shards []configserver.Shard
	for _, shard := range s.Shards {
		shards = append(shards,
			configserver.Shard{Name: shard.Name, Zones: slices.Clone(shard.Zones), Draining: shard.Draining})
	}
	var databases []configserver.Database
	for _, db := range s.Databases {
		databases = append(databases, configserver.Database{Name: db.Name, Primary: db.Primary, ShardingEnabled: true})
	}
	d := deployment.Of(c) // no one else has the cluster yet, so it needs no lock
	d.RestoreTopology(shards, databases)
	for _, col := range s.Collections {
		if err := d.RestoreCollection(col.restored(guess)); err != nil {
			return nil, input.Within(string(col.Namespace), err)
		}
	}
	return c, c.Configure(func(settings *cluster.Settings) { *settings = cluster.Settings(s.Settings) })
}

func (c *Collection) restored(guess func(*Collection) []guess) deployment.RestoredCollection {
	r := deployment.RestoredCollection{Zones: c.Zones, Record: configserver.Collection{
		Namespace: c.Namespace, Home: c.Home, Tracked: c.Tracked, Unique: c.Unique,
		Settings: configserver.CollectionSettings{
			ChunkSize: c.ChunkSize, NoBalance: c.NoBalance, NoAutoMerge: c.NoAutoMerge,
			NoMigrations: c.NoMigrations, Defragment: c.Defragmenting,
		},
	}}
	if c.Chunks != nil {
		r.Record.Table = c.Chunks.Clone()
	}
	if c.Sizes == nil {
		return r
	}
	if c.Chunks == nil {
		r.Model = sizes.Uniform(configserver.UnshardedKey, c.owned())
		r.Owned = map[chunk.ShardID]chunk.Size{c.Home: c.owned()}
		return r
	}
	guesses := guess(c)
	r.Model, r.Owned = modelOf(c, guesses), map[chunk.ShardID]chunk.Size{}
	for _, g := range guesses {
		r.Owned[g.shard] = r.Owned[g.shard].Add(g.size)
	}
	return r
}

func modelOf(c *Collection, guesses []guess) *sizes.Model {
	pieces := make([]sizes.Piece, len(guesses))
	for i, g := range guesses {
		pieces[i] = sizes.Piece{Min: g.Min, Size: g.size, Indivisible: g.jumbo}
	}
	return sizes.New(c.Chunks.Pattern(), pieces)
}

// Take returns a snapshot of a simulated cluster: what [ReadServer] would get from it, without a connection.
func Take(c *cluster.Cluster) *Snapshot {
	d := deployment.Of(c)
	d.LockToRead()
	defer d.Unlock()
	s := &Snapshot{
		Release:  d.Release.String(),
		Version:  c.Options().Version,
		Taken:    d.Clock.Now(),
		Settings: Settings(d.Config.Settings()),
		Complete: true,
	}
	for _, shard := range d.Config.Shards() {
		s.Shards = append(s.Shards, Shard{Name: shard.Name, Zones: slices.Clone(shard.Zones), Draining: shard.Draining})
	}
	for _, db := range d.Config.Databases() {
		s.Databases = append(s.Databases, Database{db.Name, db.Primary})
	}
	migrations := loggedMigrations(d.Config.EventsAfter(0))
	for _, record := range d.Config.Collections() {
		col := &Collection{
			Namespace: record.Namespace,
			Home:      record.Home,
			Tracked:   record.Tracked,
			Sizes:     map[chunk.ShardID]Stored{},
		}
		if settings := record.Settings; record.IsSharded() {
			col.Home, col.Chunks, col.Zones = "", record.Table.Clone(), d.Config.Zones(col.Namespace).Clone()
			col.Unique, col.ChunkSize, col.Migrations = record.Unique, settings.ChunkSize, migrations[col.Namespace]
			col.NoBalance, col.NoAutoMerge = settings.NoBalance, settings.NoAutoMerge
			col.NoMigrations, col.Defragmenting = settings.NoMigrations, settings.Defragment
		}
		for _, part := range d.Shards.Holders(col.Namespace) {
			col.Sizes[part.Shard()] = Stored{part.Owned(), part.Orphans()}
		}
		s.Collections = append(s.Collections, col)
	}
	return s
}

// loggedMigrations gathers each collection's migrations since it last got a key.
func loggedMigrations(events []configserver.Event) map[cluster.Namespace][]Migration {
	migrations := map[cluster.Namespace][]Migration{}
	for _, e := range events {
		switch e.Kind {
		case configserver.MigrationCommitted, configserver.MigrationAborted:
			m := Migration{Range: e.Range, From: e.Shard, To: e.To, Ended: e.At, Took: e.Took, Size: e.Size, Failed: e.Err != nil}
			migrations[e.Namespace] = append(migrations[e.Namespace], m)
		case configserver.CollectionSharded, configserver.KeyRefined, configserver.Resharded:
			delete(migrations, e.Namespace)
		}
	}
	return migrations
}

// after takes a snapshot of a cluster that was restored from s. What s did not know stays unknown.
func (s *Snapshot) after(c *cluster.Cluster) *Snapshot {
	now := Take(c)
	now.Disguised = true // so that no cure names a bound that the simulator made up
	for _, col := range now.Collections {
		if s.Collection(string(col.Namespace)).Sizes == nil {
			col.Sizes = nil
		}
	}
	return now
}
