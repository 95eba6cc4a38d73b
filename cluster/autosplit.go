package cluster

import (
	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/chunk"
)

// A chunk is checked for a split each time that this share of the chunk size has been written to it.
const splitChecksPerChunkSize = 5

func (col *collection) autoSplits() bool { return col.cluster.settings.AutoSplit && col.table != nil }

func (col *collection) countTowardsSplit(key []byte, bytes int64) {
	if col.autoSplits() {
		col.wrote(col.table.Locate(key), bytes)
	}
}

// arrived counts migrated bytes, which start no check.
func (col *collection) arrived(ch chunk.Chunk, size chunk.Size) {
	if col.autoSplits() {
		col.setWritten(ch, size.Bytes)
	}
}

func (col *collection) setWritten(ch chunk.Chunk, bytes int64) {
	if col.written == nil {
		col.written = map[string]int64{}
	}
	col.written[ch.Min.Ordered()] = bytes
}

// untilSplitCheck returns how many more bytes a chunk takes without a check.
func (col *collection) untilSplitCheck(ch chunk.Chunk) int64 {
	return col.splitCheckBytes() - col.written[ch.Min.Ordered()]
}

func (col *collection) splitCheckBytes() int64 { return col.chunkSize() / splitChecksPerChunkSize }

// wrote is 5.0's auto-splitter. A split that cannot be made now is left for the next check.
func (col *collection) wrote(ch chunk.Chunk, bytes int64) {
	if bytes += col.written[ch.Min.Ordered()]; bytes <= col.splitCheckBytes() {
		col.setWritten(ch, bytes)
		return
	}
	delete(col.written, ch.Min.Ordered())
	c, p := col.cluster, col.part(ch.Shard)
	if c.configSet.primary == NoPrimary {
		return
	}
	points, top := chunk.AutoSplitPoints(p.contents(), col.table.Pattern(), ch.Range, p.held(), col.chunkSize())
	if len(points) == 0 || col.split(ch, points, "it has grown") != nil {
		return
	}
	if !top.Min.IsZero() && c.settings.Balancer {
		c.balancing.topChunkMoves++
		c.clock.after(0, topChunkMove{col.ns, top})
	}
}

// A topChunkMove sends away the outermost chunk that a split has just made, since a rising or falling key will fill it next.
type topChunkMove struct {
	ns  Namespace
	top chunk.Range
}

func (t topChunkMove) run(c *Cluster) {
	c.balancing.topChunkMoves--
	col, err := c.sharded(t.ns)
	if err != nil || !c.settings.Balancer || col.settings.NoBalance || c.outage() != nil {
		return
	}
	ch := col.table.Find(t.top.Min)
	if !ch.Equal(t.top) {
		return
	}
	if to, ok := balancer.TopChunkRecipient(c.snapshot(col, false, c.random.Uint64()), ch); ok {
		// MongoDB tries once, and a failure is only logged.
		_ = c.startMigration(col, &migration{MigrationStatus: MigrationStatus{
			Namespace: col.ns, Range: ch.Range, Donor: ch.Shard, Recipient: to, Reason: "it is the new top chunk",
		}})
	}
}
