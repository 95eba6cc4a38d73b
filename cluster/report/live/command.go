package live

import (
	"errors"
	"fmt"
	"slices"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A command is what the reader asks for. Each action's comment names the fields that it reads.
type command struct {
	Do action `json:"do"`

	Setup setup             `json:"setup"`
	Pace  float64           `json:"pace"`
	Until cluster.EventKind `json:"until"`
	// Side is which of two clusters a command is for, if it names key values.
	Side  int             `json:"side"`
	Shard cluster.ShardID `json:"shard"`
	Zone  string          `json:"zone"`
	// From, To and Text are as typed in the shell.
	From string `json:"from"`
	To   string `json:"to"`
	Text string `json:"text"`

	file *script
}

type action string

// Actions on any cluster.
const (
	addShard    action = "addShard"
	drainShard  action = "drainShard"  // Shard
	stopPrimary action = "stopPrimary" // Shard
	startAll    action = "startAll"    // Shard
	drawZone    action = "drawZone"    // Side, Shard, Zone, From, To
	clearZones  action = "clearZones"
	refineKey   action = "refineKey" // Side, Text
	query       action = "query"     // Text; none clears it
)

// Actions of one kind of page.
const (
	restart        action = "restart" // Setup
	useFile        action = "useFile"
	setPace        action = "pace" // Pace
	pause          action = "pause"
	resume         action = "resume" // Until: the kind of event to pause at, if any
	step           action = "step"
	nextEvent      action = "nextEvent"
	showCollection action = "show" // Text
)

// MaxShards is the most shards that the page starts a cluster with, or adds to one.
const MaxShards = 100

// administer carries out an action on one or two clusters.
func administer(sides []*side, c command) error {
	if c.Do == drawZone || c.Do == refineKey {
		if c.Side < 0 || c.Side >= len(sides) {
			return fmt.Errorf("there is no side %d", c.Side)
		}
		sides = sides[c.Side : c.Side+1]
	}
	for _, s := range sides {
		if err := s.administer(c); err != nil {
			return err
		}
	}
	return nil
}

func (s *side) administer(c command) error {
	switch c.Do {
	case addShard:
		if len(s.cluster.Shards()) >= MaxShards {
			return fmt.Errorf("the page adds no shard beyond %d", MaxShards)
		}
		_, err := s.cluster.AddShard()
		return err
	case drainShard:
		_, err := s.cluster.RemoveShard(c.Shard)
		if err == nil && !slices.Contains(s.draining, c.Shard) {
			s.draining = append(s.draining, c.Shard)
		}
		return err
	case stopPrimary:
		return s.cluster.StopPrimary(c.Shard)
	case startAll:
		return s.cluster.Start(c.Shard)
	}
	if s.collection == nil {
		return errors.New("no collection is sharded yet")
	}
	switch c.Do {
	case drawZone:
		return s.drawZone(c)
	case clearZones:
		return s.clearZones()
	case refineKey:
		return s.refineKey(c.Text)
	case query:
		return s.ask(c.Text)
	}
	return fmt.Errorf("this page has no action %q", c.Do)
}

// finishDrains takes the later steps of a removal, as the person who began it would.
func (s *side) finishDrains() {
	s.draining = slices.DeleteFunc(s.draining, func(name cluster.ShardID) bool {
		drain, err := s.cluster.RemoveShard(name)
		if err != nil {
			return errors.Is(err, cluster.ErrShardNotFound) // someone else has finished it; any other error may pass
		}
		shards := s.cluster.Shards()
		staying := slices.IndexFunc(shards, func(other cluster.Shard) bool { return !other.Draining })
		if drain.Chunks == 0 && staying >= 0 {
			for _, database := range drain.Databases {
				_ = s.cluster.MovePrimary(database, shards[staying].Name) // tried again next time
			}
		}
		return drain.State == cluster.DrainCompleted
	})
}

// drawZone tries the change on a fork first, so that a refused range leaves no shard in a zone without one.
func (s *side) drawZone(c command) error {
	from, err := rawbson.ParseShell(c.From)
	if err != nil {
		return fmt.Errorf("the zone's lower bound: %w", err)
	}
	to, err := rawbson.ParseShell(c.To)
	if err != nil {
		return fmt.Errorf("the zone's upper bound: %w", err)
	}
	for _, target := range []*cluster.Cluster{s.cluster.Fork(), s.cluster} {
		if err := target.AddShardToZone(c.Shard, c.Zone); err != nil {
			return err
		}
		if err := target.UpdateZoneKeyRange(s.collection.FullName(), from, to, c.Zone); err != nil {
			return err
		}
	}
	return nil
}

// clearZones frees the collection's ranges, and takes the shards out of those of its zones that no other uses.
func (s *side) clearZones() error {
	freed := map[string]bool{}
	for _, zone := range s.collection.Zones() {
		if err := s.cluster.RemoveRangeFromZone(s.collection.FullName(), zone.Min, zone.Max); err != nil {
			return err
		}
		freed[zone.Name] = true
	}
	for _, zones := range s.cluster.ZoneRanges() {
		for _, zone := range zones {
			delete(freed, zone.Name)
		}
	}
	for _, shard := range s.cluster.Shards() {
		for _, zone := range shard.Zones {
			if !freed[zone] {
				continue
			}
			if err := s.cluster.RemoveShardFromZone(shard.Name, zone); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *side) refineKey(text string) error {
	key, err := parseKey(text)
	if err != nil {
		return err
	}
	if _, err := s.collection.CreateIndex(key); err != nil {
		return err
	}
	return s.cluster.RefineCollectionShardKey(s.collection.FullName(), key)
}
