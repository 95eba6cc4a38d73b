package cluster

import (
	"cmp"
	"fmt"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/migration"
	"github.com/shardarium/shardarium/internal/option"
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
	_, err := c.moveChunk(ns, which, to, options, true)
	return err
}

// StartMoveChunk starts what MoveChunk does and returns at once, so that the caller can read,
// write or stop members between its phases.
func (c *Cluster) StartMoveChunk(ns string, which any, to ShardID, options ...MoveOptions) (*Migration, error) {
	return c.moveChunk(ns, which, to, options, false)
}

func (c *Cluster) moveChunk(ns string, which any, to ShardID, options []MoveOptions, wait bool) (*Migration, error) {
	which, err := marshalChunk(which)
	if err != nil {
		return nil, err
	}
	return c.migrate(ns, to, options, wait, func(col *configserver.Collection) (chunk.Range, error) {
		ch, err := col.FindChunk(which, configserver.MoveCodes)
		return ch.Range, err
	})
}

// MoveRange cuts a range out of one chunk and migrates it. If one of the bounds is nil, the range
// holds about one chunk size. MongoDB 5.0 cannot do this.
func (c *Cluster) MoveRange(ns string, bounds Bounds, to ShardID, options ...MoveOptions) error {
	if err := c.d.Release.CheckCommand("moveRange"); err != nil {
		return err
	}
	given, err := bounds.marshal()
	if err != nil {
		return err
	}
	_, err = c.migrate(ns, to, options, true, func(col *configserver.Collection) (chunk.Range, error) {
		return c.d.Migrations.RangeToMove(col, given)
	})
	return err
}

// migrate starts to move the range that choose returns and, with wait, advances the clock until that has ended.
func (c *Cluster) migrate(
	ns string, to ShardID, options []MoveOptions, wait bool, choose func(*configserver.Collection) (chunk.Range, error),
) (*Migration, error) {
	o, err := option.One(options)
	if err != nil {
		return nil, err
	}
	m := &migration.Migration{
		Namespace: Namespace(ns), Recipient: to, Reason: configserver.ByHand,
		ForceJumbo: o.ForceJumbo, WaitForDelete: o.WaitForDelete,
	}
	if wait {
		defer c.d.HoldOffTransactions(m.Namespace)()
	}
	var aborted error // kept apart from a refusal to start, which changeSharded may try again
	err = c.changeSharded(ns, func(col *configserver.Collection) (err error) {
		if m.Range, err = choose(col); err != nil {
			return err
		}
		if err := c.d.Migrations.StartByHand(col, m); err != nil || !wait {
			return err
		}
		c.d.Clock.RunWhile(m.UnderWay)
		aborted = m.Err
		return nil
	})
	if err = cmp.Or(err, aborted); err != nil {
		return nil, err
	}
	return &Migration{c, m}, nil
}

// A Migration is a handle on one that was started by hand.
type Migration struct {
	cluster *Cluster
	state   *migration.Migration
}

// Status tells the migration's phase, and why it aborted if it did.
func (m *Migration) Status() MigrationStatus {
	defer m.cluster.lockToRead()()
	return m.cluster.describeMigration(m.state)
}

// Step advances the clock to the end of the present phase, and returns the next. The error says why the
// migration aborted, or that its range cannot be deleted while the donor is down or a cursor reads it.
func (m *Migration) Step() (Phase, error) {
	defer m.cluster.lockToChange()()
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
	defer c.lockToRead()()
	return convertEach(c.d.Migrations.Active(), c.describeMigration)
}

func (c *Cluster) describeMigration(m *migration.Migration) MigrationStatus {
	return MigrationStatus{
		Namespace: m.Namespace, Range: m.Range, Donor: m.Donor, Recipient: m.Recipient,
		Reason: m.Reason, Phase: Phase(c.d.Migrations.PhaseOf(m)), Size: m.Size, Err: m.Err,
	}
}
