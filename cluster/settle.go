package cluster

import (
	"context"
	"fmt"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/shardkey"
)

// Settle advances the clock until the balancer rests and no migration, range deletion or election is left.
// It fails if the balancer goes in circles, if its migrations keep failing, or if a replica set is down.
func (c *Cluster) Settle() error { return c.SettleContext(context.Background()) }

// SettleContext is Settle, which stops early with the context's error once that is done.
func (c *Cluster) SettleContext(ctx context.Context) error {
	defer c.lock()()
	b := &c.balancing
	b.attempts, b.circling = map[attempt]int{}, nil
	defer func() { b.attempts = nil }()
	c.runWhile(func() bool {
		return b.circling == nil && ctx.Err() == nil && (b.scheduled || b.deletions+b.topChunkMoves+len(c.migrations) > 0 || c.electing())
	})
	if err := ctx.Err(); err != nil {
		return err
	}
	if b.circling != nil || !c.settings.Balancer {
		return b.circling
	}
	if err := c.outage(); err != nil {
		return fmt.Errorf("the balancer cannot run: %w", err)
	}
	for _, col := range c.sortedCollections() {
		if col.failures >= maxFailures && !col.settings.NoBalance {
			return fmt.Errorf("the balancer keeps failing on %s: %w", col.ns, col.lastError)
		}
	}
	return nil
}

// An attempt names the place in a collection at which the balancer moved or split.
type attempt struct {
	ns  Namespace
	key string
}

// noteAttempt finds circles. On its way to rest, the balancer has no cause to handle
// one place more often than a few times for each shard.
func (c *Cluster) noteAttempt(col *collection, key shardkey.Key) {
	b := &c.balancing
	if b.attempts == nil {
		return
	}
	place := attempt{col.ns, key.Ordered()}
	if b.attempts[place]++; b.attempts[place] > 4*len(c.shards)+10*maxFailures {
		b.circling = mongoerr.New(mongoerr.OperationFailed, "the balancer goes in circles: it has tried the chunk of %s at %s %d times", col.ns, key, b.attempts[place])
	}
}
