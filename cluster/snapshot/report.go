package snapshot

import (
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
)

// A Report says where a cluster's data is, and why it stays there.
type Report struct {
	// Conclusion says in a sentence or two what the rest means, and Assumptions what it rests on.
	Conclusion  string    `json:"conclusion"`
	Assumptions []string  `json:"assumptions"`
	Release     string    `json:"mongodb"`
	Taken       time.Time `json:"taken,omitzero"`
	// Causes are the reasons that data stays uneven or a drain stuck, gravest first.
	Causes []Finding `json:"causes"`
	// Warnings are what does not hold the balancer up now, but will hurt.
	Warnings []Finding      `json:"warnings"`
	Shards   []ShardSummary `json:"shards"`
	// Collections are in order of size, largest first.
	Collections []CollectionSummary `json:"collections"`
	// SizesCommand is the shell command that gets the sizes. It is empty if none are missing.
	SizesCommand string `json:"sizesCommand,omitempty"`
}

// A ShardSummary adds up one shard's part of all collections.
type ShardSummary struct {
	Name        chunk.ShardID `json:"name"`
	Zones       []string      `json:"zones,omitempty"`
	Draining    bool          `json:"draining,omitempty"`
	Chunks      int           `json:"chunks"`
	Bytes       int64         `json:"bytes"`
	OrphanBytes int64         `json:"orphanBytes"`
}

// A CollectionSummary says where one collection is.
type CollectionSummary struct {
	Namespace cluster.Namespace `json:"namespace"`
	Key       shardkey.Pattern  `json:"key,omitzero"` // zero if it is not sharded
	ChunkSize int64             `json:"chunkSize,omitempty"`
	State     State             `json:"state"`
	// Next is what the balancer would do first, if anything.
	Next string `json:"next,omitempty"`
	// Sized is false if the sizes are not known, and so are all zero.
	Sized  bool  `json:"sized"`
	Bytes  int64 `json:"bytes"`
	Chunks int   `json:"chunks"`
	// Shards lists those that have any of it.
	Shards []Holding `json:"shards"`
	// Table and Zones are the snapshot's own, for drawing. They are nil if the collection is not sharded.
	Table *chunk.Table `json:"-"`
	Zones *chunk.Zones `json:"-"`
}

// A Holding is what one shard has of one collection. Documents and Bytes leave orphans out.
type Holding struct {
	Shard       chunk.ShardID `json:"shard"`
	Chunks      int           `json:"chunks"`
	Jumbo       int           `json:"jumbo,omitempty"`
	Documents   int64         `json:"documents"`
	Bytes       int64         `json:"bytes"`
	OrphanBytes int64         `json:"orphanBytes,omitempty"`
}

// A State sums up a collection in a word.
type State string

// The states.
const (
	Even       State = "even"        // no shard has a chunk size more than another
	Uneven     State = "uneven"      // one has, and the balancer rests
	Balancing  State = "balancing"   // the balancer has work, and is free to do it
	Held       State = "held"        // it has work that a setting, a zone or a jumbo chunk holds up
	Unsharded  State = "unsharded"   // it lies on one shard
	CannotTell State = "cannot tell" // the sizes are needed
)

// A Finding is a cause or a warning.
type Finding struct {
	Kind Kind `json:"kind"`
	// Namespace is the database's name for PrimaryOfDatabase. It and Shard are empty where they do not apply.
	Namespace string        `json:"namespace,omitempty"`
	Shard     chunk.ShardID `json:"shard,omitempty"`
	// Text says what is so, and Cure what to do. Command does that in mongosh, where one command can.
	Text    string `json:"text"`
	Cure    string `json:"cure,omitempty"`
	Command string `json:"command,omitempty"`
}

// A Kind names a sort of finding.
type Kind string

// The kinds of cause, gravest first. A setting that holds nothing up yet, and jumbo chunks or orphans
// that do no harm yet, are warnings of the same kind.
const (
	BalancerOff          Kind = "balancer-off"
	OutsideWindow        Kind = "outside-window"
	CollectionDisabled   Kind = "collection-disabled"
	MigrationsDisallowed Kind = "migrations-disallowed"
	Jumbo                Kind = "jumbo"
	Zone                 Kind = "zone"
	PrimaryOfDatabase    Kind = "primary-of-database"
	UnshardedCollection  Kind = "unsharded-collection"
	Orphans              Kind = "orphans"
	BelowThreshold       Kind = "below-threshold"
)

// The kinds that are only ever warnings.
const (
	FailingMigrations Kind = "failing-migrations"
	RisingKey         Kind = "rising-key"
	OutsideZone       Kind = "outside-zone"
	Fragmentation     Kind = "fragmentation"
)

var kindsByGravity = []Kind{
	BalancerOff, OutsideWindow, CollectionDisabled, MigrationsDisallowed, FailingMigrations, Jumbo, Zone, PrimaryOfDatabase,
	UnshardedCollection, RisingKey, OutsideZone, Orphans, Fragmentation, BelowThreshold,
}
