package cluster

import (
	"fmt"
	"math/bits"
	"slices"
	"time"
)

// A Fault stops or starts members of a replica set.
type Fault struct {
	// After is how long from now it happens.
	After time.Duration
	// Set is a shard, or ConfigServer.
	Set ShardID
	// Members lists those that it affects. Empty means all.
	Members []int
	// Start starts them, where the default is to stop them.
	Start bool
}

// String prints the fault as an order: "stop shard1 members [0] after 1m0s".
func (f Fault) String() string {
	text := "stop "
	if f.Start {
		text = "start "
	}
	text += string(f.Set)
	if len(f.Members) > 0 {
		text += fmt.Sprintf(" members %v", f.Members)
	}
	if f.After > 0 {
		text += fmt.Sprintf(" after %v", f.After)
	}
	return text
}

// Stop stops members of a shard or of ConfigServer, or all of them if none is named.
// A set that loses its primary elects another in ElectionTime, if a majority is up.
func (c *Cluster) Stop(set ShardID, members ...int) error {
	return c.Schedule(Fault{Set: set, Members: members})
}

// Start starts members again, with all their data.
func (c *Cluster) Start(set ShardID, members ...int) error {
	return c.Schedule(Fault{Set: set, Members: members, Start: true})
}

// Schedule arranges faults. Those with no delay happen at once. If one is invalid, none is arranged.
func (c *Cluster) Schedule(faults ...Fault) error {
	defer c.lock()()
	for _, f := range faults {
		set, err := c.replicaSet(f.Set)
		if err != nil {
			return err
		}
		if f.After < 0 || slices.ContainsFunc(f.Members, func(m int) bool { return m < 0 || m >= set.members }) {
			return badOption("cannot %v in %v: members count from 0 to %d, and a delay cannot be negative", f, f.After, set.members-1)
		}
	}
	for _, f := range faults {
		if f.Members = slices.Clone(f.Members); f.After == 0 {
			f.run(c)
		} else {
			c.clock.after(f.After, f)
		}
	}
	return nil
}

func (f Fault) run(c *Cluster) {
	set, err := c.replicaSet(f.Set)
	if err != nil {
		return // the shard has been removed since
	}
	c.countIdleRounds()
	kind := MemberStopped
	if f.Start {
		kind = MemberStarted
	}
	for member := range set.members {
		running := set.stopped&(1<<member) == 0
		if running != f.Start && (len(f.Members) == 0 || slices.Contains(f.Members, member)) {
			set.stopped ^= 1 << member
			c.emit(Event{Kind: kind, Shard: set.name, Member: member, Reason: byHand})
		}
	}
	if set.primary != NoPrimary {
		if set.stopped&(1<<set.primary) != 0 {
			c.losePrimary(set, "it was stopped")
		} else if !set.hasMajority() {
			c.losePrimary(set, "it cannot reach a majority")
		}
	}
	if !set.hasMajority() {
		set.election = 0
	} else if set.primary == NoPrimary && set.election == 0 {
		set.election = c.clock.serial + 1
		c.clock.after(ElectionTime, election{set.name, set.election})
	}
}

func (c *Cluster) losePrimary(set *replicaSet, reason string) {
	set.primary = NoPrimary
	c.emit(Event{Kind: PrimaryLost, Shard: set.name, Reason: reason})
	if s := c.shardByID[set.name]; s != nil && s.migration != 0 {
		c.interrupt(c.migrations[s.migration], set)
	}
}

type election struct {
	set ShardID
	id  uint64
}

func (e election) run(c *Cluster) {
	set, err := c.replicaSet(e.set)
	if err != nil || set.election != e.id {
		return
	}
	c.countIdleRounds()
	set.primary, set.election = bits.TrailingZeros8(^set.stopped), 0
	c.emit(Event{Kind: PrimaryElected, Shard: set.name, Member: set.primary, Reason: "a majority is up"})
	for _, col := range c.sortedCollections() {
		if p := col.parts[set.name]; p != nil {
			p.deleteDueOrphans()
		}
	}
	c.wakeAll()
	c.scheduleMerge()
}
