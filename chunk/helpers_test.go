package chunk_test

import (
	"math"
	"slices"
	"sort"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/proptest"
	"github.com/shardarium/shardarium/shardkey"
)

func TestMain(m *testing.M) { proptest.Main(m) }

var byK = shardkey.MustParse("{k: 1}")

const minKey, maxKey = math.MinInt, math.MaxInt

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func key(k int) shardkey.Key {
	switch k {
	case minKey:
		return byK.Min()
	case maxKey:
		return byK.Max()
	}
	return must(byK.Bound(bson.D{{Key: "k", Value: int64(k)}}))
}

func between(low, high int) chunk.Range { return chunk.Range{Min: key(low), Max: key(high)} }

func keys(ks ...int) (all []shardkey.Key) {
	for _, k := range ks {
		all = append(all, key(k))
	}
	return all
}

// oneChunk returns a table whose only chunk is on s0.
func oneChunk() *chunk.Table {
	return must(chunk.NewTable(byK, []chunk.Chunk{{Range: between(minKey, maxKey), Shard: "s0"}}))
}

func requireVersions(t *testing.T, table *chunk.Table, want ...string) {
	t.Helper()
	var got []string
	for c := range table.All() {
		got = append(got, c.Version.String())
	}
	require.Equal(t, want, got)
	require.NoError(t, table.Check())
}

// documents are sorted keys, as a shard would hold them.
type documents []shardkey.Key

func documentsOf(n int, value func(i int) int) documents {
	d := make(documents, n)
	for i := range d {
		d[i] = key(value(i))
	}
	slices.SortFunc(d, shardkey.Key.Compare)
	return d
}

func rising(n int) documents { return documentsOf(n, func(i int) int { return i }) }

func (d documents) sized(bytes int64) chunk.Size {
	return chunk.Size{Documents: int64(len(d)), Bytes: int64(len(d)) * bytes}
}

func (d documents) below(k shardkey.Key) int64 {
	return int64(sort.Search(len(d), func(i int) bool { return d[i].Compare(k) >= 0 }))
}

func (d documents) Count(r chunk.Range, limit int64) int64 {
	return min(d.below(r.Max)-d.below(r.Min), limit)
}

func (d documents) Nth(r chunk.Range, n int64) (shardkey.Key, int64, bool) {
	if n += d.below(r.Min); n < d.below(r.Max) {
		return d[n], n - d.below(d[n]), true
	}
	return shardkey.Key{}, 0, false
}
