package migration

import (
	"iter"
	"slices"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/shardkey"
)

// MovableDocuments is the most documents that a migration takes from a donor.
func (mg *Manager) MovableDocuments(col *configserver.Collection, donor *shard.Collection) int64 {
	return mg.options.Release.MovableDocuments(donor.Held(), mg.config.ChunkSize(col))
}

// FirstRange is what a migration takes of a chunk: about one chunk size from its low end or, on 5.0, all of it.
func (mg *Manager) FirstRange(col *configserver.Collection, ch chunk.Chunk) chunk.Range {
	if !mg.options.Release.CutsRangesToMove {
		return ch.Range
	}
	donor := mg.shards.On(ch.Shard, col.Namespace)
	if cut, ok := chunk.MigrationCut(donor.Data(), ch.Range, donor.Held(), mg.config.ChunkSize(col)); ok {
		ch.Max = cut
	}
	return ch.Range
}

// RangeToMove reads the bounds of a moveRange. If one is missing, the range holds about one chunk size.
func (mg *Manager) RangeToMove(col *configserver.Collection, b configserver.Bounds) (chunk.Range, error) {
	if b.Min == nil && b.Max == nil {
		return chunk.Range{}, mongoerr.New(mongoerr.InvalidOptions, "a range needs a min, a max or both")
	}
	whole := b
	if b.Min == nil {
		whole.Min = col.Key().Min()
	}
	if b.Max == nil {
		whole.Max = col.Key().Max()
	}
	r, err := whole.Range(col.Key())
	if err != nil {
		return r, err
	}
	if r.IsEmpty() {
		return r, mongoerr.New(mongoerr.BadValue, "the range %s is empty", r)
	}
	for _, end := range []shardkey.Key{r.Min, r.Max} {
		if err := configserver.CheckCut(col.Key(), end); err != nil {
			return r, err
		}
	}
	switch {
	case b.Max == nil:
		source := col.Table.Find(r.Min)
		source.Min = r.Min
		return mg.FirstRange(col, source), nil
	case b.Min == nil:
		return mg.lastRange(col, r), nil
	}
	return r, nil
}

// lastRange returns about one chunk size from the high end of a range.
func (mg *Manager) lastRange(col *configserver.Collection, r chunk.Range) chunk.Range {
	var last chunk.Chunk
	for ch := range col.Table.Overlapping(r) {
		last = ch
	}
	r.Min = last.Min
	donor := mg.shards.On(last.Shard, col.Namespace)
	if cut, ok := chunk.MigrationCutBackward(donor.Data(), r, donor.Held(), mg.config.ChunkSize(col)); ok {
		r.Min = cut
	}
	return r
}

// StartByHand is Start for a migration that a command asks for. It finds the donor itself,
// and a range that is on the recipient already is Done at once.
func (mg *Manager) StartByHand(col *configserver.Collection, m *Migration) error {
	source := col.Table.Find(m.Range.Min)
	if err := mg.checkManualMove(col, source, m.Recipient); err != nil {
		return err
	}
	m.Donor = source.Shard
	if m.Donor == m.Recipient {
		m.Phase = Done
		return nil
	}
	if !source.Covers(m.Range) {
		return mongoerr.New(mongoerr.StaleConfig, "%s does not lie within one chunk; move it in parts", m.Range)
	}
	return mg.Start(m)
}

func (mg *Manager) checkManualMove(col *configserver.Collection, ch chunk.Chunk, to chunk.ShardID) error {
	recipient, err := mg.config.Shard(to)
	if err != nil || !mg.options.Release.ChecksManualMoves {
		return err
	}
	if recipient.Draining {
		return mongoerr.New(mongoerr.IllegalOperation, "%s is draining, so it takes no data", to)
	}
	if zone := mg.config.Zones(col.Namespace).Of(ch.Range); zone != "" && !slices.Contains(recipient.Zones, zone) {
		return mongoerr.New(mongoerr.IllegalOperation, "%s belongs to zone %q, and %s is not in it", ch.Range, zone, to)
	}
	return nil
}

// Split cuts a chunk, unless its shard is down or a part of it is migrating.
func (mg *Manager) Split(col *configserver.Collection, ch chunk.Chunk, points []shardkey.Key, reason string) error {
	if err := mg.checkAtRest(col, ch.Range, ch.Shard); err != nil {
		return err
	}
	return mg.config.Split(col, ch, points, reason)
}

// Merge joins the chunks of a range, on the same terms.
func (mg *Manager) Merge(col *configserver.Collection, r chunk.Range, reason string) error {
	if err := mg.checkAtRest(col, r, col.Table.Find(r.Min).Shard); err != nil {
		return err
	}
	return mg.config.Merge(col, r, reason)
}

func (mg *Manager) checkAtRest(col *configserver.Collection, r chunk.Range, owner chunk.ShardID) error {
	if m := mg.busy[owner]; m != nil && m.Namespace == col.Namespace && m.Range.Overlaps(r) {
		return mongoerr.New(mongoerr.ConflictingOperationInProgress, "%s is migrating; wait for it", m.Range)
	}
	return mg.shards.Writable(owner)
}

// Oversized yields the key values of a chunk that have more documents than a migration takes, with their sizes.
func (mg *Manager) Oversized(col *configserver.Collection, ch chunk.Chunk) iter.Seq2[shardkey.Key, chunk.Size] {
	return func(yield func(shardkey.Key, chunk.Size) bool) {
		part := mg.shards.On(ch.Shard, col.Namespace)
		most := mg.MovableDocuments(col, part)
		// This hops a migration's worth at a time. A hop that ends on the value that it began with has found one.
		for rest := ch.Range; ; {
			key, earlier, ok := part.Data().Nth(rest, most)
			if !ok {
				return
			}
			rest.Min = key
			if earlier < most {
				continue
			}
			rest.Min = key.After()
			if !yield(key, part.Data().SizeOf(chunk.Range{Min: key, Max: rest.Min})) {
				return
			}
		}
	}
}

// MergeGrace is how long a chunk must have been on its shard to be merged unasked, since snapshot reads may need its history.
const MergeGrace = 5 * time.Minute

// MergeRuns merges each run of neighbours on one shard, or on any if none is named, that has lain there since settledBy.
// It stops at zone bounds, where the balancer would only split again, and leaves a run that is migrating.
func (mg *Manager) MergeRuns(col *configserver.Collection, on chunk.ShardID, settledBy time.Time, reason string) {
	bounds := map[string]bool{}
	for zone := range mg.config.Zones(col.Namespace).All() {
		bounds[zone.Min.Ordered()] = true
		bounds[zone.Max.Ordered()] = true
	}
	var pieces []chunk.Range
	for _, run := range col.Table.Mergeable(settledBy) {
		for ch := range col.Table.Overlapping(run) {
			if on != "" && ch.Shard != on {
				break
			}
			if ch.Min.Compare(run.Min) == 0 || bounds[ch.Min.Ordered()] {
				pieces = append(pieces, ch.Range)
			}
			pieces[len(pieces)-1].Max = ch.Max
		}
	}
	for _, r := range pieces {
		_ = mg.Merge(col, r, reason)
	}
}
