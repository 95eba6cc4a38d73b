package keystats

import (
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/router"
	"github.com/shardarium/shardarium/shardkey"
)

// Ranges is how many ranges of the key the distributions count operations in.
const Ranges = 100

// A Statement is one read, update or delete.
type Statement struct {
	Command  router.Command
	Filter   *match.Filter
	Update   bson.Raw   // operators or a replacement, if any
	Pipeline []bson.Raw // an update's stages, if any
	Multi    bool
	Upsert   bool
	Weight   float64
}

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
func (c *Census) Distributions(statements []Statement) (ReadDistribution, WriteDistribution) {
	cuts := c.Cuts(Ranges)
	reads, writes := tally{byCommand: map[router.Command]float64{}}, tally{byCommand: map[router.Command]float64{}}
	for _, s := range statements {
		if s.Command.Reads() {
			reads.add(s, c.key, cuts)
		} else if s.Command != router.Insert {
			writes.addWrite(s, c.key, cuts)
		}
	}
	read := ReadDistribution{
		SampleSize:  ReadCounts{whole(reads.total), reads.count(router.Find), reads.count(router.Aggregate), reads.count(router.Count), reads.count(router.Distinct)},
		SingleShard: reads.percent(reads.byReach[oneKey]), MultiShard: reads.percent(reads.byReach[someKeys]), ScatterGather: reads.percent(reads.byReach[everyKey]),
	}
	write := WriteDistribution{
		SampleSize:  WriteCounts{whole(writes.total), writes.count(router.Update), writes.count(router.Delete), writes.count(router.FindAndModify)},
		SingleShard: writes.percent(writes.byReach[oneKey]), MultiShard: writes.percent(writes.byReach[someKeys]), ScatterGather: writes.percent(writes.byReach[everyKey]),
		ShardKeyUpdates: writes.percent(writes.keyUpdates), SingleWithoutKey: writes.percent(writes.singleWithoutKey), MultiWithoutKey: writes.percent(writes.multiWithoutKey),
	}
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
	spans, _ := key.Ranges(s.Filter) // the pattern and the filter are both valid
	if _, byID := s.Filter.Equality("_id"); byID && s.replaces() && !s.Upsert && s.Command == router.Update {
		// A replacement by _id is sent where the new document belongs.
		if _, fixed := key.AppendExactKey(nil, s.Filter); !fixed {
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

// percent rounds up, as MongoDB does, but not on account of a float's own error.
func (t *tally) percent(weight float64) float64 {
	if weight == 0 {
		return 0
	}
	return math.Ceil(weight/t.total*100*precision-0.001) / precision
}
