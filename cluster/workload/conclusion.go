package workload

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
)

// A shard has about an even share if it has between these many times one.
const (
	nearlyEven = 1.25
	nearlyIdle = 0.5
)

// conclude says what became of the inserts, then of the data and the queries, and last what is left open.
func (o *Outcome) conclude() string {
	var sentences []string
	switch {
	case len(o.Shards) == 1:
		sentences = []string{"With one shard there is nothing to balance.", o.onOversized()}
	case o.TooSmall:
		sentences = []string{o.onSmallness(), o.onOversized()}
	case len(o.Oversized) > 0 && !o.Hotspot:
		sentences = []string{o.onOversized(), o.onData()}
	default:
		sentences = []string{o.onInserts(), cmp.Or(o.onOversized(), o.onData())}
	}
	sentences = slices.Insert(sentences, 0, o.Unsettled)
	sentences = append(sentences, o.Reads.onHotspot("reads"), o.Updates.onHotspot("updates and deletes"))
	if o.Routes.Refused > 0 {
		sentences = append(sentences, fmt.Sprintf("MongoDB %s refuses %s of the queries under this key.",
			o.Version, prose.Percent(o.Routes.Refused)))
	}
	for _, open := range o.CannotTell {
		sentences = append(sentences, "Cannot tell: "+open.Reason)
	}
	return strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")
}

func (o *Outcome) remedy() string {
	switch {
	case o.Hotspot && !o.HotspotInDoubt():
		return "Begin the key with a field that has many values in use at any moment."
	case o.Unsettled != "":
		return "Add a field to the key that parts the large documents, or raise the chunk size."
	case o.Reads.Hotspot || o.Updates.Hotspot:
		return "Begin the key with a field in which the busiest queries differ."
	case len(o.CannotTell) > 0 && !o.TooSmall:
		return o.CannotTell[0].Remedy
	}
	return ""
}

func (t Traffic) onHotspot(queries string) string {
	if !t.Hotspot {
		return ""
	}
	return fmt.Sprintf("%s takes %s of the %s.", t.Shard, prose.Percent(t.Share), queries)
}

func (o *Outcome) onSmallness() string {
	acted := "act"
	if o.Migrations > 0 {
		acted = fmt.Sprintf("make good use of %d shards", len(o.Shards))
	}
	return fmt.Sprintf("%s is too little data for the balancer to %s with chunks of %s, "+
		"so the spread says little about the key.",
		bytesize.Format(o.Bytes), acted, bytesize.Format(o.ChunkSize))
}

func (o *Outcome) onInserts() string {
	share, even := prose.Percent(o.BusiestShare), prose.Percent(o.evenShare())
	switch {
	case o.HotspotInDoubt():
		return fmt.Sprintf("In the order that was tried, one shard at a time takes %s of the inserts.", share)
	case o.Hotspot:
		return fmt.Sprintf("One shard at a time takes %s of the inserts: this key makes a hotspot, "+
			"and more shards would not speed up writes.", share)
	case o.insertsUneven():
		return fmt.Sprintf("Inserts are uneven: the busiest shard takes %s of them and the idlest %s, "+
			"where an even share is %s.",
			share, prose.Percent(slices.Min(o.InsertShares)), even)
	}
	return fmt.Sprintf("Inserts spread evenly over the %d shards.", len(o.Shards))
}

// Uneven reports whether some shard gets over a quarter more than an even share, or under half of one,
// of the inserts or of the data.
func (o *Outcome) Uneven() bool { return o.insertsUneven() || o.dataUneven() }

// insertsUneven allows for chance, which is greater with few documents and with many shards.
func (o *Outcome) insertsUneven() bool {
	even := o.evenShare()
	deviations := 1.5 + math.Sqrt(2*math.Log(float64(len(o.Shards)))) // the most extreme of many shards strays further
	chance := deviations * math.Sqrt(even*(1-even)/float64(max(o.presentInserts, 1)))
	return o.BusiestShare > even+max((nearlyEven-1)*even, chance) ||
		len(o.InsertShares) > 0 && slices.Min(o.InsertShares) < even-max((1-nearlyIdle)*even, chance)
}

func (o *Outcome) dataUneven() bool {
	return o.Imbalance > nearlyEven || float64(slices.MinFunc(o.Shards, byBytes).Bytes) < nearlyIdle*o.Spread().Mean
}

func byBytes(a, b cluster.ShardShare) int { return cmp.Compare(a.Bytes, b.Bytes) }

func (o *Outcome) onOversized() string {
	const named = 3
	var names []string
	for _, v := range o.Oversized {
		if v.InSample > 0 || len(names) == 0 {
			names = append(names, v.Value)
		}
	}
	const cure = "so their chunks can only grow; add a field to the key that tells such documents apart."
	switch len(o.Oversized) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("The documents with %s are too many to move and cannot be split, %s",
			prose.Abridged(names[0]), strings.Replace(cure, "chunks", "chunk", 1))
	}
	return fmt.Sprintf("%d key values (%s) are too big to move and cannot be split, %s",
		len(o.Oversized), prose.FirstFew(names, named), cure)
}

func (o *Outcome) onData() string {
	fullest, emptiest := slices.MaxFunc(o.Shards, byBytes), slices.MinFunc(o.Shards, byBytes)
	switch {
	case o.dataUneven():
		return fmt.Sprintf("The data ends uneven: %s holds %s of it and %s %s, where an even share is %s.",
			fullest.Name, prose.Percent(prose.Ratio(fullest.Bytes, o.Bytes)),
			emptiest.Name, prose.Percent(prose.Ratio(emptiest.Bytes, o.Bytes)), prose.Percent(o.evenShare()))
	case o.Migrated.Bytes == 0:
		return "The data ends even, and the balancer had none to move."
	}
	return fmt.Sprintf("The data ends even, after the balancer has moved %s, or %s of its size.",
		bytesize.Format(o.Migrated.Bytes), prose.Percent(float64(o.Migrated.Bytes)/float64(o.Bytes)))
}
