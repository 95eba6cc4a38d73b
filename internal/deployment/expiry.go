package deployment

import (
	"slices"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/store"
)

// monitorPeriod is how often MongoDB looks for expired documents.
const monitorPeriod = time.Minute

// The ttlMonitor makes a pass at each whole minute of the documents' clock. That clock may be an application's,
// so passes are not on the timeline. The latest one is made up for before anything else happens: when
// the lock is taken, and before each task. It deletes all that earlier ones would have, so idle time is free.
type ttlMonitor struct {
	collections []chunk.Namespace // those that may have a TTL index, in order; never changed in place
	lastPass    time.Time
}

// watchExpiry has the monitor look at a collection, if it has a TTL index.
func (d *Deployment) watchExpiry(ns chunk.Namespace) {
	at, watched := slices.BinarySearch(d.monitor.collections, ns)
	if watched || !d.hasTTL(ns) {
		return
	}
	if len(d.monitor.collections) == 0 {
		d.monitor.lastPass = d.DocumentTime().Truncate(monitorPeriod)
	}
	d.monitor.collections = slices.Insert(slices.Clip(d.monitor.collections), at, ns)
}

func (d *Deployment) hasTTL(ns chunk.Namespace) bool {
	return slices.ContainsFunc(d.Shards.Holders(ns), func(part *shard.Collection) bool {
		return slices.ContainsFunc(part.Data().Indexes(), store.IndexSpec.Expires)
	})
}

// expire makes the monitor's latest pass, unless it has been made.
func (d *Deployment) expire() {
	if len(d.monitor.collections) == 0 || d.lock.inPolicy {
		return
	}
	pass := d.DocumentTime().Truncate(monitorPeriod)
	if pass.Equal(d.monitor.lastPass) {
		return
	}
	d.monitor.lastPass = pass
	d.Shards.Oplog.SetWall(d.DocumentTime())
	var watched []chunk.Namespace
	for _, ns := range d.monitor.collections {
		if d.hasTTL(ns) {
			watched = append(watched, ns)
		}
		for _, part := range d.Shards.Holders(ns) {
			if part.Expire(pass) {
				_ = d.Wrote(ns, part) // it refuses only the config database's documents
			}
		}
	}
	d.monitor.collections = watched
}

// untilExpiry returns how long it is to the next pass that has work, or the limit if that is less.
func (d *Deployment) untilExpiry(limit time.Duration) time.Duration {
	now := d.DocumentTime()
	end := now.Add(limit)
	due := end
	for _, ns := range d.monitor.collections {
		for _, part := range d.Shards.Holders(ns) {
			due = part.NextExpiry(due)
		}
	}
	if due.Equal(end) {
		return limit
	}
	if !due.After(now) {
		due = now.Add(time.Nanosecond)
	}
	pass := due.Add(monitorPeriod - time.Nanosecond).Truncate(monitorPeriod)
	return min(pass.Sub(now), limit)
}

// suspendExpiry keeps the monitor out of a collection that has been copied, since the copy would bring back what it deleted.
func (d *Deployment) suspendExpiry(ns chunk.Namespace) (resume func()) {
	at, watched := slices.BinarySearch(d.monitor.collections, ns)
	if !watched {
		return func() {}
	}
	d.monitor.collections = slices.Concat(d.monitor.collections[:at], d.monitor.collections[at+1:])
	return func() {
		d.watchExpiry(ns)
		d.monitor.lastPass = time.Time{} // so that the pass which it missed is made up for
	}
}
