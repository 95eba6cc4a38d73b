package shard

import (
	"slices"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/replicaset"
	"github.com/shardarium/shardarium/internal/store"
)

// A Snapshot is the shards' data as it was at one moment, with a transaction's writes on top.
//
// Taking one copies nothing. It gains a branch of a part (see store.Collection.Branch) only when it
// first uses the part, or somebody else is about to write to it.
type Snapshot struct {
	set         *Set
	transaction uint64 // 0 if it is only read
	whole       bool
	began       int            // Set.arrivals when it began
	reached     map[*Shard]int // Set.arrivals when it took in each shard

	branches map[*Collection]*Collection // by their trunks
	// placements holds, for a whole snapshot, the routing tables that a migration has since replaced.
	placements map[chunk.Namespace]configserver.Placement

	writes []pendingWrite
	bytes  int
}

// A branch is what makes a Collection a snapshot's private version of another, its trunk.
type branch struct {
	snapshot *Snapshot
	trunk    *Collection
	used     bool // the snapshot has read or written it
	// overtaken holds the unique keys that others have written since the snapshot.
	overtaken map[string]bool
	claimed   []string
}

// NewSnapshot begins a snapshot, which must be released. A whole one takes in every shard now, as the
// read concern "snapshot" does. Any other takes in each shard when it first reaches it.
func (set *Set) NewSnapshot(transaction uint64, whole bool) *Snapshot {
	s := &Snapshot{
		set: set, transaction: transaction, whole: whole, began: set.arrivals,
		reached: map[*Shard]int{}, branches: map[*Collection]*Collection{},
	}
	if whole {
		s.placements = map[chunk.Namespace]configserver.Placement{}
		for _, shard := range set.shards {
			s.reach(shard)
		}
	}
	return s
}

func (s *Snapshot) reach(shard *Shard) {
	if _, reached := s.reached[shard]; !reached {
		s.reached[shard] = s.set.arrivals
		shard.snapshots = append(shard.snapshots, s)
	}
}

func (s *Snapshot) branchOf(c *Collection) *Collection {
	if s.branches[c] == nil {
		s.branches[c] = &Collection{
			set: c.set, shard: c.shard, ns: c.ns, data: stored{c.Store().Branch()}, installed: true,
			keyChanges: c.keyChanges, branch: &branch{snapshot: s, trunk: c, overtaken: map[string]bool{}},
		}
	}
	return s.branches[c]
}

// preserve gives each of the shard's snapshots its branch, before the documents change.
func (c *Collection) preserve() {
	if c.Store() == nil {
		return
	}
	for _, s := range c.shard.snapshots {
		s.branchOf(c)
	}
}

// PreservePlacement lets whole snapshots keep the routing table that a migration from this donor is about to change.
func (c *Collection) PreservePlacement() {
	for _, s := range c.shard.snapshots {
		if _, kept := s.placements[c.ns]; s.whole && !kept {
			s.placements[c.ns] = c.set.placementOf(c.ns)
		}
	}
}

// noteArrival records that the shard has come to own documents which its snapshots know nothing of.
func (c *Collection) noteArrival() {
	c.set.arrivals++
	c.arrival = c.set.arrivals
}

// IsBehind reports whether documents have changed shards since the snapshot began.
func (s *Snapshot) IsBehind() bool { return s.set.arrivals != s.began }

// Placement returns where a collection was at the time of a whole snapshot, if a chunk has moved since.
func (s *Snapshot) Placement(ns chunk.Namespace) (configserver.Placement, bool) {
	placement, moved := s.placements[ns]
	return placement, moved
}

// Connect is [Set.Connect] for a router that follows the snapshot's Placement.
func (s *Snapshot) Connect(id chunk.ShardID, ns chunk.Namespace, need replicaset.Need) (*Collection, error) {
	now := s.set.placementOf(ns)
	if now.Epoch != s.placements[ns].Epoch || s.set.shards[id] == nil {
		return nil, unavailable(ns)
	}
	return s.set.Connect(id, ns, now.VersionOf(id), need)
}

// Branch returns the snapshot's version of a part that a router has reached by a placement.
func (s *Snapshot) Branch(part *Collection, placement configserver.Placement) (*Collection, error) {
	s.reach(s.set.shards[part.Shard()])
	if part.set == nil {
		return part, nil // the shard has no part
	}
	if _, err := part.Documents(); err != nil {
		return nil, err
	}
	if err := s.checkArrivals(part); err != nil {
		return nil, err
	}
	b := s.branchOf(part)
	if !b.branch.used && s.transaction != 0 && s.set.reserved[part.ns] > 0 {
		return nil, mongoerr.New(mongoerr.LockTimeout, "a command is waiting to have %s to itself", part.ns)
	}
	if !b.branch.used && !b.agreesWithTrunk() {
		return nil, unavailable(part.ns)
	}
	b.branch.used = true
	b.placement = placement
	return b, nil
}

// checkArrivals refuses a part that has received documents which the snapshot would miss.
func (s *Snapshot) checkArrivals(part *Collection) error {
	since := s.began
	if s.set.config.Release().IgnoresEarlierMigrations {
		since = s.reached[part.shard]
	}
	if _, routesAsOfThen := s.placements[part.ns]; routesAsOfThen || part.arrival <= since {
		return nil
	}
	if s.whole {
		return unavailable(part.ns)
	}
	return migrationConflict(part)
}

func unavailable(ns chunk.Namespace) error {
	return mongoerr.New(mongoerr.SnapshotUnavailable,
		"the key, the indexes or the place of %s changed after the snapshot", ns)
}

func migrationConflict(c *Collection) error {
	return mongoerr.New(mongoerr.MigrationConflict,
		"a chunk of %s moved to or from %s after the transaction began", c.ns, c.Shard())
}

// agreesWithTrunk reports whether a branch has its trunk's present shard key and,
// if a transaction may write to it, its trunk's present indexes.
func (c *Collection) agreesWithTrunk() bool {
	trunk := c.branch.trunk
	if c.keyChanges != trunk.keyChanges {
		return false
	}
	return c.branch.snapshot.transaction == 0 ||
		slices.EqualFunc(c.data.Indexes(), trunk.data.Indexes(), store.IndexSpec.Equal)
}

// Used lists the collections that the snapshot has read or written, in order.
func (s *Snapshot) Used() (names []chunk.Namespace) {
	for part, b := range s.branches {
		if b.branch.used {
			names = append(names, part.ns)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Forget drops the branch of a part that the snapshot has not written, so that it sees the part as it is now.
func (s *Snapshot) Forget(part *Collection) {
	if b := s.branches[part]; b != nil {
		b.close()
		delete(s.branches, part)
	}
}

// Release ends the snapshot, with its cursors and its claims on documents. Its writes can still be applied.
func (s *Snapshot) Release() {
	for shard := range s.reached {
		shard.snapshots = slices.DeleteFunc(shard.snapshots, func(other *Snapshot) bool { return other == s })
	}
	for _, b := range s.branches {
		b.close()
	}
	s.reached = nil
	s.branches = nil
}

func (c *Collection) close() {
	trunk := c.branch.trunk
	for _, key := range c.branch.claimed {
		delete(trunk.claims, key)
	}
	trunk.Activity.Inserts += c.Activity.Inserts
	trunk.Activity.Reads += c.Activity.Reads
	trunk.Activity.Writes += c.Activity.Writes
	c.Store().Release()
	c.installed = false
}
