package cluster

import (
	"cmp"
	"time"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/release"
	"github.com/shardarium/shardarium/internal/replicaset"
)

// Options describe a new cluster. A field left at zero takes its default.
type Options struct {
	// Shards is how many there are at first, named shard0, shard1 and so on. The default is 4.
	Shards int
	// ChunkSize is in bytes, and may be far below MongoDB's least of 1 MB.
	// The default is the version's: 128 MB, or 64 MB on 5.0.
	ChunkSize int64
	// Version is the release to behave as. The default is MongoDB80.
	Version Version
	// Seed decides what MongoDB decides at random, and goes into generated ObjectIds.
	Seed uint64

	// Members is the size of each replica set, the config server's too, up to 7. The default is 3.
	Members int
	// OrphanDelay is how long a donor keeps a range that it gave away.
	// The default is MongoDB's 15 minutes; NoDelay deletes it at once.
	OrphanDelay time.Duration
	// MigrationRate is how many bytes a migration copies in a second. The default is 50 MB.
	MigrationRate int64
	// Policy replaces the version's balancing policy. It may read the cluster, but not change it.
	Policy balancer.Policy
	// Start is the virtual clock's first reading. The default is 2025-01-01 UTC.
	Start time.Time
	// Clock is the time that documents get, from $currentDate, $$NOW and generated ids, plus all that Advance
	// has added. The default is the virtual clock. Give time.Now if an application compares those dates with its own.
	// It must not call the cluster.
	Clock func() time.Time
	// EventLimit is how many of the latest events are kept. The default is 100,000.
	EventLimit int
}

// NoDelay, as Options.OrphanDelay, deletes orphans as soon as their migration commits.
const NoDelay time.Duration = -1

// Limits on a cluster's shape.
const (
	MaxShards    = configserver.MaxShards    // 10,000
	MaxChunkSize = configserver.MaxChunkSize // 1 GB, as on MongoDB
)

func (o Options) withDefaults() (Options, error) {
	o.Version = cmp.Or(o.Version, MongoDB80)
	if o.Version.ChunkSize() == 0 {
		return o, badOption("Version is %q; use %q, %q or %q", o.Version, MongoDB80, MongoDB70, MongoDB50)
	}
	o.Shards = cmp.Or(o.Shards, 4)
	o.ChunkSize = cmp.Or(o.ChunkSize, o.Version.ChunkSize())
	o.Members = cmp.Or(o.Members, 3)
	o.OrphanDelay = cmp.Or(o.OrphanDelay, 15*time.Minute)
	o.MigrationRate = cmp.Or(o.MigrationRate, 50<<20)
	o.EventLimit = cmp.Or(o.EventLimit, 100_000)
	if o.Start.IsZero() {
		o.Start = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)
	}
	o.Start = o.Start.Round(0) // drops a monotonic reading
	switch {
	case o.Shards < 1 || o.Shards > MaxShards:
		return o, badOption("a cluster has 1 to %d shards, not %d", MaxShards, o.Shards)
	case o.Members < 1 || o.Members > replicaset.MaxMembers:
		return o, badOption("a replica set has 1 to %d members, not %d", replicaset.MaxMembers, o.Members)
	case o.OrphanDelay < NoDelay:
		return o, badOption("OrphanDelay cannot be %v; use NoDelay for none", o.OrphanDelay)
	case o.MigrationRate < 0 || o.EventLimit < 0:
		return o, badOption("MigrationRate (%d) and EventLimit (%d) cannot be negative", o.MigrationRate, o.EventLimit)
	}
	return o, configserver.CheckChunkSize(o.ChunkSize)
}

func badOption(format string, args ...any) error {
	return mongoerr.New(mongoerr.InvalidOptions, format, args...)
}

// A Version is a release of MongoDB.
type Version string

const (
	// MongoDB80 balances bytes, splits only to migrate, and takes single writes that lack the shard key.
	// It also stands for later 8.x.
	MongoDB80 Version = "8.0"
	// MongoDB70 balances as 8.0 does, but refuses most single writes that lack the shard key.
	// It also stands for 6.0.3 and later 6.x.
	MongoDB70 Version = "7.0"
	// MongoDB50 splits chunks as they grow and balances their counts. Most books teach it.
	MongoDB50 Version = "5.0"
)

// ChunkSize returns the version's default chunk size in bytes, or 0 for an unknown version.
func (v Version) ChunkSize() int64 {
	if r := release.Named(string(v)); r != nil {
		return r.ChunkSize
	}
	return 0
}
