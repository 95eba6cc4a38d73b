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
// from anywhere in the interval. How often such pairs meet on one shard shows a hotspot at either pace.

const (
	probesPerInterval = 400
	// Inserts are moments apart if so few chunk sizes come between them.
	momentInChunks = 1.0 / 3
	// A value of a date lasts for more than moments, however little data it brings, if it lasts this long.
	longPeriod = 10 * time.Minute
)

// isHot reports whether a share is nearer to everything than to an even one.
func isHot(share float64, shards int) bool { return shards > 1 && share > (1+1/float64(shards))/2 }

// A probe is one insert, and how it compares with its two companions.
type probe struct {
	shard     int32
	near, far meeting
}

// A meeting tells whether two inserts agree in the key's first field, and in their shard.
type meeting struct{ sameValue, sameShard bool }

// A prober routes some of a load's documents ahead of their arrival.
type prober struct {
	*load
	shardIndex map[chunk.ShardID]int32
	firstField []string
	moment     int  // how many of Docs away a near companion is
	takesTurns bool // the first field is hashed, and has one long-lasting value at a time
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
	p.moment = int(min(max(momentInChunks*float64(l.options.ChunkSize)/bytesPerDoc, 1), float64(len(l.Docs))))

	const manyDocuments = 20
	trend := l.order.Field(first.Path)
	documentsPerValue := float64(l.Size) / float64(l.own.Bytes) * float64(len(l.Docs)) / float64(trend.Values)
	if trend.Period >= longPeriod && documentsPerValue >= manyDocuments {
		p.moment, p.takesTurns = 1, first.Hashed && trend.InTurn
	}
	return p
}

// route probes the documents from one index of Docs up to another.
func (p *prober) route(from, to int) {
	table := p.collection.Table()
	shardOf := func(doc bson.Raw) int32 {
		p.key, _ = p.Key.AppendKey(p.key[:0], doc) // admit has checked it
		return p.shardIndex[table.Owner(p.key)]
	}
	n := min(to-from, probesPerInterval)
	picked, shards := make([]int, n), make([]int32, n)
	for i := range picked {
		low, high := from+i*(to-from)/n, from+(i+1)*(to-from)/n
		picked[i] = low + pick(high-low, low)
		shards[i] = shardOf(p.Docs[picked[i]])
	}
	for i, index := range picked {
		next := probe{shard: shards[i]}
		if n > 1 {
			j := (i + 1 + pick(n-1, ^index)) % n
			next.far = meeting{p.sameValue(index, picked[j]), shards[i] == shards[j]}
		}
		// The distance varies, so that it keeps step with no cycle in the data.
		if near := index + 1 + pick(2*p.moment-1, -index); near < len(p.Docs) && p.sameValue(index, near) {
			next.near = meeting{true, shards[i] == shardOf(p.Docs[near])}
		}
		p.probes = append(p.probes, next)
	}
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
	shares := p.shares(probes)
	var byChance float64 // that two inserts meet, if the shares hold at every moment
	for _, share := range shares {
		byChance += share * share
	}
	n, even := float64(len(probes)), 1/float64(len(shares))
	meets := chanceOfMeeting(probes, byChance)
	if meets <= byChance+4*math.Sqrt(byChance*(1-byChance)/n) {
		return slices.Max(shares)
	}
	// One shard with this share, and the others even, would make inserts meet so often.
	share := even + math.Sqrt((1-even)*(meets-even))
	if share < 0.5 { // too many shards are busy for that picture
		return slices.Max(shares)
	}
	return min(max(share, slices.Max(shares)), 1)
}

// chanceOfMeeting returns how often two inserts of one moment go to one shard. Near companions speak
// only for equal values, since devices that report in turn are neighbours in the key as well.
func chanceOfMeeting(probes []probe, otherwise float64) float64 {
	var sameValue, sameValueMet, otherValue, otherValueMet float64
	for _, pr := range probes {
		if pr.near.sameValue {
			sameValue++
		}
		if pr.near.sameShard {
			sameValueMet++
		}
		if !pr.far.sameValue {
			otherValue++
			if pr.far.sameShard {
				otherValueMet++
			}
		}
	}
	n := float64(len(probes))
	if otherValue >= n/4 {
		otherwise = otherValueMet / otherValue
	}
	return (sameValueMet + (n-sameValue)*otherwise) / n
}

// present returns the probes that show how things stand at the end: those of the load's later half,
// or fewer if the latest differ from the ones before by more than chance.
func (p *prober) present() []probe {
	const (
		fewest = 50
		errors = 3.5
	)
	half := max((len(p.probes)+1)/2, min(len(p.probes), minProbeDocuments))
	latest := func(n int) []probe { return p.probes[len(p.probes)-min(n, half):] }
	n, low, high := max(fewest, len(p.probes)/200), 0.0, 1.0
	for ; n < half; n *= 2 {
		share, margin := p.momentary(latest(n)), errors/2/math.Sqrt(float64(n))
		low, high = max(low, share-margin), min(high, share+margin)
		if longer := p.momentary(latest(2 * n)); longer < low || longer > high {
			break
		}
	}
	return latest(n)
}
