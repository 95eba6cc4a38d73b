package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// A Phase is a stage of a migration. Reads and writes go on in all of them.
type Phase int

// The phases, in order. A migration can abort in the first three.
const (
	Cloning       Phase = iota // the recipient copies the range
	CatchingUp                 // it applies the writes made meanwhile
	Committing                 // it has acknowledged everything; the config server is to record the new owner
	DeletingRange              // committed; the donor's copies are orphans
	Done
	Aborted
)

// String names the phase in words, such as "catching up".
func (p Phase) String() string {
	if p < Cloning || p > Aborted {
		return fmt.Sprintf("Phase(%d)", int(p))
	}
	return [...]string{"cloning", "catching up", "committing", "deleting the range", "done", "aborted"}[p]
}

// Each of the first three phases takes this long, and the clone longer by its bytes.
const phaseOverhead = 100 * time.Millisecond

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

type migration struct {
	MigrationStatus
	MoveOptions
	id      int
	inRound bool // the balancer's round waits for it
	// changed numbers the _ids that the donor has written since the last transfer, each as its type and bytes.
	changed map[string]int
}

func (m *migration) underWay() bool { return m.Phase < DeletingRange }

func (m *migration) event(kind EventKind) Event {
	return Event{Kind: kind, Namespace: m.Namespace, Range: m.Range, Shard: m.Donor, To: m.Recipient, Size: m.Size, Reason: m.Reason, Err: m.Err}
}

// Migrations lists those that have started and have neither committed nor aborted.
func (c *Cluster) Migrations() []MigrationStatus {
	defer c.lock()()
	return c.describeMigrations()
}

func (c *Cluster) describeMigrations() (all []MigrationStatus) {
	for _, id := range slices.Sorted(maps.Keys(c.migrations)) {
		all = append(all, c.migrations[id].MigrationStatus)
	}
	return all
}

func (c *Cluster) copyTime(bytes int64) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(float64(bytes)/float64(c.options.MigrationRate)*float64(time.Second), float64(century)))
}

// startMigration begins the clone. An error means that the migration never began, or has aborted already.
func (c *Cluster) startMigration(col *collection, m *migration) error {
	recipient, err := c.recipient(m.Recipient)
	if err != nil {
		return err
	}
	donor := c.shardByID[m.Donor]
	if err := cmp.Or(donor.reachable(), recipient.reachable(), donor.free(), recipient.free()); err != nil {
		return err
	}
	c.lastMoveID++
	m.id, donor.migration, recipient.migration = c.lastMoveID, c.lastMoveID, c.lastMoveID
	c.migrations[m.id] = m
	from, to := col.part(m.Donor), col.part(m.Recipient)
	if err := cmp.Or(m.checkSize(from), to.readyFor(m.Range)); err != nil {
		c.abort(m, err)
		return err
	}
	err = m.clone(from, to)
	c.emit(m.event(MigrationStarted))
	if err != nil {
		c.abort(m, err)
		return err
	}
	c.clock.after(phaseOverhead+c.copyTime(m.Size.Bytes), phaseEnd{m.id})
	return nil
}

func (s *shard) free() error {
	if s.migration == 0 {
		return nil
	}
	return mongoerr.New(mongoerr.ConflictingOperationInProgress, "%s is in another migration; wait for it, or stop the balancer first", s.name)
}

func (m *migration) checkSize(donor *part) error {
	most := donor.movable()
	if m.ForceJumbo || donor.contents().Count(m.Range, most+1) <= most {
		return nil
	}
	return mongoerr.New(mongoerr.ChunkTooBig, "%s holds more than the %d documents that a migration takes; split it, or force the move", m.Range, most)
}

func (p *part) movable() int64 {
	return p.col.cluster.rules.movableDocuments(p.held(), p.col.chunkSize())
}

// phaseEnd completes a migration's present phase.
type phaseEnd struct{ id int }

func (e phaseEnd) run(c *Cluster) {
	m := c.migrations[e.id]
	if m == nil {
		return // it has aborted
	}
	col := c.collections[m.Namespace]
	if m.Phase == Committing && c.configSet.election != 0 {
		c.clock.after(time.Second, e) // the donor retries the commit across an election
		return
	}
	if m.Phase > Cloning {
		if err := m.catchUp(col.part(m.Donor), col.part(m.Recipient)); err != nil {
			c.abort(m, err)
			return
		}
	}
	if m.Phase < Committing {
		m.Phase++
		c.clock.after(phaseOverhead, e)
	} else if err := c.commit(col, m); err != nil {
		c.abort(m, err)
	}
}

// interrupt handles the loss of a donor's or recipient's primary. A migration's state is in their
// memory, so it aborts, unless it is the recipient's and that has acknowledged everything.
func (c *Cluster) interrupt(m *migration, lost *replicaSet) {
	if m.Phase != Committing || lost.name != m.Recipient {
		c.abort(m, lost.reachable())
	}
}

func (c *Cluster) commit(col *collection, m *migration) error {
	_, refused := c.recipient(m.Recipient)
	if err := cmp.Or(c.configSet.reachable(), refused); err != nil {
		return err
	}
	had := col.table.Len()
	moved, err := col.table.Move(m.Range, m.Recipient, c.clock.now)
	if err != nil {
		return err
	}
	from, to := col.part(m.Donor), col.part(m.Recipient)
	m.handOver(from, to)
	from.counts.Donated += m.Size.Bytes
	to.counts.Received += m.Size.Bytes
	col.totals.Splits += col.table.Len() - had
	col.totals.Migrations++
	col.totals.Migrated = col.totals.Migrated.Add(m.Size)
	col.arrived(moved, m.Size)

	e := m.event(MigrationCommitted)
	e.Chunks = []chunk.Chunk{moved}
	c.emit(e)
	m.Phase = DeletingRange
	delay := max(c.options.OrphanDelay, 0)
	if m.WaitForDelete {
		delay = 0
	}
	from.orphan(m, delay)
	c.finish(col, m)
	c.reshaped(col)
	return nil
}

func (c *Cluster) abort(m *migration, why error) {
	col := c.collections[m.Namespace]
	m.Phase, m.Err = Aborted, why
	col.totals.FailedMigrations++
	c.emit(m.event(MigrationAborted))
	if m.Size.Documents > 0 {
		col.part(m.Recipient).orphan(m, 0) // nobody has read them, so they need not linger
	}
	c.finish(col, m)
}

func (c *Cluster) finish(col *collection, m *migration) {
	delete(c.migrations, m.id)
	m.changed = nil
	c.shardByID[m.Donor].migration, c.shardByID[m.Recipient].migration = 0, 0
	if m.inRound {
		c.roundLosesMigration(col, m.Err)
	}
}

func (c *Cluster) abortMigrationsOf(col *collection, reason string) {
	for _, id := range slices.Sorted(maps.Keys(c.migrations)) {
		if m := c.migrations[id]; c.collections[m.Namespace] == col { // a draft of the same name has none
			c.abort(m, mongoerr.New(mongoerr.ConflictingOperationInProgress, "%s", reason))
		}
	}
}
