// Package oplog is the cluster time, and the recent history of what has been committed.
//
// Each of MongoDB's shards keeps its own oplog, and a router merges them by cluster time. Here one lock
// orders all commits already, so there is one log. Migrations and range deletion never appear in it.
package oplog

import (
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/shardkey"
)

// A Kind is what an entry records, under a change stream's name for it.
type Kind string

// The changes to documents.
const (
	Insert  Kind = "insert"
	Update  Kind = "update"
	Replace Kind = "replace"
	Delete  Kind = "delete"
)

// The changes to collections that every stream shows.
const (
	Drop         Kind = "drop"
	Rename       Kind = "rename"
	DropDatabase Kind = "dropDatabase"
)

// Those that a stream shows only if it asks for expanded events.
const (
	Create            Kind = "create"
	Modify            Kind = "modify"
	CreateIndexes     Kind = "createIndexes"
	DropIndexes       Kind = "dropIndexes"
	ShardCollection   Kind = "shardCollection"
	RefineShardKey    Kind = "refineCollectionShardKey"
	ReshardCollection Kind = "reshardCollection"
)

// An Entry is one committed change.
type Entry struct {
	Kind Kind
	// Subject is the collection as it was at the time. Many entries share one.
	*Subject
	// Before and After are the document, where the kind has one.
	Before, After bson.Raw
	// Detail holds an update's operators, or nil for a pipeline. For a change to a collection, it is the operationDescription.
	Detail bson.Raw

	// The log fills in the rest.
	Time        bson.Timestamp
	WallMillis  int64
	Transaction *Transaction
}

// A Subject is what an entry needs to know of its collection. It never changes.
type Subject struct {
	// Namespace is only a database's name if that was dropped.
	Namespace chunk.Namespace
	// ID is the collection's, as the catalog has it.
	ID  uint64
	Key shardkey.Pattern
	// KeepsImages is set if streams may show the documents before and after a change.
	KeepsImages bool
	// RenamedTo is set for a rename.
	RenamedTo chunk.Namespace
}

// A Transaction names the one that an entry was committed in.
type Transaction struct {
	Session [16]byte
	Number  int64
}

// History is bounded by its bytes. A cluster that has never been watched keeps only enough
// for a stream that starts a moment in the past.
const (
	UnwatchedBytes = 1 << 20
	WatchedBytes   = 256 << 20
	entryBytes     = 128
)

// A Log is the history. The zero value is empty, and ready to use.
type Log struct {
	now  bson.Timestamp
	wall time.Time

	entries []Entry
	first   Position
	lostTo  bson.Timestamp // the time of the last entry that was dropped
	bytes   int
	watched bool

	transaction *Transaction // the one that is committing
	grown       chan struct{}
}

// A Position counts the entries that were ever logged before a place in the history.
type Position uint64

// Clone returns an independent log with the same history.
func (l *Log) Clone() *Log {
	clone := *l
	clone.entries = slices.Clone(l.entries)
	clone.grown = nil
	return &clone
}

// SetWall tells the log the documents' time. The cluster time follows its seconds, and never goes back.
func (l *Log) SetWall(wall time.Time) {
	l.wall = wall
	if seconds := uint32(max(wall.Unix(), 1)); seconds > l.now.T {
		l.now = bson.Timestamp{T: seconds, I: 1}
	}
}

// Now returns the cluster time: no commit so far has a later one, and every future commit has.
func (l *Log) Now() bson.Timestamp { return l.now }

// Tick returns a new cluster time.
func (l *Log) Tick() bson.Timestamp {
	l.now.I++
	return l.now
}

// AsOneCommit gives all that apply appends one cluster time, and names the transaction in it.
func (l *Log) AsOneCommit(session [16]byte, number int64, apply func()) {
	l.Tick()
	l.transaction = &Transaction{session, number}
	defer func() { l.transaction = nil }()
	apply()
}

// Append logs a change, whose documents must never be written to again.
func (l *Log) Append(e Entry) {
	if l.transaction == nil {
		l.Tick()
	}
	e.Time = l.now
	e.WallMillis = l.wall.UnixMilli()
	e.Transaction = l.transaction
	if len(l.entries) == cap(l.entries) {
		l.entries = slices.Grow(l.entries, len(l.entries)) // append would leave little room, and so copy the log often
	}
	l.entries = append(l.entries, e)
	l.bytes += e.size()
	l.trim()
	if l.grown != nil {
		close(l.grown)
		l.grown = nil
	}
}

func (e *Entry) size() int { return entryBytes + len(e.Before) + len(e.After) + len(e.Detail) }

func (l *Log) trim() {
	limit := UnwatchedBytes
	if l.watched {
		limit = WatchedBytes
	}
	for l.bytes > limit && len(l.entries) > 1 {
		l.bytes -= l.entries[0].size()
		l.lostTo = l.entries[0].Time
		l.entries[0] = Entry{}
		l.entries = l.entries[1:]
		l.first++
	}
}

// Watch makes the log keep a long history from now on.
func (l *Log) Watch() { l.watched = true }

// End returns the position of the next entry to come.
func (l *Log) End() Position { return l.first + Position(len(l.entries)) }

// At returns the entry at a position before End, or nil if it has been dropped. It must not be changed.
func (l *Log) At(p Position) *Entry {
	if p < l.first {
		return nil
	}
	return &l.entries[p-l.first]
}

// Since returns the position of the first entry at or after a time, or false if one may have been dropped.
func (l *Log) Since(t bson.Timestamp) (Position, bool) {
	i, _ := slices.BinarySearchFunc(l.entries, t, func(e Entry, t bson.Timestamp) int { return e.Time.Compare(t) })
	return l.first + Position(i), l.first == 0 || t.After(l.lostTo)
}

// Grown returns a channel that is closed when the next entry is logged. Waiting on it needs no lock.
func (l *Log) Grown() <-chan struct{} {
	if l.grown == nil {
		l.grown = make(chan struct{})
	}
	return l.grown
}
