// Package clustertest puts a simulated sharded cluster into a Go test.
//
// # Testing code that uses the driver
//
// [New] returns a real *mongo.Client, connected in process, and the cluster behind it.
// Assertions such as [AssertSingleShard] and [AssertTargeted] say what the code under
// test did to that cluster. Time passes only when the test advances it.
//
// [Audit] shards a cluster as a cluster file says, and fails the test with a report of what sharding does to the
// code under test; [StartAudit] does so for a whole package. [URI] is for code that makes its own client.
//
// # Property tests
//
// A [Machine] is a ready state machine for pgregory.net/rapid. It reads and writes,
// splits and moves chunks, drains shards and stops members, and after each step holds
// the cluster against a plain unsharded model. Add your application's actions and checks
// to it, or your own balancer policy. A failure shrinks to a short history:
//
//	rapid.Check(t, clustertest.Machine{Setup: func(t *rapid.T, s *clustertest.State) {
//		app := newApp(s.Cluster())
//		s.AddAction(func(t *rapid.T) { ... })
//		s.AddCheck(func(t *rapid.T) { ... })
//	}}.Run)
//
// Its generators work on their own too: [Keys], [Values], [Documents], [Filters],
// [Topologies], [Zones] and [Faults].
package clustertest
