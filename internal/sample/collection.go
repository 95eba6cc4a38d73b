package sample

import (
	"math"
	"math/bits"

	"github.com/shardarium/shardarium/chunk"
)

// A collection is the full-size data, which never changes. Its documents are
// numbered in key order, and such a number is called a place. Each row of the
// sample stands for an equal run of places, cut into equal grains.
type collection struct {
	*sorted
	Options
	total  chunk.Size
	scaled bool
	counts valueCounts
	// drawnFrom is how many documents the collection has now: the sample's own number, if it is all of them.
	drawnFrom int64

	bytesBefore  []int64 // by row, at full size; the last is the total
	cells        []cell
	cellOf       []int32 // by row
	firstKeys    string
	firstKeyEnds []int

	grains, grainsPerRow int
	queue                []int32 // the grain of each turn to arrive
	turns                []int32 // the turn of each grain
}

func newCollection(s *sorted, totalBytes int64, o Options) *collection {
	n := int64(len(s.docs))
	c := &collection{sorted: s, Options: o, bytesBefore: make([]int64, n+1), grainsPerRow: 1}
	c.counts = countValues(s, len(s.fields))
	for row := range s.docs {
		c.bytesBefore[row+1] = c.bytesBefore[row] + int64(len(s.doc(row)))
	}
	own := c.bytesBefore[n]
	c.total, c.scaled = chunk.Size{Documents: n, Bytes: own}, totalBytes > own
	if c.scaled {
		c.total = chunk.Size{Documents: scale(totalBytes, n, own), Bytes: totalBytes}
		for row, bytes := range c.bytesBefore {
			c.bytesBefore[row] = scale(bytes, totalBytes, own)
		}
		wanted := min(max(totalBytes/grainBytes, minGrains), maxGrains, c.total.Documents)
		c.grainsPerRow = int(max(1, wanted/n))
	}
	c.drawnFrom = min(max(o.DrawnFrom, n), c.total.Documents)
	c.grains = len(s.docs) * c.grainsPerRow
	c.layCells()
	c.indexCells()
	c.evenOutSizes()
	c.schedule()
	return c
}

// scale returns n·times/over, rounded down, without overflow on the way. The result must fit.
func scale(n, times, over int64) int64 {
	high, low := bits.Mul64(uint64(n), uint64(times))
	quotient, _ := bits.Div64(high, low, uint64(over))
	return int64(quotient)
}

// grainStart returns a grain's first place.
func (c *collection) grainStart(grain int) int64 {
	return scale(int64(grain), c.total.Documents, int64(c.grains))
}

func (c *collection) grainAt(place int64) int {
	grain := int(scale(place, int64(c.grains), c.total.Documents))
	if c.grainStart(grain+1) <= place {
		grain++
	}
	return grain
}

func (c *collection) rowStart(row int) int64 { return c.grainStart(row * c.grainsPerRow) }
func (c *collection) rowAt(place int64) int  { return c.grainAt(place) / c.grainsPerRow }

// between returns the size of the documents from one place up to another.
func (c *collection) between(from, to int64) chunk.Size {
	return chunk.Size{Documents: to - from, Bytes: c.bytesUpTo(to) - c.bytesUpTo(from)}
}

func (c *collection) bytesUpTo(place int64) int64 {
	if place == c.total.Documents {
		return c.total.Bytes
	}
	row := c.rowAt(place)
	start, before := c.rowStart(row), c.bytesBefore[row]
	return before + scale(place-start, c.bytesBefore[row+1]-before, c.rowStart(row+1)-start)
}

// evenOutSizes gives neighbouring rows their mean size, unless they hold a whole
// value. One large sampled document says that some documents are large, not that
// all those in its range of keys are.
func (c *collection) evenOutSizes() {
	if !c.scaled {
		return
	}
	block := 4 * int(math.Sqrt(float64(len(c.docs))))
	for from := 0; from < len(c.docs); {
		to := from
		for to < len(c.docs) && to-from < block && !c.cells[c.cellOf[to]].whole {
			to++
		}
		for row := from + 1; row < to; row++ {
			c.bytesBefore[row] = c.bytesBefore[from] + scale(int64(row-from), c.bytesBefore[to]-c.bytesBefore[from],
				int64(to-from))
		}
		from = max(to, from+1)
	}
}
