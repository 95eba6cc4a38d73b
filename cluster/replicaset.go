package cluster

import (
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// ConfigServer names the config server's replica set, where a shard's name may stand.
const ConfigServer ShardID = "config"

// ElectionTime is how long a replica set with a majority takes to choose a primary.
// It is MongoDB's default election timeout.
const ElectionTime = 10 * time.Second

// NoPrimary is a ReplicaSet's Primary while it has none.
const NoPrimary = -1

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

type replicaSet struct {
	name     ShardID
	members  int
	stopped  uint8 // a bit for each member
	primary  int
	election uint64 // names the election under way; 0 if there is none
}

func (s *replicaSet) up() int           { return s.members - bits.OnesCount8(s.stopped) }
func (s *replicaSet) hasMajority() bool { return 2*s.up() > s.members }

func (s *replicaSet) reachable() error {
	if s.primary != NoPrimary {
		return nil
	}
	return mongoerr.New(mongoerr.FailedToSatisfyReadPreference, "replica set %s has no primary: %d of its %d members are up", s.name, s.up(), s.members)
}

// readable is reachable for metadata, which a secondary can serve.
func (s *replicaSet) readable() error {
	if s.up() > 0 {
		return nil
	}
	return s.reachable()
}

func (s *replicaSet) describe() ReplicaSet {
	state := ReplicaSet{Members: s.members, Primary: s.primary}
	for member := range s.members {
		if s.stopped&(1<<member) != 0 {
			state.Stopped = append(state.Stopped, member)
		}
	}
	return state
}

// ReplicaSet tells the state of a shard's members, or of ConfigServer's.
func (c *Cluster) ReplicaSet(name ShardID) (ReplicaSet, error) {
	defer c.lock()()
	set, err := c.replicaSet(name)
	if err != nil {
		return ReplicaSet{}, err
	}
	return set.describe(), nil
}

// Reach returns the error of a read that needs the primary of a shard or of ConfigServer or,
// with secondaryOK, any member.
func (c *Cluster) Reach(name ShardID, secondaryOK bool) error {
	defer c.lock()()
	set, err := c.replicaSet(name)
	switch {
	case err != nil:
		return err
	case secondaryOK:
		return set.readable()
	}
	return set.reachable()
}

func (c *Cluster) replicaSet(name ShardID) (*replicaSet, error) {
	if name == ConfigServer {
		return &c.configSet, nil
	}
	s, err := c.shard(name)
	if err != nil {
		return nil, err
	}
	return &s.replicaSet, nil
}

// outage returns the error of the first replica set that has no primary.
func (c *Cluster) outage() error {
	err := c.configSet.reachable()
	for i := 0; err == nil && i < len(c.shards); i++ {
		err = c.shards[i].reachable()
	}
	return err
}

func (c *Cluster) electing() bool {
	return c.configSet.election != 0 || slices.ContainsFunc(c.shards, func(s *shard) bool { return s.election != 0 })
}
