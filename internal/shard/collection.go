package shard

import (
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/oplog"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/replicaset"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/shardkey"
)

// A Collection is one shard's part of one collection.
type Collection struct {
	Activity Activity

	set       *Set // nil for a temporary collection
	shard     *Shard
	ns        chunk.Namespace
	data      Data
	installed bool

	// placement is the shard's own copy of the config server's. Its Epoch is zero until it is loaded.
	placement configserver.Placement
	version   configserver.ShardVersion

	unowned  chunk.Size    // what data holds outside the shard's chunks: orphans, and a range on its way in
	orphans  []orphanRange // in the order that they fall due
	outgoing *changedIDs   // nil unless a range is on its way out

	// generation counts the ranges that have arrived or left. cursors counts the open ones, by the generation that they began in.
	generation int
	cursors    map[int]int
	keyChanges int // counts the times that the shard key was set

	subject      *oplog.Subject // what its entries in the oplog share
	subjectEpoch configserver.Epoch

	branch  *branch              // nil unless it is a snapshot's version of another
	claims  map[string]*Snapshot // the unique keys that open transactions have written
	arrival int                  // Set.arrivals when it last came to own documents from elsewhere

	weighed   int64 // its part of the shard's bytes
	resized   bool  // the set's watch lists it
	discarded int64 // bytes deleted or replaced since the last check for waste
}

// Activity counts what one shard has done for one collection.
type Activity struct {
	Inserts  int64
	Reads    int64
	Writes   int64
	Received int64
	Donated  int64
}

// NewCollection returns an empty part with an index on _id. It is not on its shard until it is installed,
// so a command that is refused half way leaves nothing behind.
func (set *Set) NewCollection(id chunk.ShardID, ns chunk.Namespace) *Collection {
	c := &Collection{set: set, shard: set.shards[id], ns: ns}
	if model := set.models[ns]; model != nil {
		c.data = &modelled{Model: model, indexes: []store.IndexSpec{store.IDIndex}}
	} else {
		c.data = stored{store.New()}
	}
	if record := set.config.Collection(ns); record != nil {
		c.Collate(record.Options.Collator)
	}
	return c
}

// Temporary returns a collection of valid documents that is on no shard, so that what the cluster
// says about itself can be read and written like any other.
func Temporary(id chunk.ShardID, ns chunk.Namespace, docs []bson.Raw) (*Collection, error) {
	data := store.New()
	for _, doc := range docs {
		if err := data.Adopt(doc); err != nil {
			return nil, err
		}
	}
	return &Collection{shard: &Shard{ReplicaSet: replicaset.New(id, 1)}, ns: ns, data: stored{data}, installed: true}, nil
}

func (c *Collection) clone(set *Set) *Collection {
	clone := *c
	clone.set = set
	clone.shard = set.shards[c.Shard()]
	clone.data = c.data.clone(set.models[c.ns])
	clone.resized = false
	clone.orphans = slices.Clone(c.orphans)
	clone.outgoing = c.outgoing.clone()
	clone.weighed = 0
	clone.cursors = nil
	clone.claims = nil
	if len(c.cursors) > 0 {
		clone.resumeDeletion()
	}
	return &clone
}

// Shard returns the name of the shard.
func (c *Collection) Shard() chunk.ShardID { return c.shard.Name() }

// Namespace returns the name of the collection.
func (c *Collection) Namespace() chunk.Namespace { return c.ns }

// Data returns what the shard holds, for questions about ranges.
func (c *Collection) Data() Data { return c.data }

// Held returns all that the shard stores.
func (c *Collection) Held() chunk.Size { return c.data.Size() }

// Orphans returns what the shard stores and does not own.
func (c *Collection) Orphans() chunk.Size { return c.unowned }

// Owned returns what the shard stores, without orphans.
func (c *Collection) Owned() chunk.Size { return c.Held().Sub(c.unowned) }

func (c *Collection) reweigh() {
	if c.installed {
		owned := c.Owned().Bytes
		c.shard.bytes += owned - c.weighed
		c.weighed = owned
		if c.set != nil {
			c.set.watch.note(c)
		}
	}
}

// Store returns the documents, or nil if the collection is modelled. Write only through the Collection.
func (c *Collection) Store() *store.Collection {
	data, _ := c.data.(stored)
	return data.Collection
}

// Documents is Store, with an error for a modelled collection.
func (c *Collection) Documents() (*store.Collection, error) {
	if docs := c.Store(); docs != nil {
		return docs, nil
	}
	return nil, mongoerr.New(mongoerr.IllegalOperation,
		"%s stands for a larger collection and holds no documents, so it can only route a filter, with Target", c.ns)
}

// ErrStale tells a router to refresh its routing table and try again.
var ErrStale = mongoerr.New(mongoerr.StaleConfig, "the router's routing table is out of date")

// Connect returns a shard's part of a collection to a router that believes the shard to be at a version.
// If the shard has no part, and the router is right that it owns nothing, the part is an empty temporary one.
func (set *Set) Connect(id chunk.ShardID, ns chunk.Namespace, believed configserver.ShardVersion, need replicaset.Need) (*Collection, error) {
	s := set.shards[id]
	if s == nil {
		return nil, ErrStale
	}
	if err := s.ReplicaSet.Reach(need); err != nil {
		return nil, err
	}
	c := s.collections[ns]
	if c == nil {
		if set.placementOf(ns).VersionOf(id) != believed {
			return nil, ErrStale
		}
		return Temporary(id, ns, nil)
	}
	// When the two disagree, either may be behind. The shard catches up first.
	if c.version != believed || c.placement.Epoch == 0 {
		c.loadPlacement()
	}
	if c.version != believed {
		return nil, ErrStale
	}
	return c, nil
}

func (set *Set) placementOf(ns chunk.Namespace) configserver.Placement {
	if record := set.config.Collection(ns); record != nil {
		return record.Placement()
	}
	return configserver.Placement{}
}

func (c *Collection) loadPlacement() {
	c.placement = c.set.placementOf(c.ns)
	c.version = c.placement.VersionOf(c.Shard())
}

// mayHoldOrphans reports whether a scan must check who owns each document. A branch keeps no count of them.
func (c *Collection) mayHoldOrphans() bool {
	return c.unowned.Documents > 0 || c.branch != nil && c.placement.Table != nil
}

// forgetPlacement makes the shard ask the config server before it next serves the collection.
func (c *Collection) forgetPlacement() {
	c.placement = configserver.Placement{}
	c.version = configserver.ShardVersion{}
}

// SetShardKey has the shard keep its documents in the order of a key, which is new or refines the old one.
func (c *Collection) SetShardKey(key shardkey.Pattern) error {
	if docs := c.Store(); docs != nil {
		c.keyChanges++
		return docs.SetShardKey(key)
	}
	return nil
}

// RefineOrphans pads the bounds of the ranges that wait to be deleted, for a longer key.
func (c *Collection) RefineOrphans(key shardkey.Pattern) {
	for i, o := range c.orphans {
		c.orphans[i].Range = chunk.Range{Min: key.Extend(o.Min), Max: key.Extend(o.Max)}
	}
}

// Check reports where the shard's counts or indexes disagree with its documents, or those with the catalog.
// Incoming is the range that is on its way to the shard, if any.
func (c *Collection) Check(record *configserver.Collection, incoming chunk.Range) error {
	var damage error
	if docs := c.Store(); docs != nil {
		damage = docs.Check()
	}
	return errors.Join(damage, c.checkOwnership(record, incoming))
}

func (c *Collection) checkOwnership(record *configserver.Collection, incoming chunk.Range) error {
	if !record.IsSharded() {
		if c.Shard() != record.Home && c.Held().Documents > 0 {
			return errors.New("it holds an unsharded collection that belongs on another shard")
		}
		return nil
	}
	var inChunks, elsewhere chunk.Size
	for ch := range record.Table.On(c.Shard()) {
		inChunks = inChunks.Add(c.data.SizeOf(ch.Range))
	}
	for _, o := range c.orphans {
		elsewhere = elsewhere.Add(c.data.SizeOf(o.Range))
		for ch := range record.Table.Overlapping(o.Range) {
			if ch.Shard == c.Shard() {
				return fmt.Errorf("it is to delete %s, and owns %s", o.Range, ch.Range)
			}
		}
	}
	if !incoming.IsEmpty() {
		elsewhere = elsewhere.Add(c.data.SizeOf(incoming))
	}
	if c.Store() == nil {
		elsewhere = c.unowned // a model knows what a range holds now, not what an old copy of it holds
	}
	if inChunks != c.Owned() || elsewhere != c.unowned {
		return fmt.Errorf("it counts %+v as its own and %+v as orphans, but its chunks hold %+v and its orphaned ranges %+v",
			c.Owned(), c.unowned, inChunks, elsewhere)
	}
	return nil
}

// Collate gives a part that NewCollection has just returned its default collation.
func (c *Collection) Collate(collator *collation.Collator) {
	if c.Store() != nil && collator != nil {
		c.data = stored{store.NewCollated(collator)}
	}
}
