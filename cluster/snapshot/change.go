package snapshot

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/keystats"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// A Change is what an operator means to do. Its parts are made at one moment, in the order of the fields.
// The zero Change asks what the balancer will do as things stand.
type Change struct {
	// AddShards adds so many, whose names continue the cluster's numbering.
	AddShards int
	// RemoveZones frees all ranges of these zones.
	RemoveZones []string
	Zones       []ZoneChange
	// ChunkSize is the cluster's new chunk size, in bytes. MongoDB takes whole megabytes.
	ChunkSize     int64
	RemoveShards  []chunk.ShardID
	StartBalancer bool
	Reshard       []Resharding
}

// A ZoneChange adds shards to a zone, a range to it, or both.
type ZoneChange struct {
	Name   string
	Shards []chunk.ShardID
	// Namespace may be empty if only one collection is sharded. If the change reshards it, the range is under the new key.
	Namespace string
	Min, Max  any // documents with the key's leading fields
}

// A Resharding gives a collection another shard key.
type Resharding struct {
	Namespace string
	Key       shardkey.Pattern
	// Sample is documents drawn evenly from the collection. They tell how the new key divides it.
	Sample []bson.Raw
}

// A step is one command of a change, in three forms.
type step struct {
	text    string // in words
	command string // for mongosh; empty if a value has no form there
	apply   func(*cluster.Cluster) error
}

// A procedure is a change that has been checked against a snapshot.
type procedure struct {
	steps          []step
	added, removed []chunk.ShardID
	// zoneRanges are the new ranges, by collection.
	zoneRanges map[cluster.Namespace][]chunk.Zone
}

func (p *procedure) add(text, command string, apply func(*cluster.Cluster) error) {
	p.steps = append(p.steps, step{text, command, apply})
}

func (s *Snapshot) procedureFor(change Change) (*procedure, error) {
	p := &procedure{zoneRanges: map[cluster.Namespace][]chunk.Zone{}}
	for _, part := range []func(*procedure, Change) error{s.addShards, s.removeZones, s.addZones, s.setChunkSize, s.removeShards} {
		if err := part(p, change); err != nil {
			return nil, err
		}
	}
	if change.StartBalancer {
		p.add("Start the balancer.", "db.adminCommand({balancerStart: 1})", (*cluster.Cluster).StartBalancer)
	}
	for _, r := range change.Reshard {
		if err := s.reshard(p, r); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (s *Snapshot) addShards(p *procedure, change Change) error {
	if n := change.AddShards; n < 0 || n > cluster.MaxShards-len(s.Shards) {
		return refuse("%d shards cannot be added: a cluster has 1 to %d", n, cluster.MaxShards)
	}
	for _, name := range s.nextShardNames(change.AddShards) {
		p.added = append(p.added, name)
		p.add(fmt.Sprintf("Add the shard %s.", name), command("db.adminCommand({addShard: hosts[%[1]s], name: %[1]s})", name),
			func(c *cluster.Cluster) error {
				_, err := c.AddShard(name)
				return err
			})
	}
	return nil
}

// nextShardNames counts on from the last numbered shard: rs03 comes after rs02.
func (s *Snapshot) nextShardNames(n int) (names []chunk.ShardID) {
	stem, width, next := "shard", 1, len(s.Shards)
	for _, shard := range s.Shards {
		text := strings.TrimRight(string(shard.Name), "0123456789")
		digits := string(shard.Name[len(text):])
		if number, err := strconv.ParseInt(digits, 10, 32); err == nil {
			stem, width, next = text, len(digits), int(number)+1
		}
	}
	for taken := s.shardsByName(); len(names) < n; next++ {
		name := chunk.ShardID(fmt.Sprintf("%s%0*d", stem, width, next))
		if _, exists := taken[name]; !exists {
			names = append(names, name)
		}
	}
	return names
}

func (s *Snapshot) removeZones(p *procedure, change Change) error {
	for _, name := range change.RemoveZones {
		before := len(p.steps)
		for _, c := range s.Collections {
			for zone := range c.Zones.All() {
				if zone.Name != name {
					continue
				}
				p.add(
					fmt.Sprintf("Take %s of %s out of zone %s.", zone.Range, c.Namespace, name),
					s.withBounds("db.adminCommand({updateZoneKeyRange: %s, min: %s, max: %s, zone: null})", c.Namespace,
						zone.Min, zone.Max),
					func(in *cluster.Cluster) error {
						return in.RemoveRangeFromZone(string(c.Namespace), zone.Min, zone.Max)
					},
				)
			}
		}
		if len(p.steps) == before {
			return refuse("the zone %q has no ranges to remove", name)
		}
	}
	return nil
}

func (s *Snapshot) addZones(p *procedure, change Change) error {
	for _, z := range change.Zones {
		for _, shard := range z.Shards {
			p.add(fmt.Sprintf("Put %s in zone %s.", shard, z.Name),
				command("db.adminCommand({addShardToZone: %s, zone: %s})", shard, z.Name),
				func(c *cluster.Cluster) error { return c.AddShardToZone(shard, z.Name) })
		}
	}
	for _, z := range change.Zones {
		if z.Min == nil && z.Max == nil {
			continue
		}
		if err := s.addZoneRange(p, z, change.Reshard); err != nil {
			return fmt.Errorf("zone %s: %w", z.Name, err)
		}
	}
	return nil
}

func (s *Snapshot) addZoneRange(p *procedure, z ZoneChange, reshardings []Resharding) error {
	c, err := s.shardedCollection(z.Namespace)
	if err != nil {
		return err
	}
	key := c.Chunks.Pattern()
	resharded := slices.IndexFunc(reshardings, func(r Resharding) bool { return r.Namespace == string(c.Namespace) })
	if resharded >= 0 {
		key = reshardings[resharded].Key
	} else if s.Disguised {
		return refuse("the snapshot's keys are disguised, so real values cannot be placed among them")
	}
	r, err := rangeOf(key, z.Min, z.Max)
	if err != nil {
		return err
	}
	p.zoneRanges[c.Namespace] = append(p.zoneRanges[c.Namespace], chunk.Zone{Range: r, Name: z.Name})
	if resharded < 0 {
		p.add(fmt.Sprintf("Keep %s of %s in zone %s.", r, c.Namespace, z.Name),
			command("db.adminCommand({updateZoneKeyRange: %s, min: %s, max: %s, zone: %s})", c.Namespace, r.Min, r.Max, z.Name),
			func(in *cluster.Cluster) error {
				return in.UpdateZoneKeyRange(string(c.Namespace), r.Min, r.Max, z.Name)
			})
	}
	return nil
}

// shardedCollection finds one by its namespace or, given none, the only one.
func (s *Snapshot) shardedCollection(namespace string) (*Collection, error) {
	if c := s.Collection(namespace); c != nil && c.Chunks != nil {
		return c, nil
	}
	sharded := map[string]*Collection{}
	for _, c := range s.Collections {
		if c.Chunks != nil && !c.isInternal() {
			sharded[string(c.Namespace)] = c
		}
	}
	names := slices.Sorted(maps.Keys(sharded))
	if namespace == "" && len(names) == 1 {
		return sharded[names[0]], nil
	}
	if namespace == "" {
		return nil, refuse("say which collection is meant, with namespace: one of %s", prose.FirstFew(names, 20))
	}
	return nil, refuse("the namespace %q is not that of a sharded collection; choose from %s", namespace,
		prose.FirstFew(names, 20))
}

func (s *Snapshot) setChunkSize(p *procedure, change Change) error {
	size := change.ChunkSize
	if size == 0 {
		return nil
	}
	if size%(1<<20) != 0 || size < 0 || size > cluster.MaxChunkSize {
		return refuse("MongoDB's chunk size is a whole number of megabytes from 1 to 1024, and %d bytes is not", size)
	}
	p.add(
		fmt.Sprintf("Set the chunk size to %s.", bytesize.Format(size)),
		command(`db.getSiblingDB("config").settings.updateOne({_id: "chunksize"}, {$set: {value: %s}}, {upsert: true})`,
			size>>20),
		func(c *cluster.Cluster) error { return c.Configure(func(s *cluster.Settings) { s.ChunkSize = size }) },
	)
	return nil
}

func (s *Snapshot) removeShards(p *procedure, change Change) error {
	shards := s.shardsByName()
	for _, shard := range s.Shards {
		if shard.Draining {
			p.removed = append(p.removed, shard.Name)
		}
	}
	for _, name := range change.RemoveShards {
		if _, exists := shards[name]; !exists {
			var names []string
			for _, shard := range s.Shards {
				names = append(names, string(shard.Name))
			}
			return refuse("there is no shard named %q; choose from %s", name, prose.FirstFew(names, 20))
		}
		if slices.Contains(p.removed, name) {
			continue
		}
		p.removed = append(p.removed, name)
		p.add(fmt.Sprintf("Drain %s.", name), removeCommand(name), func(c *cluster.Cluster) error {
			_, err := c.RemoveShard(name)
			return err
		})
	}
	return nil
}

func removeCommand(shard chunk.ShardID) string {
	if shard == cluster.ConfigServer { // from 8.0 on, the config server may hold data too
		return "db.adminCommand({transitionToDedicatedConfigServer: 1})"
	}
	return command("db.adminCommand({removeShard: %s})", shard)
}

func (s *Snapshot) reshard(p *procedure, r Resharding) error {
	c, err := s.shardedCollection(r.Namespace)
	switch {
	case err != nil:
		return err
	case r.Namespace == "" || r.Key.IsZero():
		return refuse("resharding needs a collection's namespace and a key")
	case r.Key.Equal(c.Chunks.Pattern()):
		return refuse("%s is sharded on %s already", c.Namespace, r.Key)
	case len(r.Sample) == 0:
		return refuse("resharding %s needs a sample of its documents, since the snapshot knows nothing of %s",
			c.Namespace, r.Key)
	case c.Sizes == nil:
		return refuse("resharding %s needs its sizes; get them with: %s", c.Namespace, s.SizesCommand())
	}
	for _, doc := range r.Sample {
		if err := rawbson.Validate(doc); err != nil {
			return fmt.Errorf("the sample of %s: %w", c.Namespace, err)
		}
	}
	for _, field := range r.Key.Fields() {
		if err := keystats.CheckPresent(r.Sample, field.Path); err != nil {
			return fmt.Errorf("the sample of %s: %w", c.Namespace, err)
		}
	}
	options := cluster.ReshardOptions{Sample: r.Sample, Zones: []cluster.ZoneRange{}}
	var zones []string
	for _, zone := range p.zoneRanges[c.Namespace] {
		options.Zones = append(options.Zones, cluster.ZoneRange{Zone: zone.Name, Min: zone.Min, Max: zone.Max})
		zones = append(zones, command("{zone: %s, min: %s, max: %s}", zone.Name, zone.Min, zone.Max))
	}
	delete(p.zoneRanges, c.Namespace) // they do not cut the present chunks
	text := fmt.Sprintf("Reshard %s to %s.", c.Namespace, r.Key)
	line := command("reshardCollection: %s, key: %s", c.Namespace, r.Key)
	if line == "" || slices.Contains(zones, "") {
		return refuse("a name or a bound of %s cannot be written in a command", c.Namespace)
	}
	if c.Zones.Len() > 0 || len(zones) > 0 {
		text += fmt.Sprintf(" It then has %s.", prose.Count(len(zones), "zone range"))
		line += ", zones: [" + strings.Join(zones, ", ") + "]"
	}
	p.add(text, "db.adminCommand({"+line+"})", func(in *cluster.Cluster) error {
		_, err := in.ReshardCollection(r.Namespace, r.Key, options)
		return err
	})
	return nil
}
