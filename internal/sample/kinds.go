package sample

import "math"

// A valueKind tells whether a sampled value grows with the collection. The package comment explains the three.
type valueKind uint8

const (
	rare valueKind = iota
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

	// A short stretch of the file. A date has more room, as a file may hold only a few days.
	shortStretch     = 0.1
	shortTimeStretch = 0.5
	// A key drifts if its repeats lie this much closer together than they would at random.
	driftingStretch = 0.6
	// Unless the key drifts, one value's repeats must be this unlikely to fall so close together.
	chanceOfBurst = 1e-4
)

// valueCounts sums up how the values of a key's first fields repeat.
type valueCounts struct {
	sample    *sorted
	fields    int
	drifts    bool
	threshold int // the fewest repeats that chance does not explain

	rates          *rates
	suggestedRates *rates // with the groups for which there is only some evidence
}

func countValues(s *sorted, fields int) valueCounts {
	var distinct, stretches, atRandom float64
	var seen [maxLuckyCount + 1]int // how many values were seen so many times
	for value := range s.values(s.all(), fields) {
		distinct++
		if value.len() < len(seen) {
			seen[value.len()]++
		}
		if value.len() == 1 {
			continue
		}
		first, last := s.stretch(value)
		repeats := float64(value.len())
		stretches += last - first
		atRandom += (repeats - 1) / (repeats + 1)
	}
	c := valueCounts{sample: s, fields: fields, drifts: stretches < driftingStretch*atRandom, threshold: 2}
	c.rates, c.suggestedRates = estimateRates(&seen)
	if singles := float64(seen[1]); singles > fewValuesSingles*distinct {
		// Good and Turing's estimate of how often a value that was seen once is to be expected.
		typical := 2 * float64(seen[2]+1) / singles
		c.threshold = max(minRepeats, beyondChance(typical, distinct))
	}
	return c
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

func (c valueCounts) kindOf(value rows) valueKind {
	switch {
	case value.len() < c.threshold:
		return rare
	case c.isConfined(value):
		return confined
	}
	return frequent
}

func (c valueCounts) isConfined(value rows) bool {
	first, last := c.sample.stretch(value)
	stretch, repeats := last-first, float64(value.len())
	if stretch > shortTimeStretch || stretch > shortStretch && !c.sample.holdsTime(value.from, c.fields) {
		return false
	}
	return c.drifts || repeats*math.Pow(stretch, repeats-1) < chanceOfBurst
}
