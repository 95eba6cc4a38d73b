// Package session remembers what each of a cluster's sessions last did, so that it can be sent again.
//
// A driver numbers a session's retryable writes and transactions in one rising series. Each shard knows only the
// highest number that has reached it, and refuses a lower one. What each statement of a write did is kept for as
// long as some shard would still accept its number, and is found wherever its chunk has moved.
// A number whose statements have been forgotten is refused, so that nothing ever runs twice.
package session

import (
	"maps"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/transaction"
)

// An ID is the UUID that a driver gives a session.
type ID = [16]byte

// A Session is the cluster's record of one.
type Session struct {
	ID ID
	// Transaction is the latest, unless a write has followed it, and Router is the one that began it.
	Transaction *transaction.Transaction
	Router      any
	LastUsed    time.Time

	table  *Table
	latest int64 // the highest number so far
	marks  []mark
	// forgotten holds, for each collection, the highest number of which something has been forgotten.
	// Past maxForgotten collections, one entry under anyNamespace stands for all.
	forgotten map[chunk.Namespace]int64
}

const (
	maxForgotten                 = 32
	anyNamespace chunk.Namespace = ""
)

// A mark is the latest write to have reached a shard.
type mark struct {
	shard chunk.ShardID
	write *write
}

type write struct {
	number   int64
	outcomes []*Outcome // by statement; nil for one that has written nothing
	bytes    int
}

// An Outcome is what a statement did. Many inserts may share one.
type Outcome struct {
	Namespace                  chunk.Namespace
	Matched, Modified, Deleted int64
	UpsertedID                 bson.RawValue
	// Before and After are the document of a findAndModify.
	Before, After bson.Raw
}

func (s *Session) find(number int64) *write {
	for _, m := range s.marks {
		if m.write.number == number {
			return m.write
		}
	}
	return nil
}

// Reach brings a retryable write to a shard, which may refuse its number.
func (s *Session) Reach(shard chunk.ShardID, number int64, ns chunk.Namespace) error {
	i := slices.IndexFunc(s.marks, func(m mark) bool { return m.shard == shard })
	if i >= 0 && number < s.marks[i].write.number {
		return TooOld(number, s.marks[i].write.number)
	}
	w := s.find(number)
	if w == nil && (s.hasForgotten(number, ns) || s.hasForgotten(number, anyNamespace)) {
		return mongoerr.New(mongoerr.IncompleteTransactionHistory,
			"txnNumber %d may have been applied, and the cluster no longer remembers it; it was not run again", number)
	}
	if w == nil {
		w = &write{number: number}
	}
	s.latest = max(s.latest, number)
	if i < 0 {
		s.marks = append(s.marks, mark{shard, w})
		return nil
	}
	old := s.marks[i].write
	s.marks[i].write = w
	if s.find(old.number) == nil {
		s.forget(old)
	}
	return nil
}

// TooOld refuses a number that the session has gone past.
func TooOld(number, latest int64) error {
	return mongoerr.New(mongoerr.TransactionTooOld, "txnNumber %d is below the session's latest, %d", number, latest)
}

func (s *Session) hasForgotten(number int64, ns chunk.Namespace) bool {
	highest, found := s.forgotten[ns]
	return found && number <= highest
}

func (s *Session) forget(w *write) {
	var last *Outcome
	for _, o := range w.outcomes {
		if o != nil && o != last {
			s.forgotten[o.Namespace] = max(s.forgotten[o.Namespace], w.number)
			last = o
		}
	}
	if len(s.forgotten) > maxForgotten {
		s.forgotten = map[chunk.Namespace]int64{anyNamespace: slices.Max(slices.Collect(maps.Values(s.forgotten)))}
	}
	s.table.bytes -= w.bytes
	w.bytes = 0
}

func (s *Session) forgetAll() {
	for _, m := range s.marks {
		s.forget(m.write)
	}
	s.marks = nil
}

// Outcome returns what a statement did, or nil if it has written nothing.
func (s *Session) Outcome(number int64, statement int, ns chunk.Namespace) *Outcome {
	w := s.find(number)
	if w == nil || statement >= len(w.outcomes) {
		return nil
	}
	if o := w.outcomes[statement]; o != nil && o.Namespace == ns {
		return o
	}
	return nil
}

// Remember records what a statement did, of a write that has just reached a shard.
func (s *Session) Remember(number int64, statement int, o *Outcome) {
	const pointerSize, outcomeSize = 8, 128
	w := s.find(number)
	if w == nil {
		return // the session has gone on while the write waited, and refuses its number
	}
	added := max(statement+1-len(w.outcomes), 0)
	w.outcomes = append(w.outcomes, make([]*Outcome, added)...)
	size := added * pointerSize
	if statement == 0 || w.outcomes[statement-1] != o {
		size += outcomeSize + len(o.UpsertedID.Value) + len(o.Before) + len(o.After)
	}
	w.outcomes[statement] = o
	w.bytes += size
	s.table.bytes += size
}

// Advance takes a number for a transaction. It must be the session's highest.
func (s *Session) Advance(number int64) error {
	switch {
	case number < s.latest:
		return TooOld(number, s.latest)
	case number == s.latest:
		return mongoerr.New(mongoerr.ConflictingOperationInProgress, "the session has used txnNumber %d already", number)
	}
	s.latest = number
	s.forgetAll()
	return nil
}

// Latest returns the highest number that the session has used, or -1.
func (s *Session) Latest() int64 { return s.latest }
