package cluster

import (
	"slices"

	"github.com/shardarium/shardarium/router"
)

// A Profiler collects the operations that the cluster's routers serve.
type Profiler struct {
	cluster    *Cluster
	operations []router.Operation
}

// Profile starts to collect operations, with their filters and routes, until Stop.
func (c *Cluster) Profile() *Profiler {
	defer c.lock()()
	p := &Profiler{cluster: c}
	c.profilers = append(c.profilers, p)
	return p
}

// Stop ends the profile, and returns the operations in the order served.
func (p *Profiler) Stop() []router.Operation {
	defer p.cluster.lock()()
	p.cluster.profilers = slices.DeleteFunc(p.cluster.profilers, func(other *Profiler) bool { return other == p })
	return p.operations
}
