package cluster

import (
	"cmp"
	"fmt"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/migration"
)

// MoveOptions apply to a migration that is asked for by hand.
type MoveOptions struct {
	// ForceJumbo moves a range however big it is.
	ForceJumbo bool
	// WaitForDelete deletes the donor's copy at once, where it would linger as orphans.
	WaitForDelete bool
}

// MoveChunk migrates a chunk, and advances the clock until that commits or aborts.
// Except on 5.0, it ignores zones. See [Bounds] for the ways to say which chunk.
func (c *Cluster) MoveChunk(ns string, which any, to ShardID, options ...MoveOptions) error {
	defer c.d.HoldOffTransactions(Namespace(ns))()
	_, err := c.moveChunk(ns, which, to, options, true)
	return err
}

// StartMoveChunk starts what MoveChunk does and returns at once, so that the caller can read,
// write or stop members between its phases.
func (c *Cluster) StartMoveChunk(ns string, which any, to ShardID, options ...MoveOptions) (*Migration, error) {
	return c.moveChunk(ns, which, to, options, false)
}

func (c *Cluster) moveChunk(ns string, which any, to ShardID, options []MoveOptions, wait bool) (*Migration, error) {
	m, err := c.newMigration(ns, to, options)
	if err != nil {
		return nil, err
	}
	err = c.changeChunk(ns, which, configserver.MoveCodes, func(col *configserver.Collection, ch chunk.Chunk) error {
		return m.start(col, ch.Range, wait)
	})
	if err = cmp.Or(err, m.failure); err != nil {
		return nil, err
	}
	return m, nil
}

// MoveRange cuts a range out of one chunk and migrates it. If one of the bounds is nil, the range
// holds about one chunk size. MongoDB 5.0 cannot do this.
func (c *Cluster) MoveRange(ns string, bounds Bounds, to ShardID, options ...MoveOptions) error {
	if err := c.d.Release.CheckCommand("moveRange"); err != nil {
		return err
	}
	m, err := c.newMigration(ns, to, options)
	if err != nil {
		return err
	}
	given, err := bounds.marshal()
	if err != nil {
		return err
	}
	defer c.d.HoldOffTransactions(Namespace(ns))()
	err = c.changeSharded(ns, func(col *configserver.Collection) error {
		r, err := c.d.Migrations.RangeToMove(col, given)
		if err != nil {
			return err
		}
		return m.start(col, r, true)
	})
	return cmp.Or(err, m.failure)
}

// A Migration is a handle on one that was started by hand.
type Migration struct {
	cluster *Cluster
	state   *migration.Migration
	// failure is why it aborted while the caller waited. It is kept apart from a refusal to start, which may be tried again.
	failure error
}

func (c *Cluster) newMigration(ns string, to ShardID, options []MoveOptions) (*Migration, error) {
	return withOptions(options, func(o MoveOptions) (*Migration, error) {
		return &Migration{cluster: c, state: &migration.Migration{
			Namespace: Namespace(ns), Recipient: to, Reason: configserver.ByHand,
			ForceJumbo: o.ForceJumbo, WaitForDelete: o.WaitForDelete,
		}}, nil
	})
}

func (m *Migration) start(col *configserver.Collection, r chunk.Range, wait bool) error {
	d := m.cluster.d
	m.state.Range = r
	if err := d.Migrations.StartByHand(col, m.state); err != nil || !wait {
		return err
	}
	d.Clock.RunWhile(m.state.UnderWay)
	m.failure = m.state.Err
	return nil
}

// Status tells the migration's phase, and why it aborted if it did.
func (m *Migration) Status() MigrationStatus {
	defer m.cluster.look()()
	return m.cluster.describeMigration(m.state)
}

// Step advances the clock to the end of the present phase, and returns the next. The error says why the
// migration aborted, or that its range cannot be deleted while the donor is down or a cursor reads it.
func (m *Migration) Step() (Phase, error) {
	defer m.cluster.lock()()
	phase, err := m.cluster.d.Migrations.Step(m.state)
	return Phase(phase), err
}

// A Phase is a stage of a migration. Reads and writes go on in all of them.
type Phase int

// The phases, in order. A migration can abort in the first three.
const (
	Cloning       = Phase(migration.Cloning)       // the recipient copies the range
	CatchingUp    = Phase(migration.CatchingUp)    // it applies the writes made meanwhile
	Committing    = Phase(migration.Committing)    // it has acknowledged everything; the config server is to record the new owner
	DeletingRange = Phase(migration.DeletingRange) // committed; the donor's copies are orphans
	Done          = Phase(migration.Done)
	Aborted       = Phase(migration.Aborted)
)

// String names the phase in words, such as "catching up".
func (p Phase) String() string {
	if p < Cloning || p > Aborted {
		return fmt.Sprintf("Phase(%d)", int(p))
	}
	return [...]string{"cloning", "catching up", "committing", "deleting the range", "done", "aborted"}[p]
}

// A MigrationStatus describes one migration.
type MigrationStatus struct {
	Namespace        Namespace
	Range            chunk.Range
	Donor, Recipient ShardID
	Reason           string
	Phase            Phase
	// Size is what the recipient has been sent.
	Size chunk.Size
	// Err says why it aborted.
	Err error
}

// String prints the range, its two shards, the phase and the reason on one line.
func (m MigrationStatus) String() string {
	return fmt.Sprintf("%s %s from %s to %s: %s (%s)", m.Namespace, m.Range, m.Donor, m.Recipient, m.Phase, m.Reason)
}

// Migrations lists those that have started and have neither committed nor aborted.
func (c *Cluster) Migrations() []MigrationStatus {
	defer c.look()()
	return convertEach(c.d.Migrations.Active(), c.describeMigration)
}

func (c *Cluster) describeMigration(m *migration.Migration) MigrationStatus {
	return MigrationStatus{
		Namespace: m.Namespace, Range: m.Range, Donor: m.Donor, Recipient: m.Recipient,
		Reason: m.Reason, Phase: Phase(c.d.Migrations.PhaseOf(m)), Size: m.Size, Err: m.Err,
	}
}
