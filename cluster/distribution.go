package cluster

import (
	"cmp"
	"slices"

	"golang.org/x/exp/stats"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/shardkey"
)

// A Distribution tells how a collection lies over the shards, as getShardDistribution does.
type Distribution struct {
	// Shards has every shard of the cluster, in name order.
	Shards    []ShardShare `json:"shards"`
	Documents int64        `json:"documents"`
	Bytes     int64        `json:"bytes"`
	Chunks    int          `json:"chunks"`
	Totals
}

// A ShardShare is one shard's part of a collection. Documents and Bytes leave orphans out.
type ShardShare struct {
	Name      ShardID    `json:"name"`
	Documents int64      `json:"documents"`
	Bytes     int64      `json:"bytes"`
	Chunks    int        `json:"chunks"`
	Orphans   chunk.Size `json:"orphans,omitzero"`
	Activity
}

// Totals count what has happened to a collection's chunks.
type Totals struct {
	// Splits counts the cuts made, those that a migration makes included.
	Splits           int        `json:"splits"`
	Merges           int        `json:"merges"`
	Migrations       int        `json:"migrations"`
	FailedMigrations int        `json:"failedMigrations"`
	Migrated         chunk.Size `json:"migrated"`
}

// Activity counts what one shard has done for one collection.
type Activity struct {
	// Inserts counts documents, and Reads the operations that reached the shard.
	Inserts int64 `json:"inserts"`
	Reads   int64 `json:"reads"`
	// Writes counts the updates, deletes and findAndModifys that reached it.
	Writes int64 `json:"writes"`
	// Received and Donated are the bytes that migrations carried.
	Received int64 `json:"receivedBytes"`
	Donated  int64 `json:"donatedBytes"`
}

// Distribution returns each shard's documents, bytes, chunks and activity. It costs O(shards).
func (h *Collection) Distribution() Distribution {
	defer h.Cluster().lockToRead()()
	return h.Cluster().distribution(cmp.Or(h.d.Config.Collection(h.Namespace()), &configserver.Collection{}))
}

func (c *Cluster) distribution(col *configserver.Collection) Distribution {
	d := Distribution{Shards: make([]ShardShare, len(c.d.Config.Shards())), Totals: Totals(col.Totals)}
	for i, s := range c.d.Config.Shards() {
		share := ShardShare{Name: s.Name}
		if part := c.d.Shards.On(s.Name, col.Namespace); part != nil {
			share.Documents = part.Owned().Documents
			share.Bytes = part.Owned().Bytes
			share.Orphans = part.Orphans()
			share.Activity = Activity(part.Activity)
		}
		if col.IsSharded() {
			share.Chunks = col.Table.CountOn(s.Name)
		}
		d.Shards[i] = share
		d.Documents += share.Documents
		d.Bytes += share.Bytes
		d.Chunks += share.Chunks
	}
	return d
}

// Spread gives statistics of the shards' bytes.
type Spread struct {
	Mean, Median, StdDev float64
	// Imbalance is the fullest shard over the mean: 1 if all are equal, and the number of shards if one has everything.
	Imbalance float64
}

// Spread returns statistics of the shards' bytes.
func (d Distribution) Spread() Spread {
	if d.Bytes == 0 {
		return Spread{Imbalance: 1}
	}
	bytes := make([]float64, len(d.Shards))
	for i, s := range d.Shards {
		bytes[i] = float64(s.Bytes)
	}
	mean, deviation := stats.MeanAndStdDev(bytes)
	return Spread{Mean: mean, Median: stats.Median(bytes), StdDev: deviation, Imbalance: slices.Max(bytes) / mean}
}

// ChunkSizes returns what each of Chunks holds. It reads every document's index entry.
func (h *Collection) ChunkSizes() []chunk.Size {
	return ifSharded(h, func(col *configserver.Collection) (sizes []chunk.Size) {
		for ch := range col.Table.All() {
			sizes = append(sizes, h.d.Shards.On(ch.Shard, col.Namespace).Data().SizeOf(ch.Range))
		}
		return sizes
	})
}

// DataSize measures the documents in a range of the shard key, without orphans.
func (h *Collection) DataSize(bounds Bounds) (chunk.Size, error) {
	given, err := bounds.marshal()
	if err != nil {
		return chunk.Size{}, err
	}
	defer h.Cluster().lockToRead()()
	return h.d.DataSize(h.Namespace(), given)
}

// An OversizedValue is one value of the shard key with more documents than a migration takes.
// No split can help, since a value cannot be divided.
type OversizedValue struct {
	Key shardkey.Key `json:"key"`
	chunk.Size
	Shard ShardID `json:"shard"`
	// Movable is the most documents that a migration takes from that shard.
	Movable int64 `json:"movable"`
	// Flagged is set if the balancer has tried its chunk and flagged it jumbo.
	Flagged bool `json:"flagged"`
}

// Oversized lists the key values that are too big to move, largest first. MongoDB flags a chunk
// as jumbo only when the balancer happens to try it; this finds the others too.
func (h *Collection) Oversized() []OversizedValue {
	values := ifSharded(h, func(col *configserver.Collection) (values []OversizedValue) {
		for ch := range col.Table.All() {
			for key, size := range h.d.Migrations.Oversized(col, ch) {
				most := h.d.Migrations.MovableDocuments(col, h.d.Shards.On(ch.Shard, col.Namespace))
				values = append(values, OversizedValue{Key: key, Size: size, Shard: ch.Shard, Movable: most, Flagged: ch.Jumbo})
			}
		}
		return values
	})
	slices.SortStableFunc(values, func(a, b OversizedValue) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return values
}
