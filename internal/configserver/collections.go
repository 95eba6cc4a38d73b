package configserver

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/definition"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/shardkey"
)

// An Epoch names one life of a collection. It changes when the collection is dropped, sharded,
// given another key or, if unsharded, moved. Zero means that it does not exist.
type Epoch uint64

// A Collection is the catalog's record of one. Only the Server changes it.
type Collection struct {
	Namespace chunk.Namespace
	// ID is its first epoch, which names it until it is dropped or resharded.
	ID, Epoch Epoch
	Created   time.Time
	// Home is the shard that holds it while it is unsharded.
	Home chunk.ShardID
	// Tracked is set while it is unsharded and was put on Home by name, so that it does not follow its database.
	Tracked bool
	// Table is nil while it is unsharded.
	Table    *chunk.Table
	Unique   bool
	Options  definition.Options
	Settings CollectionSettings
	Totals   Totals

	showsAutoMerge bool         // config.collections keeps that field once it has been set
	published      *chunk.Table // the copy of Table that routers and shards share; nil once Table has changed
}

// Totals count what has happened to a collection's chunks.
type Totals struct {
	Splits           int
	Merges           int
	Migrations       int
	FailedMigrations int
	Migrated         chunk.Size
}

func (c *Collection) clone() *Collection {
	clone := *c
	if c.IsSharded() {
		clone.Table = c.Table.Clone()
	}
	return &clone
}

// IsSharded reports whether the collection has a shard key.
func (c *Collection) IsSharded() bool { return c.Table != nil }

// Key returns the shard key, or the zero Pattern.
func (c *Collection) Key() shardkey.Pattern {
	if !c.IsSharded() {
		return shardkey.Pattern{}
	}
	return c.Table.Pattern()
}

// Owners lists the shards that own some of the collection.
func (c *Collection) Owners() []chunk.ShardID {
	if !c.IsSharded() {
		return []chunk.ShardID{c.Home}
	}
	return c.Table.Shards()
}

// FirstOwner returns the shard with the lowest chunk. MongoDB asks it for what all shards should agree on.
func (c *Collection) FirstOwner() chunk.ShardID {
	if !c.IsSharded() {
		return c.Home
	}
	return c.Table.Find(c.Key().Min()).Shard
}

// A Placement says where a collection's documents were at one moment. Routers and shards cache it.
type Placement struct {
	Epoch Epoch
	// Table routes a sharded collection, and never changes. It is nil for an unsharded one, which is on Home.
	Table *chunk.Table
	Home  chunk.ShardID
}

// A ShardVersion is what a router and a shard compare, to learn whether they agree on what the shard owns.
type ShardVersion struct {
	Epoch Epoch
	// Major is enough: only a migration changes what a shard owns, and it raises that of both its shards.
	Major uint32
}

// VersionOf returns a shard's version in this placement.
func (p Placement) VersionOf(shard chunk.ShardID) ShardVersion {
	if p.Table == nil {
		return ShardVersion{Epoch: p.Epoch}
	}
	return ShardVersion{p.Epoch, p.Table.ShardVersion(shard).Major}
}

// Placement returns where the collection is now.
func (c *Collection) Placement() Placement {
	if c.IsSharded() && c.published == nil {
		c.published = c.Table.Clone()
	}
	return Placement{Epoch: c.Epoch, Table: c.published, Home: c.Home}
}

func (s *Server) nextEpoch() Epoch {
	s.lastEpoch++
	return s.lastEpoch
}

// Collection returns a collection's record, or nil.
func (s *Server) Collection(ns chunk.Namespace) *Collection { return s.collections[ns] }

// Existing returns a collection's record, or an error that names it.
func (s *Server) Existing(ns chunk.Namespace) (*Collection, error) {
	if col := s.collections[ns]; col != nil {
		return col, nil
	}
	if err := s.RefuseView(ns); err != nil {
		return nil, err
	}
	return nil, mongoerr.New(mongoerr.NamespaceNotFound, "there is no collection named %q", ns)
}

// Sharded is Existing, for a collection that must be sharded.
func (s *Server) Sharded(ns chunk.Namespace) (*Collection, error) {
	if col := s.collections[ns]; col != nil && col.IsSharded() {
		return col, nil
	}
	return nil, mongoerr.New(mongoerr.NamespaceNotSharded, "%q is not a sharded collection; shard it first", ns)
}

// Collections lists every collection in name order.
func (s *Server) Collections() []*Collection { return s.sorted(maps.Keys(s.collections)) }

// CollectionsOf lists a database's collections in name order.
func (s *Server) CollectionsOf(database string) []*Collection {
	db := s.database(database)
	if db == nil {
		return nil
	}
	return s.sorted(maps.Keys(db.collections))
}

func (s *Server) sorted(names iter.Seq[chunk.Namespace]) []*Collection {
	var all []*Collection
	for _, ns := range slices.Sorted(names) {
		all = append(all, s.collections[ns])
	}
	return all
}

// CheckNewCollection refuses a collection that cannot be created now.
func (s *Server) CheckNewCollection(ns chunk.Namespace) error {
	if err := CheckNamespace(ns); err != nil {
		return err
	}
	if err := s.CheckDatabaseName(ns.Database()); err != nil {
		return err
	}
	if err := s.RefuseView(ns); err != nil {
		return err
	}
	if IsReserved(ns) {
		return mongoerr.New(mongoerr.InvalidNamespace, "%s cannot be created: names that begin with system. are MongoDB's own", ns)
	}
	return s.Writable()
}

// CreateCollection records an unsharded collection that passed CheckNewCollection. If its database
// is new too, home becomes that database's primary.
func (s *Server) CreateCollection(ns chunk.Namespace, home chunk.ShardID) *Collection {
	s.CreateDatabase(ns.Database(), home)
	epoch := s.nextEpoch()
	col := &Collection{Namespace: ns, ID: epoch, Epoch: epoch, Created: s.clock.Now(), Home: home}
	s.collections[ns] = col
	s.database(ns.Database()).collections[ns] = struct{}{}
	return col
}

// SetOptions replaces a collection's options.
func (s *Server) SetOptions(col *Collection, o definition.Options) { col.Options = o }

// RenameCollection gives a collection, with its chunks and zone ranges, a name that is free in a database that exists.
// To whoever follows the events, the old one is dropped and the new one is sharded.
func (s *Server) RenameCollection(col *Collection, to chunk.Namespace) {
	from := col.Namespace
	s.setZones(to, s.Zones(from))
	s.setZones(from, nil)
	delete(s.collections, from)
	delete(s.database(from.Database()).collections, from)
	s.Log(Event{Kind: CollectionDropped, Namespace: from, Reason: "renamed to " + string(to), past: past{id: col.ID}})

	col.Namespace = to
	s.collections[to] = col
	s.database(to.Database()).collections[to] = struct{}{}
	if col.IsSharded() {
		s.startEpoch(col, col.Table, Event{Kind: CollectionSharded, Reason: "renamed from " + string(from)})
	} else {
		col.Epoch = s.nextEpoch()
	}
}

// DropCollection forgets a collection, if there is one, and its zone ranges.
func (s *Server) DropCollection(ns chunk.Namespace) {
	s.setZones(ns, nil)
	if s.collections[ns] == nil {
		return
	}
	dropped := Event{Kind: CollectionDropped, Namespace: ns, Reason: ByHand, past: past{id: s.collections[ns].ID}}
	delete(s.collections, ns)
	delete(s.database(ns.Database()).collections, ns)
	s.Log(dropped)
}

// ShardCollection gives a collection of this size its first routing table.
func (s *Server) ShardCollection(col *Collection, table *chunk.Table, unique bool, size chunk.Size) {
	s.EnableSharding(col.Namespace.Database())
	col.Unique = unique
	s.startEpoch(col, table, Event{Kind: CollectionSharded, past: past{filled: size.Documents > 0}})
}

// Refine pads the bounds of a collection's chunks and zones for a longer key.
func (s *Server) Refine(col *Collection, key shardkey.Pattern) {
	if zones := s.Zones(col.Namespace); zones != nil {
		s.setZones(col.Namespace, zones.Refine(key))
	}
	s.startEpoch(col, col.Table.Refine(key), Event{Kind: KeyRefined})
}

// Reshard records that a collection of this size was rewritten under another table.
func (s *Server) Reshard(col *Collection, table *chunk.Table, zones *chunk.Zones, size chunk.Size) {
	s.setZones(col.Namespace, zones)
	col.Unique = false
	s.startEpoch(col, table, Event{Kind: Resharded, Size: size})
	col.ID = col.Epoch
}

// Place records that a collection of this size, sharded or not, now lies whole on one shard.
func (s *Server) Place(col *Collection, home chunk.ShardID, size chunk.Size) {
	e := Event{Kind: CollectionMoved, Namespace: col.Namespace, To: home, Size: size, Reason: ByHand, past: past{id: col.ID}}
	if !col.IsSharded() {
		e.Shard = col.Home
	}
	s.setZones(col.Namespace, nil)
	col.Table, col.published = nil, nil
	col.Home, col.Tracked = home, true
	col.Unique, col.Settings = false, CollectionSettings{}
	col.Epoch = s.nextEpoch()
	col.ID = col.Epoch
	s.Log(e)
}

func (s *Server) startEpoch(col *Collection, table *chunk.Table, e Event) {
	e.past.key, e.past.epoch = col.Key(), col.Epoch
	col.Tracked = false
	col.Table = table
	col.published = nil
	col.Epoch = s.nextEpoch()
	e.Namespace = col.Namespace
	e.Key = table.Pattern()
	e.Chunks = slices.Collect(table.All())
	e.Reason = cmp.Or(e.Reason, ByHand)
	s.Log(e)
}
