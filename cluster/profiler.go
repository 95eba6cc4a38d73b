package cluster

// A Profiler collects the operations that the cluster's routers serve or refuse.
type Profiler struct {
	cluster    *Cluster
	operations []Operation
	stop       func()
}

// Profile starts to collect operations, with their filters, routes and errors, until Stop.
func (c *Cluster) Profile() *Profiler {
	defer c.lockToRead()()
	p := &Profiler{cluster: c}
	p.stop = c.router.mongos.Observe(func(op *Operation) { p.operations = append(p.operations, op.Clone()) })
	return p
}

// Stop ends the profile, and returns the operations in the order served.
func (p *Profiler) Stop() []Operation {
	defer p.cluster.lockToRead()()
	p.stop()
	return p.operations
}
