package cluster

import (
	"cmp"
	"slices"

	"golang.org/x/exp/stats"

	"github.com/shardarium/shardarium/chunk"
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

// Distribution returns each shard's documents, bytes, chunks and activity. It costs O(shards).
func (h *Collection) Distribution() Distribution {
	defer h.cluster.lock()()
	col := h.cluster.collections[h.Namespace()]
	if col == nil {
		col = &collection{cluster: h.cluster}
	}
	return col.distribution()
}

func (col *collection) distribution() Distribution {
	d := Distribution{Shards: make([]ShardShare, len(col.cluster.shards)), Totals: col.totals}
	for i, s := range col.cluster.shards {
		share := ShardShare{Name: s.name}
		if p := col.parts[s.name]; p != nil {
			share.Documents, share.Bytes, share.Orphans, share.Activity = p.owned().Documents, p.owned().Bytes, p.unowned, p.counts
		}
		if col.table != nil {
			share.Chunks = col.table.CountOn(s.name)
		}
		d.Shards[i], d.Documents, d.Bytes, d.Chunks = share, d.Documents+share.Documents, d.Bytes+share.Bytes, d.Chunks+share.Chunks
	}
	return d
}

// Holdings asks the shards that own some of the collection, or have orphans of it, for their shares.
// Unlike Distribution, it fails if the collection is missing or one of its owners is down.
func (h *Collection) Holdings() ([]ShardShare, error) {
	defer h.cluster.lock()()
	col, err := h.cluster.existing(h.Namespace())
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(h.cluster.configSet.readable(), col.reachable()); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(col.distribution().Shards, func(s ShardShare) bool {
		if col.table == nil {
			return s.Name != col.primary()
		}
		return s.Chunks == 0 && s.Orphans.Documents == 0
	}), nil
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
	return ifSharded(h, func(col *collection) (sizes []chunk.Size) {
		for ch := range col.table.All() {
			sizes = append(sizes, col.part(ch.Shard).contents().SizeOf(ch.Range))
		}
		return sizes
	})
}

// DataSize measures the documents in a range of the shard key, without orphans.
func (h *Collection) DataSize(bounds Bounds) (size chunk.Size, err error) {
	defer h.cluster.lock()()
	col, err := h.cluster.sharded(h.Namespace())
	if err != nil {
		return size, err
	}
	r, err := col.keyRange(bounds)
	if err != nil || r.IsEmpty() {
		return size, err
	}
	for ch := range col.table.Overlapping(r) {
		p := col.part(ch.Shard)
		if err := p.shard.reachable(); err != nil {
			return chunk.Size{}, err
		}
		if ch.Min.Compare(r.Min) < 0 {
			ch.Min = r.Min
		}
		if ch.Max.Compare(r.Max) > 0 {
			ch.Max = r.Max
		}
		size = size.Add(p.contents().SizeOf(ch.Range))
	}
	return size, nil
}
