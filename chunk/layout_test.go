package chunk_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

func layout(pattern string) chunk.Layout {
	return chunk.Layout{
		Pattern: shardkey.MustParse(pattern), Primary: "s1", Shards: []chunk.ShardID{"s0", "s1", "s2"},
		Zones: &chunk.Zones{}, ZoneShards: map[string][]chunk.ShardID{"wide": {"s2", "s1"}, "US": {"s2"}},
	}
}

func bound(l chunk.Layout, text string) shardkey.Key {
	return must(l.Pattern.PrefixBound(must(rawbson.ParseShell(text))))
}

func addZone(t *testing.T, l chunk.Layout, name, low, high string) {
	t.Helper()
	require.NoError(t, l.Zones.Add(chunk.Zone{Name: name, Range: chunk.Range{Min: bound(l, low), Max: bound(l, high)}}))
}

func firstChunks(l chunk.Layout) (owners string, chunks []chunk.Chunk) {
	chunks = slices.Collect(must(chunk.NewTable(l.Pattern, must(chunk.FirstChunks(l)))).All())
	for _, c := range chunks {
		owners += string(c.Shard[1:])
	}
	return owners, chunks
}

func TestHashedChunksAsRecorded(t *testing.T) {
	for _, c := range []struct {
		chunks int
		inRuns bool
		owners string
		bounds []int64
	}{
		{0, false, "012", []int64{-3074457345618258602, 3074457345618258602}},
		{4, false, "0120", []int64{-4611686018427387902, 0, 4611686018427387902}},
		{0, true, "001122", []int64{-6148914691236517204, -3074457345618258602, 0, 3074457345618258602, 6148914691236517204}},
		{2, true, "01", []int64{0}},
		{7, true, "0011220", []int64{-6588122883467697005, -3952873730080618203, -1317624576693539401, 1317624576693539401, 3952873730080618203, 6588122883467697005}},
	} {
		l := layout(`{k: "hashed", j: 1}`)
		l.HashedChunks, l.InRuns = c.chunks, c.inRuns
		owners, chunks := firstChunks(l)
		require.Equal(t, c.owners, owners)
		for i, hash := range c.bounds {
			assert.Equal(t, bound(l, fmt.Sprintf(`{k: NumberLong("%d")}`, hash)), chunks[i+1].Min)
		}
	}
}

func TestShardsAreShuffledBySeed(t *testing.T) {
	l, orders := layout(`{k: "hashed"}`), map[string]bool{}
	for seed := range uint64(60) {
		l.Rand = rand.New(rand.NewPCG(seed, 1))
		owners, _ := firstChunks(l)
		orders[owners] = true
	}
	assert.Len(t, orders, 6)
}

func TestZonedChunksAsRecorded(t *testing.T) {
	l := layout(`{region: 1, id: "hashed"}`)
	owners, _ := firstChunks(l)
	assert.Equal(t, "1", owners, "with no zones, one chunk on the primary")

	addZone(t, l, "wide", `{region: "EU"}`, `{region: "EV"}`)
	addZone(t, l, "US", `{region: "US"}`, `{region: "UT"}`)
	owners, _ = firstChunks(l)
	assert.Equal(t, "01122", owners)

	l.PresplitHashedZones = true
	owners, chunks := firstChunks(l)
	assert.Equal(t, "012122", owners)
	assert.Equal(t, bound(l, `{region: "EU", id: NumberLong(0)}`), chunks[2].Min)
}

func TestPresplitRefusals(t *testing.T) {
	for code, zone := range map[mongoerr.Code][3]string{
		31387: {`{r: 1, h: 1}`, `{r: "a"}`, `{r: "b"}`},
		31388: {`{r: 1, h: "hashed"}`, `{r: MinKey}`, `{r: "a"}`},
		31389: {`{r: 1, h: "hashed"}`, `{r: "a", h: NumberLong(0)}`, `{r: "b"}`},
		31390: {`{r: 1, h: "hashed"}`, `{r: "a"}`, `{r: "a", h: MaxKey}`},
		31391: {`{r: 1, h: "hashed", x: 1}`, `{r: "a", h: MinKey, x: 1}`, `{r: "b"}`},
		31412: {`{h: "hashed"}`, `{h: MinKey}`, `{h: NumberLong(0)}`},
	} {
		l := layout(zone[0])
		l.PresplitHashedZones = true
		addZone(t, l, "wide", zone[1], zone[2])
		assert.ErrorIs(t, errorOf(chunk.FirstChunks(l)), code)
	}
}

func TestZonesAsRecorded(t *testing.T) {
	var zones chunk.Zones
	add := func(name string, low, high int) error {
		return zones.Add(chunk.Zone{Range: between(low, high), Name: name})
	}
	require.NoError(t, add("B", 1, 10))
	require.NoError(t, add("B", 1, 10), "the same range again")
	require.NoError(t, add("A", 10, 20), "ranges may touch")
	require.ErrorIs(t, add("A", 1, 10), mongoerr.RangeOverlapConflict)
	require.ErrorIs(t, add("B", 2, 3), mongoerr.RangeOverlapConflict)
	require.ErrorIs(t, add("A", minKey, maxKey), mongoerr.RangeOverlapConflict)
	require.ErrorIs(t, add("A", -1, -1), mongoerr.FailedToParse)
	assert.Equal(t, "A", zones.Of(between(10, 15)))
	assert.Empty(t, zones.Of(between(5, 15)))

	before := zones.Clone()
	assert.False(t, zones.Remove(between(10, 15)))
	assert.True(t, zones.Remove(between(10, 20)))
	assert.False(t, zones.Uses("A"))
	assert.True(t, before.Uses("A"))
	refined := slices.Collect(zones.Refine(shardkey.MustParse("{k: 1, j: 1}")).All())
	assert.Equal(t, "[[{k: 1, j: MinKey}, {k: 10, j: MinKey}) in zone B]", fmt.Sprint(refined))
}
