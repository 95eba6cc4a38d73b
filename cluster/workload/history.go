package workload

import (
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
)

// What a History keeps, however long the run.
const (
	MaxIntervals      = 128 // past this, neighbours are joined
	MaxIntervalEvents = 100
	MaxIntervalKeys   = 24
	MaxBands          = 48
	MaxExactChunks    = 16_384 // past this, only the last interval's table is exact
)

// A History tells what happened to one collection, interval by interval.
// [Run], [Simulate] and a [Recorder] make one.
type History struct {
	Namespace cluster.Namespace
	Key       shardkey.Pattern // at the end; zero if the collection is not sharded
	Zones     []chunk.Zone     // at the end
	// Shards names every shard that the cluster had at some time, in the order of each [Interval]'s Shards.
	Shards []cluster.ShardID
	// Bands cut the key space, in order, into ranges that took about as many writes as each other
	// over the whole run. They are the rows of a heat map. There are none if no write was seen.
	Bands []chunk.Range
	// Intervals are in order of time. The first takes no time, and shows how things began.
	Intervals []Interval
}

// An Interval is one stretch of virtual time.
type Interval struct {
	Start, End time.Time
	Shards     []ShardInterval
	// Table is the routing table at End, or nil if the collection was not sharded.
	Table *chunk.Table
	// Thinned is set if Table had too many chunks to keep, and now has a sample of them, each
	// stretched up to the next. It keeps the jumbo ones. Shards has the true counts.
	Thinned bool
	// Splits and Migrations count those of this interval.
	Splits, Migrations int
	// Writes counts the writes in each of the history's Bands, estimated from a sample if there were many.
	// An update or a delete counts only if its filter fixes the shard key.
	Writes []int64
	// Keys are those of a few of the writes, in key order: the lowest, the highest, and others evenly between.
	Keys []shardkey.Key
	// Events are in order. Where there were too many, the least telling were left out.
	Events        []cluster.Event
	EventsOmitted int64
}

// A ShardInterval is what a shard held at an interval's end, and what it did during the interval.
type ShardInterval struct {
	Documents, Bytes int64 // without orphans
	Orphans          chunk.Size
	Chunks           int
	cluster.Activity
	// Momentary is the shard's share of the interval's writes, by the routing table at the interval's start.
	// Unlike Inserts, it shows a hotspot that visits several shards within an interval, as on 5.0.
	Momentary float64
}

// Size returns what the collection held at the interval's end.
func (in Interval) Size() (size chunk.Size) {
	for _, s := range in.Shards {
		size = size.Add(chunk.Size{Documents: s.Documents, Bytes: s.Bytes})
	}
	return size
}

// Events returns the events that the intervals keep, in order, and how many they leave out.
func (h *History) Events() (kept []cluster.Event, omitted int64) {
	for _, in := range h.Intervals {
		kept, omitted = append(kept, in.Events...), omitted+in.EventsOmitted
	}
	return kept, omitted
}
