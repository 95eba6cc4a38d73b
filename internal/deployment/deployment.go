// Package deployment puts the parts of a cluster together: the config server, the shards, their migrations
// and the scheduler, on one timeline and behind one lock.
//
// It runs what needs several of them at once, as MongoDB's coordinators do: creating, sharding and dropping
// collections, building indexes, and changing the members of the cluster. Routers connect to shards through it.
// Unless a method says otherwise, the caller holds the lock.
package deployment

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/migration"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/release"
	"github.com/shardarium/shardarium/internal/running"
	"github.com/shardarium/shardarium/internal/scheduler"
	"github.com/shardarium/shardarium/internal/session"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/timeline"
	"github.com/shardarium/shardarium/internal/transaction"
)

// Options describe a new deployment. All have been checked, and none is left to a default.
type Options struct {
	Release       *release.Release
	Shards        int
	Members       int
	ChunkSize     int64
	Seed          uint64
	OrphanDelay   time.Duration
	MigrationRate int64
	Start         time.Time
	EventLimit    int
	// Policy, if set, replaces the release's.
	Policy balancer.Policy
}

// A Deployment is one cluster, without its routers.
type Deployment struct {
	Release    *release.Release
	Clock      *timeline.Timeline
	Config     *configserver.Server
	Shards     *shard.Set
	Migrations *migration.Manager
	Scheduler  *scheduler.Scheduler

	Transactions *transaction.Manager
	Sessions     session.Table

	// Random decides what MongoDB decides at random.
	Random *rand.Rand
	// PrimaryWait is how long an operation waits, in virtual time, for a replica set to serve it.
	PrimaryWait time.Duration
	// Running lists the commands of clients that are under way. It has its own lock.
	Running running.List
	// Rules, if set, returns the standing rule for a collection, or nil.
	Rules func(chunk.Namespace) *Rule

	options       Options
	source        *rand.PCG // of Random
	lock          lock
	lastPlans     map[chunk.Namespace]balancer.Plan // of a caller's policy
	monitor       ttlMonitor
	documentClock atomic.Pointer[documentClock]
	watcher       atomic.Pointer[Watcher]
}

// PrimarySearch is how long mongos looks for a replica set's primary before it gives up.
const PrimarySearch = 15 * time.Second

// New returns a cluster with no databases and its balancer on.
func New(o Options) *Deployment {
	d := newEmpty(o, *rand.NewPCG(o.Seed, 0))
	d.Clock = timeline.New(o.Start, d.run)
	d.Config = configserver.New(configserver.Options{
		Release: o.Release, Members: o.Members, Shards: o.Shards, ChunkSize: o.ChunkSize, EventLimit: o.EventLimit,
	}, d.Clock)
	d.Shards = shard.NewSet(d.Config, d.Clock, o.Members)
	d.Migrations = migration.New(migration.Options{
		Release: o.Release, Rate: o.MigrationRate, OrphanDelay: o.OrphanDelay,
	}, d.Config, d.Shards, d.Clock)
	d.Scheduler = scheduler.New(d.schedulerParts())
	d.Transactions = transaction.New(d.transactionParts())
	return d
}

// Clone returns an independent deployment in the same state, which has the same future.
func (d *Deployment) Clone() *Deployment {
	clone := newEmpty(d.options, *d.source)
	clone.documentClock.Store(d.documentClock.Load())
	clone.monitor = d.monitor
	clone.Rules = d.Rules
	clone.Clock = d.Clock.Clone(clone.run)
	clone.Config = d.Config.Clone(clone.Clock)
	clone.Shards = d.Shards.Clone(clone.Config, clone.Clock)
	clone.Migrations = d.Migrations.Clone(clone.Config, clone.Shards, clone.Clock)
	clone.Scheduler = d.Scheduler.Clone(clone.schedulerParts())
	clone.Transactions = d.Transactions.Clone(clone.transactionParts())
	return clone
}

func newEmpty(o Options, source rand.PCG) *Deployment {
	d := &Deployment{Release: o.Release, Random: rand.New(&source), PrimaryWait: PrimarySearch, options: o, source: &source}
	d.lock.policyEnded.L = &d.lock.mu
	return d
}

func (d *Deployment) schedulerParts() scheduler.Parts {
	parts := scheduler.Parts{
		Release: d.Release, Config: d.Config, Shards: d.Shards, Migrations: d.Migrations, Clock: d.Clock, Random: d.Random,
	}
	if d.options.Policy != nil {
		parts.Policy = d.askPolicy
	}
	return parts
}

// Seed returns the seed that the cluster began with. It needs no lock.
func (d *Deployment) Seed() uint64 { return d.options.Seed }

// A task is an entry on the timeline that is the deployment's own.
type task interface{ run(*Deployment) }

// run hands a task that is due to the part that queued it.
func (d *Deployment) run(due timeline.Task) {
	d.expire()
	d.Transactions.Expire()
	switch due := due.(type) {
	case transaction.PhaseEnd:
		due.Run(d.Transactions)
	case scheduler.Task:
		due.Run(d.Scheduler)
	case migration.PhaseEnd:
		due.Run(d.Migrations)
	case shard.RangeDeletion:
		due.Run(d.Shards)
	case task:
		due.run(d)
	default:
		panic(fmt.Sprintf("no part runs a task of type %T", due))
	}
}

// A Handle is embedded in the public type of a cluster. It lets this module's other packages reach
// the deployment, by [Of], and adds nothing to the public API.
type Handle struct{ deployment *Deployment }

// Handle returns the handle. It needs no lock.
func (d *Deployment) Handle() Handle { return Handle{d} }

func (h Handle) unwrap() *Deployment { return h.deployment }

// Of returns the deployment behind a *cluster.Cluster.
func Of(cluster interface{ unwrap() *Deployment }) *Deployment { return cluster.unwrap() }

// Check tests every invariant, and reports all that fail.
func (d *Deployment) Check() error {
	var failures []error
	for _, db := range d.Config.Databases() {
		if d.Shards.Shard(db.Primary) == nil {
			failures = append(failures, fmt.Errorf("database %s: its primary %s is not in the cluster", db.Name, db.Primary))
		}
	}
	for _, col := range d.Config.Collections() {
		if err := d.checkCollection(col); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", col.Namespace, err))
		}
	}
	return errors.Join(failures...)
}

func (d *Deployment) checkCollection(col *configserver.Collection) error {
	var failures []error
	if col.IsSharded() {
		failures = append(failures, col.Table.Check())
	}
	for _, id := range col.Owners() {
		if d.Shards.On(id, col.Namespace) == nil {
			failures = append(failures, fmt.Errorf("%s owns some of it, and has no part of it or is not in the cluster", id))
		}
	}
	for _, part := range d.Shards.Holders(col.Namespace) {
		var incoming chunk.Range
		if m := d.Migrations.Of(part.Shard()); m != nil && m.Namespace == col.Namespace && m.Recipient == part.Shard() {
			incoming = m.Range
		}
		if err := part.Check(col, incoming); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", part.Shard(), err))
		}
	}
	return errors.Join(failures...)
}

func invalid(format string, args ...any) error {
	return mongoerr.New(mongoerr.InvalidOptions, format, args...)
}
