package generate

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/shardarium/shardarium/internal/conformance"
)

// A scenario is one collection that starts out on shard0. A transcript's
// scenarios share its settle steps, which are slow on real MongoDB.
type scenario struct {
	name, about string
	key         string
	load        conformance.Load
	cuts        []int  // values of k to split at beforehand
	zone        string // holds the values of k from zoneFrom up to zoneTo
	zoneFrom    int
	zoneTo      int
}

// The zones favour no shard among those that start out empty, so that a tie
// between those shards changes only names.
const (
	primaryZone = "primary" // shard0
	othersZone  = "others"  // every other shard
)

// shapes each vary a scenario whose key k rises with the document's number.
var shapes = []func(*script, *scenario){
	func(s *script, c *scenario) {
		c.load.Fields[0].Kind = pick(s, "rising", "falling")
		c.about = "a " + c.load.Fields[0].Kind + " key"
	},
	func(s *script, c *scenario) {
		c.load.Fields[0] = conformance.Field{Name: "k", Kind: "scattered", N: pick[int64](s, 50, 300, 1000000)}
		c.about = "a scattered key"
	},
	func(s *script, c *scenario) {
		c.load.Fields[0] = conformance.Field{Name: "k", Kind: "mod", N: int64(s.between(3, 12))}
		c.about = "a key with few values"
	},
	func(s *script, c *scenario) {
		hot := []json.RawMessage{text("%d", s.IntN(300))}
		c.load.Fields[0] = conformance.Field{Name: "k", Kind: "hot", N: 1000, Percent: int64(s.between(30, 70)), Values: hot}
		c.about = "a key with a hot value"
	},
	func(s *script, c *scenario) {
		c.load.Fields[0] = conformance.Field{Name: "k", Kind: "mod", N: pick[int64](s, 20, 100, 1000000)}
		c.key, c.about = `{"k":"hashed"}`, "a hashed key"
	},
	func(s *script, c *scenario) {
		c.load.Fields = []conformance.Field{{Name: "k", Kind: "mod", N: int64(s.between(2, 5))}, {Name: "j", Kind: "scattered", N: 100000}}
		c.key, c.about = pick(s, `{"k":1,"j":1}`, `{"k":1,"j":"hashed"}`), "a compound key"
	},
	func(s *script, c *scenario) {
		for at := 0; len(c.cuts) < 3; {
			at += s.between(1, int(c.load.Count)/3)
			c.cuts = append(c.cuts, at)
		}
		c.about = "a key split unevenly beforehand"
	},
	func(s *script, c *scenario) { c.addZone(s, othersZone) },
	func(s *script, c *scenario) { c.addZone(s, primaryZone) },
}

func (c *scenario) addZone(s *script, zone string) {
	third := int(c.load.Count) / 3
	c.zone, c.zoneFrom = zone, s.IntN(third)
	c.zoneTo = c.zoneFrom + s.between(third/3, third)
	c.about = "a range in the zone " + zone
}

func newScenario(s *script, i int) scenario {
	c := scenario{name: "b" + strconv.Itoa(i), key: `{"k":1}`}
	kilobytes := s.between(3200, 3600+1200*s.Shards)
	size := s.between(3000, pick(s, 6000, 20000, 60000))
	c.load = conformance.Load{Into: c.name, Count: int64(kilobytes << 10 / size), Bytes: size, Fields: []conformance.Field{{Name: "k", Kind: "rising"}}}
	shapes[i](s, &c)
	c.about = fmt.Sprintf("%s, %s over %d documents of %d bytes", c.name, c.about, c.load.Count, size)
	return c
}

func (c scenario) setUp(s *script) {
	s.begin("%s: set up", c.about)
	s.run(`{"createIndexes":%q,"indexes":[{"key":%s,"name":"key"}]}`, c.name, c.key)
	s.add(conformance.Step{Load: &c.load}) // before sharding, so that 5.0 has nothing to split in the background
	s.admin(`{"shardCollection":"t.%s","key":%s}`, c.name, c.key)
	for _, at := range c.cuts {
		// Halves never meet the bounds that 5.0 has chosen among the documents.
		s.admin(`{"split":"t.%s","middle":{"k":%d.5}}`, c.name, at)
	}
	if c.zone != "" {
		s.admin(`{"updateZoneKeyRange":"t.%s","min":{"k":%d},"max":{"k":%d},"zone":%q}`, c.name, c.zoneFrom, c.zoneTo, c.zone)
	}
	s.add(conformance.Step{Chunks: c.name})
	c.status(s)
}

func (c scenario) status(s *script) {
	s.admin(`{"balancerCollectionStatus":"t.%s"}`, c.name).Keep = complianceFields
}

var complianceFields = []string{"balancerCompliant", "firstComplianceViolation"}

// settle runs the balancer over so many shards, and checks each scenario.
func settle(s *script, scenarios []scenario, shards int, event string) {
	s.begin("The balancer comes to rest %s", event)
	s.add(conformance.Step{Settle: true})
	s.add(conformance.Step{WaitMs: 2000}) // orphans would be counted
	for _, c := range scenarios {
		s.begin("%s: %s", c.about, event)
		c.checkLayout(s, shards)
		c.status(s)
		s.run(`{"aggregate":%q,"pipeline":[{"$group":{"_id":null,"n":{"$sum":1},"ids":{"$sum":"$_id"}}}],"cursor":{}}`, c.name)
	}
}

// checkLayout makes the strictest comparison that ties allow. Two shards have none. Balanced
// by size, tied shards hold equally many documents; by count, only equally many chunks.
func (c scenario) checkLayout(s *script, shards int) {
	if shards == 2 {
		s.add(conformance.Step{Chunks: c.name})
		return
	}
	s.add(conformance.Step{Chunks: c.name, Only: bySize, Compare: "anyShard"})
	// A few runs do not meet every outcome of the ties, so a shard may differ by one of 5.0's half-size chunks.
	oneChunk := conformance.Slack{Docs: int64(s.ChunkSizeMB<<20/2/c.load.Bytes + 1)}
	s.add(conformance.Step{Chunks: c.name, Only: byCount, Compare: "spread", Slack: oneChunk})
}

func balance(s *script) []scenario {
	s.begin("Each shard joins a zone")
	s.admin(`{"addShardToZone":"shard0","zone":%q}`, primaryZone)
	for i := 1; i < s.Shards; i++ {
		s.admin(`{"addShardToZone":%q,"zone":%q}`, conformance.ShardName(i), othersZone)
	}
	var scenarios []scenario
	for i := range shapes {
		scenarios = append(scenarios, newScenario(s, i))
		scenarios[i].setUp(s)
	}
	settle(s, scenarios, s.Shards, fmt.Sprintf("on %d shards", s.Shards))
	return scenarios
}

func balanceThenGrow(s *script) {
	scenarios := balance(s)
	s.begin("A shard is added")
	s.add(conformance.Step{AddShard: s.Shards})
	settle(s, scenarios, s.Shards+1, "after a shard is added")
}

// balanceThenDrain drains shard0, the one shard whose contents no tie has decided.
func balanceThenDrain(s *script) {
	scenarios := balance(s)
	s.begin("shard0 hands over its zone and starts to drain")
	for i := 1; i < s.Shards; i++ {
		s.admin(`{"addShardToZone":%q,"zone":%q}`, conformance.ShardName(i), primaryZone)
	}
	s.admin(`{"removeShard":"shard0"}`).Keep = []string{"state"}
	settle(s, scenarios, s.Shards, "after shard0 drains")
	s.begin("Only jumbo chunks and the database remain on shard0")
	s.admin(`{"removeShard":"shard0"}`).Keep = []string{"state", "remaining.chunks", "remaining.jumboChunks", "remaining.dbs"}
}
