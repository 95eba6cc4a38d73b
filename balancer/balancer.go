// Package balancer decides which chunks should move, and says why the rest stay.
//
// A [Policy] is a pure function: a [Snapshot] of one collection goes in, and a
// [Plan] for one round comes out. It moves nothing itself, so it can be asked
// about a cluster that was only made up. MongoDB's policies, [BySize] and
// [ByCount], share their priorities:
//
//  1. Cut chunks at zone bounds.
//  2. Empty the shards that are draining.
//  3. Bring chunks into their zones.
//  4. Even out each zone, and then the chunks outside every zone.
//
// A shard joins at most one migration a round. A donor gives its lowest chunk
// that is not flagged jumbo, whatever its size. The cost of a plan grows with the
// shards and zones, and only with the logarithm of the number of chunks. With a
// [Ledger] and no zones, it grows only with the shards that move.
package balancer

import (
	"github.com/shardarium/shardarium/chunk"
)

// A Shard is what the balancer knows of one shard.
type Shard struct {
	Name     chunk.ShardID
	Zones    []string
	Draining bool
	Busy     bool  // already in a migration this round
	Bytes    int64 // of this collection, without orphans
}

// A Snapshot is the state of one collection at the start of a round. A policy must not change it.
type Snapshot struct {
	Table     *chunk.Table
	Zones     *chunk.Zones // may be nil
	Shards    []Shard
	ChunkSize int64  // in bytes
	Seed      uint64 // breaks ties between shards

	ledger *Ledger // that it came from, if any
}

// A Policy plans one round for one collection.
type Policy func(Snapshot) Plan

// BySize is the policy of MongoDB 8.0. It evens out bytes, and acts once the
// fullest shard has three chunk sizes more than the emptiest. A shard's bytes
// count whichever zone they are in.
func BySize(s Snapshot) Plan { return plan(s, inBytes, (*round).evenBytes) }

// ByCount is the policy of MongoDB 5.0. It evens out the number of chunks, however
// much they hold, and acts while one shard is above the rounded mean and another below.
func ByCount(s Snapshot) Plan { return plan(s, inChunks, (*round).evenCounts) }

// TopChunkRecipient returns where MongoDB 5.0 sends the outermost chunk that an
// automatic split has just made: to the shard with the fewest chunks that the
// chunk's zone allows. It reports false if the chunk should stay.
func TopChunkRecipient(s Snapshot, c chunk.Chunk) (chunk.ShardID, bool) {
	if s.Table == nil {
		return "", false
	}
	r := newRound(s, inChunks)
	if to := r.recipient(s.Zones.Of(c.Range)); to != nil && to.Name != c.Shard {
		return to.Name, true
	}
	return "", false
}
