// Package migration moves data between shards: a range at a time, or a whole collection under a new key.
//
// A migration is a state machine on the timeline. The recipient clones the range and catches up with the
// writes made meanwhile, the config server commits the new owner, and the donor later deletes its copy.
// Reads and writes go on throughout. A shard takes part in one migration at a time.
package migration

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/release"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/timeline"
)

// A Phase is a stage of a migration.
type Phase int

// The phases, in order. A migration can abort in the first three.
const (
	Cloning Phase = iota
	CatchingUp
	Committing
	DeletingRange
	Done
	Aborted
)

// Each of the first three phases takes this long, and the clone longer by its bytes.
const phaseOverhead = 100 * time.Millisecond

// TransactionWait is how long a donor waits to commit while an open transaction is using the collection there.
const TransactionWait = 500 * time.Millisecond

// A Migration is one range on its way from a donor to a recipient.
type Migration struct {
	Namespace        chunk.Namespace
	Range            chunk.Range
	Donor, Recipient chunk.ShardID
	Reason           string
	// ForceJumbo moves the range however big it is. WaitForDelete deletes the donor's copy without delay.
	ForceJumbo, WaitForDelete bool
	// InRound is set if a round of the balancer waits for it.
	InRound bool

	// ID is zero until it has begun.
	ID    int
	began time.Time
	// Phase stays at DeletingRange; [Manager.PhaseOf] tells when that has ended.
	Phase Phase
	// Size is what the recipient has been sent.
	Size chunk.Size
	// Err says why it aborted.
	Err error

	waited time.Duration // for transactions
}

// UnderWay reports whether it has neither committed nor aborted.
func (m *Migration) UnderWay() bool { return m.Phase < DeletingRange }

func (mg *Manager) event(m *Migration) configserver.Event {
	return configserver.Event{
		Namespace: m.Namespace, Range: m.Range, Shard: m.Donor, To: m.Recipient, Size: m.Size, Reason: m.Reason, Err: m.Err,
		Took: mg.clock.Now().Sub(m.began),
	}
}

// Options say how migrations run.
type Options struct {
	Release *release.Release
	// Rate is how many bytes are copied in a second.
	Rate int64
	// OrphanDelay is how long a donor keeps a range that it gave away.
	OrphanDelay time.Duration
}

// A Manager runs a cluster's migrations.
type Manager struct {
	// OnEnd, if set, is told of each migration that commits or aborts.
	OnEnd func(*Migration)

	options Options
	config  *configserver.Server
	shards  *shard.Set
	clock   *timeline.Timeline

	active map[int]*Migration
	busy   map[chunk.ShardID]*Migration
	lastID int
}

// New returns a manager with no migration under way.
func New(o Options, config *configserver.Server, shards *shard.Set, clock *timeline.Timeline) *Manager {
	return &Manager{
		options: o, config: config, shards: shards, clock: clock,
		active: map[int]*Migration{}, busy: map[chunk.ShardID]*Migration{},
	}
}

// Clone returns a manager of the same migrations among clones of the other parts, with no OnEnd.
func (mg *Manager) Clone(config *configserver.Server, shards *shard.Set, clock *timeline.Timeline) *Manager {
	clone := New(mg.options, config, shards, clock)
	clone.lastID = mg.lastID
	for _, m := range mg.active {
		clone.register(new(*m))
	}
	return clone
}

func (mg *Manager) register(m *Migration) {
	mg.active[m.ID] = m
	mg.busy[m.Donor] = m
	mg.busy[m.Recipient] = m
}

// Active lists the migrations that are under way, oldest first.
func (mg *Manager) Active() []*Migration {
	return slices.SortedFunc(maps.Values(mg.active), func(a, b *Migration) int { return a.ID - b.ID })
}

// Idle reports whether no migration is under way.
func (mg *Manager) Idle() bool { return len(mg.active) == 0 }

// Started counts the migrations that have ever begun.
func (mg *Manager) Started() int { return mg.lastID }

// Of returns the migration that a shard takes part in, or nil.
func (mg *Manager) Of(id chunk.ShardID) *Migration { return mg.busy[id] }

// BusyShards lists the shards that take part in a migration, in no order.
func (mg *Manager) BusyShards() []chunk.ShardID {
	if mg.Idle() {
		return nil
	}
	return slices.Collect(maps.Keys(mg.busy))
}

// PhaseOf returns a migration's phase, which is Done once the donor has deleted the range.
func (mg *Manager) PhaseOf(m *Migration) Phase {
	if m.Phase != DeletingRange {
		return m.Phase
	}
	if donor := mg.shards.On(m.Donor, m.Namespace); donor != nil && donor.HasOrphansOf(m.ID) {
		return DeletingRange
	}
	return Done
}

func (mg *Manager) copyTime(bytes int64) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	seconds := float64(bytes) / float64(mg.options.Rate)
	return time.Duration(min(seconds*float64(time.Second), float64(century)))
}

// Start begins the clone. An error means that the migration never began or, if it has an ID, has aborted already.
func (mg *Manager) Start(m *Migration) error {
	if err := mg.checkParties(m); err != nil {
		return err
	}
	mg.lastID++
	m.ID, m.began = mg.lastID, mg.clock.Now()
	mg.register(m)
	if err := mg.copyRange(m); err != nil {
		mg.Abort(m, err)
		return err
	}
	mg.clock.After(phaseOverhead+mg.copyTime(m.Size.Bytes), PhaseEnd{m.ID})
	return nil
}

func (mg *Manager) checkParties(m *Migration) error {
	if err := mg.config.Collection(m.Namespace).CheckMigratable(); err != nil {
		return err
	}
	if err := mg.config.CheckRecipient(m.Recipient); err != nil {
		return err
	}
	if err := mg.shards.Writable(m.Donor, m.Recipient); err != nil {
		return err
	}
	for _, id := range []chunk.ShardID{m.Donor, m.Recipient} {
		if mg.busy[id] != nil {
			return mongoerr.New(mongoerr.ConflictingOperationInProgress,
				"%s is in another migration; wait for it, or stop the balancer first", id)
		}
	}
	return nil
}

func (mg *Manager) copyRange(m *Migration) error {
	col := mg.config.Collection(m.Namespace)
	donor := mg.shards.On(m.Donor, m.Namespace)
	most := mg.MovableDocuments(col, donor)
	if !m.ForceJumbo && donor.Data().Count(m.Range, most+1) > most {
		return mongoerr.New(mongoerr.ChunkTooBig,
			"%s holds more than the %d documents that a migration takes; split it, or force the move", m.Range, most)
	}
	if old := mg.shards.On(m.Recipient, m.Namespace); old != nil {
		if err := old.ClearRange(m.Range); err != nil {
			return err
		}
	}
	recipient, err := mg.shards.Prepare(m.Recipient, donor, col.Key(), col.Table.CountOn(m.Recipient) > 0)
	if err != nil {
		return err
	}
	m.Size, err = recipient.Receive(donor, m.Range)
	started := mg.event(m)
	started.Kind = configserver.MigrationStarted
	mg.config.Log(started)
	return err
}

// A PhaseEnd is the task that completes a migration's present phase.
type PhaseEnd struct{ id int }

// Run does the task.
func (e PhaseEnd) Run(mg *Manager) {
	m := mg.active[e.id]
	if m == nil {
		return // it has aborted
	}
	if m.Phase == Committing && mg.config.ReplicaSet.Electing() {
		mg.clock.After(time.Second, e) // the donor retries the commit across an election
		return
	}
	if m.Phase == Committing && mg.awaitsTransaction(m) {
		return
	}
	if err := mg.endPhase(m); err != nil {
		mg.Abort(m, err)
	} else if m.UnderWay() {
		mg.clock.After(phaseOverhead, e)
	}
}

// awaitsTransaction puts off or aborts a commit, and reports whether it did, if a transaction keeps the donor from
// stopping writes to the collection.
func (mg *Manager) awaitsTransaction(m *Migration) bool {
	busy := mg.shards.On(m.Donor, m.Namespace).InUse()
	switch {
	case busy == nil:
		return false
	case m.waited >= TransactionWait:
		mg.Abort(m, errors.Unwrap(busy))
	default:
		m.waited += phaseOverhead
		mg.clock.After(phaseOverhead, PhaseEnd{m.ID})
	}
	return true
}

func (mg *Manager) endPhase(m *Migration) (err error) {
	donor := mg.shards.On(m.Donor, m.Namespace)
	recipient := mg.shards.On(m.Recipient, m.Namespace)
	if m.Phase > Cloning {
		if m.Size, err = recipient.CatchUp(donor, m.Range, m.Size); err != nil {
			return err
		}
	}
	if m.Phase < Committing {
		m.Phase++
		return nil
	}
	// The last catch-up and the commit happen in one instant, which stands for MongoDB's critical section.
	donor.PreservePlacement()
	if err := mg.config.CommitMigration(mg.config.Collection(m.Namespace), mg.event(m)); err != nil {
		return err
	}
	m.Phase = DeletingRange
	donor.HandOver(recipient, m.Size)
	delay := mg.options.OrphanDelay
	if m.WaitForDelete {
		delay = 0
	}
	donor.DeleteDonated(m.ID, m.Range, m.Size, delay)
	mg.end(m)
	return nil
}

// Abort ends a migration that is under way. The recipient deletes what it has copied.
func (mg *Manager) Abort(m *Migration, why error) {
	m.Phase = Aborted
	m.Err = why
	mg.config.AbortMigration(mg.config.Collection(m.Namespace), mg.event(m))
	if m.Size != (chunk.Size{}) {
		mg.shards.On(m.Recipient, m.Namespace).DeleteReceived(m.ID, m.Range, m.Size)
	}
	mg.end(m)
}

func (mg *Manager) end(m *Migration) {
	mg.shards.On(m.Donor, m.Namespace).StopDonating()
	delete(mg.active, m.ID)
	delete(mg.busy, m.Donor)
	delete(mg.busy, m.Recipient)
	if mg.OnEnd != nil {
		mg.OnEnd(m)
	}
}

// AbortAll aborts a collection's migrations, because of something that is being done to it.
func (mg *Manager) AbortAll(ns chunk.Namespace, code mongoerr.Code, reason string) {
	for _, m := range mg.Active() {
		if m.Namespace == ns {
			mg.Abort(m, mongoerr.New(code, "%s", reason))
		}
	}
}

// PrimaryLost handles the loss of a shard's primary. A migration's state is in its parties' memory, so it
// aborts, unless the primary was the recipient's and that has acknowledged everything.
func (mg *Manager) PrimaryLost(id chunk.ShardID) {
	m := mg.busy[id]
	if m == nil || m.Phase == Committing && id == m.Recipient {
		return
	}
	mg.Abort(m, mg.shards.Writable(id))
}

// Step advances the clock to the end of a migration's present phase, and returns the next. The error says
// why it aborted, or what keeps its range from being deleted.
func (mg *Manager) Step(m *Migration) (Phase, error) {
	phase := mg.PhaseOf(m)
	mg.clock.RunWhile(func() bool { return mg.PhaseOf(m) == phase && phase < Done && mg.deletionBlocked(m) == nil })
	next := mg.PhaseOf(m)
	if next == phase && m.Err == nil {
		return next, mg.deletionBlocked(m)
	}
	return next, m.Err
}

func (mg *Manager) deletionBlocked(m *Migration) error {
	if mg.PhaseOf(m) != DeletingRange {
		return nil
	}
	if mg.shards.On(m.Donor, m.Namespace).CursorsHoldOrphansOf(m.ID) {
		return mongoerr.New(mongoerr.ConflictingOperationInProgress, "%v; close it", shard.ErrCursorsHoldOrphans)
	}
	if donor := mg.shards.Shard(m.Donor); !donor.ReplicaSet.Electing() {
		return donor.Writable()
	}
	return nil
}
