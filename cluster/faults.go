package cluster

import (
	"fmt"
	"slices"
	"time"

	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/replicaset"
)

// ConfigServer names the config server's replica set, where a shard's name may stand.
const ConfigServer ShardID = "config"

// ElectionTime is how long a replica set with a majority takes to choose a primary.
// It is MongoDB's default election timeout.
const ElectionTime time.Duration = replicaset.ElectionTime

// NoPrimary is a ReplicaSet's Primary while it has none.
const NoPrimary = replicaset.NoPrimary

// A ReplicaSet tells the state of a shard's members, or the config server's. Members count from 0.
type ReplicaSet struct {
	Members int
	Stopped []int
	Primary int
}

// String says how many members are up, and which is primary.
func (s ReplicaSet) String() string {
	primary := "no primary"
	if s.Primary != NoPrimary {
		primary = fmt.Sprintf("member %d is primary", s.Primary)
	}
	return fmt.Sprintf("%d of %d members up, %s", s.Members-len(s.Stopped), s.Members, primary)
}

// ReplicaSet tells the state of a shard's members, or of ConfigServer's.
func (c *Cluster) ReplicaSet(name ShardID) (ReplicaSet, error) {
	defer c.lockToRead()()
	set, err := c.d.ReplicaSet(name)
	if err != nil {
		return ReplicaSet{}, err
	}
	return describeSet(set), nil
}

func describeSet(set *replicaset.Set) ReplicaSet {
	state := ReplicaSet{Members: set.Members(), Primary: set.Primary()}
	for member := range set.Members() {
		if !set.IsUp(member) {
			state.Stopped = append(state.Stopped, member)
		}
	}
	return state
}

// A Fault stops or starts members of a replica set.
type Fault struct {
	// After is how long from now it happens.
	After time.Duration
	// Set is a shard, or ConfigServer.
	Set ShardID
	// Members lists those that it affects, and Primary adds whichever is primary when it happens. With neither, it affects all.
	Members []int
	Primary bool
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
	if f.Primary {
		text += " primary"
	}
	if len(f.Members) > 0 {
		text += fmt.Sprintf(" members %v", f.Members)
	}
	if f.After != 0 {
		text += fmt.Sprintf(" after %v", f.After)
	}
	return text
}

// Stop stops members of a shard or of ConfigServer, or all of them if none is named.
// A set that loses its primary elects another in ElectionTime, if a majority is up.
func (c *Cluster) Stop(set ShardID, members ...int) error {
	return c.Schedule(Fault{Set: set, Members: members})
}

// StopPrimary stops whichever member is primary now, if one is.
func (c *Cluster) StopPrimary(set ShardID) error { return c.Schedule(Fault{Set: set, Primary: true}) }

// Start starts members again, with all their data.
func (c *Cluster) Start(set ShardID, members ...int) error {
	return c.Schedule(Fault{Set: set, Members: members, Start: true})
}

// Schedule arranges faults. Those with no delay happen at once. If one is invalid, none is arranged.
func (c *Cluster) Schedule(faults ...Fault) error {
	defer c.lockToChange()()
	for _, f := range faults {
		set, err := c.d.ReplicaSet(f.Set)
		if err != nil {
			return err
		}
		if f.After < 0 || slices.ContainsFunc(f.Members, func(m int) bool { return m < 0 || m >= set.Members() }) {
			return badOption("cannot %v: members count from 0 to %d, and a delay cannot be negative", f, set.Members()-1)
		}
	}
	for _, f := range faults {
		c.d.Schedule(deployment.Fault(f))
	}
	return nil
}
