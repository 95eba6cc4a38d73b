package sample

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/shardkey"
)

// A Value is a key that many documents share.
type Value struct {
	Key      shardkey.Key
	Size     chunk.Size // once everything has arrived
	InSample int
}

// Indivisible returns the values that surely repeat and stand for themselves, largest first. If the
// model is no larger than its sample nothing is in doubt, and it returns every value that repeats.
func (m *Model) Indivisible() []Value {
	var values []Value
	for value := range m.values(m.all(), len(m.fields)) {
		if in := &m.cells[m.cellOf[value.from]]; in.whole || !m.scaled && value.len() > 1 {
			values = append(values, Value{m.key(value.from), m.between(in.start, in.placeOf(1)), value.len()})
		}
	}
	slices.SortStableFunc(values, func(a, b Value) int { return cmp.Compare(b.Size.Bytes, a.Size.Bytes) })
	return values
}

// NearsLimit reports whether some value has over half the documents that a migration takes, or over so many bytes.
func (m *Model) NearsLimit(chunkSize int64) bool {
	return slices.ContainsFunc(m.cells, func(in cell) bool {
		size := m.between(in.start, in.placeOf(1))
		return size.Documents > m.Movable/2 || size.Bytes > chunkSize
	})
}

// A Doubt is something that the sample cannot prove, and that bears on whether a value is too big to move.
type Doubt struct {
	Text string
	// Decisive is set if the sample cannot tell either way. Other doubts name what the model assumes.
	Decisive bool
}

// Doubts returns those that matter at Options.Movable. There are none if the model is not scaled.
func (m *Model) Doubts() (doubts []Doubt) {
	unique := slices.ContainsFunc(m.fields, func(f shardkey.Field) bool { return f.Path == "_id" })
	if !m.scaled || unique {
		return nil
	}
	var largest [frequent + 1]rows
	var nearLimit rows
	surelyTooBig := false
	for value := range m.values(m.all(), len(m.fields)) {
		kind := m.counts.kindOf(value)
		if value.len() > largest[kind].len() {
			largest[kind] = value
		}
		least, most := m.heldRange(kind, value.len())
		surelyTooBig = surelyTooBig || least > float64(m.Movable)
		if most > float64(m.Movable) && value.len() > nearLimit.len() {
			nearLimit = value
		}
	}
	if !surelyTooBig && nearLimit.len() > 0 {
		doubts = append(doubts, Doubt{Decisive: true, Text: fmt.Sprintf(
			"Values such as %s, with %d of the sample's %s, may or may not be too big to move: "+
				"chance could explain either.",
			m.name(nearLimit), nearLimit.len(), prose.Count(len(m.docs), "document"))})
	}
	for kind, value := range largest {
		if value.len() > 0 && m.placesOf(value) > m.Movable {
			if text := m.assumption(valueKind(kind), value, surelyTooBig); text != "" {
				doubts = append(doubts, Doubt{Text: text})
			}
		}
	}
	return doubts
}

// heldRange returns the fewest and the most documents that a value may plausibly end with.
func (m *Model) heldRange(kind valueKind, count int) (least, most float64) {
	const deviations = 2
	below := float64(deviations)
	if count > maxLuckyCount {
		below++ // no group has taken its luck away, and it may be the luckiest of many
	}
	return m.heldAt(kind, count, m.counts.rates.of(count).shifted(-below)),
		m.heldAt(kind, count, m.counts.suggestedRates.of(count).shifted(deviations))
}

// assumption says what is taken for granted of one kind of value, of which this is the largest.
func (m *Model) assumption(kind valueKind, value rows, someTooBig bool) string {
	switch grows := m.drawnFrom < m.total.Documents; {
	case kind == frequent && grows:
		return fmt.Sprintf("Values that recur through the file, such as %s, are taken to grow with the collection. "+
			"If it grows by gaining new values instead, they will be smaller.", m.name(value))
	case kind == confined && grows:
		return fmt.Sprintf("Values that repeat within a short stretch of the file, such as %s (%d times), "+
			"are taken to keep their size as time passes. If traffic rises, they will be larger.",
			m.name(value), value.len())
	case kind != rare || someTooBig:
		return ""
	case value.len() > 1:
		return fmt.Sprintf("Values seen up to %d times, such as %s, may repeat by chance, and are taken to be small. "+
			"A larger sample would show whether any of them is too big to move.", value.len(), m.name(value))
	}
	return "Values seen once are taken to be small. A larger sample would show whether any of them is too big to move."
}

func (m *Model) name(value rows) string {
	return prose.Abridged(Unhashed(m.pattern, m.doc(value.from)))
}
