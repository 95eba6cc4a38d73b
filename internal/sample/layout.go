package sample

import (
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/rawbson"
)

// documentsAt returns how many documents in all have a value of some kind and rate that was seen count times.
func (c *collection) documentsAt(kind valueKind, count int, rate float64) float64 {
	among := c.drawnFrom
	if kind == frequent {
		among = c.total.Documents
	}
	notDrawn := float64(among)/float64(len(c.docs)) - 1
	return float64(count) + rate*notDrawn
}

// heldAt is documentsAt, less what has expired by the end.
func (c *collection) heldAt(kind valueKind, count int, rate float64) float64 {
	documents := c.documentsAt(kind, count, rate)
	if kind == frequent && c.Retain > 0 {
		documents *= min(float64(c.Retain)/float64(c.total.Bytes), 1)
	}
	return documents
}

// documentsOf returns how many documents have each of the values that a sampled one stands for.
func (c *collection) documentsOf(value rows, counts valueCounts) int64 {
	// With fewer values missed than this, there are none to give a value's luck to.
	const enoughUnseen = 10
	kind, count := counts.kindOf(value), value.len()
	estimate, rate := counts.rates.of(count), float64(count)
	movable := float64(c.Movable)
	tooBigByLuck := c.heldAt(kind, count, rate) > movable && c.heldAt(kind, count, estimate.rate) <= movable
	if tooBigByLuck || count == 1 || estimate.unseen() >= enoughUnseen {
		rate = min(rate, estimate.rate)
	}
	documents, places := int64(math.Round(c.documentsAt(kind, count, rate))), c.placesOf(value)
	if documents >= places-1 { // the rest is rounding
		return places
	}
	return documents
}

func (c *collection) placesOf(r rows) int64 { return c.rowStart(r.to) - c.rowStart(r.from) }

func (c *collection) layCells() {
	c.cellOf = make([]int32, len(c.docs))
	hashed := c.pattern.HashedField()
	if hashed < 0 || !c.scaled {
		c.layKeys(c.all())
		return
	}
	hashes := c.counts
	if hashed+1 < len(c.fields) {
		hashes = countValues(c.sorted, hashed+1)
	}
	usual := c.usualDocuments()
	for group := range c.values(c.all(), hashed) {
		c.layHashes(group, hashes, usual)
	}
}

// usualDocuments returns the size of the average document's value, among the values that are not frequent.
func (c *collection) usualDocuments() float64 {
	var sum, rows float64
	for value := range c.values(c.all(), len(c.fields)) {
		if c.counts.kindOf(value) != frequent {
			sum += float64(c.documentsOf(value, c.counts)) * float64(value.len())
			rows += float64(value.len())
		}
	}
	return sum / max(rows, 1)
}

// layKeys makes a cell of each key.
func (c *collection) layKeys(r rows) {
	for value := range c.values(r, len(c.fields)) {
		next := c.add(value, c.documentsOf(value, c.counts))
		next.whole = c.counts.kindOf(value) == frequent || value.len() >= c.counts.threshold && next.values() == 1
		// No key lies above MaxKey, so there is nowhere to spread that one.
		if value.to == len(c.docs) && c.key(value.from).IsMax() {
			next.each, next.whole = next.end-next.start, true
		}
	}
}

// layHashes lays out rows that agree up to the hashed field. A large value keeps its hash.
// Where the small ones happened to fall says nothing about the values that they stand
// for, so they are spread over all the hashes between one large value and the next.
func (c *collection) layHashes(group rows, hashes valueCounts, usual float64) {
	hashed := hashes.fields - 1
	prefix := c.ordered(group.from)[:c.prefixLen(group.from, hashed)]
	var elements []byte
	if hashed > 0 {
		fields, _ := rawbson.From(c.leading(group.from, hashed)) // they come from a valid key
		elements = rawbson.Body(fields)
	}
	from, low := group.from, int64(math.MinInt64)
	spread := func(to int, high int64) {
		if to == from {
			return
		}
		next := c.add(rows{from, to}, c.meanDocuments(rows{from, to}))
		next.hashes = &hashRun{prefix, elements, low, high}
		if next.hashes.span() < uint64(next.values()) {
			next.each = next.end - next.start
		}
	}
	for value := range c.values(group, hashes.fields) {
		if c.keepsHash(value, hashes, usual) {
			hash := c.leading(value.from, hashes.fields)[hashed].Value.(bson.RawValue).Int64()
			spread(value.from, hash-1)
			c.layKeys(value)
			from, low = value.to, hash+1
		}
	}
	spread(group.to, math.MaxInt64)
}

// keepsHash reports whether rows that share a hash are more than a stand-in for many small values.
func (c *collection) keepsHash(r rows, hashes valueCounts, usual float64) bool {
	const (
		fewValues = 4
		standsOut = 1.5 // times the usual size, which a mean would hide
	)
	if r.len() == 1 {
		return false
	}
	if hashes.kindOf(r) == frequent || c.placesOf(r) <= fewValues*c.documentsOf(r, hashes) {
		return true
	}
	for value := range c.values(r, len(c.fields)) {
		large := value.len() >= c.counts.threshold && float64(c.documentsOf(value, c.counts)) > standsOut*usual
		if large || c.counts.kindOf(value) == frequent {
			return true
		}
	}
	return false
}

func (c *collection) meanDocuments(r rows) int64 {
	var documents, values int64
	for value := range c.values(r, len(c.fields)) {
		documents += c.documentsOf(value, c.counts)
		values++
	}
	return documents / values
}

func (c *collection) add(r rows, each int64) *cell {
	for row := r.from; row < r.to; row++ {
		c.cellOf[row] = int32(len(c.cells))
	}
	c.cells = append(c.cells, cell{start: c.rowStart(r.from), end: c.rowStart(r.to), each: each, row: int32(r.from)})
	return &c.cells[len(c.cells)-1]
}
