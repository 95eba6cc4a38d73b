package keysort

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/internal/proptest"
)

func TestMain(m *testing.M) { proptest.Main(m) }

func checkAgainstStableSort(t require.TestingT, keys []string) {
	want := make([]int, len(keys))
	for i := range want {
		want[i] = i
	}
	slices.SortStableFunc(want, func(a, b int) int { return strings.Compare(keys[a], keys[b]) })
	o, err := Sort(len(keys), func(dst []byte, item int) ([]byte, error) { return append(dst, keys[item]...), nil })
	require.NoError(t, err)
	for place, item := range want {
		repeats := place > 0 && keys[item] == keys[want[place-1]]
		if o.Item(place) != item || string(o.Key(place)) != keys[item] || o.Repeats(place) != repeats {
			require.Failf(t, "misplaced", "place %d of %d should hold %q", place, len(keys), keys[item])
		}
	}
}

// makeKeys puts a few random bytes on each side of a stretch that all keys share. A last byte that no other is keeps one from beginning another.
func makeKeys(seed uint64, n, head, stretch, tail int) []string {
	random := rand.New(rand.NewPCG(seed, 0))
	some := func(most int) string {
		text := make([]byte, random.IntN(most+1))
		for i := range text {
			text[i] = "\x00\x02\x03\xff"[random.IntN(4)]
		}
		return string(text)
	}
	keys := make([]string, n)
	for i := range keys {
		keys[i] = some(head) + strings.Repeat("x", stretch) + some(tail) + "\x01"
	}
	return keys
}

func TestSortIsAStableSort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		upTo := func(most int, name string) int { return rapid.IntRange(0, most).Draw(t, name) }
		checkAgainstStableSort(t, makeKeys(rapid.Uint64().Draw(t, "seed"), upTo(1000, "n"), upTo(2, "head"), upTo(2*deepest, "stretch"), upTo(12, "tail")))
	})
	checkAgainstStableSort(t, makeKeys(1, 2*manyEntries, 2, wordSize, 6))
}

// BenchmarkSort orders a million keys of two numbers, as advise does for each key that it tries.
func BenchmarkSort(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 0))
	keys := make([][]byte, 1_000_000)
	for i := range keys {
		keys[i] = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(nil, random.Uint32N(50_000)), uint64(i))
	}
	b.Run("keysort", func(b *testing.B) {
		for b.Loop() {
			_, err := Sort(len(keys), func(dst []byte, item int) ([]byte, error) { return append(dst, keys[item]...), nil })
			require.NoError(b, err)
		}
	})
	b.Run("slices.SortFunc", func(b *testing.B) {
		for b.Loop() {
			slices.SortFunc(slices.Clone(keys), bytes.Compare)
		}
	})
}
