package snapshot

import (
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
)

// A Forecast is what a change will do.
type Forecast struct {
	// Conclusion says in a sentence or two what the rest means, and Assumptions what it rests on.
	Conclusion  string   `json:"conclusion"`
	Assumptions []string `json:"assumptions"`
	Release     string   `json:"mongodb"`
	// Changes says each part of the change in words.
	Changes []string `json:"changes"`
	// Finishes is false if the balancer comes to rest with the change not done. Obstacles then say why.
	Finishes  bool      `json:"finishes"`
	Obstacles []Finding `json:"obstacles"`

	Before Layout  `json:"before"`
	After  Outcome `json:"after"`
	// Low and High bound the cost, where chunks' sizes are guessed and MongoDB breaks ties at random.
	Low    Cost            `json:"low"`
	High   Cost            `json:"high"`
	Shards []ShardForecast `json:"shards"`
	// Timeline has at most 256 moments, from the change until the last orphans are gone.
	Timeline []Moment `json:"timeline"`

	procedure *procedure
}

// A Layout gives bytes without orphans, by namespace and then by shard.
type Layout map[cluster.Namespace]map[chunk.ShardID]int64

// An Outcome is the likeliest end of a change.
type Outcome struct {
	Bytes Layout `json:"bytes"`
	Cost
}

// A Cost is the work that a change takes.
type Cost struct {
	MovedBytes int64 `json:"movedBytes"`
	Migrations int   `json:"migrations"`
	// Seconds run from the change to the end of its last migration, with the hours outside the balancing window.
	Seconds float64 `json:"seconds"`
}

// A ShardForecast is one shard's bytes, over all collections.
type ShardForecast struct {
	Name    chunk.ShardID `json:"name"`
	Added   bool          `json:"added,omitempty"`
	Removed bool          `json:"removed,omitempty"` // it is to be, whether or not that finishes
	Before  int64         `json:"before"`
	After   int64         `json:"after"`
	// Low and High bound After.
	Low  int64 `json:"low"`
	High int64 `json:"high"`
	// Peak is the most that the shard stores on the way, with orphans.
	Peak int64 `json:"peak"`
}

// A Moment is what each shard stores, with orphans, in the order of [Forecast].Shards.
type Moment struct {
	Seconds float64 `json:"seconds"`
	Bytes   []int64 `json:"bytes"`
}
