package snapshot

import (
	"iter"
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// Disguise returns a copy in which no bound holds a real value, so that it can be shown to others. Each field's
// values become numbers in the same order, and so the copy has the same problems. The names of collections, fields,
// zones and shards stay.
func (s *Snapshot) Disguise() *Snapshot {
	disguised := *s
	disguised.Disguised, disguised.Notes = true, nil // a note may quote a bound
	disguised.Collections = slices.Clone(s.Collections)
	for i, c := range s.Collections {
		if c.Chunks != nil {
			disguised.Collections[i] = c.disguise()
		}
	}
	return &disguised
}

// disguise cannot fail, since the new bounds have the key's fields and the old ones' order.
func (c *Collection) disguise() *Collection {
	mask, disguised := newMask(c), *c
	var chunks []chunk.Chunk
	for ch := range c.Chunks.All() {
		ch.Range = mask.cover(ch.Range)
		chunks = append(chunks, ch)
	}
	disguised.Chunks, _ = chunk.NewTable(mask.key, chunks)
	disguised.Zones = &chunk.Zones{}
	for zone := range c.Zones.All() {
		_ = disguised.Zones.Add(chunk.Zone{Range: mask.cover(zone.Range), Name: zone.Name})
	}
	disguised.Migrations = slices.Clone(c.Migrations)
	for i, m := range c.Migrations {
		disguised.Migrations[i].Range = mask.cover(m.Range)
	}
	return &disguised
}

// ranges yields every range that the collection mentions.
func (c *Collection) ranges() iter.Seq[chunk.Range] {
	return func(yield func(chunk.Range) bool) {
		more := true
		for ch := range c.Chunks.All() {
			more = more && yield(ch.Range)
		}
		for zone := range c.Zones.All() {
			more = more && yield(zone.Range)
		}
		for _, m := range c.Migrations {
			more = more && yield(m.Range)
		}
	}
}

// A mask has, for each field of a key, the real values in order and the number that stands for each.
type mask struct {
	key     shardkey.Pattern
	values  [][]bson.RawValue
	numbers [][]int64
}

func newMask(c *Collection) mask {
	m := mask{key: c.Chunks.Pattern()}
	for _, field := range m.key.Fields() {
		var values []bson.RawValue
		for r := range c.ranges() {
			values = append(values, rawbson.Lookup(r.Min.Document(), field.Path), rawbson.Lookup(r.Max.Document(), field.Path))
		}
		values = slices.DeleteFunc(values, isEnd)
		slices.SortFunc(values, order.Compare)
		values = slices.CompactFunc(values, func(a, b bson.RawValue) bool { return order.Compare(a, b) == 0 })
		m.values, m.numbers = append(m.values, values), append(m.numbers, standIns(values, field.Hashed))
	}
	return m
}

func isEnd(v bson.RawValue) bool { return v.Type == bson.TypeMinKey || v.Type == bson.TypeMaxKey }

// standIns returns rising numbers for the values. They lie far apart, so that a chunk can still be cut, unless the
// values were adjacent integers. A hash could be matched against guesses, so it keeps only enough of its leading
// bits to tell how wide its chunks are.
func standIns(values []bson.RawValue, hashed bool) []int64 {
	const spacing, hiddenBits = 1_000_000_000, 48
	numbers := make([]int64, len(values))
	last := int64(0)
	if hashed {
		last = math.MinInt64
	}
	for i, v := range values {
		n, isInteger := integer(v)
		below, followsInteger := integer(values[max(i-1, 0)])
		switch {
		case hashed:
			last = max(last+spacing, n>>hiddenBits<<hiddenBits)
		case isInteger && followsInteger && n == below+1:
			last++
		default:
			last += spacing
		}
		numbers[i] = last
	}
	return numbers
}

func integer(v bson.RawValue) (int64, bool) {
	if v.Type != bson.TypeInt32 && v.Type != bson.TypeInt64 {
		return 0, false
	}
	return v.AsInt64(), true
}

func (m mask) cover(r chunk.Range) chunk.Range {
	return chunk.Range{Min: m.coverKey(r.Min), Max: m.coverKey(r.Max)}
}

func (m mask) coverKey(key shardkey.Key) shardkey.Key {
	var doc bson.D
	for name, v := range rawbson.Elements(key.Position()) {
		field, element := len(doc), bson.E{Key: string(name), Value: v}
		if field == len(m.values) {
			doc = append(doc, element) // an offset, which a simulated cluster made up
			break
		}
		if i, found := slices.BinarySearchFunc(m.values[field], v, order.Compare); found {
			element.Value = m.numbers[field][i]
		}
		doc = append(doc, element)
	}
	covered, _ := m.key.Bound(doc)
	return covered
}
