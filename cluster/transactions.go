package cluster

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/router"
)

// Names from package router.
type (
	Transaction        = router.Transaction
	TransactionOptions = router.TransactionOptions
	TransactionStatus  = router.TransactionStatus
	TransactionPhase   = router.TransactionPhase
	WriteID            = router.WriteID
)

// The phases of a transaction. See [router.TransactionPhase].
const (
	TransactionOpen       = router.TransactionOpen
	TransactionPreparing  = router.TransactionPreparing
	TransactionDeciding   = router.TransactionDeciding
	TransactionCommitting = router.TransactionCommitting
	TransactionCommitted  = router.TransactionCommitted
	TransactionAborted    = router.TransactionAborted
)

// The codes that end a transaction.
const (
	ErrWriteConflict     = mongoerr.WriteConflict
	ErrMigrationConflict = mongoerr.MigrationConflict
	ErrNoSuchTransaction = mongoerr.NoSuchTransaction
	// ErrLockTimeout also ends a migration that a transaction is in the way of.
	ErrLockTimeout = mongoerr.LockTimeout
)

// The labels that say what to do about an error: run the whole transaction again, or only its commit.
const (
	TransientTransactionError      = mongoerr.TransientTransactionError
	UnknownTransactionCommitResult = mongoerr.UnknownTransactionCommitResult
)

// HasLabel reports whether an error has one of MongoDB's labels.
func HasLabel(err error, label string) bool { return slices.Contains(mongoerr.LabelsOf(err), label) }

// StartTransaction opens a transaction. Use it through [Collection.In], and then commit or abort it.
// One that is left open is aborted after a minute of the documents' clock.
func (c *Cluster) StartTransaction(options ...TransactionOptions) *Transaction {
	return c.router.StartTransaction(options...)
}

// StartTransaction is [Cluster.StartTransaction] through this router.
func (r *Router) StartTransaction(options ...TransactionOptions) *Transaction {
	wholeSnapshot := slices.ContainsFunc(options, func(o TransactionOptions) bool { return o.Snapshot })
	return r.mongos.StartTransaction(TransactionOptions{Snapshot: wholeSnapshot})
}

// In returns a handle on the same collection whose reads and writes are statements of a transaction.
func (h *Collection) In(t *Transaction) *Collection {
	options := h.routed.Options()
	options.Transaction = t
	return h.with(options)
}

// Transactions lists those that have neither committed nor aborted, oldest first.
func (c *Cluster) Transactions() []TransactionStatus { return c.router.mongos.Transactions() }

// KeepSnapshot returns the cluster time, and keeps the data as it is now, for
// five minutes of the documents' clock. Read it with CallOptions.AtClusterTime.
func (c *Cluster) KeepSnapshot() bson.Timestamp { return c.router.mongos.KeepSnapshot() }
