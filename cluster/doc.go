// Package cluster is a sharded MongoDB cluster in a Go value: a config server,
// shards, routers and a balancer.
//
// Make one with [New], shard a collection, and insert documents. A [Collection]'s
// methods have the names that the official driver uses, and a [Cluster]'s those of
// the shell's sh helpers. Each result carries its route.
//
// # Time
//
// The caller owns time. Reads and writes take none, unless they wait for a primary. [Cluster.Advance] and
// [Cluster.Settle] run the balancer's rounds, migrations, range deletion, merging
// and elections from one queue, so an idle year costs nothing. A method that waits
// for a migration, such as [Cluster.MoveChunk], advances the clock by as long as
// that takes. No goroutine outlives a call.
//
// The same options and calls give the same bytes on any number of cores.
// A Cluster is safe for concurrent use.
//
// # Limits
//
// Replica sets model availability only: there is no replication lag, and no write is
// rolled back. The query language is a subset of MongoDB's, and the rest is refused
// by name. Errors carry MongoDB's code; see [Error].
package cluster
