package reservoir_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/internal/proptest"
	"github.com/shardarium/shardarium/internal/reservoir"
	"github.com/shardarium/shardarium/internal/splitmix"
)

func TestMain(m *testing.M) { proptest.Main(m) }

func TestSamplerKeepsTheLowestTicketsThatFit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.IntRange(1, 50), 1, 300).Draw(t, "sizes")
		s := reservoir.Sampler[int]{
			MaxCount: rapid.Int64Range(1, 40).Draw(t, "count"), MaxBytes: rapid.Int64Range(1, 900).Draw(t, "bytes"),
			Size: func(i int) int { return sizes[i] }, Detach: func(i int) int { return i },
		}
		var all []int
		for i := range sizes {
			all = append(all, i)
		}
		for batch := range slices.Chunk(all, rapid.IntRange(1, 99).Draw(t, "batch")) {
			s.Add(batch)
		}
		slices.SortFunc(all, func(a, b int) int {
			return slices.Compare([]uint64{splitmix.Scramble(uint64(a))}, []uint64{splitmix.Scramble(uint64(b))})
		})
		n, total := 1, sizes[all[0]]
		for ; n < len(all) && int64(n) < s.MaxCount && int64(total+sizes[all[n]]) <= s.MaxBytes; n++ {
			total += sizes[all[n]]
		}
		assert.Equal(t, slices.Sorted(slices.Values(all[:n])), s.Finish())
	})
}
