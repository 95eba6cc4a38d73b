package cluster

import (
	"slices"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/shardkey"
)

// A Status is the whole cluster at one moment. It prints what sh.status and getShardDistribution tell.
type Status struct {
	Version      Version
	Now          time.Time
	Settings     Settings
	ConfigServer ReplicaSet
	Shards       []Shard
	Balancer     BalancerStatus
	// Results tallies the migrations of the last 24 hours, as far as their events are kept.
	Results     []MigrationTally
	Databases   []Database
	Collections []CollectionStatus
}

// A BalancerStatus tells what the balancer is doing.
type BalancerStatus struct {
	Enabled, InRound bool
	Rounds           int64
	// FailedRounds counts those of the last five that failed, and LastError is the latest one's error.
	FailedRounds int
	LastError    error
	Migrations   []MigrationStatus
}

// A MigrationTally counts the migrations that committed or, for one pair of shards, those that aborted with one code.
type MigrationTally struct {
	Count            int
	Aborted          bool
	Donor, Recipient ShardID
	Code             Code
}

// CollectionInfo is the config server's record of a collection.
type CollectionInfo struct {
	Namespace Namespace
	// ID names the collection until it is dropped or resharded. Epoch also changes with its key.
	ID, Epoch uint64
	// Key is the zero Pattern if it is not sharded.
	Key      shardkey.Pattern
	Unique   bool
	Settings CollectionSettings
}

// A CollectionStatus adds to a collection's record where its data is.
type CollectionStatus struct {
	CollectionInfo
	Distribution Distribution
	Chunks       []chunk.Chunk
	Zones        []chunk.Zone
	// Balancing says in sentences what the balancer will do next, or why it does nothing.
	Balancing []string
}

// Collections lists every collection, sharded or not, in name order.
func (c *Cluster) Collections() []CollectionInfo {
	defer c.lockToRead()()
	return convertEach(c.d.Config.Collections(), describeCollection)
}

func describeCollection(col *configserver.Collection) CollectionInfo {
	return CollectionInfo{
		Namespace: col.Namespace, ID: uint64(col.ID), Epoch: uint64(col.Epoch),
		Key: col.Key(), Unique: col.Unique, Settings: CollectionSettings(col.Settings),
	}
}

// BalancerStatus tells what the balancer is doing.
func (c *Cluster) BalancerStatus() BalancerStatus {
	defer c.lockToRead()()
	return c.balancerStatus()
}

func (c *Cluster) balancerStatus() BalancerStatus {
	count, recent := c.d.Scheduler.Rounds()
	status := BalancerStatus{
		Enabled: c.d.Config.Settings().Balancer, InRound: c.d.Scheduler.InRound(), Rounds: count,
		Migrations: convertEach(c.d.Migrations.Active(), c.describeMigration),
	}
	for _, r := range recent {
		if r.Err != nil {
			status.FailedRounds++
			status.LastError = r.Err
		}
	}
	return status
}

// Status describes the cluster. It looks from outside, so it works in any outage.
func (c *Cluster) Status() Status {
	defer c.lockToRead()()
	return Status{
		Version: c.options.Version, Now: c.d.Clock.Now(), Settings: Settings(c.d.Config.Settings()),
		ConfigServer: describeSet(&c.d.Config.ReplicaSet),
		Shards:       convertEach(c.d.Config.Shards(), c.describeShard),
		Balancer:     c.balancerStatus(),
		Results:      c.tallyMigrations(),
		Databases:    c.describeDatabases(),
		Collections:  convertEach(c.d.Config.Collections(), c.collectionStatus),
	}
}

func (c *Cluster) collectionStatus(col *configserver.Collection) CollectionStatus {
	status := CollectionStatus{
		CollectionInfo: describeCollection(col), Distribution: c.distribution(col),
		Zones: slices.Collect(c.d.Config.Zones(col.Namespace).All()),
	}
	if col.IsSharded() {
		status.Chunks = slices.Collect(col.Table.All())
		status.Balancing = c.d.Scheduler.Explain(col)
	}
	return status
}

func (c *Cluster) tallyMigrations() (tallies []MigrationTally) {
	position := map[MigrationTally]int{}
	for _, e := range c.d.Config.EventsAfter(0) {
		ended := e.Kind == configserver.MigrationCommitted || e.Kind == configserver.MigrationAborted
		if !ended || c.d.Clock.Now().Sub(e.At) > 24*time.Hour {
			continue
		}
		var outcome MigrationTally
		if e.Err != nil {
			outcome = MigrationTally{Aborted: true, Donor: e.Shard, Recipient: e.To, Code: mongoerr.CodeOf(e.Err)}
		}
		if _, seen := position[outcome]; !seen {
			position[outcome] = len(tallies)
			tallies = append(tallies, outcome)
		}
		tallies[position[outcome]].Count++
	}
	return tallies
}
