package shard

import (
	"time"

	"github.com/shardarium/shardarium/internal/replicaset"
)

// Expire deletes the shard's own documents whose time is up by a TTL index, and reports whether there were any.
// Like any write, that needs a primary. Orphans are left to range deletion.
func (c *Collection) Expire(now time.Time) (deleted bool) {
	current := c.set.placementOf(c.ns).VersionOf(c.Shard())
	if _, err := c.set.Connect(c.Shard(), c.ns, current, replicaset.Primary); err != nil || c.Store() == nil {
		return false
	}
	for _, query := range c.Store().Expired(now) {
		matches, _ := c.findToWrite(&Write{Query: query}, &Written{}) // a comparison of dates cannot fail
		for _, m := range matches {
			// A document that a transaction holds is found again by the next pass.
			deleted = c.delete(m) == nil || deleted
		}
	}
	return deleted
}

// NextExpiry returns when Expire will next have work, if that is before the limit, and otherwise the limit.
func (c *Collection) NextExpiry(limit time.Time) time.Time {
	if c.Store() == nil || c.shard.Writable() != nil {
		return limit
	}
	return c.Store().NextExpiry(limit)
}
