package store

import (
	"iter"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/shardkey"
)

// runs returns the shard key's entries in a range. Until there is a shard key, no document lies in any.
func (c *Collection) runs(r chunk.Range) iter.Seq[run] {
	if c.byKey == nil {
		return slices.Values([]run(nil))
	}
	return c.byKey.tree.ascend([]byte(r.Min.Ordered()), []byte(r.Max.Ordered()))
}

// Count returns the number of documents in the range, up to limit.
func (c *Collection) Count(r chunk.Range, limit int64) int64 {
	var n int64
	for part := range c.runs(r) {
		if n += int64(len(part.slots())); n >= limit {
			return limit
		}
	}
	return n
}

// Nth returns the key of the range's n-th document, from 0 in key order, and how many before it have
// the same key.
func (c *Collection) Nth(r chunk.Range, n int64) (key shardkey.Key, earlier int64, ok bool) {
	left := n
	for part := range c.runs(r) {
		slots := part.slots()
		if left < 0 || left >= int64(len(slots)) {
			left -= int64(len(slots))
			continue
		}
		key, _ = c.pattern.KeyOf(c.Document(slots[left].record)) // every stored document has one
		return key, n - c.Count(chunk.Range{Min: r.Min, Max: key}, n), true
	}
	return shardkey.Key{}, 0, false
}

// InRange returns the range's documents in key order. The collection must not change meanwhile.
func (c *Collection) InRange(r chunk.Range) iter.Seq2[RecordID, bson.Raw] {
	return func(yield func(RecordID, bson.Raw) bool) {
		var batch []Match
		for part := range c.runs(r) {
			batch = c.gather(batch[:0], part)
			for _, m := range batch {
				if !yield(m.ID, m.Doc) {
					return
				}
			}
		}
	}
}

// gather reads a run's documents in one tight loop, in which their cache misses overlap.
func (c *Collection) gather(dst []Match, r run) []Match {
	for _, s := range r.slots() {
		dst = append(dst, Match{s.record, c.Document(s.record)})
	}
	return dst
}

// SizeOf returns the number of documents in the range, and their bytes.
func (c *Collection) SizeOf(r chunk.Range) chunk.Size {
	var size chunk.Size
	for part := range c.runs(r) {
		size.Documents += int64(len(part.slots()))
		for _, s := range part.slots() {
			size.Bytes += int64(c.record(s.record).size())
		}
	}
	return size
}

// DeleteRange removes the range's documents, and returns how much that was.
func (c *Collection) DeleteRange(r chunk.Range) chunk.Size {
	before := c.size
	var batch []Match
	for _, part := range slices.Collect(c.runs(r)) {
		if batch = c.gather(batch[:0], part); len(batch) == 0 {
			continue
		}
		for _, m := range batch {
			c.forget(m.ID, c.byKey)
		}
		c.byKey.tree.removeRun(part)
	}
	return before.Sub(c.size)
}

// ByIDInRange returns the document with this _id, if there is one in the range.
func (c *Collection) ByIDInRange(id bson.RawValue, r chunk.Range) (Match, bool) {
	record, doc, found := c.ByID(id)
	if !found {
		return Match{}, false
	}
	key, _ := c.shardKeyOf(doc) // every stored document has one
	return Match{record, doc}, r.Min.Ordered() <= string(key) && string(key) < r.Max.Ordered()
}
