package cluster

import (
	"context"
	"time"
)

// Now reads the cluster's virtual clock.
func (c *Cluster) Now() time.Time {
	defer c.lockToRead()()
	return c.d.Clock.Now()
}

// Advance lets time pass, and does all that falls due in it. Time does not run backwards.
// The documents' clock moves by as much; see Options.Clock.
func (c *Cluster) Advance(d time.Duration) {
	defer c.lockToChange()()
	c.d.Advance(d)
}

// Settle advances the cluster's clock until the balancer rests and no migration, range deletion or election is left.
// It fails if the balancer goes in circles, if its migrations keep failing, or if a replica set is down.
func (c *Cluster) Settle() error { return c.SettleContext(context.Background()) }

// SettleContext is Settle, which stops early with the context's error once that is done.
func (c *Cluster) SettleContext(ctx context.Context) error {
	defer c.lockToChange()()
	return c.d.Scheduler.Settle(ctx)
}
