// Package shard is the shards: each a replica set with its part of some collections.
//
// A shard does the work of an operation. It plans, scans, hides orphans, sorts, applies updates and runs
// its half of a pipeline, and it hands back a [Cursor] that resumes. It caches which ranges it owns, and
// refuses a router that believes otherwise.
//
// A [Collection] keeps its [Data] as stored documents, or as its share of a [Model] that only knows sizes.
// Migrations, orphans and range deletion work alike on both.
package shard

import (
	"maps"
	"slices"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/oplog"
	"github.com/shardarium/shardarium/internal/replicaset"
	"github.com/shardarium/shardarium/internal/timeline"
)

// A Shard is one replica set that holds data.
type Shard struct {
	ReplicaSet replicaset.Set

	collections map[chunk.Namespace]*Collection
	bytes       int64       // of all collections, without orphans
	snapshots   []*Snapshot // those that have taken the shard in
}

// Name returns the shard's name.
func (s *Shard) Name() chunk.ShardID { return s.ReplicaSet.Name() }

// Bytes returns what the shard owns of all collections.
func (s *Shard) Bytes() int64 { return s.bytes }

// Writable returns an error while the shard has no primary.
func (s *Shard) Writable() error { return s.ReplicaSet.Reach(replicaset.Primary) }

// Collection returns the shard's part of a collection, or nil if it has never had one.
func (s *Shard) Collection(ns chunk.Namespace) *Collection { return s.collections[ns] }

// A Set is all the shards of a cluster.
type Set struct {
	// OnGrowth, if set, is told of each document that is inserted or replaced in a sharded collection.
	// Shards then cannot be written side by side.
	OnGrowth func(ns chunk.Namespace, shardKey []byte, bytes int64)

	// Oplog holds the cluster time, and what the shards have committed.
	Oplog *oplog.Log

	config  *configserver.Server
	clock   *timeline.Timeline
	members int

	shards    map[chunk.ShardID]*Shard
	faulted   map[chunk.ShardID]*Shard // those that have had a fault; the rest have all their members
	holders   map[chunk.Namespace]map[chunk.ShardID]*Collection
	models    map[chunk.Namespace]Model
	deletions int // range deletions on the timeline
	watch     sizeWatch

	arrivals int                     // counts the times that a part has come to own documents from elsewhere
	reserved map[chunk.Namespace]int // the commands that wait for each collection's transactions to end
}

// NewSet returns an empty shard, of so many members, for each that the config server lists.
func NewSet(config *configserver.Server, clock *timeline.Timeline, members int) *Set {
	set := &Set{
		Oplog:    &oplog.Log{},
		config:   config,
		clock:    clock,
		members:  members,
		shards:   make(map[chunk.ShardID]*Shard, len(config.Shards())),
		faulted:  map[chunk.ShardID]*Shard{},
		holders:  map[chunk.Namespace]map[chunk.ShardID]*Collection{},
		models:   map[chunk.Namespace]Model{},
		reserved: map[chunk.Namespace]int{},
	}
	for _, record := range config.Shards() {
		set.Add(record.Name)
	}
	return set
}

// Clone returns independent shards beside a clone of the config server, with no OnGrowth and no open cursor.
func (set *Set) Clone(config *configserver.Server, clock *timeline.Timeline) *Set {
	clone := NewSet(config, clock, set.members)
	clone.Oplog = set.Oplog.Clone()
	clone.deletions = set.deletions
	clone.arrivals = set.arrivals
	for ns, model := range set.models {
		clone.models[ns] = model.Fork()
	}
	for id, s := range set.faulted {
		clone.NoteFault(id)
		clone.shards[id].ReplicaSet = s.ReplicaSet
	}
	for _, record := range config.Collections() { // in order, since a clone may queue a deletion
		for _, c := range set.Holders(record.Namespace) {
			clone.Install(c.clone(clone))
		}
	}
	return clone
}

// Shard returns a shard, or nil.
func (set *Set) Shard(id chunk.ShardID) *Shard { return set.shards[id] }

// Add starts an empty shard.
func (set *Set) Add(id chunk.ShardID) {
	set.shards[id] = &Shard{ReplicaSet: replicaset.New(id, set.members)}
}

// Remove takes away a shard, with any orphans that it has.
func (set *Set) Remove(id chunk.ShardID) {
	for _, c := range set.shards[id].collections {
		set.uninstall(c)
	}
	delete(set.shards, id)
	delete(set.faulted, id)
}

// NoteFault must be called before a replica set's members are stopped or started. It passes over the config server's.
func (set *Set) NoteFault(id chunk.ShardID) {
	if s := set.shards[id]; s != nil {
		set.faulted[id] = s
	}
}

// Outage returns the error of the first replica set that has no primary, the config server's included.
func (set *Set) Outage() error {
	if err := set.config.Writable(); err != nil {
		return err
	}
	var first *Shard
	for _, s := range set.faulted {
		if !s.ReplicaSet.HasPrimary() && (first == nil || chunk.CompareShards(s.Name(), first.Name()) < 0) {
			first = s
		}
	}
	if first == nil {
		return nil
	}
	return first.Writable()
}

// Electing reports whether any replica set is holding an election.
func (set *Set) Electing() bool {
	for _, s := range set.faulted {
		if s.ReplicaSet.Electing() {
			return true
		}
	}
	return set.config.ReplicaSet.Electing()
}

// Writable returns the error of the first of these shards that has no primary.
func (set *Set) Writable(ids ...chunk.ShardID) error {
	for _, id := range ids {
		if err := set.shards[id].Writable(); err != nil {
			return err
		}
	}
	return nil
}

// On returns one shard's part of a collection, or nil. Every shard that owns a chunk has a part.
func (set *Set) On(id chunk.ShardID, ns chunk.Namespace) *Collection { return set.holders[ns][id] }

// Holders lists the parts of a collection, in their shards' order. Some may own nothing.
func (set *Set) Holders(ns chunk.Namespace) []*Collection {
	return slices.SortedFunc(maps.Values(set.holders[ns]), func(a, b *Collection) int {
		return chunk.CompareShards(a.Shard(), b.Shard())
	})
}

// Owned adds up what the shards own of a collection.
func (set *Set) Owned(ns chunk.Namespace) (total chunk.Size) {
	for _, c := range set.holders[ns] {
		total = total.Add(c.Owned())
	}
	return total
}

// Refresh makes every shard load a collection's placement again, after a change of its epoch.
func (set *Set) Refresh(ns chunk.Namespace) {
	for _, c := range set.holders[ns] {
		c.forgetPlacement()
	}
}

// Reclaim gives back the memory of a collection's dead documents once it outweighs the living. A migration
// moves references, so one shard's documents may lie in another's memory, and all repack together.
func (c *Collection) Reclaim() {
	const slack = 64 << 10
	if c.discarded < slack || c.set == nil || c.Store() == nil { // a model has no documents
		return
	}
	c.discarded = 0
	var allocated, live int64
	for _, holder := range c.set.holders[c.ns] {
		if docs := holder.Store(); docs != nil {
			allocated += docs.Allocated()
			live += docs.Size().Bytes
		}
	}
	for _, holder := range c.set.holders[c.ns] {
		docs := holder.Store()
		// Repacking renumbers records, which would lose an open cursor its place.
		if docs != nil && len(holder.cursors) == 0 && (allocated > 2*live+slack || docs.Wasteful()) {
			docs.Repack()
		}
	}
}
