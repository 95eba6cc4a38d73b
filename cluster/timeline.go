package cluster

import (
	"time"

	"github.com/google/btree"
)

// A task is something that the cluster does later. Tasks are plain values that
// name what they act on, so that a fork can share them.
type task interface{ run(c *Cluster) }

type appointment struct {
	at     time.Time
	serial uint64 // keeps the tasks of one instant in the order they were made
	task   task
}

// A timeline is the virtual clock and its queue of tasks.
type timeline struct {
	now    time.Time
	serial uint64
	queue  *btree.BTreeG[appointment]
}

func newTimeline(start time.Time) timeline {
	earlier := func(a, b appointment) bool {
		if order := a.at.Compare(b.at); order != 0 {
			return order < 0
		}
		return a.serial < b.serial
	}
	return timeline{now: start, queue: btree.NewG(8, earlier)}
}

func (t *timeline) after(delay time.Duration, task task) {
	t.serial++
	t.queue.ReplaceOrInsert(appointment{t.now.Add(delay), t.serial, task})
}

// Now reads the virtual clock.
func (c *Cluster) Now() time.Time {
	defer c.lock()()
	return c.clock.now
}

// Advance lets virtual time pass, and does all that falls due in it. Time does not run backwards.
func (c *Cluster) Advance(d time.Duration) {
	defer c.lock()()
	c.advance(d)
}

func (c *Cluster) advance(d time.Duration) {
	end := c.clock.now.Add(max(d, 0))
	c.runWhile(func() bool {
		next, _ := c.clock.queue.Min()
		return !next.at.After(end)
	})
	c.clock.now = end
}

// runWhile runs tasks in order for as long as the condition holds and there are any.
func (c *Cluster) runWhile(condition func() bool) {
	for c.clock.queue.Len() > 0 && condition() {
		next, _ := c.clock.queue.DeleteMin()
		c.clock.now = next.at
		next.task.run(c)
	}
}
