// Package timeline is virtual time: a clock, and a queue of tasks that run as it is advanced.
//
// Nothing happens in the background. The clock jumps from one task to the next, so an idle year costs nothing.
package timeline

import (
	"time"

	"github.com/google/btree"
)

// A Task is something to do later. It is a plain value that names what it acts on and points at nothing
// that changes, so that a clone of the timeline can share it.
type Task any

type entry struct {
	at     time.Time
	serial uint64 // keeps the tasks of one instant in the order in which they were added
	task   Task
}

func earlier(a, b entry) bool {
	if order := a.at.Compare(b.at); order != 0 {
		return order < 0
	}
	return a.serial < b.serial
}

// A Timeline is the virtual clock and its queue.
type Timeline struct {
	now    time.Time
	serial uint64
	queue  *btree.BTreeG[entry]
	run    func(Task)
}

// New returns a timeline that hands each task to run when it is due.
func New(start time.Time, run func(Task)) *Timeline {
	return &Timeline{now: start, queue: btree.NewG(8, earlier), run: run}
}

// Clone returns an independent timeline with the same tasks to come.
func (t *Timeline) Clone(run func(Task)) *Timeline {
	return &Timeline{now: t.now, serial: t.serial, queue: t.queue.Clone(), run: run}
}

// Now reads the clock.
func (t *Timeline) Now() time.Time { return t.now }

// After queues a task.
func (t *Timeline) After(delay time.Duration, task Task) {
	t.serial++
	t.queue.ReplaceOrInsert(entry{t.now.Add(delay), t.serial, task})
}

// Advance lets time pass, and runs all that falls due in it. Time does not run backwards.
func (t *Timeline) Advance(d time.Duration) {
	t.Await(t.now.Add(max(d, 0)), func() bool { return false })
}

// Await lets time pass until the condition holds, and reports whether it did by the deadline.
func (t *Timeline) Await(deadline time.Time, condition func() bool) bool {
	t.RunWhile(func() bool {
		next, _ := t.queue.Min()
		return !next.at.After(deadline) && !condition()
	})
	if condition() {
		return true
	}
	if deadline.After(t.now) {
		t.now = deadline
	}
	return false
}

// RunWhile runs tasks in order for as long as the condition holds and there are any.
func (t *Timeline) RunWhile(condition func() bool) {
	for t.queue.Len() > 0 && condition() {
		next, _ := t.queue.DeleteMin()
		t.now = next.at
		t.run(next.task)
	}
}
