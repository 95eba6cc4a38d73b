package store

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

type entry struct {
	key    string
	record RecordID
}

func entriesOf(t *tree, from, to string, backward bool) []entry {
	entries := []entry{}
	t.walk(bound{key: []byte(from)}, bound{key: []byte(to)}, backward, func(p *page, i int) bool {
		entries = append(entries, entry{string(p.appendKey(nil, i)), p.slots[i].record})
		return true
	})
	return entries
}

// Keys of few letters, zero among them, tie in their heads, share long prefixes and begin one another.
func TestTreeAgreesWithASortedSlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		width := rapid.SampledFrom([]int{1, 1, 3, 9, 700}).Draw(t, "width")
		newKey := func() string {
			key := "k"
			for range random.IntN(6) {
				key += strings.Repeat(string(rune(random.IntN(3))), 1+random.IntN(2)*width)
			}
			return key
		}
		byEntry := func(a, b entry) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.record, b.record)) }
		tr, model := newTree(), []entry{}
		var next RecordID
		for range 4 {
			frozen, before := tr.clone(), slices.Clone(model)
			for range random.IntN(600) {
				e := entry{newKey(), next}
				next++
				tr.insert([]byte(e.key), e.record)
				model = append(model, e)
			}
			slices.SortFunc(model, byEntry)
			from, to := newKey(), newKey()
			outside := func(e entry) bool { return e.key < from || e.key >= to }
			want := slices.DeleteFunc(slices.Clone(model), outside)
			require.True(t, slices.Equal(want, entriesOf(tr, from, to, false)), "ascending")
			slices.Reverse(want)
			require.True(t, slices.Equal(want, entriesOf(tr, from, to, true)), "descending")
			model = slices.DeleteFunc(model, func(e entry) bool {
				gone := !outside(e) || random.IntN(4) == 0
				if gone {
					tr.remove([]byte(e.key), e.record)
				}
				return gone
			})
			require.True(t, slices.Equal(model, entriesOf(tr, "", "z", false)), "after removals")
			require.True(t, slices.Equal(before, entriesOf(frozen, "", "z", false)), "the clone")
		}
	})
}
