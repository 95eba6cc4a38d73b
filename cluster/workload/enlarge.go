package workload

import (
	"cmp"

	"github.com/shardarium/shardarium/cluster"
)

// A run costs as many steps as its size has chunk sizes, but how a key spreads shows long before there are
// thousands to a shard. So a Quick run of more than manyChunkSizes doubles the chunk size, for as long as
// each shard keeps enoughChunkSizes.
const (
	manyChunkSizes   = 1 << 14
	enoughChunkSizes = 256
)

// enlargeChunks keeps the true chunk size wherever a verdict may turn on it: with zones, which may be
// small, and where a value comes near to being too big to move.
func (l *load) enlargeChunks() error {
	trueSize := l.options.ChunkSize
	if l.model == nil || l.total.Bytes/trueSize <= manyChunkSizes || len(l.Zones) > 0 || l.model.NearsLimit(trueSize) {
		return nil
	}
	perShard := min(cmp.Or(l.Retain, l.total.Bytes), l.total.Bytes) / int64(l.options.Shards)
	for 2*l.chunkSize <= min(perShard/enoughChunkSizes, cluster.MaxChunkSize) {
		l.chunkSize *= 2
	}
	return l.collection.Cluster().Configure(func(s *cluster.Settings) { s.ChunkSize = l.chunkSize })
}
