package router

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
)

// A Kind says how widely an operation spread.
type Kind string

// The kinds of route.
const (
	SingleShard   Kind = "single-shard"
	MultiShard    Kind = "multi-shard"    // the key chose the shards, and there are several
	ScatterGather Kind = "scatter-gather" // the key was of no help, and there are several shards
)

// A Route says where an operation went and what it cost.
type Route struct {
	Kind   Kind
	Shards []chunk.ShardID
	// Untargeted is set if the filter does not narrow the shard key. Such an operation
	// is scatter-gather as soon as the collection lies on more than one shard.
	Untargeted bool
	// Broadcast is set for a write that went to every shard of the cluster, as MongoDB sends one that needs more than one.
	Broadcast bool
	// Work has an entry for each of Shards.
	Work []Work
	// Refreshes counts the times that a shard called the router stale, so that it
	// reloaded its routing table and tried again.
	Refreshes int
	// Split is set if a pipeline that reached several shards was explained.
	Split *Split
	// Inner has what a pipeline's joins, $merge and $out did on other collections.
	Inner []InnerRoute
}

// Work is what one shard did for an operation.
type Work struct {
	Shard chunk.ShardID
	// Index is the index that it read. Without one, it scanned the collection.
	Index string
	// Keys and Documents count the index keys and the documents examined.
	Keys, Documents int
	// Orphans counts the documents that it hid, because it does not own their chunk.
	Orphans int
	// Returned counts the documents that it sent back, and Written those that it changed.
	Returned, Written int
	// Sorted is set if the index gave the order that was asked for.
	Sorted bool
	// Unreachable is set if the shard did not answer.
	Unreachable bool
	// Plan is set if the operation was explained and read an index.
	Plan *Plan
	// Stages is set if the operation was explained.
	Stages *Stages
}

// Stages is the plan that a shard ran, as explain nests it: alone, and with what each stage examined and returned.
type Stages struct {
	Plan, Statistics bson.Raw
}

// A Plan is the part of an index that a shard read: the first, if an $or read several.
type Plan struct {
	Key bson.Raw
	// Bounds holds the intervals for each field of Key, as explain prints them.
	Bounds [][]string
}

// Examined adds up the keys and documents that the shards examined.
func (r Route) Examined() (keys, documents int) {
	for _, w := range r.Work {
		keys += w.Keys
		documents += w.Documents
	}
	return keys, documents
}

// Clone returns a copy with its own lists of shards, work and inner queries. The plans that explain adds stay shared.
func (r Route) Clone() Route {
	r.Shards, r.Work = slices.Clone(r.Shards), slices.Clone(r.Work)
	r.Inner = slices.Clone(r.Inner)
	for i := range r.Inner {
		inner := &r.Inner[i]
		inner.Operations, inner.Work = maps.Clone(inner.Operations), slices.Clone(inner.Work)
	}
	return r
}

// String prints the kind of route and each shard's work on one line.
func (r Route) String() string {
	parts := make([]string, len(r.Work))
	for i, w := range r.Work {
		parts[i] = w.String()
	}
	text := string(r.Kind) + ": " + strings.Join(parts, ", ")
	for _, inner := range r.Inner {
		text += "; " + inner.String()
	}
	if r.Refreshes > 0 {
		text += fmt.Sprintf("; stale routing table, refreshes: %d", r.Refreshes)
	}
	return text
}

// String prints the shard, and what it examined and wrote.
func (w Work) String() string {
	var facts []string
	switch {
	case w.Unreachable:
		facts = append(facts, "unreachable")
	case w.Index != "":
		facts = append(facts, "index "+w.Index, fmt.Sprintf("keys %d", w.Keys), fmt.Sprintf("documents %d", w.Documents))
	case w.Documents > 0:
		facts = append(facts, "collection scan", fmt.Sprintf("documents %d", w.Documents))
	}
	if w.Orphans > 0 {
		facts = append(facts, fmt.Sprintf("orphans hidden %d", w.Orphans))
	}
	if w.Written > 0 {
		facts = append(facts, fmt.Sprintf("written %d", w.Written))
	}
	if facts == nil {
		return string(w.Shard)
	}
	return fmt.Sprintf("%s (%s)", w.Shard, strings.Join(facts, ", "))
}

// add appends a shard to the route, and returns its position.
func (r *Route) add(shard chunk.ShardID) int {
	r.Shards, r.Work = append(r.Shards, shard), append(r.Work, Work{Shard: shard})
	switch {
	case len(r.Shards) == 1:
		r.Kind = SingleShard
	case r.Untargeted:
		r.Kind = ScatterGather
	default:
		r.Kind = MultiShard
	}
	return len(r.Shards) - 1
}
