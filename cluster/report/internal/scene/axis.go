package scene

import (
	"math"
	"slices"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
)

// Cuts gathers the keys that need a place on an axis. The zero value is ready.
type Cuts struct {
	seen map[string]bool
	keys []shardkey.Key
}

// Add adds keys. It passes over a zero one, as an event without a range has.
func (c *Cuts) Add(keys ...shardkey.Key) {
	if c.seen == nil {
		c.seen = map[string]bool{}
	}
	for _, k := range keys {
		if !k.IsZero() && !c.seen[k.Ordered()] {
			c.seen[k.Ordered()] = true
			c.keys = append(c.keys, k)
		}
	}
}

// AddTable adds the bounds of a table's chunks.
func (c *Cuts) AddTable(table *chunk.Table) {
	for ch := range table.All() {
		c.Add(ch.Min)
	}
	c.Add(table.Pattern().Max())
}

// AddZones adds the bounds of zones.
func (c *Cuts) AddZones(zones []chunk.Zone) {
	for _, zone := range zones {
		c.Add(zone.Min, zone.Max)
	}
}

// AddEvents adds the bounds of the events' ranges, and of the pieces that they made.
func (c *Cuts) AddEvents(events []cluster.Event) {
	for _, e := range events {
		c.Add(e.Range.Min, e.Range.Max)
		c.Add(splitPoints(e)...)
	}
}

// An Axis places keys from 0 to 1, so that a range is as wide as its share of the data.
type Axis struct {
	pattern shardkey.Pattern
	cuts    []shardkey.Key // in order, from MinKey to MaxKey
	below   []int64        // the bytes under each cut
}

// A Measure weighs a part of one chunk, in any unit.
type Measure func(chunk.Range) int64

// DataIn measures a collection's documents.
func DataIn(collection *cluster.Collection) Measure {
	return func(r chunk.Range) int64 {
		size, _ := collection.DataSize(cluster.Bounds{Min: r.Min, Max: r.Max}) // 0 while the shard is down
		return size.Bytes
	}
}

// NewAxis lays out a table, whose chunks have these sizes, and the cuts. A chunk's width is shared among the
// ranges that the cuts make of it: by measure or, if that is nil or finds nothing, equally.
func NewAxis(table *chunk.Table, sizes []chunk.Size, cuts *Cuts, measure Measure) Axis {
	cuts.AddTable(table)
	a := Axis{pattern: table.Pattern(), cuts: slices.SortedFunc(slices.Values(cuts.keys), shardkey.Key.Compare)}
	a.below = make([]int64, len(a.cuts))
	first := 0
	for ch := range table.All() {
		last := a.index(ch.Max)
		a.share(first, last, sizes[0].Bytes, measure)
		first, sizes = last, sizes[1:]
	}
	return a
}

func (a Axis) share(first, last int, bytes int64, measure Measure) {
	weights := make([]float64, last-first)
	var total float64
	if measure != nil && len(weights) > 1 {
		for i := range weights {
			weights[i] = float64(measure(chunk.Range{Min: a.cuts[first+i], Max: a.cuts[first+i+1]}))
			total += weights[i]
		}
	}
	if total == 0 {
		weights, total = slices.Repeat([]float64{1}, len(weights)), float64(len(weights))
	}
	var passed float64
	for i, weight := range weights {
		passed += weight
		a.below[first+i+1] = a.below[first] + int64(math.Round(float64(bytes)*passed/total))
	}
}

// Len counts the cuts.
func (a Axis) Len() int { return len(a.cuts) }

// Locate returns how many cuts, and how many bytes, lie below a key.
func (a Axis) Locate(k shardkey.Key) (cuts int, bytes int64) {
	i := a.index(k)
	return i, a.below[i]
}

// At returns the place of a key that was among the cuts, or else of the next one that was.
func (a Axis) At(k shardkey.Key) float64 { return a.place(a.index(k)) }

// End returns the place at which the documents with a key end.
func (a Axis) End(k shardkey.Key) float64 { return a.place(min(a.index(k)+1, len(a.cuts)-1)) }

func (a Axis) index(k shardkey.Key) int {
	i, _ := slices.BinarySearchFunc(a.cuts, k, shardkey.Key.Compare)
	return min(i, len(a.cuts)-1)
}

// place spaces the cuts equally while there is no data.
func (a Axis) place(cut int) float64 {
	last := len(a.cuts) - 1
	if a.below[last] == 0 {
		return Round(float64(cut) / float64(last))
	}
	return Round(float64(a.below[cut]) / float64(a.below[last]))
}

// cutAt returns the last cut at or before a place, short of MaxKey.
func (a Axis) cutAt(place float64) int {
	low, high := 0, len(a.cuts)-1
	for high-low > 1 {
		middle := (low + high) / 2
		if a.place(middle) <= place {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

// Round keeps the digits of a share that a screen can show.
func Round(share float64) float64 { return math.Round(share*1e5) / 1e5 }

// Shares divides values by their sum, in place. It returns nil if that is 0.
func Shares(values []float64) []float64 {
	var total float64
	for _, value := range values {
		total += value
	}
	if total == 0 {
		return nil
	}
	for i := range values {
		values[i] = Round(values[i] / total)
	}
	return values
}
