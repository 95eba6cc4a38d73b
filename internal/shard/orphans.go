package shard

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// An orphanRange holds documents that a shard stores and does not own: a donor's after a commit,
// or a recipient's after an abort.
type orphanRange struct {
	chunk.Range
	size      chunk.Size
	due       time.Time
	migration int
	// Cursors from before this generation may still read the range, and so hold its deletion back.
	generation int
	reason     string
}

// Why a shard deletes a range.
const (
	Donated   = "the shard does not own it"
	abandoned = "its migration aborted"
)

// A RangeDeletion is the task of deleting the orphans that are due on one shard.
type RangeDeletion struct {
	ns    chunk.Namespace
	shard chunk.ShardID
}

// Run does the task.
func (d RangeDeletion) Run(set *Set) {
	set.deletions--
	if c := set.On(d.shard, d.ns); c != nil {
		c.deleteDueOrphans()
	}
}

// Deleting reports whether a range deletion is on the timeline.
func (set *Set) Deleting() bool { return set.deletions > 0 }

// ResumeDeletions deletes what fell due while a shard had no primary.
func (s *Shard) ResumeDeletions() {
	for _, ns := range slices.Sorted(maps.Keys(s.collections)) {
		s.collections[ns].deleteDueOrphans()
	}
}

// DeleteDonated arranges for the donor's copy of a range to be deleted after a delay.
func (c *Collection) DeleteDonated(migration int, r chunk.Range, size chunk.Size, delay time.Duration) {
	c.addOrphans(orphanRange{r, size, c.set.clock.Now().Add(delay), migration, c.generation, Donated})
	if delay == 0 {
		c.deleteDueOrphans()
	} else {
		c.deleteAfter(delay)
	}
}

// DeleteReceived deletes the copy that an aborted migration leaves. No cursor has seen it, so none holds it back.
func (c *Collection) DeleteReceived(migration int, r chunk.Range, size chunk.Size) {
	c.addOrphans(orphanRange{Range: r, size: size, due: c.set.clock.Now(), migration: migration, reason: abandoned})
	c.deleteDueOrphans()
}

func (c *Collection) addOrphans(o orphanRange) {
	c.orphans = slices.Insert(c.orphans, c.countDue(o.due), o)
}

// countDue returns how many ranges of orphans are due by a time. They are the first ones.
func (c *Collection) countDue(by time.Time) int {
	return sort.Search(len(c.orphans), func(i int) bool { return c.orphans[i].due.After(by) })
}

func (c *Collection) deleteAfter(delay time.Duration) {
	c.set.deletions++
	c.set.clock.After(delay, RangeDeletion{c.ns, c.Shard()})
}

// resumeDeletion queues the deletion of ranges that are overdue, and that no cursor holds back any more.
func (c *Collection) resumeDeletion() {
	due := c.orphans[:c.countDue(c.set.clock.Now())]
	if slices.ContainsFunc(due, func(o orphanRange) bool { return !c.cursorsHold(o) }) {
		c.deleteAfter(0)
	}
}

// HasOrphansOf reports whether the range of a migration is still to be deleted.
func (c *Collection) HasOrphansOf(migration int) bool {
	return slices.ContainsFunc(c.orphans, func(o orphanRange) bool { return o.migration == migration })
}

// CursorsHoldOrphansOf reports whether an open cursor keeps the range of a migration from being deleted.
func (c *Collection) CursorsHoldOrphansOf(migration int) bool {
	return slices.ContainsFunc(c.orphans, func(o orphanRange) bool { return o.migration == migration && c.cursorsHold(o) })
}

func (c *Collection) cursorsHold(o orphanRange) bool {
	for generation := range c.cursors {
		if generation < o.generation {
			return true
		}
	}
	return false
}

// deleteDueOrphans does nothing without a primary. The next election calls it again.
func (c *Collection) deleteDueOrphans() {
	if !c.shard.ReplicaSet.HasPrimary() {
		return
	}
	due := c.countDue(c.set.clock.Now())
	held := slices.DeleteFunc(c.orphans[:due], func(o orphanRange) bool {
		if c.cursorsHold(o) {
			return false
		}
		c.preserve()
		c.data.deleteRange(o.Range, o.size)
		c.unowned = c.unowned.Sub(o.size)
		c.discarded += o.size.Bytes
		c.set.config.Log(configserver.Event{
			Kind: configserver.RangeDeleted, Namespace: c.ns, Range: o.Range, Shard: c.Shard(), Size: o.size,
			Reason: o.reason,
		})
		return true
	})
	c.orphans = c.orphans[due-len(held):] // so that the many which are not due need not move
	copy(c.orphans, held)
	c.Reclaim()
}

// MongoDB's recipient waits so long for its orphans in a range to go.
const orphanWait = 10 * time.Second

// ErrOrphansPending is why a shard cannot take a range back yet.
var ErrOrphansPending = errors.New("the range's old copies are still to be deleted")

// ErrCursorsHoldOrphans is why it cannot until a cursor is closed.
var ErrCursorsHoldOrphans = errors.New("an open cursor keeps the range's old copies from being deleted")

// ClearRange refuses a range while the shard holds orphans in it. If they are due within
// the time that MongoDB would wait, it deletes them now.
func (c *Collection) ClearRange(r chunk.Range) error {
	now := c.set.clock.Now()
	var overlapping []*orphanRange
	for i := range c.orphans {
		o := &c.orphans[i]
		if !o.Overlaps(r) {
			continue
		}
		if wait := o.due.Sub(now); wait > orphanWait {
			refusal := mongoerr.New(mongoerr.OperationFailed, "%s can take %s in %v", c.Shard(), r, wait.Round(time.Second))
			return fmt.Errorf("%w: %w", ErrOrphansPending, refusal)
		}
		if c.cursorsHold(*o) {
			refusal := mongoerr.New(mongoerr.OperationFailed, "%s can take %s once it is closed", c.Shard(), r)
			return fmt.Errorf("%w: %w", ErrCursorsHoldOrphans, refusal)
		}
		overlapping = append(overlapping, o)
	}
	for _, o := range overlapping {
		o.due = now
	}
	if overlapping != nil {
		slices.SortStableFunc(c.orphans, func(a, b orphanRange) int { return a.due.Compare(b.due) })
		c.deleteDueOrphans()
	}
	return nil
}
