package mongoerr

import (
	"errors"
	"slices"
)

// The labels by which MongoDB tells a driver what it may do about an error.
const (
	// TransientTransactionError says that the whole transaction may be run again.
	TransientTransactionError = "TransientTransactionError"
	// UnknownTransactionCommitResult says that the commit may yet succeed, and may be asked for again.
	UnknownTransactionCommitResult = "UnknownTransactionCommitResult"
	// ResumableChangeStreamError says that a change stream may be opened again from its last token.
	ResumableChangeStreamError = "ResumableChangeStreamError"
)

type labelled struct {
	error
	labels []string
}

func (l labelled) Unwrap() error { return l.error }

// WithLabels returns an error that has these labels, in place of any that it had.
func WithLabels(err error, labels ...string) error {
	return labelled{err, append([]string{}, labels...)}
}

// LabelsOf returns an error's labels. They are nil only if it never went through [WithLabels], which may give it an empty list.
func LabelsOf(err error) []string {
	l, _ := errors.AsType[labelled](err)
	return l.labels
}

// Codes that say that a server was out of reach or had stopped being primary, and that the command may be sent again.
var retriable = []Code{6, 7, 89, 91, 134, 189, 262, 317, 358, 384, 402, 9001, 10107, 11600, 11602, 13435, 13436, 50915}

// Codes that end a transaction for a reason that is likely to pass.
var transient = []Code{
	LockTimeout, WriteConflict, SnapshotTooOld, SnapshotUnavailable, NoSuchTransaction, MigrationConflict, StaleConfig,
	150, 249, 250, 267, 343, // a stale epoch, database or chunk history; a prepared transaction; a shard that cannot refresh
}

// Codes that, besides the retriable ones, say that a router's routing table was out of date.
var staleRouting = []Code{63, FailedToSatisfyReadPreference, 150, 234, StaleConfig}

// InChangeStream labels the error of a change stream, if a driver may resume after it.
func InChangeStream(err error) error {
	if code := CodeOf(err); slices.Contains(retriable, code) || slices.Contains(staleRouting, code) {
		return WithLabels(err, ResumableChangeStreamError)
	}
	return err
}

// InTransaction labels the error of a command in a transaction, unless it has been labelled. After
// a lost connection to a shard, a commit may have succeeded, so a command that ends the transaction differs.
func InTransaction(err error, ends bool) error {
	if err == nil || LabelsOf(err) != nil {
		return err
	}
	code := CodeOf(err)
	if slices.Contains(transient, code) || !ends && slices.Contains(retriable, code) {
		return WithLabels(err, TransientTransactionError)
	}
	return err
}
