package mongoerr

import (
	"strconv"
)

// A Code is one of MongoDB's error numbers. It is an error itself, to be the target of errors.Is.
type Code int32

// The codes that MongoDB 8.0 has names for. Those without a name are declared where they are raised.
const (
	InternalError                           Code = 1
	BadValue                                Code = 2
	NoSuchKey                               Code = 4
	GraphContainsCycle                      Code = 5
	HostUnreachable                         Code = 6
	UnknownError                            Code = 8
	FailedToParse                           Code = 9
	Unauthorized                            Code = 13
	TypeMismatch                            Code = 14
	Overflow                                Code = 15
	InvalidLength                           Code = 16
	IllegalOperation                        Code = 20
	InvalidBSON                             Code = 22
	AlreadyInitialized                      Code = 23
	LockTimeout                             Code = 24
	NamespaceNotFound                       Code = 26
	IndexNotFound                           Code = 27
	PathNotViable                           Code = 28
	ConflictingUpdateOperators              Code = 40
	CursorNotFound                          Code = 43
	NoMatchingDocument                      Code = 47
	NamespaceExists                         Code = 48
	MaxTimeMSExpired                        Code = 50
	DollarPrefixedFieldName                 Code = 52
	InvalidIDField                          Code = 53
	NotSingleValueField                     Code = 54
	EmptyFieldName                          Code = 56
	CommandNotFound                         Code = 59
	ShardKeyNotFound                        Code = 61
	WriteConcernFailed                      Code = 64
	ImmutableField                          Code = 66
	CannotCreateIndex                       Code = 67
	ShardNotFound                           Code = 70
	InvalidOptions                          Code = 72
	InvalidNamespace                        Code = 73
	UnknownReplWriteConcern                 Code = 79
	IndexOptionsConflict                    Code = 85
	IndexKeySpecsConflict                   Code = 86
	CannotSplit                             Code = 87
	OperationFailed                         Code = 96
	UnsatisfiableWriteConcern               Code = 100
	WriteConflict                           Code = 112
	CommandNotSupported                     Code = 115
	ConflictingOperationInProgress          Code = 117
	NamespaceNotSharded                     Code = 118
	DocumentValidationFailure               Code = 121
	CommandFailed                           Code = 125
	FailedToSatisfyReadPreference           Code = 133
	ExceededMemoryLimit                     Code = 146
	ChunkTooBig                             Code = 153
	DurationOverflow                        Code = 159
	ZoneStillInUse                          Code = 163
	ViewDepthLimitExceeded                  Code = 165
	CommandNotSupportedOnView               Code = 166
	OptionNotSupportedOnView                Code = 167
	InvalidPipelineOperator                 Code = 168
	CannotIndexParallelArrays               Code = 171
	QueryPlanKilled                         Code = 175
	ZoneNotFound                            Code = 177
	RangeOverlapConflict                    Code = 178
	AmbiguousIndexKeyPattern                Code = 181
	InvalidIndexSpecificationOption         Code = 197
	IncompleteTransactionHistory            Code = 217
	TransactionTooOld                       Code = 225
	SnapshotTooOld                          Code = 239
	ConversionFailure                       Code = 241
	SnapshotUnavailable                     Code = 246
	NoSuchTransaction                       Code = 251
	TransactionCommitted                    Code = 256
	InvalidResumeToken                      Code = 260
	TooManyLogicalSessions                  Code = 261
	ExceededTimeLimit                       Code = 262
	OperationNotSupportedInTransaction      Code = 263
	FailPointSetFailed                      Code = 266
	MigrationConflict                       Code = 272
	ChangeStreamFatalError                  Code = 280
	ChangeStreamHistoryLost                 Code = 286
	TransactionExceededLifetimeLimitSeconds Code = 290
	NoQueryExecutionPlans                   Code = 291
	APIVersionError                         Code = 322
	APIStrictError                          Code = 323
	NoSuchReshardCollection                 Code = 339
	CannotDropShardKeyIndex                 Code = 370
	TransactionTooLargeForCache             Code = 388
	BSONObjectTooLarge                      Code = 10334
	DuplicateKey                            Code = 11000
	Interrupted                             Code = 11601
	DatabaseDifferCase                      Code = 13297
	StaleConfig                             Code = 13388
	NamespaceCannotBeSharded                Code = 28769
	IDLFailedToParse                        Code = 40414
	IDLUnknownField                         Code = 40415
)

var names = map[Code]string{
	InternalError:                           "InternalError",
	BadValue:                                "BadValue",
	NoSuchKey:                               "NoSuchKey",
	GraphContainsCycle:                      "GraphContainsCycle",
	HostUnreachable:                         "HostUnreachable",
	UnknownError:                            "UnknownError",
	FailedToParse:                           "FailedToParse",
	Unauthorized:                            "Unauthorized",
	TypeMismatch:                            "TypeMismatch",
	Overflow:                                "Overflow",
	InvalidLength:                           "InvalidLength",
	IllegalOperation:                        "IllegalOperation",
	InvalidBSON:                             "InvalidBSON",
	AlreadyInitialized:                      "AlreadyInitialized",
	LockTimeout:                             "LockTimeout",
	NamespaceNotFound:                       "NamespaceNotFound",
	IndexNotFound:                           "IndexNotFound",
	PathNotViable:                           "PathNotViable",
	ConflictingUpdateOperators:              "ConflictingUpdateOperators",
	CursorNotFound:                          "CursorNotFound",
	NoMatchingDocument:                      "NoMatchingDocument",
	NamespaceExists:                         "NamespaceExists",
	MaxTimeMSExpired:                        "MaxTimeMSExpired",
	DollarPrefixedFieldName:                 "DollarPrefixedFieldName",
	InvalidIDField:                          "InvalidIdField",
	NotSingleValueField:                     "NotSingleValueField",
	EmptyFieldName:                          "EmptyFieldName",
	CommandNotFound:                         "CommandNotFound",
	ShardKeyNotFound:                        "ShardKeyNotFound",
	WriteConcernFailed:                      "WriteConcernFailed",
	ImmutableField:                          "ImmutableField",
	CannotCreateIndex:                       "CannotCreateIndex",
	ShardNotFound:                           "ShardNotFound",
	InvalidOptions:                          "InvalidOptions",
	InvalidNamespace:                        "InvalidNamespace",
	UnknownReplWriteConcern:                 "UnknownReplWriteConcern",
	IndexOptionsConflict:                    "IndexOptionsConflict",
	IndexKeySpecsConflict:                   "IndexKeySpecsConflict",
	CannotSplit:                             "CannotSplit",
	OperationFailed:                         "OperationFailed",
	UnsatisfiableWriteConcern:               "UnsatisfiableWriteConcern",
	WriteConflict:                           "WriteConflict",
	CommandNotSupported:                     "CommandNotSupported",
	ConflictingOperationInProgress:          "ConflictingOperationInProgress",
	NamespaceNotSharded:                     "NamespaceNotSharded",
	DocumentValidationFailure:               "DocumentValidationFailure",
	CommandFailed:                           "CommandFailed",
	FailedToSatisfyReadPreference:           "FailedToSatisfyReadPreference",
	ExceededMemoryLimit:                     "ExceededMemoryLimit",
	ChunkTooBig:                             "ChunkTooBig",
	DurationOverflow:                        "DurationOverflow",
	ZoneStillInUse:                          "ZoneStillInUse",
	ViewDepthLimitExceeded:                  "ViewDepthLimitExceeded",
	CommandNotSupportedOnView:               "CommandNotSupportedOnView",
	OptionNotSupportedOnView:                "OptionNotSupportedOnView",
	InvalidPipelineOperator:                 "InvalidPipelineOperator",
	CannotIndexParallelArrays:               "CannotIndexParallelArrays",
	QueryPlanKilled:                         "QueryPlanKilled",
	ZoneNotFound:                            "ZoneNotFound",
	RangeOverlapConflict:                    "RangeOverlapConflict",
	AmbiguousIndexKeyPattern:                "AmbiguousIndexKeyPattern",
	InvalidIndexSpecificationOption:         "InvalidIndexSpecificationOption",
	IncompleteTransactionHistory:            "IncompleteTransactionHistory",
	TransactionTooOld:                       "TransactionTooOld",
	SnapshotTooOld:                          "SnapshotTooOld",
	ConversionFailure:                       "ConversionFailure",
	SnapshotUnavailable:                     "SnapshotUnavailable",
	NoSuchTransaction:                       "NoSuchTransaction",
	TransactionCommitted:                    "TransactionCommitted",
	InvalidResumeToken:                      "InvalidResumeToken",
	TooManyLogicalSessions:                  "TooManyLogicalSessions",
	ExceededTimeLimit:                       "ExceededTimeLimit",
	OperationNotSupportedInTransaction:      "OperationNotSupportedInTransaction",
	FailPointSetFailed:                      "FailPointSetFailed",
	MigrationConflict:                       "MigrationConflict",
	ChangeStreamFatalError:                  "ChangeStreamFatalError",
	ChangeStreamHistoryLost:                 "ChangeStreamHistoryLost",
	TransactionExceededLifetimeLimitSeconds: "TransactionExceededLifetimeLimitSeconds",
	NoQueryExecutionPlans:                   "NoQueryExecutionPlans",
	APIVersionError:                         "APIVersionError",
	APIStrictError:                          "APIStrictError",
	NoSuchReshardCollection:                 "NoSuchReshardCollection",
	CannotDropShardKeyIndex:                 "CannotDropShardKeyIndex",
	TransactionTooLargeForCache:             "TransactionTooLargeForCache",
	BSONObjectTooLarge:                      "BSONObjectTooLarge",
	DuplicateKey:                            "DuplicateKey",
	Interrupted:                             "Interrupted",
	DatabaseDifferCase:                      "DatabaseDifferCase",
	StaleConfig:                             "StaleConfig",
	NamespaceCannotBeSharded:                "NamespaceCannotBeSharded",
	IDLFailedToParse:                        "IDLFailedToParse",
	IDLUnknownField:                         "IDLUnknownField",

	// These are declared in the one package that raises each.
	12:    "UnsupportedFormat",
	34:    "CannotBackfillArray",
	111:   "NotExactValueField",
	161:   "IncompatibleCollationVersion",
	201:   "CannotBuildIndexKeys",
	224:   "QueryFeatureNotAllowed",
	232:   "MaxSubPipelineDepthExceeded",
	10003: "CannotGrowDocumentInCappedNamespace",
	13113: "MergeStageNoMatchingDocument",

	// No simulated part gives these codes. Tests inject them with a fail point, and clients print their names.
	7:     "HostNotFound",
	89:    "NetworkTimeout",
	91:    "ShutdownInProgress",
	134:   "ReadConcernMajorityNotAvailableYet",
	189:   "PrimarySteppedDown",
	9001:  "SocketException",
	10107: "NotWritablePrimary",
	11600: "InterruptedAtShutdown",
	11602: "InterruptedDueToReplStateChange",
	13435: "NotPrimaryNoSecondaryOk",
	13436: "NotPrimaryOrSecondary",
}

// Name returns the codeName that MongoDB sends with the code.
func (c Code) Name() string {
	if name, ok := names[c]; ok {
		return name
	}
	return "Location" + strconv.Itoa(int(c))
}

func (c Code) Error() string { return c.Name() + ", code " + strconv.Itoa(int(c)) }
