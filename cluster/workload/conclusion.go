package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
)

// Up to this many times an even share, a shard counts as having one.
const nearlyEven = 1.25

// conclude says what became of the inserts, and then of the data.
func (o *Outcome) conclude() string {
	switch {
	case len(o.Shards) == 1:
		return strings.TrimSpace("With one shard there is nothing to balance. " + o.onOversized())
	case o.TooSmall:
		return strings.TrimSpace(o.onSmallness() + " " + o.onOversized())
	case len(o.Oversized) > 0 && !o.Hotspot:
		return o.onOversized() + " " + o.onData()
	}
	return o.onInserts() + " " + cmp.Or(o.onOversized(), o.onData())
}

func (o *Outcome) onSmallness() string {
	acted := "act"
	if o.Migrations > 0 {
		acted = fmt.Sprintf("make good use of %d shards", len(o.Shards))
	}
	return fmt.Sprintf("%s is too little data for the balancer to %s with chunks of %s, so the spread says little about the key.",
		bytesize.Format(o.Bytes), acted, bytesize.Format(o.ChunkSize))
}

func (o *Outcome) onInserts() string {
	share, even := prose.Percent(o.BusiestShare), prose.Percent(o.evenShare())
	switch {
	case o.Hotspot:
		return fmt.Sprintf("One shard at a time takes %s of the inserts: this key makes a hotspot, and more shards would not speed up writes.", share)
	case o.insertsUneven():
		return fmt.Sprintf("Inserts are uneven: the busiest shard takes %s of them, where an even share is %s.", share, even)
	}
	return fmt.Sprintf("Inserts spread evenly over the %d shards.", len(o.Shards))
}

// Uneven reports whether some shard gets over a quarter more than an even share, of the inserts or of the data.
func (o *Outcome) Uneven() bool { return o.insertsUneven() || o.Imbalance > nearlyEven }

// insertsUneven reports whether BusiestShare is over a quarter more than an even share. It allows
// for chance: among few documents, some shard may get three standard deviations more.
func (o *Outcome) insertsUneven() bool {
	each := float64(probeSize(o.Sample/max(len(o.Windows), 1))) * o.evenShare()
	excess := (o.BusiestShare/o.evenShare() - nearlyEven) * each
	return excess > 0 && excess*excess > 9*each
}

func (o *Outcome) onOversized() string {
	const named = 3
	var names []string
	for _, v := range o.Oversized {
		names = append(names, v.Value)
	}
	const cure = "so their chunks can only grow; add a field to the key that tells such documents apart."
	switch len(names) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("The documents with %s are too many to move and cannot be split, %s", prose.Abridged(names[0]), strings.Replace(cure, "chunks", "chunk", 1))
	}
	return fmt.Sprintf("%d key values (%s) are too big to move and cannot be split, %s", len(o.Oversized), prose.FirstFew(names, named), cure)
}

func (o *Outcome) onData() string {
	fullest := slices.MaxFunc(o.Shards, func(a, b cluster.ShardShare) int { return cmp.Compare(a.Bytes, b.Bytes) })
	switch {
	case o.Imbalance > nearlyEven:
		return fmt.Sprintf("The data ends uneven: %s holds %s of it, where an even share is %s.",
			fullest.Name, prose.Percent(float64(fullest.Bytes)/float64(o.Bytes)), prose.Percent(o.evenShare()))
	case o.Migrated.Bytes == 0:
		return "The data ends even, and the balancer had none to move."
	}
	return fmt.Sprintf("The data ends even, after the balancer has moved %s, or %s of its size.",
		bytesize.Format(o.Migrated.Bytes), prose.Percent(float64(o.Migrated.Bytes)/float64(o.Bytes)))
}
