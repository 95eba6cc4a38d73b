// Package transaction runs transactions across shards.
//
// A transaction reads a snapshot and keeps its writes in it (see shard.Snapshot) until it commits. With one shard
// to write, that takes one step. With more it takes two phases, as a state machine on the timeline: each
// shard prepares, which is a promise that survives an election, and then the first shard, as coordinator,
// records the decision and tells the others.
package transaction

import (
	"slices"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/definition"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/shard"
)

// A Phase is a stage of a transaction's life.
type Phase int

// The phases, in order. A transaction can abort in the first two.
const (
	Open Phase = iota
	Preparing
	Deciding
	Committing
	Committed
	Aborted
)

// A Kind is a way to commit, under the name that serverStatus gives it.
type Kind string

// The kinds of commit.
const (
	NoShards         Kind = "noShards"
	SingleShard      Kind = "singleShard"
	SingleWriteShard Kind = "singleWriteShard"
	ReadOnly         Kind = "readOnly"
	TwoPhase         Kind = "twoPhaseCommit"
)

// Kinds lists them all.
var Kinds = []Kind{NoShards, SingleShard, SingleWriteShard, ReadOnly, TwoPhase}

// A Transaction is open from its start until it is asked to commit. Only its Manager changes its fields.
type Transaction struct {
	// ID counts the cluster's transactions, from 1.
	ID uint64
	// Session and Number are a driver's name for it, which whoever starts it fills in.
	Session [16]byte
	Number  int64

	Phase Phase
	// Kind is set once it has been asked to commit.
	Kind Kind
	// Participants are the shards that it has reached, the coordinator first.
	Participants []chunk.ShardID
	// Err says why it aborted.
	Err error
	// Deadline is when, by the documents' clock, it is aborted if it is still open.
	Deadline time.Time

	snapshot  *shard.Snapshot // nil once its writes have been applied or dropped
	writers   []chunk.ShardID // kept from then on
	creations []Creation
	stalled   bool // its commit waits for an election
	closed    chan struct{}
}

// A Creation is a collection that exists only inside the transaction until that commits.
type Creation struct {
	Namespace chunk.Namespace
	Options   definition.Options
	Part      *shard.Collection
	Install   func()
}

// Snapshot returns what an open transaction reads and writes.
func (t *Transaction) Snapshot() *shard.Snapshot { return t.snapshot }

// Holds reports whether the transaction still keeps others from its documents.
func (t *Transaction) Holds() bool { return t.snapshot != nil }

// Closed returns a channel that is closed when the transaction is no longer open. Waiting on it needs no lock.
func (t *Transaction) Closed() <-chan struct{} { return t.closed }

// Ended reports whether it has committed or aborted.
func (t *Transaction) Ended() bool { return t.Phase >= Committed }

// CheckOpen refuses a statement in a transaction that takes no more.
func (t *Transaction) CheckOpen() error {
	switch t.Phase {
	case Open:
		return nil
	case Aborted:
		return mongoerr.New(mongoerr.NoSuchTransaction, "the transaction was aborted: %v", t.Err)
	case Committed:
		return mongoerr.New(mongoerr.TransactionCommitted, "the transaction has committed")
	}
	return mongoerr.New(mongoerr.TransactionCommitted, "the transaction has begun to commit")
}

// Join makes a part's shard a participant, and returns the transaction's branch of the part.
func (t *Transaction) Join(part *shard.Collection, placement configserver.Placement) (*shard.Collection, error) {
	if !slices.Contains(t.Participants, part.Shard()) {
		t.Participants = append(t.Participants, part.Shard())
	}
	return t.snapshot.Branch(part, placement)
}

// Create adds a collection to those that the transaction makes.
func (t *Transaction) Create(c Creation) error {
	t.creations = append(t.creations, c)
	_, err := t.Join(c.Part, configserver.Placement{Home: c.Part.Shard()})
	return err
}

// Created returns a collection that the transaction makes, or nil.
func (t *Transaction) Created(ns chunk.Namespace) *Creation {
	for i, c := range t.creations {
		if c.Namespace == ns {
			return &t.creations[i]
		}
	}
	return nil
}

// Writers lists the participants on which it has changed something, in the shards' order.
func (t *Transaction) Writers() []chunk.ShardID {
	if t.snapshot == nil {
		return slices.Clone(t.writers)
	}
	ids := t.snapshot.Writers()
	for _, c := range t.creations {
		ids = append(ids, c.Part.Shard())
	}
	slices.SortFunc(ids, chunk.CompareShards)
	return slices.Compact(ids)
}

// commitKind picks the cheapest way that is still atomic.
func (t *Transaction) commitKind(preparesOneWriter bool) Kind {
	writers := len(t.Writers())
	switch {
	case len(t.Participants) == 0:
		return NoShards
	case len(t.Participants) == 1:
		return SingleShard
	case writers == 0:
		return ReadOnly
	case writers == 1 && !preparesOneWriter:
		return SingleWriteShard
	}
	return TwoPhase
}

func (t *Transaction) enter(next Phase) {
	if t.Phase == Open {
		close(t.closed)
	}
	t.Phase = next
}
