package pipeline

import (
	"bytes"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// An accumulator folds one group's values into a result.
type accumulator interface {
	// add takes a value, and returns how many more bytes the accumulator holds than before.
	add(v bson.RawValue) (grown int)
	// merge is like add, but takes the state of an accumulator that saw later values.
	merge(state bson.RawValue) (grown int)
	state() bson.RawValue
	result() bson.RawValue
}

// keepsAllValues marks the accumulators whose state grows with every value.
type keepsAllValues interface {
	// size returns the bytes that its result takes.
	size() int
}

// A sum is $sum, or $avg.
type sum struct {
	number.Sum
	mean    bool
	rounded bool // the mean is as before 8.0
}

func (s *sum) add(v bson.RawValue) int       { s.Add(v); return 0 }
func (s *sum) merge(state bson.RawValue) int { s.Merge(state); return 0 }
func (s *sum) state() bson.RawValue          { return s.Partial() }

func (s *sum) result() bson.RawValue {
	if s.rounded {
		return s.RoundedMean()
	}
	if s.mean {
		return s.Mean()
	}
	return s.Total()
}

// A deviation is $stdDevPop or $stdDevSamp.
type deviation struct {
	number.Deviation
	ofSample bool
}

func (d *deviation) add(v bson.RawValue) int       { d.Add(v); return 0 }
func (d *deviation) merge(state bson.RawValue) int { d.Merge(state); return 0 }
func (d *deviation) state() bson.RawValue          { return d.Partial() }

func (d *deviation) result() bson.RawValue {
	if d.ofSample {
		return d.Sample()
	}
	return d.Population()
}

// A choice keeps one of the values: it is $first, $last, $min or $max.
type choice struct {
	kept    bson.RawValue
	prefers func(next, kept bson.RawValue) bool
}

func preferFirst(_, kept bson.RawValue) bool { return value.IsMissing(kept) }
func preferLast(_, _ bson.RawValue) bool     { return true }

func preferExtreme(collator *collation.Collator, direction int, lastOfEquals bool) func(next, kept bson.RawValue) bool {
	return func(next, kept bson.RawValue) bool {
		if value.IsNullish(next) || value.IsMissing(kept) {
			return !value.IsNullish(next)
		}
		order := collator.Compare(next, kept) * direction
		return order > 0 || order == 0 && lastOfEquals
	}
}

func (c *choice) add(v bson.RawValue) int {
	before := cap(c.kept.Value)
	if c.prefers(v, c.kept) {
		c.kept = bson.RawValue{Type: value.OrNull(v).Type, Value: append(c.kept.Value[:0], v.Value...)}
	}
	return cap(c.kept.Value) - before
}

func (c *choice) merge(state bson.RawValue) int { return c.add(state) }
func (c *choice) state() bson.RawValue          { return c.kept }
func (c *choice) result() bson.RawValue         { return c.kept }

// A collector is $push or, if it has a set, $addToSet.
type collector struct {
	values   list
	seen     map[string]struct{}
	collator *collation.Collator
}

func (c *collector) add(v bson.RawValue) int {
	if value.IsMissing(v) {
		return 0
	}
	before := c.size()
	if c.seen == nil {
		c.values.add(v)
		return c.size() - before
	}
	key := c.collator.Append(make([]byte, 0, 2*itemOverhead), v)
	if _, seen := c.seen[string(key)]; seen {
		return 0
	}
	c.seen[string(key)] = struct{}{}
	c.values.add(v)
	return c.size() - before + len(key) + itemOverhead
}

func (c *collector) merge(state bson.RawValue) int { return addEach(c, state) }
func (c *collector) size() int                     { return len(c.values.bytes) }
func (c *collector) state() bson.RawValue          { return c.values.array() }
func (c *collector) result() bson.RawValue         { return c.values.array() }

func addEach(a accumulator, array bson.RawValue) (grown int) {
	for _, v := range rawbson.Elements(array.Value) {
		grown += a.add(v)
	}
	return grown
}

// A mergedObject is $mergeObjects. A field keeps the place where it first came, and gets the value that came last.
type mergedObject struct {
	fields []field
	places map[string]int
}

func (o *mergedObject) add(v bson.RawValue) (grown int) {
	if !value.IsDocument(v) {
		return 0
	}
	for name, part := range rawbson.Elements(v.Value) {
		place, seen := o.places[value.View(name)]
		if !seen {
			place = len(o.fields)
			o.fields = append(o.fields, field{name: string(name)})
			o.places[string(name)] = place
			grown += len(name) + 2*itemOverhead
		}
		grown += len(part.Value) - len(o.fields[place].value.Value)
		o.fields[place].value = bson.RawValue{Type: part.Type, Value: bytes.Clone(part.Value)}
	}
	return grown
}

func (o *mergedObject) merge(state bson.RawValue) int { return o.add(state) }
func (o *mergedObject) state() bson.RawValue          { return o.result() }
func (o *mergedObject) result() bson.RawValue         { return documentOf(o.fields...) }

// A topN keeps the n first or last values in some order: it is $top, $bottom, $firstN, $minN and their kin.
// Its input and its state are made by [rankedPair].
type topN struct {
	ranking
	reversed bool // the result begins with the last value
	scalar   bool // the result is the one value, not an array
}

// rankedPair joins a value with the key that it is ranked by.
func rankedPair(key []byte, v bson.RawValue) bson.RawValue {
	start, pair := bsoncore.AppendDocumentStart(make([]byte, 0, len(key)+len(v.Value)+itemOverhead))
	pair = bsoncore.AppendBinaryElement(pair, "k", 0, key)
	return value.Document(rawbson.End(appendField(pair, "v", value.OrNull(v)), start))
}

func (p *topN) add(pair bson.RawValue) int {
	if value.IsMissing(pair) {
		return 0
	}
	_, key := rawbson.Lookup(pair.Value, "k").Binary()
	return p.ranking.add(key, rawbson.Lookup(pair.Value, "v"))
}

func (p *topN) merge(state bson.RawValue) int { return addEach(p, state) }

func (p *topN) state() bson.RawValue {
	var pairs list
	for _, entry := range p.sorted() {
		pairs.add(rankedPair(entry.key, entry.value))
	}
	return pairs.array()
}

func (p *topN) result() bson.RawValue {
	var values []bson.RawValue
	for _, entry := range p.sorted() {
		values = append(values, entry.value)
	}
	switch {
	case p.scalar && len(values) == 0: // an empty window
		return value.Null
	case p.scalar:
		return values[0]
	case p.reversed:
		slices.Reverse(values)
	}
	return arrayOf(values...)
}
