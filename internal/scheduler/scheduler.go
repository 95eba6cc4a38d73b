// Package scheduler does what a cluster does by itself: the balancer's rounds, and splitting and merging chunks.
//
// Package balancer proposes moves; this package decides when to ask it, and acts on the answer. It runs a
// round only when some collection has changed since it last looked. The rounds in between, which would
// find nothing, are counted by arithmetic.
package scheduler

import (
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/migration"
	"github.com/shardarium/shardarium/internal/release"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/timeline"
	"github.com/shardarium/shardarium/shardkey"
)

// Parts are what a scheduler works on.
type Parts struct {
	Release    *release.Release
	Config     *configserver.Server
	Shards     *shard.Set
	Migrations *migration.Manager
	Clock      *timeline.Timeline
	Random     *rand.Rand
	// Policy, if set, replaces the release's. It gets a copy of the snapshot, and may keep it.
	Policy func(chunk.Namespace, balancer.Snapshot) balancer.Plan
}

// A Scheduler is the balancer, the auto-splitter and the auto-merger of one cluster.
type Scheduler struct {
	Parts
	start         time.Time
	collections   map[chunk.Namespace]*collection
	dirty         []*collection // those that the balancer has yet to look at
	rounds        rounds
	actions       []action // oldest first; appended to and never changed in place
	balancerWasOn bool

	topChunkMoves  int // such tasks on the timeline
	mergeScheduled bool

	attempts map[attempt]int // kept while Settle runs
	circling error

	ledger ledger
}

// A collection is what the scheduler remembers of one.
type collection struct {
	ns           chunk.Namespace
	position     int    // in Scheduler.dirty, or clean
	paused       bool   // it is being resharded
	tieSeed      uint64 // broke the ties of the last round, so that the status agrees with it
	failures     int    // the balancer's migrations that have failed in a row
	lastError    error
	defragmented shardkey.Key     // how far the search for small chunks has come
	written      map[string]int64 // bytes since the last check for a split, by each chunk's lower bound
}

const clean = -1

// New returns a scheduler, and has the other parts tell it of their changes.
func New(parts Parts) *Scheduler {
	s := &Scheduler{Parts: parts, start: parts.Clock.Now(), collections: map[chunk.Namespace]*collection{}}
	s.rounds.lastEnded = s.start
	s.balancerWasOn = s.Config.Settings().Balancer
	s.Config.OnEvent = s.notice
	s.Migrations.OnEnd = s.migrationEnded
	if s.Release.AutoSplits {
		s.Shards.OnGrowth = s.documentWritten
	}
	return s
}

// Clone returns a scheduler in the same state, over clones of the parts.
func (s *Scheduler) Clone(parts Parts) *Scheduler {
	clone := New(parts)
	clone.start = s.start
	clone.rounds = s.rounds
	clone.actions = slices.Clip(s.actions)
	clone.topChunkMoves = s.topChunkMoves
	clone.mergeScheduled = s.mergeScheduled
	clone.dirty = make([]*collection, len(s.dirty))
	for ns, state := range s.collections {
		copied := *state
		copied.written = maps.Clone(state.written)
		clone.collections[ns] = &copied
		if copied.position != clean {
			clone.dirty[copied.position] = &copied
		}
	}
	return clone
}

// A Task is one of the scheduler's entries on the timeline.
type Task interface{ Run(*Scheduler) }

func (s *Scheduler) state(ns chunk.Namespace) *collection {
	state := s.collections[ns]
	if state == nil {
		state = &collection{ns: ns, position: clean}
		s.collections[ns] = state
	}
	return state
}

// notice decides what an event gives the scheduler to do.
func (s *Scheduler) notice(e *configserver.Event) {
	switch e.Kind {
	case configserver.CollectionSharded, configserver.KeyRefined, configserver.Resharded:
		s.state(e.Namespace).written = nil
		s.state(e.Namespace).defragmented = shardkey.Key{}
		s.Changed(e.Namespace)
	case configserver.CollectionDropped, configserver.CollectionMoved:
		s.forget(e.Namespace)
	case configserver.ChunkSplit:
		s.recount(e.Namespace, e.Shard)
		delete(s.state(e.Namespace).written, e.Range.Min.Ordered())
		s.mayMerge(e.Namespace)
	case configserver.MigrationCommitted:
		s.recount(e.Namespace, e.Shard, e.To)
		s.chunkArrived(e)
		s.mayMerge(e.Namespace)
	case configserver.SettingChanged:
		s.noteSettings()
		s.mayMerge(e.Namespace)
	case configserver.JumboCleared, configserver.PrimaryElected:
		s.mayMerge(e.Namespace)
	case configserver.ChunksMerged:
		s.recount(e.Namespace, e.Shard)
		s.Changed(e.Namespace)
	case configserver.ZoneChanged, configserver.ShardAdded, configserver.ShardDraining, configserver.ShardRemoved:
		s.changedOrAll(e.Namespace)
	case configserver.RangeDeleted:
		// A donor's orphans may have been in a migration's way. An aborted migration's own copies were not.
		if s.state(e.Namespace).failures > 0 && e.Reason == shard.Donated {
			s.Changed(e.Namespace)
		}
	}
}

// mayMerge handles a change that may leave chunks to merge.
func (s *Scheduler) mayMerge(ns chunk.Namespace) {
	s.changedOrAll(ns)
	s.scheduleMerge()
}

// changedOrAll handles a change to one collection or, with no name, to what all depend on.
func (s *Scheduler) changedOrAll(ns chunk.Namespace) {
	if ns != "" {
		s.Changed(ns)
		return
	}
	for _, col := range s.Config.Collections() {
		s.Changed(col.Namespace)
	}
}

// Changed tells the balancer to look at a collection again.
func (s *Scheduler) Changed(ns chunk.Namespace) {
	if col := s.Config.Collection(ns); col == nil || !col.IsSharded() {
		return
	}
	state := s.state(ns)
	state.failures = 0
	s.markDirty(state)
}

func (s *Scheduler) markDirty(state *collection) {
	if state.position == clean {
		state.position = len(s.dirty)
		s.dirty = append(s.dirty, state)
	}
	s.scheduleRound()
}

func (s *Scheduler) swapDirty(i, j int) {
	s.dirty[i], s.dirty[j] = s.dirty[j], s.dirty[i]
	s.dirty[i].position = i
	s.dirty[j].position = j
}

func (s *Scheduler) markClean(state *collection) {
	last := len(s.dirty) - 1
	s.swapDirty(state.position, last)
	s.dirty = s.dirty[:last]
	state.position = clean
}

func (s *Scheduler) forget(ns chunk.Namespace) {
	if state := s.collections[ns]; state != nil && state.position != clean {
		s.markClean(state)
	}
	delete(s.collections, ns)
	s.ledger = ledger{}
}

// PauseFor lets time pass while the scheduler leaves a collection alone.
func (s *Scheduler) PauseFor(ns chunk.Namespace, d time.Duration) {
	state := s.state(ns)
	state.paused = true
	s.Clock.Advance(d)
	state.paused = false
	s.Changed(ns)
}

// mayMove reports whether the scheduler may migrate or merge a collection's chunks.
func (s *Scheduler) mayMove(col *configserver.Collection) bool {
	return col.IsSharded() && !col.Settings.NoBalance && !col.Settings.NoMigrations && !s.state(col.Namespace).paused
}
