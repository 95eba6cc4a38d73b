package transaction

import (
	"maps"
	"slices"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/timeline"
)

const (
	// DefaultLifetime is MongoDB's transactionLifetimeLimitSeconds.
	DefaultLifetime = time.Minute
	// MaxActive bounds the transactions that have begun and not ended. Each adds to the cost of a write.
	MaxActive = 10_000
)

// Parts are what a manager works with.
type Parts struct {
	Config *configserver.Server
	Shards *shard.Set
	Clock  *timeline.Timeline
	// DocumentTime reads the clock by which transactions expire.
	DocumentTime func() time.Time
	// Wrote is told of each part that a commit has changed.
	Wrote func(*shard.Collection)
	// Freed is told of each collection that a transaction has stopped using, and so may migrate again.
	Freed func(chunk.Namespace)
}

// A Manager runs a cluster's transactions.
type Manager struct {
	// OnEnd, if set, is told of each transaction that commits or aborts.
	OnEnd func(*Transaction)
	// Lifetime is how long a new transaction may stay open.
	Lifetime time.Duration

	parts      Parts
	active     []*Transaction // oldest first
	nextExpiry time.Time      // no open transaction expires before
	counts     Counts
	kept       []*keptSnapshot
}

// Counts say how a cluster's transactions have gone.
type Counts struct {
	Started, Committed, Aborted int64
	// Initiated counts the commits that have begun, and Successful those that have ended well.
	Initiated, Successful map[Kind]int64
}

// New returns a manager that has seen no transaction.
func New(parts Parts) *Manager {
	counts := Counts{Initiated: map[Kind]int64{}, Successful: map[Kind]int64{}}
	return &Manager{Lifetime: DefaultLifetime, parts: parts, counts: counts}
}

// Clone returns a manager among clones of the other parts. Transactions under way stay with the original.
func (mg *Manager) Clone(parts Parts) *Manager {
	counts := mg.Counts()
	counts.Aborted = counts.Started - counts.Committed // the copy has none open
	return &Manager{Lifetime: mg.Lifetime, parts: parts, counts: counts}
}

// Counts returns a copy of the counts.
func (mg *Manager) Counts() Counts {
	counts := mg.counts
	counts.Initiated = maps.Clone(counts.Initiated)
	counts.Successful = maps.Clone(counts.Successful)
	return counts
}

// CountInternal counts a write that MongoDB turns into a transaction of its own.
func (mg *Manager) CountInternal(kind Kind) {
	mg.counts.Started++
	mg.counts.Committed++
	mg.counts.Initiated[kind]++
	mg.counts.Successful[kind]++
}

// Active lists the transactions that have not ended, oldest first.
func (mg *Manager) Active() []*Transaction { return slices.Clone(mg.active) }

// Idle reports whether all transactions have ended.
func (mg *Manager) Idle() bool { return len(mg.active) == 0 }

// ByID returns a transaction that has not ended, or nil.
func (mg *Manager) ByID(id uint64) *Transaction {
	if i := slices.IndexFunc(mg.active, func(t *Transaction) bool { return t.ID == id }); i >= 0 {
		return mg.active[i]
	}
	return nil
}

// Start opens a transaction. With wholeSnapshot, it reads every shard as it is now.
// If too many are open, it has aborted already.
func (mg *Manager) Start(wholeSnapshot bool) *Transaction {
	mg.Expire()
	mg.counts.Started++
	id := uint64(mg.counts.Started)
	t := &Transaction{
		ID: id, Deadline: mg.parts.DocumentTime().Add(mg.Lifetime),
		snapshot: mg.parts.Shards.NewSnapshot(id, wholeSnapshot), closed: make(chan struct{}),
	}
	if t.Deadline.Before(mg.nextExpiry) {
		mg.nextExpiry = t.Deadline
	}
	mg.active = append(mg.active, t)
	if len(mg.active) > MaxActive {
		mg.Abort(t, mongoerr.New(mongoerr.ExceededMemoryLimit,
			"%d transactions are open, which is the limit; end some", MaxActive))
	}
	return t
}

// Abort ends a transaction that has not prepared, and leaves any other as it is.
func (mg *Manager) Abort(t *Transaction, why error) {
	if t.Phase > Preparing {
		return
	}
	mg.letGo(t).Release()
	t.Err = why
	mg.counts.Aborted++
	mg.end(t, Aborted)
}

// letGo takes a transaction's snapshot from it.
func (mg *Manager) letGo(t *Transaction) *shard.Snapshot {
	snapshot := t.snapshot
	t.writers = t.Writers()
	t.snapshot = nil
	t.creations = nil
	for _, ns := range snapshot.Used() {
		mg.parts.Freed(ns)
	}
	return snapshot
}

func (mg *Manager) end(t *Transaction, outcome Phase) {
	t.enter(outcome)
	mg.active = slices.DeleteFunc(mg.active, func(other *Transaction) bool { return other == t })
	if mg.OnEnd != nil {
		mg.OnEnd(t)
	}
}

// ErrExpired is why a transaction that was open for too long is aborted.
var ErrExpired = mongoerr.New(mongoerr.TransactionExceededLifetimeLimitSeconds,
	"it was open for longer than a transaction may be")

// Expire ends the transactions and the snapshots that have outlived their time. The documents' clock
// may be an application's, which no timeline follows, so whatever they could stand in the way of calls it first.
func (mg *Manager) Expire() {
	if len(mg.active) == 0 && len(mg.kept) == 0 {
		return
	}
	now := mg.parts.DocumentTime()
	mg.expireSnapshots(now)
	if now.Before(mg.nextExpiry) {
		return
	}
	mg.nextExpiry = now.Add(mg.Lifetime)
	for _, t := range mg.Active() {
		switch {
		case t.Phase != Open:
		case !now.Before(t.Deadline):
			mg.Abort(t, ErrExpired)
		case t.Deadline.Before(mg.nextExpiry):
			mg.nextExpiry = t.Deadline
		}
	}
}

// PrimariesChanged follows the loss or election of a primary, or the removal of a shard. Until it has prepared,
// a transaction is only in its participants' memory, and is lost with any of their primaries.
func (mg *Manager) PrimariesChanged() {
	for _, t := range mg.Active() {
		if t.stalled {
			t.stalled = false
			mg.parts.Clock.After(phaseTime, PhaseEnd{t.ID})
		}
		if err := mg.reachable(t.Participants); err != nil {
			mg.Abort(t, err)
		}
	}
}

// reachable returns the error of the first shard that has no primary. One that has been removed holds nothing up.
func (mg *Manager) reachable(ids []chunk.ShardID) error {
	for _, id := range ids {
		if s := mg.parts.Shards.Shard(id); s != nil && s.Writable() != nil {
			return s.Writable()
		}
	}
	return nil
}
