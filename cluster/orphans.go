package cluster

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// An orphanRange holds documents that a shard stores and does not own: a donor's
// after a commit, or a recipient's after an abort.
type orphanRange struct {
	chunk.Range
	due   time.Time
	cause *migration
}

// orphan arranges for the shard's copy of a migration's range to be deleted.
func (p *part) orphan(m *migration, delay time.Duration) {
	c := p.col.cluster
	if p.col.sample != nil {
		m.cleanedUp() // a scaled collection has no documents to leave behind
		return
	}
	p.orphans = append(p.orphans, orphanRange{m.Range, c.clock.now.Add(delay), m})
	if delay == 0 {
		p.deleteDueOrphans()
		return
	}
	c.balancing.deletions++
	c.clock.after(delay, rangeDeletion{p.col.ns, p.shard.name})
}

func (m *migration) cleanedUp() {
	if m.Phase == DeletingRange {
		m.Phase = Done
	}
}

type rangeDeletion struct {
	ns    Namespace
	shard ShardID
}

func (d rangeDeletion) run(c *Cluster) {
	c.balancing.deletions--
	if col := c.collections[d.ns]; col != nil && col.parts[d.shard] != nil {
		col.parts[d.shard].deleteDueOrphans()
	}
}

// deleteDueOrphans does nothing without a primary. The next election calls it again.
func (p *part) deleteDueOrphans() {
	c := p.col.cluster
	if p.shard.primary == NoPrimary {
		return
	}
	p.orphans = slices.DeleteFunc(p.orphans, func(o orphanRange) bool {
		if o.due.After(c.clock.now) {
			return false
		}
		gone := p.docs.DeleteRange(o.Range)
		p.unowned = p.unowned.Sub(gone)
		p.col.discarded += gone.Bytes
		o.cause.cleanedUp()
		if p.col.failures > 0 && o.cause.Phase == Done {
			c.wake(p.col) // the donor's orphans may have held an _id that a migration brought
		}
		c.emit(Event{Kind: RangeDeleted, Namespace: p.col.ns, Range: o.Range, Shard: p.shard.name, Size: gone, Reason: "the shard does not own it"})
		return true
	})
	p.col.reclaim()
}

// forgetOrphans is for a part that is about to go as a whole.
func (p *part) forgetOrphans() {
	for _, o := range p.orphans {
		o.cause.cleanedUp()
	}
}

// MongoDB's recipient waits so long for its orphans in a range to go.
const orphanWait = 10 * time.Second

var errOrphansPending = errors.New("the range's old copies are still to be deleted")

// readyFor refuses a range while the shard holds orphans in it. If they
// are due within the time that MongoDB would wait, it deletes them now.
func (p *part) readyFor(r chunk.Range) error {
	now, early := p.col.cluster.clock.now, false
	for _, o := range p.orphans {
		if wait := o.due.Sub(now); o.Overlaps(r) && wait > orphanWait {
			return fmt.Errorf("%w: %w", errOrphansPending,
				mongoerr.New(mongoerr.OperationFailed, "%s can take %s in %v", p.shard.name, r, wait.Round(time.Second)))
		}
	}
	for i, o := range p.orphans {
		if o.Overlaps(r) {
			p.orphans[i].due, early = now, true
		}
	}
	if early {
		p.deleteDueOrphans()
	}
	return nil
}
