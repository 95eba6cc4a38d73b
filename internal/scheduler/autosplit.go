package scheduler

import (
	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/migration"
)

// MongoDB 5.0 checks a chunk for a split each time that a fifth of the chunk size has been written to it.
const splitChecksPerChunkSize = 5

func (s *Scheduler) documentWritten(ns chunk.Namespace, shardKey []byte, bytes int64) {
	if s.Config.Settings().AutoSplit {
		col := s.Config.Collection(ns)
		s.ChunkGrew(col, col.Table.Locate(shardKey), bytes)
	}
}

// chunkArrived counts migrated bytes, which start no check.
func (s *Scheduler) chunkArrived(commit *configserver.Event) {
	if s.Config.Settings().AutoSplit {
		s.state(commit.Namespace).setWritten(commit.Range, commit.Size.Bytes)
	}
}

func (c *collection) setWritten(r chunk.Range, bytes int64) {
	if c.written == nil {
		c.written = map[string]int64{}
	}
	c.written[r.Min.Ordered()] = bytes
}

// UntilSplitCheck returns how many more bytes a chunk takes without a check.
func (s *Scheduler) UntilSplitCheck(col *configserver.Collection, ch chunk.Chunk) int64 {
	return s.Config.ChunkSize(col)/splitChecksPerChunkSize - s.state(col.Namespace).written[ch.Min.Ordered()]
}

// ChunkGrew is the auto-splitter. A split that cannot be made now is left for the next check.
func (s *Scheduler) ChunkGrew(col *configserver.Collection, ch chunk.Chunk, bytes int64) {
	state := s.state(col.Namespace)
	chunkSize := s.Config.ChunkSize(col)
	bytes += state.written[ch.Min.Ordered()]
	if bytes <= chunkSize/splitChecksPerChunkSize {
		state.setWritten(ch.Range, bytes)
		return
	}
	delete(state.written, ch.Min.Ordered())
	if !s.Config.ReplicaSet.HasPrimary() {
		return
	}
	part := s.Shards.On(ch.Shard, col.Namespace)
	points, top := chunk.AutoSplitPoints(part.Data(), col.Key(), ch.Range, part.Held(), chunkSize)
	if len(points) == 0 || s.Migrations.Split(col, ch, points, "it has grown") != nil {
		return
	}
	if !top.Min.IsZero() && s.Config.Settings().Balancer {
		s.topChunkMoves++
		s.Clock.After(0, topChunkMove{col.Namespace, top})
	}
}

// A topChunkMove sends away the outermost chunk that a split has just made, since a rising or falling key will fill it next.
type topChunkMove struct {
	ns  chunk.Namespace
	top chunk.Range
}

func (t topChunkMove) Run(s *Scheduler) {
	s.topChunkMoves--
	col := s.Config.Collection(t.ns)
	if col == nil || !s.mayMove(col) || !s.Config.Settings().Balancer || !s.inWindow() || s.Shards.Outage() != nil {
		return
	}
	ch := col.Table.Find(t.top.Min)
	if !ch.Equal(t.top) {
		return
	}
	if to, ok := balancer.TopChunkRecipient(s.snapshot(col, s.Random.Uint64()), ch); ok {
		// MongoDB tries once, and a failure is only logged.
		_ = s.Migrations.Start(&migration.Migration{
			Namespace: t.ns, Range: ch.Range, Donor: ch.Shard, Recipient: to, Reason: "it is the new top chunk",
		})
	}
}
