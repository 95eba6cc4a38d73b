package cluster

import (
	"slices"

	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/deployment"
)

// A Shard describes one of the cluster's shards.
type Shard struct {
	Name ShardID
	// Zones is nil if the shard was never in one.
	Zones      []string
	Draining   bool
	ReplicaSet ReplicaSet
}

// Shards lists the shards in name order.
func (c *Cluster) Shards() []Shard {
	defer c.lockToRead()()
	return convertEach(c.d.Config.Shards(), c.describeShard)
}

func (c *Cluster) describeShard(s configserver.Shard) Shard {
	members := describeSet(&c.d.Shards.Shard(s.Name).ReplicaSet)
	return Shard{Name: s.Name, Zones: slices.Clone(s.Zones), Draining: s.Draining, ReplicaSet: members}
}

// AddShard adds an empty shard, under the next free name or the one given.
// Adding a shard that is there already changes nothing.
func (c *Cluster) AddShard(name ...ShardID) (id ShardID, err error) {
	if len(name) > 1 {
		return "", badOption("add one shard at a time, not %d", len(name))
	}
	err = c.d.ChangeMetadata(func() error {
		id, err = c.d.AddShard(name...)
		return err
	})
	return id, err
}

// A DrainState is how far the removal of a shard has come.
type DrainState string

// The states of a drain, in order.
const (
	DrainStarted   = DrainState(deployment.DrainStarted)
	DrainOngoing   = DrainState(deployment.DrainOngoing)
	DrainCompleted = DrainState(deployment.DrainCompleted)
)

// A Drain tells what keeps a shard in the cluster.
type Drain struct {
	State DrainState
	// Chunks counts those still on the shard. Jumbo counts the flagged ones among them, which the
	// balancer never moves: clear their flags, or move them by force.
	Chunks, Jumbo int
	// Databases lists those whose primary it is. Move them with MovePrimary.
	Databases []string
	// Collections lists, on 8.0, the unsharded ones that lie on it. Move them with their database, or with MoveCollection.
	Collections []Namespace
}

// RemoveShard starts to drain a shard, or reports on the drain. The call that finds it empty removes it.
func (c *Cluster) RemoveShard(id ShardID) (drain Drain, err error) {
	err = c.d.ChangeMetadata(func() error {
		state, left, err := c.d.RemoveShard(id)
		drain = Drain{DrainState(state), left.Chunks, left.Jumbo, left.Databases, left.Collections}
		return err
	})
	return drain, err
}
