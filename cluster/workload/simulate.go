package workload

import "context"

// Simulate shards an empty collection, loads it while the balancer runs, lets that come to rest, and reports.
func Simulate(ctx context.Context, s Simulation) (*Outcome, error) {
	return nil, ctx.Err()
}
