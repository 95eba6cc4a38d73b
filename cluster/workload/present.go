package workload

import (
	"math"
	"slices"
)

// The present is never judged on fewer inserts than this.
const fewestPresent = 50

// present returns the probes that show how things stand at the end: those of the load's later half,
// or fewer if the latest differ from the ones before by more than chance.
func (p *prober) present() []probe {
	half := max((len(p.probes)+1)/2, min(len(p.probes), minProbeDocuments))
	latest := func(n int) []probe { return p.probes[len(p.probes)-min(n, half):] }
	shortest := max(fewestPresent, len(p.probes)/200)
	// Where in a month, or in a round of devices, the documents happen to end says nothing.
	if p.recurs || p.alwaysCrowded(shortest, latest(half)) {
		return latest(half)
	}
	busiest, meets := shareRange{0, 1}, shareRange{0, 1}
	for n := shortest; n < half; n *= 2 {
		shorter, longer := p.summarize(latest(n)), p.summarize(latest(2*n))
		busiest.narrow(shorter.busiest, float64(n))
		meets.narrow(shorter.meets, shorter.pairs)
		if !busiest.allows(longer.busiest) || !meets.allows(longer.meets) {
			return latest(max(n/2, fewestPresent)) // the change may lie within the n, and dilute them
		}
	}
	return latest(half)
}

// alwaysCrowded reports whether three in four runs of n probes, all through the load, crowd on
// one shard more than a long run does. So they do under devices that report in turn.
func (p *prober) alwaysCrowded(n int, long []probe) bool {
	var busiest []float64
	for run := range slices.Chunk(p.probes, n) {
		busiest = append(busiest, slices.Max(p.shares(run)))
	}
	slices.Sort(busiest)
	return busiest[len(busiest)/4] > slices.Max(p.shares(long))+1/math.Sqrt(float64(n))
}

// A shareRange is the range of a share that all measurements so far leave open.
type shareRange struct{ low, high float64 }

func (p *shareRange) narrow(share, measurements float64) {
	const deviations = 3.5
	margin := deviations / 2 / math.Sqrt(measurements)
	p.low, p.high = max(p.low, share-margin), min(p.high, share+margin)
}

func (p *shareRange) allows(share float64) bool { return share >= p.low && share <= p.high }
