package workload

import (
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
)

// A Simulation asks what becomes of some documents under one shard key. Docs and Key are required.
// The documents themselves are inserted or, with any of Size, GrowTo, Retain and Filled, a model of them.
type Simulation struct {
	// Docs are in order of arrival, which [Dataset.Prepare] recovers for a file.
	// They are only read, so several simulations may share them.
	Docs      []bson.Raw
	Key       shardkey.Pattern
	Namespace string // default: "test.documents"
	Cluster   cluster.Options

	// Sharding, Zones and Presplits lay out the empty collection.
	Sharding  cluster.ShardOptions
	Zones     []Zone
	Presplits []Presplit

	// Size makes Docs a sample of a collection that has so many bytes now, over the same span of time.
	Size int64
	// GrowTo lets the collection run on into the future, until so many bytes have been inserted.
	// Values that recur grow with it. Those that belong to a moment, as days do, become more.
	GrowTo int64
	// Retain deletes the oldest documents whenever there are more than so many bytes, as a TTL index does.
	Retain int64
	// Filled shards a collection that has its data already. The balancer spreads that, and then the rest is
	// inserted: what GrowTo adds, and at least the newest tenth, which shows where new documents go.
	Filled bool

	// Rate is in inserts a second of virtual time. At 0, it is one that the balancer keeps up with.
	Rate float64
	// Queries are routed once the balancer rests. Inserts among them are passed over.
	Queries []Operation
	// Brief makes the outcome small enough to keep many. It has no Collection, its History's heat map
	// rests on fewer writes, and every table there that has over 2,048 chunks is thinned.
	Brief bool
	// Quick lets a run of over 16,384 chunk sizes use larger chunks, if no value is nearly too big to move.
	// The shards' shares stay alike. The counts of chunks and migrations are those of the outcome's ChunkSize.
	Quick bool
	// Progress is called, on the caller's goroutine, with the bytes inserted so far and in all.
	Progress func(done, total int64)

	prepared *Prepared // that Docs came from, if any
}

// A Zone keeps the keys from Min up to Max on some shards. A name may be used for several ranges.
type Zone struct {
	Name     string
	Shards   []cluster.ShardID
	Min, Max any // documents with the key's leading fields
}

// A Presplit cuts the empty collection at a key. If To is set, the chunk that begins there moves to that shard.
type Presplit struct {
	At any // a document with every field of the key, or a shardkey.Key
	To cluster.ShardID
}

// An Outcome is how a simulation ended, once the balancer had come to rest.
// Every count is at the simulated size, unless its comment says otherwise.
type Outcome struct {
	// Conclusion says in a sentence or two what the rest means.
	Conclusion string `json:"conclusion"`
	// Remedy says what to do about a fault that the conclusion names, if there is one.
	Remedy string `json:"remedy,omitempty"`
	// Assumptions say how a prepared dataset, and the queries, were understood.
	Assumptions []Assumption `json:"assumptions,omitempty"`
	// CannotTell lists what the input leaves open. A key is not shown to be good unless it is empty.
	CannotTell []Uncertainty `json:"cannotTell,omitempty"`

	Namespace cluster.Namespace `json:"namespace"`
	Key       shardkey.Pattern  `json:"key"`
	Version   cluster.Version   `json:"mongodb"`
	ChunkSize int64             `json:"chunkSize"`
	// Sample is how many documents were given, and Scale how many each stood for: 1 without a Size.
	Sample int     `json:"sampleDocuments"`
	Scale  float64 `json:"scale"`
	// Rate is in inserts a second. Loading is the virtual time that they took, and Settling how long the balancer went on after.
	Rate     float64       `json:"insertsPerSecond"`
	Loading  time.Duration `json:"-"`
	Settling time.Duration `json:"-"`
	// Spreading is how long the balancer took over a Filled collection, before the inserts began.
	Spreading time.Duration `json:"-"`
	// Unsettled says why the balancer never came to rest, if it did not. The figures are then of a moment.
	Unsettled string `json:"unsettled,omitempty"`

	// The distribution has the shards, documents, bytes, chunks, splits and migrations.
	cluster.Distribution
	// Expired is what Retain deleted, and EmptyChunks how many chunks that left without a document.
	Expired     chunk.Size `json:"expired,omitzero"`
	EmptyChunks int        `json:"emptyChunks,omitempty"`
	// Imbalance is the fullest shard's bytes over the mean.
	Imbalance float64 `json:"imbalance"`
	// TooSmall is set if there was too little data for the balancer to use every shard, whatever the key.
	TooSmall bool `json:"tooSmall"`
	// Stays says why the balancer leaves things as they are.
	Stays []balancer.Stay `json:"-"`

	// Jumbo lists the chunks that the balancer has flagged, in key order.
	Jumbo []JumboChunk `json:"jumboChunks"`
	// Oversized lists the key values that are too big to move, flagged or not, largest first.
	Oversized []OversizedValue `json:"oversizedValues"`

	// Windows cut the load into up to ten equal parts.
	Windows []Window `json:"windows"`
	// InsertShares has each shard's part of the present inserts. Those are the later half of the load,
	// or its last stretch if that differs, as when a large tenant has just arrived.
	InsertShares []float64 `json:"insertShares"`
	// BusiestShare is how much of them one shard takes at a time. It is above all InsertShares if the hotspot moves.
	BusiestShare float64 `json:"busiestInsertShare"`
	// Hotspot is set if BusiestShare is nearer to everything than to an even share, and the data is not TooSmall.
	Hotspot bool `json:"hotspot"`

	// Queries has each shape of the simulation's queries, the heaviest first, and Routes covers them all.
	Queries []QueryShape `json:"queries,omitempty"`
	Routes  Routes       `json:"routes,omitzero"`
	// Reads and Updates, which include deletes, tell how the queries fall on the shards.
	Reads   Traffic `json:"reads,omitzero"`
	Updates Traffic `json:"updates,omitzero"`

	// Doubts are sentences on lesser things that the sample, or the queries, cannot prove.
	Doubts []string `json:"doubts"`
	// Notes are for the caller to fill in: sentences on the input, such as a [Dataset]'s.
	Notes []string `json:"notes,omitempty"`

	History *History `json:"-"`
	// Collection is the simulated one, to ask more of. Drop it to free the documents' copies.
	Collection *cluster.Collection `json:"-"`

	presentInserts int // how many InsertShares rest on
}

// A JumboChunk is one that the balancer tried to move, could not split, and now leaves alone.
type JumboChunk struct {
	Min       shardkey.Key    `json:"min"`
	Max       shardkey.Key    `json:"max"`
	Shard     cluster.ShardID `json:"shard"`
	Documents int64           `json:"documents"`
	Bytes     int64           `json:"bytes"`
}

// An OversizedValue is a value of the shard key with more documents than a migration takes.
type OversizedValue struct {
	// Key holds the hash of a hashed field. Value prints the fields as the documents have them: {origin: "ORD"}.
	Key       shardkey.Key    `json:"key"`
	Value     string          `json:"value"`
	Shard     cluster.ShardID `json:"shard"`
	Documents int64           `json:"documents"`
	Bytes     int64           `json:"bytes"`
	// InSample is how many of the given documents have the value. It is 0 for one that they only stand for.
	InSample int `json:"inSample"`
	// Flagged is set if the balancer has tried its chunk, and flagged it jumbo.
	Flagged bool `json:"flagged"`
	// TooBigAt is the collection's size, in bytes, when the value first became too big.
	// For a sample it is an estimate.
	TooBigAt int64 `json:"tooBigAt"`
}

// A Window is a part of the load. Shares run from 0 to 1.
type Window struct {
	// Bytes is the collection's size at its end.
	Bytes int64 `json:"bytes"`
	// Shard took the most of the window's inserts, and Share is how much.
	Shard cluster.ShardID `json:"shard"`
	Share float64         `json:"share"`
	// Momentary is the busiest shard's share of the inserts at a time. Unlike Share,
	// it shows a hotspot that moves from shard to shard, as on 5.0 or under a hashed day.
	Momentary float64 `json:"momentary"`
}

// A QueryShape is the queries of one kind whose filters differ only in their values.
type QueryShape struct {
	Kind  Kind   `json:"kind"`
	Shape string `json:"shape"` // such as {origin: ?, date: {$gte: ?}}
	// Share is its part of all the queries' weight.
	Share float64 `json:"share"`
	// Refusal is the error that the first refused query gets.
	Refusal string `json:"refusal,omitempty"`
	Routes
}

// Routes tell where some queries went. Shares are by weight, and run from 0 to 1.
type Routes struct {
	// Weight is how many operations the queries stand for.
	Weight float64 `json:"weight"`
	// These four shares add up to 1.
	SingleShard   float64 `json:"singleShard"`
	MultiShard    float64 `json:"multiShard"`
	ScatterGather float64 `json:"scatterGather"`
	// Refused is the share that this version of MongoDB does not send under this key, such as an upsert without it.
	Refused float64 `json:"refused"`
	// MeanShards is how many shards a query that is sent reaches on average.
	MeanShards float64 `json:"meanShards"`
	// Reach has, for each of the outcome's Shards, the share of the queries that reach it.
	Reach []float64 `json:"reach"`
}
