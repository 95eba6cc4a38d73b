package workload

import (
	"math"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/splitmix"
)

// A hotspot is one shard that takes most of the inserts at a time. Totals hide it if it moves, as it
// does on 5.0 and under a hashed day. So before each interval of a load, some of its documents are
// routed by the table as it stands, each beside two others: one that follows within moments, and one
// from further on. How often such pairs meet on one shard shows a hotspot at either pace.

const (
	probesPerInterval = 250
	farthestPart      = 10 // of the documents, that a far companion comes from
	// Inserts are moments apart if so few chunk sizes come between them.
	momentInChunks = 1.0 / 3
	leastNearShare = 0.25
	// A value of a date lasts for more than moments, however little data it brings, if it lasts this long.
	longPeriod = 10 * time.Minute
)

// isHot reports whether a share is nearer to everything than to an even one.
func isHot(share float64, shards int) bool { return shards > 1 && share > (1+1/float64(shards))/2 }

// A probe is one insert, and how it compares with its two companions.
type probe struct {
	shard     int32
	near, far meeting
	hasNear   bool // in a thin sample, the next document often comes too late to count
}

// A meeting tells whether two inserts agree in the key's first field, and in their shard.
type meeting struct{ sameValue, sameShard bool }

// A prober routes some of a load's documents ahead of their arrival.
type prober struct {
	*load
	shardIndex map[chunk.ShardID]int32
	firstField []string
	moment     int     // how many of Docs away a near companion is
	nearShare  float64 // of the probes, those with the closest companions, that have one
	recurs     bool    // the first field has one value after another, and each goes through the same phases
	takesTurns bool    // the first field is hashed, and has one long-lasting value at a time
	probes     []probe
	key        []byte
}

func newProber(l *load) *prober {
	first := l.Key.Fields()[0]
	p := &prober{load: l, shardIndex: map[chunk.ShardID]int32{}, firstField: strings.Split(first.Path, ".")}
	for i, s := range l.collection.Distribution().Shards {
		p.shardIndex[s.Name] = int32(i)
	}
	bytesPerDoc := float64(l.Size) / float64(len(l.Docs))
	moment := momentInChunks * float64(l.options.ChunkSize) / bytesPerDoc
	p.moment = int(min(max(moment, 1), float64(len(l.Docs))))
	p.nearShare = min(max(moment, leastNearShare), 1)

	const manyDocuments = 20
	trend := l.order.Field(first.Path)
	p.recurs = trend.InTurn && trend.Values > 2
	documentsPerValue := float64(l.Size) / float64(l.own.Bytes) * float64(len(l.Docs)) / float64(trend.Values)
	if trend.Period >= longPeriod && documentsPerValue >= manyDocuments {
		p.moment, p.takesTurns = 1, first.Hashed && trend.InTurn
	}
	return p
}

// route probes the documents from one index of Docs up to another.
func (p *prober) route(table *chunk.Table, from, to int) {
	shardOf := func(doc bson.Raw) int32 {
		p.key, _ = p.Key.AppendKey(p.key[:0], doc) // admit has checked it
		return p.shardIndex[table.Owner(p.key)]
	}
	n := min(to-from, probesPerInterval)
	picked := make([]int, n)
	for i := range picked {
		low, high := from+i*(to-from)/n, from+(i+1)*(to-from)/n
		picked[i] = low + pick(high-low, low)
	}
	gaps := p.gapsAfter(picked)
	sortedGaps := slices.Sorted(slices.Values(gaps))
	ahead := min(max(to-from, len(p.Docs)/farthestPart), len(p.Docs)-from)
	for i, index := range picked {
		next := probe{shard: shardOf(p.Docs[index]), hasNear: gaps[i] <= sortedGaps[int(p.nearShare*float64(n-1))]}
		far := from + pick(ahead, ^index)
		next.far = meeting{p.sameValue(index, far), next.shard == shardOf(p.Docs[far])}
		// The distance varies, so that it keeps step with no cycle in the data.
		near := index + 1 + pick(2*p.moment-1, -index)
		if next.hasNear && near < len(p.Docs) && p.sameValue(index, near) {
			next.near = meeting{true, next.shard == shardOf(p.Docs[near])}
		}
		p.probes = append(p.probes, next)
	}
}

// gapsAfter returns the time from each of some documents to the next, or 0 where that is unknown or of no use.
func (p *prober) gapsAfter(indexes []int) []time.Duration {
	gaps := make([]time.Duration, len(indexes))
	for i, index := range indexes {
		if p.nearShare == 1 || index+1 == len(p.Docs) {
			break
		}
		this, hasThis := p.order.InsertedAt(p.Docs[index])
		next, hasNext := p.order.InsertedAt(p.Docs[index+1])
		if hasThis && hasNext {
			gaps[i] = next.Sub(this).Abs()
		}
	}
	return gaps
}

// pick returns a number below n that looks random, and depends only on the seed.
func pick(n, seed int) int { return int(splitmix.Scramble(uint64(seed)) % uint64(n)) }

func (p *prober) sameValue(i, j int) bool {
	a, b := rawbson.Follow(p.Docs[i], p.firstField), rawbson.Follow(p.Docs[j], p.firstField)
	if a.IsZero() || b.IsZero() {
		return a.IsZero() == b.IsZero()
	}
	return order.Compare(a, b) == 0
}

// shares returns each shard's part of some probes.
func (p *prober) shares(probes []probe) []float64 {
	shares := make([]float64, len(p.shardIndex))
	for _, pr := range probes {
		shares[pr.shard]++
	}
	for i := range shares {
		shares[i] /= float64(max(len(probes), 1))
	}
	return shares
}

// momentary returns the busiest shard's share of the inserts at a time.
func (p *prober) momentary(probes []probe) float64 {
	if p.takesTurns { // a thin sample may hold too few neighbours to show it
		return 1
	}
	s := p.summarize(probes)
	if s.meets <= s.byChance+4*math.Sqrt(s.byChance*(1-s.byChance)/s.pairs) {
		return s.busiest
	}
	// One shard with this share, and the others even, would make inserts meet so often.
	even := 1 / float64(len(p.shardIndex))
	share := even + math.Sqrt((1-even)*(s.meets-even))
	if share < 0.5 { // too many shards are busy for that picture
		return s.busiest
	}
	return min(max(share, s.busiest), 1)
}

// A probeSummary holds what some probes show.
type probeSummary struct {
	busiest  float64 // the greatest share of them on one shard
	meets    float64 // how often two inserts of one moment go to one shard
	byChance float64 // how often they would, if the shards' shares held at every moment
	pairs    float64 // how many probes meets rests on
}

// summarize lets near companions speak only for equal values, since devices that report in turn
// are neighbours in the key as well. Far ones speak for the rest.
func (p *prober) summarize(probes []probe) (s probeSummary) {
	for _, share := range p.shares(probes) {
		s.busiest = max(s.busiest, share)
		s.byChance += share * share
	}
	count := func(matches func(probe) bool) (n float64) {
		for _, pr := range probes {
			if matches(pr) {
				n++
			}
		}
		return n
	}
	otherValuesMeet := s.byChance
	if others := count(func(pr probe) bool { return !pr.far.sameValue }); others > float64(len(probes))/4 {
		otherValuesMeet = count(func(pr probe) bool { return !pr.far.sameValue && pr.far.sameShard }) / others
	}
	s.pairs = max(count(func(pr probe) bool { return pr.hasNear }), 1)
	sameValue := count(func(pr probe) bool { return pr.near.sameValue })
	s.meets = (count(func(pr probe) bool { return pr.near.sameShard }) + (s.pairs-sameValue)*otherValuesMeet) / s.pairs
	return s
}
