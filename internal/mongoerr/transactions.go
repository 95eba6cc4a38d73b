package mongoerr

import "maps"

// The codes of sessions and transactions.
const (
	LockTimeout                             Code = 24
	WriteConflict                           Code = 112
	IncompleteTransactionHistory            Code = 217
	SnapshotTooOld                          Code = 239
	SnapshotUnavailable                     Code = 246
	NoSuchTransaction                       Code = 251
	TransactionCommitted                    Code = 256
	TooManyLogicalSessions                  Code = 261
	OperationNotSupportedInTransaction      Code = 263
	MigrationConflict                       Code = 272
	TransactionExceededLifetimeLimitSeconds Code = 290
	TransactionTooLargeForCache             Code = 388
)

func init() {
	maps.Copy(names, map[Code]string{
		LockTimeout:                             "LockTimeout",
		WriteConflict:                           "WriteConflict",
		IncompleteTransactionHistory:            "IncompleteTransactionHistory",
		SnapshotTooOld:                          "SnapshotTooOld",
		SnapshotUnavailable:                     "SnapshotUnavailable",
		NoSuchTransaction:                       "NoSuchTransaction",
		TransactionCommitted:                    "TransactionCommitted",
		TooManyLogicalSessions:                  "TooManyLogicalSessions",
		OperationNotSupportedInTransaction:      "OperationNotSupportedInTransaction",
		MigrationConflict:                       "MigrationConflict",
		TransactionExceededLifetimeLimitSeconds: "TransactionExceededLifetimeLimitSeconds",
		TransactionTooLargeForCache:             "TransactionTooLargeForCache",
	})
}
