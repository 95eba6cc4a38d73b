package cluster

import (
	"fmt"
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/option"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/sample"
)

// SampleOptions apply to StandFor.
type SampleOptions struct {
	// DrawnFrom is how many documents the sample was drawn from, evenly, if it is not all that there were.
	// It tells the true size of a value that fills one stretch of them, as a day does.
	DrawnFrom int64
}

// StandFor makes an empty sharded collection stand for one of totalBytes, of which docs is a
// sample in order of arrival. Grow then lets the data arrive, and the balancer, splits and zones
// work on it range by range. The collection holds no documents: Target routes a filter, and reads and writes are refused.
func (h *Collection) StandFor(docs []bson.Raw, totalBytes int64, options ...SampleOptions) error {
	o, err := option.One(options)
	if err != nil {
		return err
	}
	for _, doc := range docs {
		if err := rawbson.Validate(doc); err != nil {
			return err
		}
	}
	return h.cluster.changeSharded(h.FullName(), func(col *collection) (err error) {
		if col.sample != nil || slices.ContainsFunc(col.sortedParts(), func(p *part) bool { return p.held().Documents > 0 }) {
			return mongoerr.New(mongoerr.IllegalOperation, "only an empty collection can stand for a sample, and %s is in use", col.ns)
		}
		col.sample, err = sample.NewThinned(col.table.Pattern(), docs, totalBytes, o.DrawnFrom)
		return err
	})
}

// Grow inserts about so many more bytes of what the collection stands for, and returns what
// is still to come. Like any insert it takes no time; advance the clock between calls.
func (h *Collection) Grow(bytes int64) (remaining chunk.Size, err error) {
	c := h.cluster
	defer c.lock()()
	col, err := c.sharded(h.Namespace())
	if err != nil {
		return remaining, err
	}
	if col.sample == nil {
		return remaining, mongoerr.New(mongoerr.IllegalOperation, "%s holds real documents; call StandFor first", col.ns)
	}
	if err := col.reachable(); err != nil {
		return remaining, err
	}
	var room func(chunk.Chunk) int64
	if col.autoSplits() {
		room = col.untilSplitCheck
	}
	col.sample.Arrive(bytes, col.table, room, func(ch chunk.Chunk, size chunk.Size) {
		p := col.part(ch.Shard)
		p.sampled = p.sampled.Add(size)
		p.counts.Inserts += size.Documents
		if col.autoSplits() {
			col.wrote(ch, size.Bytes)
		}
	})
	if c.weighsBytes() { // or else only a split matters, and that wakes the balancer itself
		c.wake(col)
	}
	return col.sample.Total().Sub(col.sample.Arrived()), nil
}

// Doubts returns a sentence for each thing that the sample given to StandFor cannot
// settle, and that decides whether some value of the key grows too big to move.
func (h *Collection) Doubts() []string {
	return ifSharded(h, func(col *collection) (doubts []string) {
		if col.sample == nil {
			return nil
		}
		movable := col.cluster.rules.movableDocuments(col.sample.Total(), col.chunkSize())
		for _, doubt := range col.sample.Doubts() {
			if doubt.Largest.Size.Documents > movable {
				doubts = append(doubts, doubt.String())
			}
			if doubt.Assumption == sample.FrequentValuesGrow {
				doubts = append(doubts, oversizedByChance(col.sample.Indivisible(), movable)...)
			}
		}
		return doubts
	})
}

// oversizedByChance warns of values that are too big to move only by as much as sampling errs:
// three standard deviations of their count, since they are the largest of many.
func oversizedByChance(values []sample.Value, movable int64) []string {
	var unsure, mostSeen int
	for _, v := range values {
		least := float64(v.Size.Documents) * (1 - 3/math.Sqrt(float64(v.InSample)))
		if v.Size.Documents > movable && least <= float64(movable) {
			unsure, mostSeen = unsure+1, max(mostSeen, v.InSample)
		}
	}
	if unsure == 0 {
		return nil
	}
	return []string{fmt.Sprintf("For %d of the values that are too big to move, the cause may be chance: "+
		"the sample has at most %d documents of each. A larger sample would tell.", unsure, mostSeen)}
}
