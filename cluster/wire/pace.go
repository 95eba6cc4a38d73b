package wire

import (
	"context"
	"time"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/deployment"
)

// DefaultPace is fast enough for the balancer to settle in moments: 15 virtual minutes take about a second.
const DefaultPace = 1000

// MaxPace is the fastest that Pace runs.
const MaxPace = 1_000_000

const (
	paceTick = 5 * time.Millisecond
	// A cluster with more to do than the machine can keep up with falls behind, and does not lock clients out.
	longestTick = 100 * time.Millisecond
)

// Pace advances the cluster's clock so many times faster than the wall clock, until ctx ends.
// The pace never reaches documents: unless the cluster has an Options.Clock, they follow the wall clock from now on.
func Pace(ctx context.Context, c *cluster.Cluster, times float64) {
	d := deployment.Of(c)
	d.FollowClock(time.Now)
	ticker := time.NewTicker(paceTick)
	defer ticker.Stop()
	for last := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			d.LockToChange()
			d.Clock.Advance(time.Duration(float64(min(now.Sub(last), longestTick)) * min(times, MaxPace)))
			d.Unlock()
			last = now
		}
	}
}
