package configserver

import (
	"slices"
	"strconv"
	"strings"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// MaxShards is the most that a cluster has.
const MaxShards = 10_000

// A Shard is the catalog's record of one.
type Shard struct {
	Name     chunk.ShardID
	Zones    []string // nil until it first joins one
	Draining bool
}

func numberedShard(n int) chunk.ShardID { return chunk.ShardID("shard" + strconv.Itoa(n)) }

// Shards lists the shards in name order.
func (s *Server) Shards() []Shard { return s.shards }

func (s *Server) findShard(id chunk.ShardID) (position int, found bool) {
	return slices.BinarySearchFunc(s.shards, id, func(shard Shard, id chunk.ShardID) int {
		return chunk.CompareShards(shard.Name, id)
	})
}

// Shard returns a shard's record.
func (s *Server) Shard(id chunk.ShardID) (Shard, error) {
	if i, found := s.findShard(id); found {
		return s.shards[i], nil
	}
	return Shard{}, mongoerr.New(mongoerr.ShardNotFound, "there is no shard named %q; the first is %q", id, s.shards[0].Name)
}

func (s *Server) replaceShard(changed Shard) {
	i, _ := s.findShard(changed.Name)
	s.shards = slices.Clone(s.shards)
	s.shards[i] = changed
}

// CheckRecipient refuses a shard that may not be given data.
func (s *Server) CheckRecipient(id chunk.ShardID) error {
	shard, err := s.Shard(id)
	if err == nil && shard.Draining {
		return mongoerr.New(mongoerr.ShardNotFound, "%s is draining, so it takes no data", id)
	}
	return err
}

// Recipients lists the shards that are not draining.
func (s *Server) Recipients() []chunk.ShardID {
	ids := make([]chunk.ShardID, 0, len(s.shards))
	for _, shard := range s.shards {
		if !shard.Draining {
			ids = append(ids, shard.Name)
		}
	}
	return ids
}

// NextShardName returns the next numbered name that is free.
func (s *Server) NextShardName() chunk.ShardID {
	for {
		id := numberedShard(s.shardsAdded)
		s.shardsAdded++
		if _, taken := s.findShard(id); !taken {
			return id
		}
	}
}

// AddShard adds a shard, and reports whether it is new.
func (s *Server) AddShard(id chunk.ShardID) (added bool, err error) {
	at, found := s.findShard(id)
	switch {
	case found:
		return false, nil
	case len(s.shards) == MaxShards:
		return false, invalid("the cluster has reached the limit of %d shards", MaxShards)
	case id == "" || id == Name || strings.ContainsAny(string(id), "/?\x00"):
		return false, mongoerr.New(mongoerr.BadValue, "a shard cannot be named %q", id)
	}
	s.shards = slices.Concat(s.shards[:at], []Shard{{Name: id}}, s.shards[at:])
	s.Log(Event{Kind: ShardAdded, Shard: id, Reason: ByHand})
	return true, nil
}

// StartDrain marks a shard as draining, so that the balancer empties it.
func (s *Server) StartDrain(shard Shard) error {
	if len(s.Recipients()) == 1 {
		return mongoerr.New(mongoerr.IllegalOperation, "%s is the last shard that is not draining; add another first", shard.Name)
	}
	for _, zone := range shard.Zones {
		if err := s.checkZoneCanSpare(zone, shard.Name); err != nil {
			return err
		}
	}
	shard.Draining = true
	s.replaceShard(shard)
	s.Log(Event{Kind: ShardDraining, Shard: shard.Name, Reason: ByHand})
	return nil
}

// Remaining is what keeps a draining shard in the cluster.
type Remaining struct {
	Chunks, Jumbo int
	Databases     []string
	// Collections are the unsharded ones, on a release that can move them singly.
	Collections []chunk.Namespace
}

// RemainingOn counts what a shard still owns.
func (s *Server) RemainingOn(id chunk.ShardID) Remaining {
	var left Remaining
	for _, db := range s.Databases() {
		if db.Primary == id {
			left.Databases = append(left.Databases, db.Name)
		}
	}
	unsharded := map[bool][]chunk.Namespace{}
	for _, col := range s.Collections() {
		switch {
		case col.IsSharded():
			for group := range col.Table.Placement(s.Zones(col.Namespace)).Groups(id) {
				left.Chunks += group.Chunks
				left.Jumbo += group.Jumbo
			}
		case col.Home == id && s.release.MovesCollections:
			unsharded[col.Tracked] = append(unsharded[col.Tracked], col.Namespace)
		}
	}
	left.Collections = slices.Concat(unsharded[false], unsharded[true]) // as MongoDB lists them
	return left
}

// RemoveShard forgets a shard that owns nothing.
func (s *Server) RemoveShard(id chunk.ShardID) {
	at, _ := s.findShard(id)
	s.shards = slices.Concat(s.shards[:at], s.shards[at+1:])
	s.Log(Event{Kind: ShardRemoved, Shard: id, Reason: "it is empty"})
}
