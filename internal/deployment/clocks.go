package deployment

import (
	"time"
)

// A cluster has two clocks. Its own is the timeline. Documents have another, which $currentDate, $$NOW and generated
// ids follow: the same, or else an application's, so that what it writes agrees with the time that it reads itself.
type documentClock struct {
	read  func() time.Time
	ahead time.Duration // what was advanced by hand
}

// FollowClock makes documents follow an application's clock, unless they follow one already. It needs no lock.
func (d *Deployment) FollowClock(read func() time.Time) {
	d.documentClock.CompareAndSwap(nil, &documentClock{read: read})
}

// ApplicationTime reads the application's clock, if documents follow one. It needs no lock.
func (d *Deployment) ApplicationTime() (time.Time, bool) {
	clock := d.documentClock.Load()
	if clock == nil {
		return time.Time{}, false
	}
	return clock.read().Add(clock.ahead), true
}

// DocumentTime reads the documents' clock.
func (d *Deployment) DocumentTime() time.Time {
	if now, ok := d.ApplicationTime(); ok {
		return now
	}
	return d.Clock.Now()
}

// Advance lets time pass on both clocks.
func (d *Deployment) Advance(by time.Duration) {
	// It stops wherever documents expire, so that the balancer and change streams learn of that in time.
	for {
		step := d.untilExpiry(max(by, 0))
		d.advance(step)
		d.expire()
		by -= step
		if by <= 0 {
			return
		}
	}
}

func (d *Deployment) advance(by time.Duration) {
	if clock := d.documentClock.Load(); clock != nil {
		d.documentClock.Store(&documentClock{clock.read, clock.ahead + by})
	}
	d.Clock.Advance(by)
	d.Transactions.Expire()
}

// PeekTime is DocumentTime for a caller without the lock, that must not wait behind a long operation.
// If the clock is out of reach, it gives the time at which the cluster began.
func (d *Deployment) PeekTime() time.Time {
	if now, ok := d.ApplicationTime(); ok {
		return now
	}
	if !d.lock.mu.TryLock() {
		return d.options.Start
	}
	defer d.Unlock()
	return d.Clock.Now()
}
