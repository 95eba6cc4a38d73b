package generate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/shardarium/shardarium/internal/conformance"
)

var zones = []string{"east", "west"}

// rearrange writes so many cases, each a dozen changes to a new collection's chunks and zones.
func rearrange(s *script, cases int) {
	s.begin("Two shards join zones")
	for i, zone := range zones {
		s.admin(`{"addShardToZone":%q,"zone":%q}`, conformance.ShardName(i+1), zone)
	}
	for i := range cases {
		// config.chunks does not name collections, so a field of the key, unlike any other's, does.
		name := "c" + strconv.Itoa(i)
		key := slices.Clone(pick(s, keys[:4]...))
		key[0] = strings.Replace(key[0], "k", name, 1)
		c := newCollection(s, name, key)
		s.begin("%s: splits, moves, merges and zones", c)
		c.shard(s, 10)
		c.split(s)
		for step := 1; step < 12; step++ {
			pick(s, c.split, c.split, c.split, c.moveChunk, c.moveChunk, c.moveRange, c.merge, c.merge, c.zone, c.zone)(s)
			if step%4 == 3 {
				s.run(`{"find":"chunks","filter":{"min.%s":{"$exists":true}},"projection":{"_id":0,"min":1,"shard":1,"lastmod":1},"sort":{"min":1}}`, name).DB = "config"
			}
		}
		c.checkChunks(s)
		s.run(`{"find":"tags","filter":{"ns":"t.%s"},"projection":{"_id":0,"min":1,"max":1,"tag":1}}`, name).DB = "config"
		s.admin(`{"balancerCollectionStatus":"t.%s"}`, name).Keep = complianceFields
		s.run(`{"find":%q,"filter":{}}`, name)
	}
}

// split never names an existing bound, which MongoDB refuses without a code.
func (c *collection) split(s *script) {
	for range 100 {
		p := c.position(s)
		if _, taken := c.locate(p); !taken {
			s.admin(`{"split":"t.%s","middle":%s}`, c.name, c.bound(p))
			c.cut(p)
			return
		}
	}
	c.merge(s)
}

func (c *collection) moveChunk(s *script) { c.move(s, s.IntN(len(c.chunks)), s.IntN(s.Shards)) }

// move waits for the orphans to go, so that nothing races with their deletion.
func (c *collection) move(s *script, i, to int) *conformance.Step {
	c.chunks[i].shard = to
	return s.admin(`{"moveChunk":"t.%s","bounds":[%s,%s],"to":%q,"_waitForDelete":true}`, c.name, c.bound(c.chunks[i].min), c.bound(c.end(i)), conformance.ShardName(to))
}

func (c *collection) moveRange(s *script) {
	low := c.position(s)
	i, _ := c.locate(low)
	high, to := c.end(i), (c.chunks[i].shard+s.between(1, s.Shards-1))%s.Shards
	upper := ""
	if p := c.position(s); slices.Compare(low, p) < 0 && slices.Compare(p, high) < 0 {
		high, upper = p, member("max", c.bound(p))+","
		c.cutWithoutMoveRange(s, high)
	} else if s.chance(50) {
		upper = member("max", c.bound(high)) + ","
	}
	s.admin(`{"moveRange":"t.%s","min":%s,%s"toShard":%q,"waitForDelete":true}`, c.name, c.bound(low), upper, conformance.ShardName(to)).Only = bySize
	c.move(s, c.cutWithoutMoveRange(s, low), to).Only = byCount
}

// cutWithoutMoveRange is cut, with the split that 5.0 needs where moveRange makes a bound.
func (c *collection) cutWithoutMoveRange(s *script, p position) int {
	if _, taken := c.locate(p); !taken {
		s.admin(`{"split":"t.%s","middle":%s}`, c.name, c.bound(p)).Only = byCount
	}
	return c.cut(p)
}

// merge names two or three neighbours, which are refused unless they share a shard.
func (c *collection) merge(s *script) {
	if len(c.chunks) == 1 {
		c.split(s)
		return
	}
	first := s.IntN(len(c.chunks) - 1)
	last := min(first+pick(s, 1, 1, 2), len(c.chunks)-1)
	s.admin(`{"mergeChunks":"t.%s","bounds":[%s,%s]}`, c.name, c.bound(c.chunks[first].min), c.bound(c.end(last)))
	if !slices.ContainsFunc(c.chunks[first:last+1], func(ch placed) bool { return ch.shard != c.chunks[first].shard }) {
		c.chunks = slices.Delete(c.chunks, first+1, last+1)
	}
}

// zone assigns or frees a range, which may be empty, overlap another, or name only a prefix of the key.
func (c *collection) zone(s *script) {
	low, high := c.position(s), c.position(s)
	if slices.Compare(low, high) > 0 {
		low, high = high, low
	}
	if s.chance(40) {
		i := s.IntN(len(c.chunks))
		low, high = c.chunks[i].min, c.end(i)
	}
	if s.chance(25) {
		low, high = low[:1], high[:1]
	}
	for _, zone := range pick(s, []string{`"east"`}, []string{`"west"`}, []string{`"east"`, `"west"`}, []string{`"west"`, `null`}) {
		s.admin(`{"updateZoneKeyRange":"t.%s","min":%s,"max":%s,"zone":%s}`, c.name, c.bound(low), c.bound(high), zone)
	}
}
