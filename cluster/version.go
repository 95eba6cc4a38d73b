package cluster

import (
	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/router"
	"github.com/shardarium/shardarium/shardkey"
)

// A Version is a release of MongoDB.
type Version string

const (
	// MongoDB80 balances bytes, splits only to migrate, and merges chunks again.
	MongoDB80 Version = "8.0"
	// MongoDB50 splits chunks as they grow and balances their counts. Most books teach it.
	MongoDB50 Version = "5.0"
)

// ChunkSize returns the version's default chunk size in bytes, or 0 for an unknown version.
func (v Version) ChunkSize() int64 {
	if rules := releases[v]; rules != nil {
		return rules.chunkSize
	}
	return 0
}

// A release holds everything in which the versions differ.
type release struct {
	chunkSize int64
	policy    balancer.Policy
	router    router.Rules

	// balancesBytes: the policy reads the shards' sizes.
	balancesBytes bool
	// movesRanges: a migration cuts about one chunk size off a chunk, and moveRange exists.
	movesRanges bool
	// autoSplits: chunks split as they grow, and when a filled collection is sharded.
	autoSplits bool
	autoMerges bool
	// hashedChunksPerShard is how many chunks each shard gets of an empty hashed collection.
	hashedChunksPerShard int
	// dealsInRuns: those chunks go to shards in runs, in name order, and numInitialChunks counts.
	dealsInRuns bool
	// reshardChunks is how many chunks resharding makes; 0 means as many as there were.
	reshardChunks int
	// needsEnabling: the shardCollection command is refused before enableSharding.
	needsEnabling bool
	// guardsKeyIndex: a ranged key's last index cannot be dropped.
	guardsKeyIndex bool
	// vetsManualMoves: moveChunk refuses a shard that is draining or outside the chunk's zone, even the chunk's own.
	vetsManualMoves bool
	// vetsPrimaries: a draining shard cannot become a database's primary.
	vetsPrimaries bool
	// reshardUnshardedCode refuses to reshard a collection that is not sharded.
	reshardUnshardedCode Code
	// mergeCodes replaces the codes with which a routing table refuses a merge.
	mergeCodes map[Code]Code

	// movable is the most documents that a migration takes, given how many of average size fill a chunk.
	movable func(perChunk int64) int64
	// splitTooBig says where the balancer cuts a chunk that it could not move.
	splitTooBig func(c chunk.Contents, r chunk.Range, held chunk.Size, chunkSize int64) []shardkey.Key
}

var releases = map[Version]*release{
	MongoDB80: {
		chunkSize:            128 << 20,
		policy:               balancer.BySize,
		balancesBytes:        true,
		movesRanges:          true,
		autoMerges:           true,
		hashedChunksPerShard: 1,
		reshardChunks:        90,
		vetsPrimaries:        true,
		reshardUnshardedCode: mongoerr.NamespaceNotFound,
		mergeCodes:           map[Code]Code{mongoerr.FailedToParse: mongoerr.UnknownError},
		guardsKeyIndex:       true,
		movable:              func(perChunk int64) int64 { return 2 * max(perChunk, 1) },
		splitTooBig: func(c chunk.Contents, r chunk.Range, held chunk.Size, chunkSize int64) []shardkey.Key {
			if cut, ok := chunk.MigrationCut(c, r, held, chunkSize); ok {
				return []shardkey.Key{cut}
			}
			return nil
		},
	},
	MongoDB50: {
		chunkSize:            64 << 20,
		policy:               balancer.ByCount,
		router:               router.Rules{SingleWritesNeedKey: true, FiltersAsWritten: true, InsertsSplitChunks: true},
		autoSplits:           true,
		hashedChunksPerShard: 2,
		dealsInRuns:          true,
		vetsManualMoves:      true,
		reshardUnshardedCode: mongoerr.NamespaceNotSharded,
		mergeCodes:           map[Code]Code{mongoerr.StaleConfig: mongoerr.IllegalOperation},
		needsEnabling:        true,
		movable:              func(perChunk int64) int64 { return perChunk * 130 / 100 },
		splitTooBig:          chunk.SplitPoints,
	},
}

// movableDocuments is the most documents that one migration takes from a shard that holds so much.
func (r *release) movableDocuments(held chunk.Size, chunkSize int64) int64 {
	if held.Documents == 0 {
		return 0
	}
	return r.movable(chunkSize / max(held.Bytes/held.Documents, 1))
}
