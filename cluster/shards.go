package cluster

import (
	"slices"
	"strings"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

type shard struct {
	replicaSet
	zones     []string // never changed in place, so forks and snapshots share it; nil until it joins one
	draining  bool
	migration int // the one that it takes part in, or 0
}

// A Shard describes one member of the cluster.
type Shard struct {
	Name ShardID
	// Zones is nil if the shard was never in one.
	Zones      []string
	Draining   bool
	ReplicaSet ReplicaSet
}

// Shards lists the shards in name order.
func (c *Cluster) Shards() []Shard {
	defer c.lock()()
	return c.describeShards()
}

func (c *Cluster) describeShards() []Shard {
	shards := make([]Shard, len(c.shards))
	for i, s := range c.shards {
		shards[i] = Shard{Name: s.name, Zones: slices.Clone(s.zones), Draining: s.draining, ReplicaSet: s.describe()}
	}
	return shards
}

func (c *Cluster) shard(id ShardID) (*shard, error) {
	if s := c.shardByID[id]; s != nil {
		return s, nil
	}
	return nil, mongoerr.New(mongoerr.ShardNotFound, "there is no shard named %q; the first is %q", id, c.shards[0].name)
}

// recipient returns a shard that may be given data.
func (c *Cluster) recipient(id ShardID) (*shard, error) {
	s, err := c.shard(id)
	if err == nil && s.draining {
		err = mongoerr.New(mongoerr.ShardNotFound, "%s is draining, so it takes no data", id)
	}
	return s, err
}

// recipients lists the shards that are not draining.
func (c *Cluster) recipients() []ShardID {
	ids := make([]ShardID, 0, len(c.shards))
	for _, s := range c.shards {
		if !s.draining {
			ids = append(ids, s.name)
		}
	}
	return ids
}

func (c *Cluster) join(id ShardID) {
	s := &shard{replicaSet: replicaSet{name: id, members: c.options.Members}}
	at, _ := slices.BinarySearchFunc(c.shards, id, func(s *shard, id ShardID) int { return chunk.CompareShards(s.name, id) })
	c.shards, c.shardByID[id] = slices.Insert(c.shards, at, s), s
}

// AddShard adds an empty shard, under the next free name or the one given.
// Adding a shard that is there already changes nothing.
func (c *Cluster) AddShard(name ...ShardID) (id ShardID, err error) {
	err = c.change(func() error {
		switch {
		case len(name) > 1:
			return badOption("add one shard at a time, not %d", len(name))
		case len(c.shards) == MaxShards:
			return badOption("the cluster has reached the limit of %d shards", MaxShards)
		case len(name) == 0:
			id = c.nextShardID()
		case name[0] == "" || name[0] == ConfigServer || strings.ContainsAny(string(name[0]), "/?\x00"):
			return mongoerr.New(mongoerr.BadValue, "a shard cannot be named %q", name[0])
		default:
			id = name[0]
		}
		if c.shardByID[id] == nil {
			c.join(id)
			c.emit(Event{Kind: ShardAdded, Shard: id, Reason: byHand})
			c.wakeAll()
		}
		return nil
	})
	return id, err
}

// A DrainState is how far the removal of a shard has come.
type DrainState string

// The states of a drain, in order.
const (
	DrainStarted   DrainState = "started"
	DrainOngoing   DrainState = "ongoing"
	DrainCompleted DrainState = "completed"
)

// A Drain tells what keeps a shard in the cluster.
type Drain struct {
	State DrainState
	// Chunks counts those still on the shard. Jumbo counts the flagged ones among them, which the
	// balancer never moves: clear their flags, or move them by force.
	Chunks, Jumbo int
	// Databases lists those whose primary it is. Move them with MovePrimary.
	Databases []string
}

// RemoveShard starts to drain a shard, or reports on the drain. The call that finds it empty removes it.
func (c *Cluster) RemoveShard(id ShardID) (drain Drain, err error) {
	err = c.change(func() error {
		s, err := c.shard(id)
		if err != nil {
			return err
		}
		if drain = c.remainingOn(id); !s.draining {
			drain.State = DrainStarted
			return c.startDrain(s)
		}
		if drain.Chunks == 0 && len(drain.Databases) == 0 {
			drain.State = DrainCompleted
			c.remove(s)
		}
		return nil
	})
	return drain, err
}

func (c *Cluster) remainingOn(id ShardID) Drain {
	drain := Drain{State: DrainOngoing}
	for _, db := range c.sortedDatabases() {
		if db.Primary == id {
			drain.Databases = append(drain.Databases, db.Name)
		}
	}
	for _, col := range c.collections {
		if col.table == nil {
			continue
		}
		for ch := range col.table.On(id) {
			if drain.Chunks++; ch.Jumbo {
				drain.Jumbo++
			}
		}
	}
	return drain
}

func (c *Cluster) startDrain(s *shard) error {
	if len(c.recipients()) == 1 {
		return mongoerr.New(mongoerr.IllegalOperation, "%s is the last shard that is not draining; add another first", s.name)
	}
	for _, zone := range s.zones {
		if err := c.zoneCanSpare(zone, s); err != nil {
			return err
		}
	}
	s.draining = true
	c.emit(Event{Kind: ShardDraining, Shard: s.name, Reason: byHand})
	c.wakeAll()
	return nil
}

func (c *Cluster) remove(s *shard) {
	c.countIdleRounds()
	if m := c.migrations[s.migration]; m != nil {
		c.abort(m, mongoerr.New(mongoerr.ShardNotFound, "%s was removed", s.name))
	}
	for _, col := range c.collections {
		if p := col.parts[s.name]; p != nil {
			p.forgetOrphans()
			delete(col.parts, s.name)
		}
	}
	delete(c.shardByID, s.name)
	c.shards = slices.DeleteFunc(c.shards, func(other *shard) bool { return other == s })
	c.emit(Event{Kind: ShardRemoved, Shard: s.name, Reason: "it is empty"})
	c.wakeAll()
}
