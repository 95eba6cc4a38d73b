package sample

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/shardkey"
)

// A Value is a key that many documents share.
type Value struct {
	Key      shardkey.Key
	Size     chunk.Size // once everything has arrived
	InSample int
}

// Indivisible returns the frequent values, largest first. If the model is no larger
// than its sample nothing is in doubt, and it returns every value that repeats.
func (m *Model) Indivisible() []Value {
	var values []Value
	for value := range m.values(m.all(), len(m.fields)) {
		if in := &m.cells[m.cellOf[value.from]]; in.frequent || !m.scaled && value.len() > 1 {
			values = append(values, Value{m.key(value.from), m.between(in.start, in.placeOf(1)), value.len()})
		}
	}
	slices.SortStableFunc(values, func(a, b Value) int { return cmp.Compare(b.Size.Bytes, a.Size.Bytes) })
	return values
}

// An Assumption is something that the model takes for granted.
type Assumption int

// The assumptions. The first two could hide a jumbo chunk; the last could invent one.
const (
	RareValuesStaySmall Assumption = iota
	ConfinedValuesStaySmall
	FrequentValuesGrow
)

// A Doubt is an assumption that the sample can neither prove nor refute.
type Doubt struct {
	Assumption Assumption
	Values     int // how many sampled values it was made of
	// Largest is the greatest of them, at the size that it has if it grows in proportion.
	// If that is too small to make a jumbo chunk, the doubt does not matter.
	Largest Value
}

func (d Doubt) String() string {
	switch key, seen := d.Largest.Key, d.Largest.InSample; {
	case d.Assumption == FrequentValuesGrow:
		return fmt.Sprintf("Values that recur through the sample, such as %s, are taken to grow with the collection. "+
			"If it grows by gaining new values instead, they will be smaller.", key)
	case d.Assumption == ConfinedValuesStaySmall:
		return fmt.Sprintf("Values that repeat within a short stretch of the sample, such as %s (%d times), are taken to keep that size as time passes. "+
			"If the sample was thinned out or sorted, or traffic rises, they will be larger.", key, seen)
	case seen > 1:
		return fmt.Sprintf("Values seen up to %d times, such as %s, may repeat by chance, and are taken to stay small. "+
			"A larger sample would show whether any of them grows too big to move.", seen, key)
	}
	return "Values seen once are taken to stay small. A larger sample would show whether any of them grows too big to move."
}

// Doubts returns what the model assumes of this sample, or nothing if it is not scaled.
func (m *Model) Doubts() []Doubt {
	unique := slices.ContainsFunc(m.fields, func(f shardkey.Field) bool { return f.Path == "_id" })
	if !m.scaled || unique {
		return nil
	}
	var (
		counts  [frequent + 1]int
		largest [frequent + 1]rows
	)
	for value := range m.values(m.all(), len(m.fields)) {
		r := m.census.read(value)
		if counts[r]++; value.len() > largest[r].len() {
			largest[r] = value
		}
	}
	var doubts []Doubt
	for r, assumption := range [...]Assumption{rare: RareValuesStaySmall, confined: ConfinedValuesStaySmall, frequent: FrequentValuesGrow} {
		if value := largest[r]; counts[r] > 0 {
			doubts = append(doubts, Doubt{assumption, counts[r], Value{m.key(value.from), m.sizeOfRows(value), value.len()}})
		}
	}
	return doubts
}
