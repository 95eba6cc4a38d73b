package balancer_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/chunk"
)

func TestALedgerGivesThePlansOfAFreshSnapshot(t *testing.T) {
	for name, policy := range policies {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			fresh := anySnapshot(t)
			ledger := balancer.NewLedger(fresh.Table, slices.Clone(fresh.Shards))
			anyShard := rapid.IntRange(0, len(fresh.Shards)-1)
			for range 8 {
				busy := &fresh.Shards[anyShard.Draw(t, "busy")]
				busy.Busy = true
				kept := ledger.Snapshot(busy.Name)
				kept.Zones, kept.ChunkSize, kept.Seed = fresh.Zones, fresh.ChunkSize, fresh.Seed
				require.Equal(t, policy(fresh), policy(kept))
				busy.Busy = false

				moved := fresh.Table.Find(key(rapid.IntRange(0, 600).Draw(t, "key")))
				to := &fresh.Shards[anyShard.Draw(t, "recipient")]
				if to.Name != moved.Shard {
					must(fresh.Table.Move(moved.Range, to.Name, time.Time{}))
				}
				to.Bytes = chunkSize * rapid.Int64Range(0, 20).Draw(t, "chunk sizes")
				for _, shard := range fresh.Shards {
					if shard.Name == to.Name || shard.Name == moved.Shard {
						ledger.Update(shard.Name, shard.Bytes)
					}
				}
			}
		}))
	}
}

func TestTheLowestLotOfTheSeedsSequenceReceives(t *testing.T) {
	s := snapshot(300, 0, 0, 0, 0)
	for seed := range uint64(20) {
		s.Seed = seed << 59
		sequence := rand.NewPCG(s.Seed, s.Seed)
		lots := make([]uint64, len(s.Shards))
		for i := range lots {
			lots[i] = sequence.Uint64()
		}
		want := id(slices.Index(lots, slices.Min(lots[1:])))
		require.Equal(t, want, balancer.BySize(s).Moves[0].To)
	}
}

func TestALongRoundPairsEqualShardsInTheOrderOfTheirLots(t *testing.T) {
	const pairs = 40
	var owners []int
	for i := range 4 * pairs {
		owners = append(owners, i%pairs)
	}
	s := snapshot(2*pairs, owners...)
	sequence, lots := rand.NewPCG(s.Seed, s.Seed), map[chunk.ShardID]uint64{}
	for _, shard := range s.Shards {
		lots[shard.Name] = sequence.Uint64()
	}
	for name, policy := range policies {
		moves := policy(s).Moves
		require.Len(t, moves, pairs, name)
		for i, next := range moves[1:] {
			require.Greater(t, lots[moves[i].Chunk.Shard], lots[next.Chunk.Shard], name)
			require.Less(t, lots[moves[i].To], lots[next.To], name)
		}
	}
}

func TestAnyOfThousandsOfEqualShardsMayReceive(t *testing.T) {
	s := snapshot(2000, 0, 0, 0, 0)
	var quarters [4]int
	for seed := range uint64(40) {
		s.Seed = seed
		to := balancer.BySize(s).Moves[0].To
		position := slices.IndexFunc(s.Shards, func(shard balancer.Shard) bool { return shard.Name == to })
		require.Positive(t, position, "the donor is first")
		quarters[position/500]++
	}
	require.NotContains(t, quarters, 0)
}
