package cluster

import (
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/router"
)

// Names from the packages below, so that most programs import only this one and shardkey.
type (
	ShardID   = chunk.ShardID
	Namespace = chunk.Namespace

	Operation = router.Operation
	Route     = router.Route

	FindResult   = router.FindResult
	WriteResult  = router.WriteResult
	ModifyResult = router.ModifyResult

	CallOptions    = router.CallOptions
	DeleteOptions  = router.DeleteOptions
	InsertOptions  = router.InsertOptions
	FindOptions    = router.FindOptions
	CountOptions   = router.CountOptions
	ReadOptions    = router.ReadOptions
	UpdateOptions  = router.UpdateOptions
	ModifyOptions  = router.ModifyOptions
	BulkOptions    = router.BulkOptions
	Write          = router.Write
	NamespaceWrite = router.NamespaceWrite
	BatchError     = router.BatchError
)

type (
	// An Error is a refusal. Its Code field holds MongoDB's code, and Message says what to do.
	// errors.Is(err, ErrDuplicateKey) tests for a code, and errors.As finds the *Error.
	Error = mongoerr.Error
	// A Code is one of MongoDB's error numbers. Its Name method gives the codeName.
	// Any number serves as a target: errors.Is(err, Code(31025)).
	Code = mongoerr.Code
)

// The codes that programs most often test for.
const (
	ErrBadValue             = mongoerr.BadValue
	ErrIllegalOperation     = mongoerr.IllegalOperation
	ErrShardKeyNotFound     = mongoerr.ShardKeyNotFound
	ErrShardNotFound        = mongoerr.ShardNotFound
	ErrInvalidOptions       = mongoerr.InvalidOptions
	ErrOperationFailed      = mongoerr.OperationFailed
	ErrNotSupported         = mongoerr.CommandNotSupported
	ErrConflictingOperation = mongoerr.ConflictingOperationInProgress
	ErrNotSharded           = mongoerr.NamespaceNotSharded
	ErrNoPrimary            = mongoerr.FailedToSatisfyReadPreference
	ErrChunkTooBig          = mongoerr.ChunkTooBig
	ErrZoneOverlap          = mongoerr.RangeOverlapConflict
	ErrValidation           = mongoerr.DocumentValidationFailure
	ErrDuplicateKey         = mongoerr.DuplicateKey
)
