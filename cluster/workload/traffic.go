package workload

import (
	"math"
	"slices"

	"github.com/shardarium/shardarium/cluster"
)

// Traffic tells how reads, or updates and deletes, fall on the shards.
type Traffic struct {
	// Weight is how many operations there were.
	Weight float64 `json:"weight"`
	// Shares has each of the outcome's Shards' part. A query that reaches several counts for each in equal parts.
	// One whose values are only examples is spread as the documents are.
	Shares []float64 `json:"shares"`
	// Shard is the busiest, and Share its part.
	Shard cluster.ShardID `json:"shard"`
	Share float64         `json:"share"`
	// Hotspot is set if Share is nearer to everything than to an even share, by more than chance,
	// and these are at least a tenth of the queries.
	Hotspot bool `json:"hotspot"`
}

// A trafficMeter sums the weights that become a Traffic.
type trafficMeter struct {
	byShard  []float64
	examples float64 // the weight of queries that could go to any shard
	total    float64
	lightest float64
}

func newTrafficMeter(shards int) *trafficMeter {
	return &trafficMeter{byShard: make([]float64, shards), lightest: 1}
}

func (m *trafficMeter) add(shards []int32, weight float64, example bool) {
	m.total += weight
	m.lightest = min(m.lightest, weight)
	if example || len(shards) == 0 {
		m.examples += weight
		return
	}
	for _, shard := range shards {
		m.byShard[shard] += weight / float64(len(shards))
	}
}

func (m *trafficMeter) traffic(o *Outcome) Traffic {
	if m.total == 0 {
		return Traffic{}
	}
	t := Traffic{Weight: m.total}
	for i, s := range o.Shards {
		ofDocuments := float64(s.Documents) / float64(max(o.Documents, 1))
		t.Shares = append(t.Shares, (m.byShard[i]+m.examples*ofDocuments)/m.total)
	}
	t.Share = slices.Max(t.Shares)
	t.Shard = o.Shards[slices.Index(t.Shares, t.Share)].Name
	// Weights under 1 are shares, not counts, so the lightest is taken as one query.
	queries, even := m.total/m.lightest, o.evenShare()
	beyondChance := t.Share > even+3*math.Sqrt(even*(1-even)/queries)
	t.Hotspot = !o.TooSmall && isHot(t.Share, len(o.Shards)) && beyondChance && 10*m.total >= o.Routes.Weight
	return t
}
