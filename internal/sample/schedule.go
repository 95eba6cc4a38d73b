package sample

import (
	"math"
	"slices"
)

const (
	// Rows rise or fall if their order and that of their arrival are this well correlated.
	// What disorder is left is jitter, which does not widen as the collection grows.
	risingCorrelation = 0.98
	minRisingRows     = 12 // fewer rows are too often in order by chance
	paceSmoothing     = 4  // rows on each side whose times are averaged

	neighbours = 24  // rows that tell over what time a range of keys fills
	mostOfFile = 0.6 // neighbours that span this much are taken to span it all
)

// A timetable holds, for each grain, its time in the high half and its number in the low half.
type timetable []uint64

// set gives a grain its time, from 0 to 1.
func (t timetable) set(grain int, time float64) {
	t[grain] = uint64(min(max(time, 0), 1)*math.MaxUint32)<<32 | uint64(grain)
}

// schedule decides the order in which the grains arrive.
func (c *collection) schedule() {
	c.queue, c.turns = make([]int32, c.grains), c.arrival
	if c.scaled {
		times := make(timetable, c.grains)
		c.time(times, c.all())
		slices.Sort(times)
		c.turns = make([]int32, c.grains)
		for turn, entry := range times {
			c.turns[uint32(entry)] = int32(turn)
		}
	}
	for grain, turn := range c.turns {
		c.queue[turn] = int32(grain)
	}
}

// time looks for runs of rows that rise or fall, in ever smaller parts of r.
func (c *collection) time(times timetable, r rows) {
	switch direction := c.direction(r); {
	case direction != 0:
		c.inKeyOrder(times, r, direction)
	case r.len() <= minRisingRows:
		c.interleave(times, r)
	default:
		middle := c.widestGap(r)
		c.time(times, rows{r.from, middle})
		c.time(times, rows{middle, r.to})
	}
}

// direction is +1 if the rows arrive in rising order, -1 if in falling order, and otherwise 0.
func (c *collection) direction(r rows) int {
	if r.len() < min(minRisingRows, len(c.docs)) {
		return 0
	}
	arrivals := c.arrival[r.from:r.to]
	if slices.IsSorted(arrivals) {
		return +1
	}
	n := float64(len(arrivals))
	var sum, squares, products float64
	for i, arrival := range arrivals {
		// The conversions forbid fused arithmetic, so that every processor gives the same answer.
		t := float64(arrival - arrivals[0])
		sum, squares, products = sum+t, squares+float64(t*t), products+float64(t*(float64(i)-(n-1)/2))
	}
	correlation := products / math.Sqrt((squares-sum*sum/n)*n*(float64(n*n)-1)/12)
	switch {
	case correlation >= risingCorrelation:
		return +1
	case correlation <= -risingCorrelation:
		return -1
	}
	return 0
}

// widestGap returns the row of r whose key has least in common with the one before,
// and of those the nearest to the middle. It parts tenants before it parts their times.
func (c *collection) widestGap(r rows) int {
	best := r.from + 1
	offCentre := func(row int) int { return max(row-r.from, r.to-row) }
	for row := best + 1; row < r.to; row++ {
		if c.common[row] < c.common[best] || c.common[row] == c.common[best] && offCentre(row) < offCentre(best) {
			best = row
		}
	}
	return best
}

// inKeyOrder makes the rows' grains arrive strictly in key order, or in its reverse,
// at the pace at which the rows themselves arrived, less what is only chance.
func (c *collection) inKeyOrder(times timetable, r rows, direction int) {
	arrivals := slices.Sorted(slices.Values(c.arrival[r.from:r.to]))
	n := len(arrivals)
	gap := float64(arrivals[n-1]-arrivals[0]+1) / float64(n)
	steady := c.isSteady(arrivals)
	// edge is the time at which i of the rows have arrived.
	edge := func(i int) float64 {
		if steady {
			return float64(i) / float64(n)
		}
		arrival := float64(arrivals[0]) - gap
		if i == n {
			arrival = float64(arrivals[n-1]) + gap
		} else if width := min(i, n-i, paceSmoothing); width > 0 {
			arrival = 0
			for _, a := range arrivals[i-width : i+width] {
				arrival += float64(a) / float64(2*width)
			}
		}
		return min(max((arrival+0.5)/float64(len(c.docs)), 0), 1)
	}
	first, last := r.from*c.grainsPerRow, r.to*c.grainsPerRow-1
	for i := range n {
		from, to := edge(i), edge(i+1)
		for j := range c.grainsPerRow {
			grain := first + i*c.grainsPerRow + j
			if direction < 0 {
				grain = last - (grain - first)
			}
			times.set(grain, from+(to-from)*(float64(j)+0.5)/float64(c.grainsPerRow))
		}
	}
}

// isSteady reports whether sorted arrivals could well come at one rate from the
// start of the file to its end, by Kolmogorov and Smirnov's test.
func (c *collection) isSteady(arrivals []int32) bool {
	const criticalValue = 1.63 // one steady run in a hundred strays further
	n := float64(len(arrivals))
	for i, arrival := range arrivals {
		if math.Abs(float64(arrival)/float64(len(c.docs))-float64(i)/n) > criticalValue/math.Sqrt(n) {
			return false
		}
	}
	// The test alone is too lenient with a few rows in the middle of the file.
	return float64(arrivals[len(arrivals)-1]-arrivals[0]) > mostOfFile*float64(len(c.docs))
}

// interleave spreads the rows' grains over the time that their neighbours span. Steps
// of the golden ratio give any window of that time an even share of every range.
func (c *collection) interleave(times timetable, r rows) {
	const goldenStep = 0x9e3779b97f4a7c15
	for row := r.from; row < r.to; row++ {
		from := max(0, min(row-neighbours/2, len(c.docs)-neighbours))
		first, last := c.stretch(rows{from, min(from+neighbours, len(c.docs))})
		if last-first > mostOfFile {
			first, last = 0, 1
		}
		for grain := row * c.grainsPerRow; grain < (row+1)*c.grainsPerRow; grain++ {
			times.set(grain, first+(last-first)*float64(uint64(grain)*goldenStep)/(1<<64))
		}
	}
}
