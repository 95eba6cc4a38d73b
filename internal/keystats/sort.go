package keystats

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// An entry stands for one document while keys are sorted.
type entry struct {
	word  uint64 // eight bytes of its key
	doc   int32
	first bool // once sorted: its key differs from the one before
}

const (
	wordSize = 8
	// Fewer entries than this, or keys that agree for longer, are sorted by comparison.
	fewEntries = 96
	deepest    = 8 * wordSize
)

// sort orders entries whose keys agree up to depth, keeping equal keys in the documents' order.
// Spare is scratch space of the same length.
func (c *Census) sort(entries, spare []entry, depth int) {
	if depth >= deepest {
		c.sortByComparison(entries)
		return
	}
	var differing uint64
	ascending := true
	for i := range entries {
		entries[i].word = wordAt(c.keyOf(entries[i].doc), depth)
		differing |= entries[i].word ^ entries[0].word
		ascending = ascending && (i == 0 || entries[i-1].word <= entries[i].word)
	}
	switch {
	case ascending:
	case len(entries) < fewEntries:
		slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.word, b.word), cmp.Compare(a.doc, b.doc)) })
	default:
		sortWords(entries, spare, differing)
	}
	for from := 0; from < len(entries); {
		to := from + 1
		for to < len(entries) && entries[to].word == entries[from].word {
			to++
		}
		// No key begins with another, so if one of these ends within the word, all are equal.
		if to-from > 1 && len(c.keyOf(entries[from].doc)) > depth+wordSize {
			c.sort(entries[from:to], spare[from:to], depth+wordSize)
		} else {
			entries[from].first = true
		}
		from = to
	}
}

func wordAt(key []byte, depth int) uint64 {
	if len(key) >= depth+wordSize {
		return binary.BigEndian.Uint64(key[depth:])
	}
	var padded [wordSize]byte
	copy(padded[:], key[depth:])
	return binary.BigEndian.Uint64(padded[:])
}

// sortWords is a stable radix sort that skips the bytes in which no words differ.
func sortWords(entries, spare []entry, differing uint64) {
	from, to := entries, spare
	for shift := 0; shift < 64; shift += 8 {
		if byte(differing>>shift) == 0 {
			continue
		}
		var places [256]int
		for _, e := range from {
			places[byte(e.word>>shift)]++
		}
		next := 0
		for b, count := range places {
			places[b], next = next, next+count
		}
		for _, e := range from {
			b := byte(e.word >> shift)
			to[places[b]] = e
			places[b]++
		}
		from, to = to, from
	}
	if &from[0] != &entries[0] {
		copy(entries, from)
	}
}

func (c *Census) sortByComparison(entries []entry) {
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(bytes.Compare(c.keyOf(a.doc), c.keyOf(b.doc)), cmp.Compare(a.doc, b.doc))
	})
	for i := range entries {
		entries[i].first = i == 0 || !bytes.Equal(c.keyOf(entries[i-1].doc), c.keyOf(entries[i].doc))
	}
}
