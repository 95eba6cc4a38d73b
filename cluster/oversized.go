package cluster

import (
	"cmp"
	"slices"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/shardkey"
)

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
	values := ifSharded(h, func(col *collection) (values []OversizedValue) {
		for ch := range col.table.All() {
			values = col.part(ch.Shard).appendOversized(values, ch)
		}
		return values
	})
	slices.SortStableFunc(values, func(a, b OversizedValue) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return values
}

// appendOversized hops through a chunk a migration's worth at a time. A hop that ends on the value it began with has found one.
func (p *part) appendOversized(values []OversizedValue, ch chunk.Chunk) []OversizedValue {
	most, rest := p.movable(), ch.Range
	for {
		key, earlier, ok := p.contents().Nth(rest, most)
		if !ok {
			return values
		}
		if rest.Min = key; earlier == most {
			rest.Min = key.After()
			size := p.contents().SizeOf(chunk.Range{Min: key, Max: rest.Min})
			values = append(values, OversizedValue{Key: key, Size: size, Shard: ch.Shard, Movable: most, Flagged: ch.Jumbo})
		}
	}
}
