package chunk_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/shardkey"
)

// The versions are those of config.chunks on MongoDB 8.0.
func TestVersionsAsRecorded(t *testing.T) {
	table := oneChunk()
	requireVersions(t, table, "1|0")
	for _, k := range []int{10, 20, 30} {
		must(table.Split(key(k)))
	}
	requireVersions(t, table, "1|1", "1|3", "1|5", "1|6")
	must(table.Move(between(10, 20), "s1", time.Time{}))
	requireVersions(t, table, "2|1", "2|0", "1|5", "1|6")
	must(table.Merge(between(20, maxKey)))
	requireVersions(t, table, "2|1", "2|0", "2|2")
	must(table.Move(between(40, 50), "s2", time.Time{}))
	requireVersions(t, table, "3|3", "2|0", "3|1", "3|0", "3|2")
	must(table.Move(between(10, 20), "s2", time.Time{}))
	requireVersions(t, table, "3|3", "4|0", "3|1", "3|0", "3|2")
	assert.Zero(t, table.ShardVersion("s1"))
	assert.Equal(t, []chunk.ShardID{"s0", "s2"}, table.Shards())
}

func errorOf[T any](_ T, err error) error { return err }

func TestRefusalsChangeNothing(t *testing.T) {
	table := oneChunk()
	must(table.Split(keys(10, 20)...))
	must(table.Move(between(20, maxKey), "s1", time.Time{}))
	before := slices.Collect(table.All())
	for name, c := range map[string]struct {
		err  error
		code mongoerr.Code
	}{
		"no point":          {errorOf(table.Split()), mongoerr.InvalidOptions},
		"zero point":        {errorOf(table.Split(shardkey.Key{})), mongoerr.InvalidOptions},
		"split at a bound":  {errorOf(table.Split(key(10))), mongoerr.InvalidOptions},
		"split at MaxKey":   {errorOf(table.Split(key(maxKey))), mongoerr.InvalidOptions},
		"split two chunks":  {errorOf(table.Split(keys(5, 15)...)), mongoerr.InvalidOptions},
		"move two chunks":   {errorOf(table.Move(between(5, 15), "s1", time.Time{})), mongoerr.StaleConfig},
		"move to the owner": {errorOf(table.Move(between(5, 6), "s0", time.Time{})), mongoerr.IllegalOperation},
		"move nothing":      {errorOf(table.Move(chunk.Range{}, "s1", time.Time{})), mongoerr.FailedToParse},
		"merge two shards":  {errorOf(table.Merge(between(10, maxKey))), mongoerr.StaleConfig},
		"merge part":        {errorOf(table.Merge(between(5, 20))), mongoerr.StaleConfig},
		"no chunks":         {errorOf(chunk.NewTable(byK, nil)), mongoerr.BadValue},
		"a gap":             {errorOf(chunk.NewTable(byK, []chunk.Chunk{before[0], before[2]})), mongoerr.BadValue},
	} {
		assert.ErrorIs(t, c.err, c.code, name)
	}
	assert.Equal(t, before, slices.Collect(table.All()))
}

func TestJumboFlag(t *testing.T) {
	table := oneChunk()
	assert.Equal(t, "1|0", table.SetJumbo(key(7), true).Version.String())
	assert.Equal(t, "2|0", table.Clone().SetJumbo(key(7), false).Version.String())
	must(table.Move(between(10, 20), "s1", time.Time{}))
	for c := range table.All() {
		assert.True(t, c.Jumbo, "a move leaves the flag on every piece")
	}

	refined := table.Refine(shardkey.MustParse("{k: 1, j: 1}"))
	require.NoError(t, refined.Check())
	assert.False(t, refined.Find(refined.Pattern().Min()).Jumbo)

	for _, piece := range must(table.Split(key(8))) {
		assert.False(t, piece.Jumbo)
	}
}

func TestCompareShards(t *testing.T) {
	want := []chunk.ShardID{"config", "shard", "shard2", "shard02", "shard10", "shardA"}
	got := slices.Clone(want)
	slices.Reverse(got)
	slices.SortFunc(got, chunk.CompareShards)
	assert.Equal(t, want, got)
}

func TestReadersShareATable(t *testing.T) {
	table := wide(100, 4)
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			table.Placement(nil)
			clone := table.Clone()
			assert.NoError(t, errorOf(clone.Move(between(0, 1), "other", time.Time{})))
			assert.Equal(t, chunk.ShardID("shard0"), table.Find(key(0)).Shard)
		})
	}
	readers.Wait()
}

func TestOwnerDoesNotAllocate(t *testing.T) {
	ordered := []byte(key(25).Ordered())
	for _, table := range []*chunk.Table{wide(4, 4), wide(1000, 4)} {
		assert.Zero(t, testing.AllocsPerRun(10, func() { table.Owner(ordered) }))
	}
}

// wide returns a table of n chunks, ten keys each, dealt to the shards in turn.
func wide(n, shards int) *chunk.Table {
	chunks, low := make([]chunk.Chunk, n), key(minKey)
	for i := range chunks {
		chunks[i] = chunk.Chunk{Range: chunk.Range{Min: low, Max: key(10*i + 10)}, Shard: chunk.ShardID(fmt.Sprint("shard", i%shards))}
		low = chunks[i].Max
	}
	chunks[n-1].Max = key(maxKey)
	return must(chunk.NewTable(byK, chunks))
}

func BenchmarkNewTable(b *testing.B) {
	chunks := slices.Collect(wide(4, 4).All())
	b.ReportAllocs()
	for b.Loop() {
		must(chunk.NewTable(byK, chunks))
	}
}

func BenchmarkTable(b *testing.B) {
	for _, size := range []struct{ chunks, shards int }{{4, 4}, {100_000, 100}, {1_000_000, 1000}} {
		table := wide(size.chunks, size.shards)
		var ranges [1024]chunk.Range
		var ordered [1024][]byte
		for i := range ranges {
			ranges[i] = table.Find(key(10 * (i * 7919 % size.chunks))).Range
			ordered[i] = []byte(ranges[i].Min.Ordered())
		}
		b.Run(fmt.Sprintf("Owner/chunks=%d", size.chunks), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				table.Owner(ordered[i%1024])
			}
		})
		b.Run(fmt.Sprintf("CloneAndMove/chunks=%d", size.chunks), func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				r, to := ranges[i%1024], chunk.ShardID("shard0")
				if table.Clone().Find(r.Min).Shard == to {
					to = "shard1"
				}
				must(table.Move(r, to, time.Time{}))
			}
		})
	}
}
