package scheduler

import (
	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/shardkey"
)

const defragmenting balancer.Reason = "defragmentingChunks"

// A chunk under a quarter of the chunk size is small enough to be moved only so that it can be merged.
const smallChunksPerChunkSize = 4

// defragment takes a collection's turn in a round, in place of balancing. It merges the neighbours on each shard, and
// then sends the next small chunk to a neighbour's shard, where the next turn merges it. When none is left it ends.
func (s *Scheduler) defragment(col *configserver.Collection, state *collection) {
	s.Migrations.MergeRuns(col, "", s.Clock.Now(), "the collection is being defragmented")
	move, found := s.nextSmallChunk(col, state.defragmented)
	if !found {
		state.defragmented = shardkey.Key{}
		done := col.Settings
		done.Defragment = false
		_ = s.Config.ConfigureCollection(col, done) // the other settings were valid
		return
	}
	s.markDirty(state)
	if s.Migrations.Of(move.Chunk.Shard) == nil && s.Migrations.Of(move.To) == nil {
		state.defragmented = move.Chunk.Max // one that fails to move stays
		s.noteRefusal(state, s.startMove(col, move))
	}
}

// nextSmallChunk finds the first from a key on that has a neighbour to join: in its zone, on a shard that may take it.
func (s *Scheduler) nextSmallChunk(col *configserver.Collection, from shardkey.Key) (balancer.Move, bool) {
	zones, small := s.Config.Zones(col.Namespace), s.Config.ChunkSize(col)/smallChunksPerChunkSize
	if from.IsZero() {
		from = col.Key().Min()
	}
	var below chunk.Chunk
	for ch := range col.Table.Overlapping(chunk.Range{Min: from, Max: col.Key().Max()}) {
		if !ch.Jumbo && s.Shards.On(ch.Shard, col.Namespace).Data().SizeOf(ch.Range).Bytes < small {
			for _, neighbour := range []chunk.Chunk{below, col.Table.Find(ch.Max)} {
				joins := neighbour.Shard != ch.Shard && !neighbour.Jumbo && zones.Of(neighbour.Range) == zones.Of(ch.Range)
				if joins && s.Config.CheckRecipient(neighbour.Shard) == nil {
					return balancer.Move{Chunk: ch, To: neighbour.Shard, Reason: defragmenting}, true
				}
			}
		}
		below = ch
	}
	return balancer.Move{}, false
}
