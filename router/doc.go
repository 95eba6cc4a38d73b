// Package router is mongos: it sends each operation to the shards that may hold
// its documents, and merges what they answer.
//
// A router reads a filter once, asks the shard key for the ranges that it allows,
// and looks those up in a cached routing table. The cache may be stale. Each
// request therefore carries the version that the router believes; a shard that
// knows better refuses, and the router refreshes and tries again. The shards do the
// work, and the router merges their cursors. Every result has a [Route] that says
// where the operation went and what it cost.
//
// [Target] works on any routing table. A [Router] is part of a cluster: get one,
// and its collections, from package cluster. Whatever takes or returns a type of an internal
// package is there for the rest of this module, as are the methods for sessions and kept cursors.
package router
