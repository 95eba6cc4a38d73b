package cluster

import (
	"slices"
	"time"

	"github.com/shardarium/shardarium/chunk"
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
	// Recent holds the last five rounds, oldest first. FailedRounds counts those
	// that failed, and LastError is the latest one's error.
	Recent       []Round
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
	Created   time.Time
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
	defer c.lock()()
	var all []CollectionInfo
	for _, col := range c.sortedCollections() {
		all = append(all, col.info())
	}
	return all
}

func (col *collection) info() CollectionInfo {
	info := CollectionInfo{Namespace: col.ns, ID: uint64(col.id), Epoch: uint64(col.epoch), Created: col.created, Unique: col.unique, Settings: col.settings}
	if col.table != nil {
		info.Key = col.table.Pattern()
	}
	return info
}

// BalancerStatus tells what the balancer is doing.
func (c *Cluster) BalancerStatus() BalancerStatus {
	defer c.lock()()
	return c.balancerStatus()
}

func (c *Cluster) balancerStatus() BalancerStatus {
	c.countIdleRounds()
	b := &c.balancing
	status := BalancerStatus{Enabled: c.settings.Balancer, InRound: b.running > 0, Rounds: b.rounds, Migrations: c.describeMigrations()}
	status.Recent = append(status.Recent, b.recent[keptRounds-min(b.rounds, keptRounds):]...)
	for _, r := range status.Recent {
		if r.Err != nil {
			status.FailedRounds, status.LastError = status.FailedRounds+1, r.Err
		}
	}
	return status
}

// Status describes the cluster. It looks from outside, so it works in any outage.
func (c *Cluster) Status() Status {
	defer c.lock()()
	status := Status{
		Version: c.options.Version, Now: c.clock.now, Settings: c.settings, ConfigServer: c.configSet.describe(),
		Shards: c.describeShards(), Balancer: c.balancerStatus(), Results: c.tallyMigrations(), Databases: c.sortedDatabases(),
	}
	for _, col := range c.sortedCollections() {
		s := CollectionStatus{CollectionInfo: col.info(), Distribution: col.distribution(), Zones: slices.Collect(c.zones[col.ns].All())}
		if col.table != nil {
			s.Chunks, s.Balancing = slices.Collect(col.table.All()), c.explainBalancing(col)
		}
		status.Collections = append(status.Collections, s)
	}
	return status
}

func (c *Cluster) tallyMigrations() (tallies []MigrationTally) {
	position := map[MigrationTally]int{}
	for _, e := range c.events.kept {
		if e.Kind != MigrationCommitted && e.Kind != MigrationAborted || c.clock.now.Sub(e.At) > 24*time.Hour {
			continue
		}
		var outcome MigrationTally
		if e.Err != nil {
			outcome = MigrationTally{Aborted: true, Donor: e.Shard, Recipient: e.To, Code: mongoerr.CodeOf(e.Err)}
		}
		if _, seen := position[outcome]; !seen {
			position[outcome], tallies = len(tallies), append(tallies, outcome)
		}
		tallies[position[outcome]].Count++
	}
	return tallies
}

func (c *Cluster) explainBalancing(col *collection) (sentences []string) {
	switch outage := c.outage(); {
	case !c.settings.Balancer:
		return []string{"the balancer is stopped"}
	case col.settings.NoBalance:
		return []string{"balancing is disabled for this collection"}
	case outage != nil:
		return []string{"the balancer cannot run: " + outage.Error()}
	case col.failures >= maxFailures:
		return []string{"the balancer keeps failing: " + col.lastError.Error()}
	}
	plan := c.plan(col, false, col.tieSeed)
	if len(plan.Splits) > 0 {
		sentences = append(sentences, "next: split at the zone bound "+plan.Splits[0].String())
	}
	for _, move := range plan.Moves {
		sentences = append(sentences, "next: "+move.String())
	}
	for _, stay := range plan.Stays {
		sentences = append(sentences, stay.String())
	}
	return sentences
}
