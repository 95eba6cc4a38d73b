package deployment

import (
	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
)

// Configure changes the cluster's settings.
func (d *Deployment) Configure(settings configserver.Settings) error {
	d.Scheduler.CountIdleRounds()
	return d.Config.Configure(settings)
}

// askPolicy runs a caller's policy without the lock. A look at the cluster meanwhile gets the policy's last plan.
func (d *Deployment) askPolicy(ns chunk.Namespace, snapshot balancer.Snapshot) (plan balancer.Plan) {
	if d.lock.inPolicy {
		return d.lastPlans[ns]
	}
	d.lock.inPolicy = true
	d.lock.mu.Unlock()
	defer func() { // also if it panics
		d.lock.mu.Lock()
		d.lock.inPolicy = false
		d.lock.policyEnded.Broadcast()
		if d.lastPlans == nil {
			d.lastPlans = map[chunk.Namespace]balancer.Plan{}
		}
		d.lastPlans[ns] = plan
	}()
	return d.options.Policy(snapshot)
}

// Plan returns what the balancer would do next with a collection. Like a round, it needs every replica set's primary.
func (d *Deployment) Plan(ns chunk.Namespace) (balancer.Plan, error) {
	if err := d.Config.Writable(); err != nil {
		return balancer.Plan{}, err
	}
	col, err := d.Config.Sharded(ns)
	if err != nil {
		return balancer.Plan{}, err
	}
	if err := d.Shards.Outage(); err != nil {
		return balancer.Plan{}, err
	}
	return d.Scheduler.Plan(col), nil
}
