package balancer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/proptest"
	"github.com/shardarium/shardarium/shardkey"
)

func TestMain(m *testing.M) { proptest.Main(m) }

const chunkSize = 1 << 20

var (
	byK      = shardkey.MustParse("{k: 1}")
	policies = map[string]balancer.Policy{"BySize": balancer.BySize, "ByCount": balancer.ByCount}
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func key(k int) shardkey.Key     { return must(byK.Bound(bson.D{{Key: "k", Value: k}})) }
func id(shard int) chunk.ShardID { return chunk.ShardID(fmt.Sprint("s", shard)) }

// snapshot gives chunk i, which starts at key 10·i and holds a chunk size, to shard owners[i].
func snapshot(shards int, owners ...int) balancer.Snapshot {
	s := balancer.Snapshot{Zones: &chunk.Zones{}, ChunkSize: chunkSize}
	for i := range shards {
		s.Shards = append(s.Shards, balancer.Shard{Name: id(i)})
	}
	chunks, low := make([]chunk.Chunk, len(owners)), byK.Min()
	for i, owner := range owners {
		chunks[i] = chunk.Chunk{Range: chunk.Range{Min: low, Max: key(10*i + 10)}, Shard: s.Shards[owner].Name}
		low = chunks[i].Max
		s.Shards[owner].Bytes += chunkSize
	}
	chunks[len(owners)-1].Max = byK.Max()
	s.Table = must(chunk.NewTable(byK, chunks))
	return s
}

func addZone(s balancer.Snapshot, name string, low, high shardkey.Key, shards ...int) {
	must(0, s.Zones.Add(chunk.Zone{Name: name, Range: chunk.Range{Min: low, Max: high}}))
	for _, i := range shards {
		s.Shards[i].Zones = append(s.Shards[i].Zones, name)
	}
}

// settle carries out plans until one is compliant, and returns that one.
func settle(t require.TestingT, s balancer.Snapshot, policy balancer.Policy) balancer.Plan {
	shard := func(id chunk.ShardID) *balancer.Shard {
		return &s.Shards[slices.IndexFunc(s.Shards, func(s balancer.Shard) bool { return s.Name == id })]
	}
	for range 500 {
		plan := policy(s)
		require.Equal(t, plan, policy(s), "a policy is a pure function")
		if plan.Violation() == "" {
			return plan
		}
		for _, bound := range plan.Splits {
			must(s.Table.Split(bound))
			shard(s.Table.Find(bound).Shard).Bytes += chunkSize
		}
		used := map[chunk.ShardID]bool{}
		for _, m := range plan.Moves {
			from, to := shard(m.Chunk.Shard), shard(m.To)
			require.False(t, used[from.Name] || used[to.Name], "a shard is in two moves: %v", plan.Moves)
			require.False(t, from.Busy || to.Busy || to.Draining || m.Chunk.Jumbo, m)
			require.Equal(t, from.Draining, m.Force)
			if zone := s.Zones.Of(m.Chunk.Range); zone != "" {
				require.Contains(t, to.Zones, zone)
			}
			must(s.Table.Move(m.Chunk.Range, m.To, time.Time{}))
			used[from.Name], used[to.Name] = true, true
			from.Bytes, to.Bytes = from.Bytes-chunkSize, to.Bytes+chunkSize
		}
		s.Seed++
	}
	require.Fail(t, "the balancer goes in circles")
	return balancer.Plan{}
}

func owners(s balancer.Snapshot) string {
	var digits strings.Builder
	for c := range s.Table.All() {
		digits.WriteString(string(c.Shard[1:]))
	}
	return digits.String()
}

func causes(p balancer.Plan) (all []balancer.Cause) {
	for _, stay := range p.Stays {
		all = append(all, stay.Cause)
	}
	return all
}

func TestByCountAsRecorded(t *testing.T) {
	for want, s := range map[string]balancer.Snapshot{
		"0":       snapshot(2, 0),
		"10":      snapshot(2, 0, 0),
		"1110000": snapshot(2, 0, 0, 0, 0, 0, 0, 0),
		"200211":  snapshot(3, 0, 0, 0, 1, 1, 1),
		"001122":  snapshot(4, 0, 0, 1, 1, 2, 2),
		"30012":   snapshot(4, 0, 0, 0, 1, 2),
	} {
		assert.Equal(t, []balancer.Cause{balancer.CountsEven}, causes(settle(t, s, balancer.ByCount)))
		assert.Equal(t, want, owners(s))
	}
}

func TestBySizeActsFromExactlyThreeChunkSizes(t *testing.T) {
	s := snapshot(2, 0)
	s.Shards[0].Bytes = 3071 * 1024
	want := balancer.Stay{Cause: balancer.WithinThreshold, Shard: "s0", Other: "s1", Gap: 3071 * 1024, Threshold: 3 * chunkSize}
	assert.Equal(t, balancer.Plan{Stays: []balancer.Stay{want}}, balancer.BySize(s))
	s.Shards[0].Bytes = 3072 * 1024
	assert.Equal(t, balancer.Imbalance, balancer.BySize(s).Violation())
}

func TestBySizeNeedsShardsOnEitherSideOfTheMean(t *testing.T) {
	s := snapshot(3, 0, 0, 0, 1)
	s.Shards[1].Bytes, s.Shards[1].Busy = 100*chunkSize, true
	assert.Equal(t, []balancer.Cause{balancer.SameSideOfMean}, causes(balancer.BySize(s)))
}

// As recorded on 8.0.23: s0 is the fullest, and s1 is three chunk sizes above s2.
func TestBySizeTakesOnlyFromTheFullestShardOfAZone(t *testing.T) {
	start := func(zoneB ...int) balancer.Snapshot {
		s := snapshot(3, 0, 1)
		s.Shards[0].Bytes, s.Shards[1].Bytes = 6_000_000, 4_800_000
		addZone(s, "A", byK.Min(), key(10), 0)
		if len(zoneB) > 0 {
			addZone(s, "B", key(10), byK.Max(), zoneB...)
		}
		return s
	}
	assert.Equal(t, balancer.Imbalance, balancer.BySize(start(1, 2)).Violation())
	for _, s := range []balancer.Snapshot{start(0, 1, 2), start()} {
		plan := balancer.BySize(s)
		assert.Empty(t, plan.Moves)
		assert.Contains(t, causes(plan), balancer.NothingToGive)
	}
}

func TestTiesFallBySeed(t *testing.T) {
	s, chosen := snapshot(4, 0, 0, 0), map[chunk.ShardID]bool{}
	for s.Seed = range 30 {
		chosen[balancer.BySize(s).Moves[0].To] = true
	}
	assert.Len(t, chosen, 3)
}

func TestWhatBothPoliciesShare(t *testing.T) {
	for name, policy := range policies {
		t.Run(name+" drains, then mends zones, then evens out", func(t *testing.T) {
			s := snapshot(7, 0, 0, 0, 0, 0, 0, 1, 2, 6)
			addZone(s, "EU", key(60), key(70), 6)
			s.Shards[2].Draining = true
			var reasons []balancer.Reason
			for _, m := range policy(s).Moves {
				reasons = append(reasons, m.Reason)
			}
			assert.Equal(t, []balancer.Reason{balancer.Draining, balancer.ZoneViolation, balancer.Imbalance}, reasons)
		})
		t.Run(name+" cuts at zone bounds first", func(t *testing.T) {
			s := snapshot(3, 0)
			addZone(s, "EU", byK.Min(), key(30), 1)
			addZone(s, "US", key(30), key(80), 2)
			assert.Equal(t, balancer.Plan{Splits: []shardkey.Key{key(30), key(80)}}, policy(s))
			settle(t, s, policy)
			assert.Equal(t, "120", owners(s))
		})
		t.Run(name+" leaves flagged chunks, and says so", func(t *testing.T) {
			s := snapshot(2, 0, 0, 0, 0)
			for c := range s.Table.Clone().All() {
				s.Table.SetJumbo(c.Min, true)
			}
			assert.Equal(t, []balancer.Cause{balancer.OnlyJumbo}, causes(settle(t, s, policy)))
			addZone(s, "EU", key(10), key(20), 1)
			assert.Contains(t, causes(settle(t, s, policy)), balancer.JumboOutOfZone)
			s.Shards[0].Draining = true
			assert.Contains(t, causes(settle(t, s, policy)), balancer.DrainStuck)
			assert.Equal(t, "0000", owners(s))
		})
		t.Run(name+" waits for a shard of the zone", func(t *testing.T) {
			s := snapshot(2, 0)
			addZone(s, "EU", byK.Min(), byK.Max(), 1)
			s.Shards[1].Busy = true
			assert.Equal(t, "in zone EU, no other shard is free to receive a chunk from s0", settle(t, s, policy).Stays[0].String())
		})
		assert.Zero(t, policy(balancer.Snapshot{}))
	}
}

func TestTopChunkRecipient(t *testing.T) {
	s := snapshot(3, 0, 1, 1, 2, 2, 2)
	top := s.Table.Find(byK.Max())
	to, _ := balancer.TopChunkRecipient(s, top)
	assert.Equal(t, id(0), to)
	_, moves := balancer.TopChunkRecipient(s, s.Table.Find(byK.Min()))
	assert.False(t, moves, "its own shard has fewest")
	addZone(s, "new", top.Min, top.Max, 1, 2)
	to, _ = balancer.TopChunkRecipient(s, top)
	assert.Equal(t, id(1), to)
}

func anySnapshot(t *rapid.T) balancer.Snapshot {
	shards := rapid.IntRange(1, 6).Draw(t, "shards")
	anyShard := rapid.IntRange(0, shards-1)
	s := snapshot(shards, rapid.SliceOfN(anyShard, 1, 60).Draw(t, "owners")...)
	s.Seed = rapid.Uint64().Draw(t, "seed")
	for i := range rapid.IntRange(0, 3).Draw(t, "zones") {
		addZone(s, fmt.Sprint("zone", i%2), key(75*i), key(75*i+50), rapid.SliceOfDistinct(anyShard, rapid.ID).Draw(t, "members")...)
	}
	for _, i := range rapid.SliceOfN(anyShard, 0, 2).Draw(t, "draining") {
		s.Shards[i].Draining = true
	}
	for _, k := range rapid.SliceOfN(rapid.IntRange(0, 200), 0, 4).Draw(t, "jumbo") {
		s.Table.SetJumbo(key(k), true)
	}
	return s
}

func TestPoliciesComeToRestWithEveryMovableChunkInPlace(t *testing.T) {
	for name, policy := range policies {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			s := anySnapshot(t)
			require.NotEmpty(t, settle(t, s, policy).Stays, "an idle balancer has a reason")
			for c := range s.Table.All() {
				zone := s.Zones.Of(c.Range)
				var homes []chunk.ShardID
				for _, shard := range s.Shards {
					if !shard.Draining && (zone == "" || slices.Contains(shard.Zones, zone)) {
						homes = append(homes, shard.Name)
					}
				}
				if !c.Jumbo && len(homes) > 0 {
					require.Contains(t, homes, c.Shard)
				}
			}
		}))
	}
}

// Half of the chunks are jumbo, and lie below the one that is to move.
func BenchmarkPolicy(b *testing.B) {
	for _, size := range []struct{ chunks, shards, zones int }{{1000, 100, 0}, {100_000, 100, 0}, {100_000, 100, 10}, {100_000, 1000, 0}} {
		s := snapshot(size.shards, make([]int, size.chunks)...)
		for i := range size.chunks / 2 {
			s.Table.SetJumbo(key(10*i), true)
		}
		for i := range size.zones {
			addZone(s, fmt.Sprint(i), key(100*i+10), key(100*i+50), 0, i+1)
		}
		for _, name := range []string{"BySize", "ByCount"} {
			b.Run(fmt.Sprintf("%s/chunks=%d/shards=%d/zones=%d", name, size.chunks, size.shards, size.zones), func(b *testing.B) {
				policies[name](s)
				b.ReportAllocs()
				for b.Loop() {
					policies[name](s)
				}
			})
		}
	}
}
