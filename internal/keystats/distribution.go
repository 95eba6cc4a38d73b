package keystats

import (
	"math"
	"slices"

	"github.com/shardarium/shardarium/router"
	"github.com/shardarium/shardarium/shardkey"
)

// Ranges is how many ranges of the key the distributions count operations in.
const Ranges = 100

// A reach is how much of the key space a statement may touch.
type reach int

const (
	oneKey reach = iota
	someKeys
	everyKey
)

// A tally sums the weights of reads, or of writes.
type tally struct {
	total     float64
	byCommand map[router.Command]float64
	byReach   [everyKey + 1]float64
	steps     [Ranges + 1]float64 // how much more reaches each range than the one before

	keyUpdates, singleWithoutKey, multiWithoutKey float64
}

// Distributions tells how statements would fall on the key. Inserts are passed over, as on MongoDB.
func (c *Census) Distributions(statements []Statement) (shardkey.ReadDistribution, shardkey.WriteDistribution) {
	cuts := c.Cuts(Ranges)
	reads, writes := tally{byCommand: map[router.Command]float64{}}, tally{byCommand: map[router.Command]float64{}}
	for _, s := range statements {
		if s.Command.Reads() {
			reads.add(s, c.key, cuts)
		} else if s.Command != router.Insert {
			writes.addWrite(s, c.key, cuts)
		}
	}
	read := shardkey.ReadDistribution{
		SampleSize: shardkey.ReadCounts{
			Total: whole(reads.total), Find: reads.count(router.Find), Aggregate: reads.count(router.Aggregate),
			Count: reads.count(router.Count), Distinct: reads.count(router.Distinct),
		},
	}
	read.SingleShard, read.MultiShard, read.ScatterGather = reads.percentByReach()
	write := shardkey.WriteDistribution{
		SampleSize: shardkey.WriteCounts{
			Total: whole(writes.total), Update: writes.count(router.Update),
			Delete: writes.count(router.Delete), FindAndModify: writes.count(router.FindAndModify),
		},
		ShardKeyUpdates:  writes.percent(writes.keyUpdates),
		SingleWithoutKey: writes.percent(writes.singleWithoutKey),
		MultiWithoutKey:  writes.percent(writes.multiWithoutKey),
	}
	write.SingleShard, write.MultiShard, write.ScatterGather = writes.percentByReach()
	if len(cuts) == Ranges-1 {
		read.ByRange, write.ByRange = reads.byRange(), writes.byRange()
	}
	return read, write
}

func (t *tally) add(s Statement, key shardkey.Pattern, cuts []shardkey.Key) reach {
	spans := s.spans(key)
	r := someKeys
	if len(spans) == 1 && spans[0].Min.Compare(spans[0].Max) == 0 {
		r = oneKey
	} else if len(spans) == 1 && spans[0].Min.IsMin() && spans[0].Max.IsMax() {
		r = everyKey
	}
	t.total += s.Weight
	t.byCommand[s.Command] += s.Weight
	t.byReach[r] += s.Weight
	uncounted := 0
	for _, span := range spans {
		if from, to := max(uncounted, rangeOf(span.Min, cuts)), rangeOf(span.Max, cuts)+1; from < to {
			t.steps[from] += s.Weight
			t.steps[to] -= s.Weight
			uncounted = to
		}
	}
	return r
}

func (t *tally) addWrite(s Statement, key shardkey.Pattern, cuts []shardkey.Key) {
	switch fixed := t.add(s, key, cuts) == oneKey; {
	case !fixed && s.Multi:
		t.multiWithoutKey += s.Weight
	case !fixed:
		t.singleWithoutKey += s.Weight
	}
	if s.changesKey(key) {
		t.keyUpdates += s.Weight
	}
}

// spans returns the keys that the statement is sent to.
func (s Statement) spans(key shardkey.Pattern) []shardkey.Span {
	spans, _ := key.Ranges(s.Compiled) // the pattern and the filter are both valid
	if _, byID := s.Compiled.Equality("_id"); byID && s.replaces() && !s.Upsert && s.Command == router.Update {
		// A replacement by _id is sent where the new document belongs.
		if _, fixed := key.AppendExactKey(nil, s.Compiled); !fixed {
			if k, err := key.KeyOf(s.Update); err == nil {
				return []shardkey.Span{{Min: k, Max: k}}
			}
		}
	}
	return spans
}

func rangeOf(key shardkey.Key, cuts []shardkey.Key) int {
	i, isCut := slices.BinarySearchFunc(cuts, key, shardkey.Key.Compare)
	if isCut {
		return i + 1
	}
	return i
}

func (t *tally) byRange() []int64 {
	if t.total == 0 {
		return nil
	}
	counts, reaching := make([]int64, Ranges), 0.0
	for i := range counts {
		reaching += t.steps[i]
		counts[i] = whole(reaching)
	}
	return counts
}

func (t *tally) count(command router.Command) int64 { return whole(t.byCommand[command]) }

func whole(weight float64) int64 { return int64(math.Round(min(weight, 1<<62))) }

func (t *tally) percentByReach() (one, some, every float64) {
	return t.percent(t.byReach[oneKey]), t.percent(t.byReach[someKeys]), t.percent(t.byReach[everyKey])
}

// percent rounds up, as MongoDB does, but not on account of a float's own error.
func (t *tally) percent(weight float64) float64 {
	if weight == 0 {
		return 0
	}
	return math.Ceil(weight/t.total*100*precision-0.001) / precision
}
