package chunk

import "math/rand/v2"

// Thin returns a likeness of the table for a picture: about n of its chunks, each stretched up to the
// next, and up to n of those flagged jumbo, which are not stretched. It shares no index with t.
func (t *Table) Thin(n int) *Table {
	n = min(max(n, 1), t.Len())
	var kept []Chunk
	// Even gaps would beat against ranges that were dealt to the shards in turn.
	gaps, skip, jumbo := rand.New(rand.NewPCG(0, 0)), 0, min(t.jumbo, n)
	left := t.Len() // the top chunk is kept, since a rising key's inserts go there
	t.byKey.Ascend(func(e entry) bool {
		left--
		flagged := jumbo > 0 && e.chunk.Jumbo // a cache miss, which most tables are spared
		if skip--; skip >= 0 && !flagged && left > 0 {
			return true
		}
		if len(kept) > 0 {
			kept[len(kept)-1].Max = e.chunk.Min
		}
		kept, skip = append(kept, *e.chunk), gaps.IntN(2*t.Len()/n-1)
		if flagged {
			jumbo, skip = jumbo-1, 0
		}
		return true
	})
	kept[len(kept)-1].Max = t.pattern.Max()
	return build(t.pattern, kept)
}
