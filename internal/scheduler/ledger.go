package scheduler

import (
	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/shard"
)

// A ledger has the shards' loads for the collection that was planned last. While that is
// planned again and again, as in a large simulation, a round costs only what has changed.
type ledger struct {
	*balancer.Ledger
	ns      chunk.Namespace
	table   *chunk.Table
	records []configserver.Shard // the config server replaces this list to change it
}

// WeighsBytes reports whether the policy may look at the shards' sizes, and not only at the table.
func (s *Scheduler) WeighsBytes() bool { return s.Release.BalancesBytes || s.Policy != nil }

// snapshot is valid until the next.
func (s *Scheduler) snapshot(col *configserver.Collection, seed uint64, busy ...chunk.ShardID) balancer.Snapshot {
	if !s.updateLedger(col) {
		s.openLedger(col)
	}
	snapshot := s.ledger.Snapshot(busy...)
	snapshot.Zones = s.Config.Zones(col.Namespace)
	snapshot.ChunkSize = s.Config.ChunkSize(col)
	snapshot.Seed = seed
	return snapshot
}

// updateLedger reports false if the ledger is of no use for the collection.
func (s *Scheduler) updateLedger(col *configserver.Collection) bool {
	l, records := &s.ledger, s.Config.Shards()
	if l.ns != col.Namespace || l.table != col.Table || len(l.records) != len(records) || &l.records[0] != &records[0] {
		return false
	}
	return !s.WeighsBytes() ||
		s.Shards.Resized(l.ns, func(part *shard.Collection) { l.Update(part.Shard(), part.Owned().Bytes) })
}

func (s *Scheduler) openLedger(col *configserver.Collection) {
	records := s.Config.Shards()
	shards := make([]balancer.Shard, len(records))
	for i, record := range records {
		shards[i] = balancer.Shard{
			Name: record.Name, Zones: record.Zones, Draining: record.Draining, Bytes: s.bytesOn(record.Name, col.Namespace),
		}
	}
	s.ledger = ledger{balancer.NewLedger(col.Table, shards), col.Namespace, col.Table, records}
	if s.WeighsBytes() {
		s.Shards.WatchSizes(col.Namespace)
	}
}

func (s *Scheduler) bytesOn(id chunk.ShardID, ns chunk.Namespace) int64 {
	if !s.WeighsBytes() {
		return 0
	}
	if part := s.Shards.On(id, ns); part != nil {
		return part.Owned().Bytes
	}
	return 0
}

// recount tells the ledger of shards that have gained or lost chunks.
func (s *Scheduler) recount(ns chunk.Namespace, ids ...chunk.ShardID) {
	if s.ledger.ns == ns {
		for _, id := range ids {
			s.ledger.Update(id, s.bytesOn(id, ns))
		}
	}
}
