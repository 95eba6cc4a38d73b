package sample

import "math"

// A reading is what a sampled value is taken to mean. The package comment explains the three.
type reading uint8

const (
	rare reading = iota
	confined
	frequent
)

const (
	// A key has few values if at most this share of them is seen only once: the
	// sample has then met about nine in ten of the values that there are.
	fewValuesSingles = 0.25
	// Among many values, a repeat is put down to chance unless a whole sample would
	// show it less often than this, and always if it is under minRepeats.
	chanceAllowed = 0.01
	minRepeats    = 5
	// Luck is discounted only in small counts, and only if enough values were seen once to measure it by.
	maxLuckyCount     = 40
	minSinglesForLuck = 20

	// A short stretch of the file. A date has more room, as a file may hold only a few days.
	shortStretch     = 0.1
	shortTimeStretch = 0.5
	// A key drifts if its repeats lie this much closer together than they would at random.
	driftingStretch = 0.6
	// Unless the key drifts, one value's repeats must be this unlikely to fall so close together.
	chanceOfBurst = 1e-4
)

// A census counts the values of a key's first fields, to tell how each should be read.
type census struct {
	sample    *sorted
	fields    int
	drifts    bool
	threshold int // the fewest repeats that chance does not explain
	// believed has, for each count that luck may have raised, the count to expect of such a value in another sample.
	believed []float64
}

func takeCensus(s *sorted, fields int) census {
	var distinct, stretches, atRandom float64
	var seen [maxLuckyCount + 1]float64 // how many values were seen so many times
	for value := range s.values(s.all(), fields) {
		distinct++
		repeats := float64(value.len())
		if value.len() < len(seen) {
			seen[value.len()]++
		}
		if repeats == 1 {
			continue
		}
		first, last := s.stretch(value)
		stretches += last - first
		atRandom += (repeats - 1) / (repeats + 1)
	}
	c := census{sample: s, fields: fields, drifts: stretches < driftingStretch*atRandom, threshold: 2}
	// Good and Turing's estimate of how often a value that was seen once is to be expected.
	switch typical := 2 * (seen[2] + 1) / seen[1]; {
	case seen[1] > fewValuesSingles*distinct:
		c.threshold = max(minRepeats, beyondChance(typical, distinct))
	case seen[1] >= minSinglesForLuck:
		c.believed = discountLuck(seen[:min(beyondChance(min(typical, maxLuckyCount), distinct), maxLuckyCount)+1], typical)
	}
	return c
}

// discountLuck applies the same estimate to higher counts. Of many values of one size, some are
// seen more often by luck, and would look too big at scale. Each count is pooled with those above, which are few.
func discountLuck(seen []float64, typical float64) []float64 {
	believed := make([]float64, len(seen)-1)
	var values, expected float64
	for count := len(believed) - 1; count > 0; count-- {
		values, expected = values+seen[count], expected+float64(count+1)*seen[count+1]
		believed[count] = min(max(expected/max(values, 1), typical), float64(count))
	}
	return believed
}

// shareBelieved is the part of a frequent value's repeats that is not put down to luck.
func (c census) shareBelieved(value rows) float64 {
	if value.len() >= len(c.believed) {
		return 1
	}
	return c.believed[value.len()] / float64(value.len())
}

// beyondChance returns the least count that none of so many values is likely to
// reach, if each is seen a Poisson number of times with the given mean.
func beyondChance(mean, values float64) int {
	count, expected := 1, values*mean/math.Expm1(mean)
	for float64(count) < mean || expected > chanceAllowed {
		count++
		expected *= mean / float64(count)
	}
	return count
}

func (c census) read(value rows) reading {
	switch {
	case value.len() < c.threshold:
		return rare
	case c.isConfined(value):
		return confined
	}
	return frequent
}

func (c census) isConfined(value rows) bool {
	first, last := c.sample.stretch(value)
	stretch, repeats := last-first, float64(value.len())
	if stretch > shortTimeStretch || stretch > shortStretch && !c.sample.holdsTime(value.from, c.fields) {
		return false
	}
	return c.drifts || repeats*math.Pow(stretch, repeats-1) < chanceOfBurst
}
