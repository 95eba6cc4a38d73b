package router

import (
	"strings"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/sorting"
)

// A Namespace names a collection as "database.collection".
type Namespace string

// Database returns the part before the first dot.
func (ns Namespace) Database() string {
	database, _, _ := strings.Cut(string(ns), ".")
	return database
}

// Collection returns the part after the first dot.
func (ns Namespace) Collection() string {
	_, collection, _ := strings.Cut(string(ns), ".")
	return collection
}

// A Cluster is what a router needs of the config server and the shards.
// The router holds its lock for the whole of each operation.
type Cluster interface {
	sync.Locker
	// Placement asks the config server where a collection lives. With create, a missing one is made.
	Placement(ns Namespace, create bool) (Placement, error)
	// Connect reaches one shard's part of a collection. It fails with code StaleConfig
	// if the shard knows a newer version than the one believed.
	Connect(shard chunk.ShardID, ns Namespace, epoch Epoch, believed chunk.Version) (Shard, error)
	// Served is told of each operation as it ends. It must copy what it keeps.
	Served(Operation)
	// Now is the time that goes into generated ObjectIds.
	Now() time.Time
}

// An Epoch names one life of a collection. It changes when the collection is dropped,
// sharded, given another key or, if unsharded, moved. Zero means that it does not exist.
type Epoch uint64

// A Placement says where a collection's documents are.
type Placement struct {
	Epoch Epoch
	// Table routes a sharded collection. It is nil for an unsharded one, which is on Primary.
	Table   *chunk.Table
	Primary chunk.ShardID
}

// A Shard is one shard's part of one collection. It hides documents outside the chunks it owns.
// Different shards may be called at the same time.
type Shard interface {
	// Find appends the matching documents to dst. The router does not change their bytes.
	Find(dst []bson.Raw, q Query) ([]bson.Raw, Work, error)
	// Insert copies a document in. Key is its shard key as ordered bytes.
	Insert(doc bson.Raw, key []byte) error
	// Replace and Delete act on a document that the shard holds.
	Replace(old, doc bson.Raw) error
	Delete(doc bson.Raw)
	// Stored counts the shard's documents, orphans included.
	Stored() int64
}

type (
	// A Filter is a compiled query filter.
	Filter = match.Filter
	// A Sort is a compiled sort order.
	Sort = sorting.Sort
)

// A Query is what a router asks of each shard.
type Query struct {
	Filter *Filter
	Sort   *Sort         // the router sorts; a shard may use it to choose an index
	Hint   bson.RawValue // an index's name or key
	Limit  int           // the router needs no more than the first so many; 0 means all
	Key    []byte        // the shard key as ordered bytes, if the filter fixes it; valid during the call
	Plan   bool          // fill in Work.Plan
}

// An Operation is one statement that a router served.
type Operation struct {
	Namespace Namespace
	Command   Command
	Filter    bson.Raw // nil for an insert
	Route     Route
}

// A Command is a kind of operation, under MongoDB's name for it.
type Command string

// The commands that a router serves.
const (
	Insert        Command = "insert"
	Find          Command = "find"
	Count         Command = "count"
	Distinct      Command = "distinct"
	Aggregate     Command = "aggregate"
	Update        Command = "update"
	Delete        Command = "delete"
	FindAndModify Command = "findAndModify"
)

// Reads reports whether the command only reads.
func (c Command) Reads() bool { return c == Find || c == Count || c == Distinct || c == Aggregate }
