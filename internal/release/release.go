// Package release is the one table of what differs between MongoDB's versions.
//
// No other code tests a version's name. It reads a field of [Release], and each field means one thing.
// Every value is held to recorded answers by the conformance suite.
package release

import (
	"fmt"
	"slices"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// A Release is how one version of MongoDB behaves.
type Release struct {
	// Name is the version as users give it, such as "8.0".
	Name string
	// Major and Patch name the build that the conformance suite was recorded on.
	Major, Patch int
	WireVersion  int
	// MissingCommands came with a later version. So did MissingOptions, each as "command.option",
	// and MissingStages, of those that tell about the cluster.
	MissingCommands, MissingOptions, MissingStages []string
	// DisabledCommands are those of MissingCommands that the release knows of, and refuses with another code.
	DisabledCommands []string
	// UnstableCommands joined the Stable API with a later version.
	UnstableCommands []string
	// RouterKnowsCompatibility is set if a router answers for the parameter featureCompatibilityVersion.
	RouterKnowsCompatibility bool
	// IgnoredOptions came later too, but are passed over without an error.
	IgnoredOptions []string

	Balancing
	Administration
	Routing
	Collections
	Reporting
}

// Balancing is how chunks split and move.
type Balancing struct {
	ChunkSize int64
	Policy    balancer.Policy
	// BalancesBytes is set if the policy reads the shards' sizes, and not only their chunks.
	BalancesBytes bool
	// CutsRangesToMove is set if a migration takes about one chunk size off a chunk, and not all of it.
	CutsRangesToMove bool
	// AutoSplits is set if chunks split as they grow, and when a filled collection is sharded.
	AutoSplits bool
	// AutoMerges is set if neighbouring chunks on one shard are joined again, and a collection can be defragmented.
	AutoMerges bool
	// CollectionChunkSize is set if a collection can have a chunk size of its own.
	CollectionChunkSize bool
	// MovablePercent is the size of the largest range that migrates, as a percentage of the chunk size.
	MovablePercent int64
}

// Administration is how commands that change metadata differ.
type Administration struct {
	// HashedChunksPerShard is how many chunks each shard gets of an empty hashed collection.
	HashedChunksPerShard int
	// ContiguousInitialChunks is set if each shard's first chunks are neighbours, and shards take them in name order.
	ContiguousInitialChunks bool
	// HonoursInitialChunks is set if shardCollection acts on numInitialChunks.
	HonoursInitialChunks bool
	// ReshardChunks is how many chunks resharding makes; 0 means as many as there were.
	ReshardChunks int
	// NeedsEnableSharding is set if the shardCollection command is refused before enableSharding.
	NeedsEnableSharding bool
	// ShowsPartitioned is set if config.databases has the field "partitioned".
	ShowsPartitioned bool
	// TracksUnsharded is set if the router creates a collection before it builds an index, repeats the one
	// shard's answer at the top of the reply, and names an unsharded collection's shard when it explains a pipeline.
	TracksUnsharded bool
	// KeepsKeyIndex is set if a ranged key's last index cannot be dropped.
	KeepsKeyIndex bool
	// ChecksManualMoves is set if moveChunk refuses a shard that is draining or outside the chunk's zone.
	ChecksManualMoves bool
	// RejectsDrainingPrimary is set if movePrimary refuses a shard that is draining,
	// and RejectsDrainingFirstPrimary if enableSharding does.
	RejectsDrainingPrimary, RejectsDrainingFirstPrimary bool
	// MoveMistakesLackCodes is set if moveChunk has no code for a chunk that is named wrongly.
	MoveMistakesLackCodes bool

	// NotShardedCode refuses reshardCollection and getShardVersion an unsharded collection.
	NotShardedCode mongoerr.Code
	// The codes that refuse to merge an empty range, and what is not a run of one shard's chunks.
	MergeEmptyCode, MergeMisfitCode mongoerr.Code
}

// Routing is how reads and writes differ.
type Routing struct {
	// SingleWritesNeedKey is set if a write of one document is refused unless it can be sent to one shard, or names _id.
	SingleWritesNeedKey bool
	// DeletesNeedWholeKey is set if, for a single delete or a findAndModify, a filter that happens to reach one shard is not enough.
	DeletesNeedWholeKey bool
	// KeyChangeNeedsKey is set if a write that changes the shard key must give all of its present value.
	KeyChangeNeedsKey bool
	// KeyChangeChecksFilterFirst is set if a multi update that changes the key is refused for its filter before it is for being multi.
	KeyChangeChecksFilterFirst bool
	// BroadcastsTouchOrphans is set if a write that goes to every shard also changes, and counts, their orphans.
	BroadcastsTouchOrphans bool
	// MaxKeyHasNoChunk is set if an insert whose shard key is all MaxKey is refused, since the last chunk ends there.
	MaxKeyHasNoChunk bool
	// ParsesUnshardedUpdates is set if the router checks an update's form even when it need not route by it.
	ParsesUnshardedUpdates bool
	// IgnoresEarlierMigrations is set if a transaction takes no notice of a chunk that a shard received before it got there.
	IgnoresEarlierMigrations bool
	// PreparesOneWriter is set if a transaction that reached several shards commits in two phases even if it wrote on only one.
	PreparesOneWriter bool
	// OmitsRetriedStatements is set if the reply to a retry does not list the statements that were not run again.
	OmitsRetriedStatements bool
	// SimplifiesFilters is set if contradictions among a filter's conditions are found before it is routed.
	SimplifiesFilters bool
	// EventsHaveWallTime is set if a change event has the field wallTime.
	EventsHaveWallTime bool
	// LogsSetAdditions is set if a change event shows only the elements that $addToSet added, as it does for $push.
	LogsSetAdditions bool
	// StreamOperandCode refuses a $changeStream whose operand is not a document.
	StreamOperandCode mongoerr.Code
	// JoinsOnlyUnsharded is set if $lookup and $graphLookup refuse a sharded collection.
	JoinsOnlyUnsharded bool
	// OutCreatesDatabase is set if $out may name a database that does not exist.
	OutCreatesDatabase bool
	// ByIDStage is explain's name for finding a document by its _id alone.
	ByIDStage string
	// NegativeCountCode refuses a find's skip or limit below 0.
	NegativeCountCode mongoerr.Code
	// BoundsNeedHintCode refuses a find's min or max without a hint.
	BoundsNeedHintCode mongoerr.Code
	// ConcernTypeCode refuses a write concern whose w has the wrong type.
	ConcernTypeCode mongoerr.Code
}

// Reporting is how the config database and the replies of administrative commands differ.
type Reporting struct {
	// ValidatesSettings is set if config.settings refuses unknown documents and a bad chunk size.
	// ValidatesBalancerSetting is set if it checks the balancer's document too.
	ValidatesSettings, ValidatesBalancerSetting bool
	// ShowsReplSetConfigVersion is set if config.shards has that field.
	ShowsReplSetConfigVersion bool
	// LogsNewDatabases is set if the changelog has createDatabase.
	LogsNewDatabases bool
	// RefinesOnShard is set if a database's primary shard, and not the config server, logs the refining of a key.
	RefinesOnShard bool
	// MovesCollections is set if removeShard and the balancer's rounds count unsharded collections, which moveCollection moves.
	MovesCollections bool
	// SplitsShardedVectors is set if splitVector takes a range of a sharded collection.
	SplitsShardedVectors bool
	// OldForms is set if documents and replies have the fields and number types from before 6.0.
	OldForms bool
}

// All lists the releases, newest first.
var All = []*Release{V80, V70, V50}

// V80 also stands for later 8.x.
var V80 = &Release{
	Name: "8.0", Major: 8, Patch: 23, WireVersion: 25,
	Collections:              collections80,
	RouterKnowsCompatibility: true,
	Reporting: Reporting{
		ValidatesSettings: true, ValidatesBalancerSetting: true, ShowsReplSetConfigVersion: true, LogsNewDatabases: true,
		RefinesOnShard: true, MovesCollections: true, SplitsShardedVectors: true,
	},
	Balancing: bySize,
	Administration: Administration{
		HashedChunksPerShard:        1,
		ReshardChunks:               90,
		TracksUnsharded:             true,
		KeepsKeyIndex:               true,
		RejectsDrainingPrimary:      true,
		RejectsDrainingFirstPrimary: true,
		NotShardedCode:              mongoerr.NamespaceNotFound,
		MergeEmptyCode:              mongoerr.UnknownError,
		MergeMisfitCode:             mongoerr.StaleConfig,
	},
	Routing: Routing{
		SimplifiesFilters: true, OutCreatesDatabase: true,
		EventsHaveWallTime: true, LogsSetAdditions: true, StreamOperandCode: 6188500,
		ByIDStage: "EXPRESS_IXSCAN", NegativeCountCode: mongoerr.BadValue, BoundsNeedHintCode: mongoerr.NoQueryExecutionPlans,
		ConcernTypeCode: mongoerr.FailedToParse,
	},
}

// V70 also stands for 6.0.3 and later 6.x.
var V70 = &Release{
	Name: "7.0", Major: 7, Patch: 34, WireVersion: 21,
	Collections:      collections70,
	Reporting:        Reporting{ValidatesSettings: true},
	MissingCommands:  missingFrom70,
	MissingOptions:   []string{"reshardCollection.forceRedistribution", "update.sort"},
	Balancing:        bySize,
	DisabledCommands: []string{"bulkWrite"},
	Administration: Administration{
		HashedChunksPerShard:    2,
		ContiguousInitialChunks: true,
		HonoursInitialChunks:    true,
		ShowsPartitioned:        true,
		KeepsKeyIndex:           true,
		RejectsDrainingPrimary:  true,
		NotShardedCode:          mongoerr.NamespaceNotSharded,
		MergeEmptyCode:          mongoerr.UnknownError,
		MergeMisfitCode:         mongoerr.StaleConfig,
	},
	Routing: Routing{
		EventsHaveWallTime: true, StreamOperandCode: 6188500, PreparesOneWriter: true,
		SingleWritesNeedKey: true, KeyChangeNeedsKey: true, ByIDStage: "IDHACK", NegativeCountCode: 51024,
		BoundsNeedHintCode: 51173, ConcernTypeCode: mongoerr.FailedToParse,
	},
}

// V50 is the last that splits chunks as they grow.
var V50 = &Release{
	Name: "5.0", Major: 5, Patch: 3, WireVersion: 13,
	Collections:      collections50,
	UnstableCommands: []string{"count"},
	Reporting:        Reporting{OldForms: true},
	MissingCommands: slices.Concat(missingFrom70, []string{
		"moveRange", "configureCollectionBalancing", "analyzeShardKey", "mergeAllChunksOnShard", "checkMetadataConsistency",
		"setAllowMigrations",
	}),
	IgnoredOptions: []string{"reshardCollection.forceRedistribution"},
	MissingOptions: []string{
		"create.changeStreamPreAndPostImages", "collMod.changeStreamPreAndPostImages",
		"collMod.cappedSize", "collMod.cappedMax",
		"update.sort", "$changeStream.fullDocumentBeforeChange", "$changeStream.showExpandedEvents",
	},
	MissingStages: []string{"$shardedDataDistribution"},
	Balancing:     Balancing{ChunkSize: 64 << 20, Policy: balancer.ByCount, AutoSplits: true, MovablePercent: 130},
	Administration: Administration{
		HashedChunksPerShard:    2,
		ContiguousInitialChunks: true,
		HonoursInitialChunks:    true,
		NeedsEnableSharding:     true,
		ShowsPartitioned:        true,
		ChecksManualMoves:       true,
		MoveMistakesLackCodes:   true,
		NotShardedCode:          mongoerr.NamespaceNotSharded,
		MergeEmptyCode:          mongoerr.FailedToParse,
		MergeMisfitCode:         mongoerr.IllegalOperation,
	},
	Routing: Routing{
		StreamOperandCode:   50808,
		SingleWritesNeedKey: true, DeletesNeedWholeKey: true, BroadcastsTouchOrphans: true,
		KeyChangeNeedsKey: true, KeyChangeChecksFilterFirst: true, JoinsOnlyUnsharded: true,
		MaxKeyHasNoChunk: true, ParsesUnshardedUpdates: true,
		IgnoresEarlierMigrations: true, OmitsRetriedStatements: true, PreparesOneWriter: true,
		ByIDStage: "IDHACK", NegativeCountCode: 51024, BoundsNeedHintCode: 51173,
		ConcernTypeCode: mongoerr.TypeMismatch,
	},
}

var missingFrom70 = []string{"bulkWrite", "moveCollection", "unshardCollection"}

var bySize = Balancing{
	ChunkSize: 128 << 20, Policy: balancer.BySize, MovablePercent: 200,
	BalancesBytes: true, CutsRangesToMove: true, AutoMerges: true, CollectionChunkSize: true,
}

// Named returns the release of that name, or nil.
func Named(name string) *Release {
	for _, r := range All {
		if r.Name == name {
			return r
		}
	}
	return nil
}

// String gives the full version, such as "8.0.23".
func (r *Release) String() string { return fmt.Sprintf("%d.0.%d", r.Major, r.Patch) }

// CheckCommand refuses a command that the release does not have.
func (r *Release) CheckCommand(name string) error {
	if slices.Contains(r.DisabledCommands, name) {
		return mongoerr.New(mongoerr.CommandNotSupported, "MongoDB %s has no %s", r.Name, name)
	}
	if slices.Contains(r.MissingCommands, name) {
		return mongoerr.New(mongoerr.CommandNotFound, "MongoDB %s has no %s", r.Name, name)
	}
	return nil
}

// CheckOption refuses an option of a command that the release does not have.
func (r *Release) CheckOption(command, option string) error {
	if slices.Contains(r.MissingOptions, command+"."+option) {
		return mongoerr.New(mongoerr.IDLUnknownField, "on MongoDB %s, %s has no option %s", r.Name, command, option)
	}
	return nil
}

// Ignores reports whether the release passes over an option of a command.
func (r *Release) Ignores(command, option string) bool {
	return slices.Contains(r.IgnoredOptions, command+"."+option)
}

// CheckStage refuses an aggregation stage that the release does not have.
func (r *Release) CheckStage(name string) error {
	const unknownStage mongoerr.Code = 40324
	if slices.Contains(r.MissingStages, name) {
		return mongoerr.New(unknownStage, "MongoDB %s has no stage %s", r.Name, name)
	}
	return nil
}

// CheckStageOnSharded refuses a stage that cannot have a sharded collection as its other one.
func (r *Release) CheckStageOnSharded(stage string, ns chunk.Namespace) error {
	switch {
	case stage == "$out":
		return mongoerr.NeedsUnsharded.New(mongoerr.NamespaceCannotBeSharded, "$out cannot replace %s, which is sharded; use $merge", ns)
	case r.JoinsOnlyUnsharded && (stage == "$lookup" || stage == "$graphLookup"):
		return mongoerr.NeedsUnsharded.New(mongoerr.NamespaceCannotBeSharded, "on MongoDB %s, %s cannot read %s, which is sharded", r.Name, stage, ns)
	}
	return nil
}

// MovableDocuments is the most documents that one migration takes from a shard that holds so much.
func (b *Balancing) MovableDocuments(held chunk.Size, chunkSize int64) int64 {
	if held.Documents == 0 {
		return 0
	}
	perChunk := chunkSize / max(held.Bytes/held.Documents, 1)
	if b.CutsRangesToMove {
		perChunk = max(perChunk, 1) // a range is cut to hold at least one document
	}
	return perChunk * b.MovablePercent / 100
}
