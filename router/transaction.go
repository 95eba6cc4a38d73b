package router

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/transaction"
)

// TransactionOptions apply to a new transaction.
type TransactionOptions struct {
	// Snapshot is the read concern "snapshot": every shard is read as it was at the start.
	// Without it, as by MongoDB's default, each is read as it was when the transaction first reached it.
	Snapshot bool
}

// A Transaction is reads and writes that take effect together or not at all. Name it in [CallOptions].
// Any statement that fails aborts it. Its methods take the cluster's lock.
type Transaction struct {
	router *Router
	state  *transaction.Transaction
}

// A TransactionPhase is a stage of a transaction's life. Only a two-phase commit rests in the middle three.
type TransactionPhase int

// The phases, in order. A transaction can abort in the first two.
const (
	TransactionOpen       = TransactionPhase(transaction.Open)       // it takes statements
	TransactionPreparing  = TransactionPhase(transaction.Preparing)  // each shard is asked to promise that it can commit
	TransactionDeciding   = TransactionPhase(transaction.Deciding)   // all have; the coordinator records its decision
	TransactionCommitting = TransactionPhase(transaction.Committing) // it tells each shard, and waits to hear back
	TransactionCommitted  = TransactionPhase(transaction.Committed)
	TransactionAborted    = TransactionPhase(transaction.Aborted)
)

// String names the phase in a word, such as "preparing".
func (p TransactionPhase) String() string {
	if p < TransactionOpen || p > TransactionAborted {
		return fmt.Sprintf("TransactionPhase(%d)", int(p))
	}
	return [...]string{"open", "preparing", "deciding", "committing", "committed", "aborted"}[p]
}

// A CommitKind says how a transaction commits, under the name that serverStatus gives it.
type CommitKind string

// The kinds of commit, from the cheapest.
const (
	CommitNoShards         = CommitKind(transaction.NoShards)         // it had no statement
	CommitSingleShard      = CommitKind(transaction.SingleShard)      // it reached one shard
	CommitReadOnly         = CommitKind(transaction.ReadOnly)         // it reached several, and changed none
	CommitSingleWriteShard = CommitKind(transaction.SingleWriteShard) // it changed one of them, on MongoDB 8.0
	CommitTwoPhase         = CommitKind(transaction.TwoPhase)         // it changed two or more or, before 8.0, any
)

// A TransactionStatus describes one transaction.
type TransactionStatus struct {
	// ID counts the cluster's transactions from 1. Each [Operation] of the transaction has it.
	ID    uint64
	Phase TransactionPhase
	// Kind is set once it has been asked to commit.
	Kind CommitKind
	// Shards are those that it has reached. The first coordinates a two-phase commit.
	Shards []chunk.ShardID
	// Writers are those on which it has changed something.
	Writers []chunk.ShardID
	// Err says why it aborted.
	Err error
}

// String prints the phase, the kind of commit and the shards on one line.
func (s TransactionStatus) String() string {
	phase := s.Phase.String()
	if s.Kind != "" {
		phase += " (" + string(s.Kind) + ")"
	}
	text := fmt.Sprintf("transaction %d %s: reached %v, wrote %v", s.ID, phase, s.Shards, s.Writers)
	if s.Err != nil {
		text += "; " + s.Err.Error()
	}
	return text
}

func statusOf(t *transaction.Transaction) TransactionStatus {
	return TransactionStatus{
		ID: t.ID, Phase: TransactionPhase(t.Phase), Kind: CommitKind(t.Kind),
		Shards: slices.Clone(t.Participants), Writers: t.Writers(), Err: t.Err,
	}
}

// StartTransaction opens a transaction, in a session of its own. It takes the lock.
func (r *Router) StartTransaction(o TransactionOptions) *Transaction {
	defer r.lockToChange()()
	t := r.deployment.Transactions.Start(o.Snapshot)
	binary.BigEndian.PutUint64(t.Session[8:], t.ID)
	t.Number = 1
	return &Transaction{r, t}
}

// lockToChange takes the cluster's lock, ends the transactions that have expired, and returns what unlocks it.
func (r *Router) lockToChange() (unlock func()) {
	r.deployment.LockToChange()
	r.deployment.Transactions.Expire()
	return r.deployment.Unlock
}

// lockToRead is for what only reads, as a balancing policy may.
func (r *Router) lockToRead() (unlock func()) {
	r.deployment.LockToRead()
	r.deployment.ExpireTransactions()
	return r.deployment.Unlock
}

// Status tells the transaction's phase and its shards.
func (t *Transaction) Status() TransactionStatus {
	defer t.router.lockToRead()()
	return statusOf(t.state)
}

// Commit makes the transaction's writes, and advances the clock until every shard has acknowledged them.
// It may be called again. If a shard that it needs has no primary for 15 s, the error has
// the label UnknownTransactionCommitResult, and the commit goes on once there is one.
func (t *Transaction) Commit() (TransactionStatus, error) {
	defer t.router.lockToChange()()
	err := t.router.deployment.Transactions.StartCommit(t.state)
	if err == nil {
		err = t.await(t.state.Ended)
	}
	return statusOf(t.state), mongoerr.InTransaction(err, true)
}

// StartCommit starts what Commit does and returns at once, so that the caller can read, write or
// stop members between the phases. A commit of any other kind than two-phase is done by then.
func (t *Transaction) StartCommit() error {
	defer t.router.lockToChange()()
	return mongoerr.InTransaction(t.router.deployment.Transactions.StartCommit(t.state), true)
}

// Step advances the clock to the end of the present phase of a commit, and returns the next.
// An open transaction starts to commit. The error is as Commit's.
func (t *Transaction) Step() (TransactionPhase, error) {
	defer t.router.lockToChange()()
	from := t.state.Phase
	err := t.router.deployment.Transactions.StartCommit(t.state)
	if err == nil {
		err = t.await(func() bool { return t.state.Phase != from || t.state.Ended() })
	}
	return TransactionPhase(t.state.Phase), mongoerr.InTransaction(err, true)
}

// await lets a commit go on until it has come so far, or has waited for as long as a router waits for a primary.
func (t *Transaction) await(reached func() bool) error {
	d := t.router.deployment
	if !reached() && !d.Clock.Await(d.Clock.Now().Add(d.PrimaryWait+transaction.CommitTime), reached) {
		err := mongoerr.New(mongoerr.FailedToSatisfyReadPreference, "the commit is still %s: %v",
			TransactionPhase(t.state.Phase), d.Transactions.Obstacle(t.state))
		return mongoerr.WithLabels(err, mongoerr.UnknownTransactionCommitResult)
	}
	if t.state.Phase == transaction.Aborted {
		return t.state.CheckOpen()
	}
	return t.state.Err
}

var errAbortedByHand = mongoerr.New(mongoerr.Interrupted, "the application asked for that")

// Abort drops the transaction's writes. It fails if the transaction has ended or begun to commit,
// and then does nothing, so it is safe to defer.
func (t *Transaction) Abort() error {
	defer t.router.lockToChange()()
	if err := t.state.CheckOpen(); err != nil {
		return mongoerr.InTransaction(err, true)
	}
	t.router.deployment.Transactions.Abort(t.state, errAbortedByHand)
	return nil
}

// Transactions lists the cluster's transactions that have not ended, oldest first. It takes the lock.
func (r *Router) Transactions() []TransactionStatus {
	defer r.lockToRead()()
	var all []TransactionStatus
	for _, t := range r.deployment.Transactions.Active() {
		all = append(all, statusOf(t))
	}
	return all
}
