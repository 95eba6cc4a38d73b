package chunk

import (
	"time"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/shardkey"
)

// Split cuts one chunk at the points, which must ascend within it, and returns
// the pieces. They take the collection's next minor versions, and none is jumbo.
func (t *Table) Split(points ...shardkey.Key) ([]Chunk, error) {
	if len(points) == 0 {
		return nil, mongoerr.New(mongoerr.InvalidOptions, "a split needs at least one point")
	}
	old := t.locate(points[0].Ordered())
	pieces := make([]*Chunk, 0, len(points)+1)
	from, version := old.Min, t.version.nextMinor()
	for _, point := range points {
		if point.Compare(from) <= 0 || point.Compare(old.Max) >= 0 {
			return nil, mongoerr.New(mongoerr.InvalidOptions, "cannot split at %s: choose a point strictly between %s and %s", point, from, old.Max)
		}
		pieces = append(pieces, old.piece(Range{from, point}, version))
		from, version = point, version.nextMinor()
	}
	pieces = append(pieces, old.piece(Range{from, old.Max}, version))
	t.replace([]*Chunk{old}, pieces...)

	copies := make([]Chunk, len(pieces))
	for i, c := range pieces {
		copies[i] = *c
	}
	return copies, nil
}

// Move gives r, which must lie within one chunk, to another shard, and returns
// it as a chunk at the next major version. What is left of the old chunk, and
// then the donor's lowest other chunk, take the minor versions after that: the
// donor's version must rise too, or routers would not learn that it lost a range.
// Unlike a split, a move leaves the jumbo flag on every piece.
func (t *Table) Move(r Range, to ShardID, at time.Time) (Chunk, error) {
	old := t.locate(r.Min.Ordered())
	switch {
	case r.IsEmpty():
		return Chunk{}, errEmpty(r)
	case !old.Covers(r):
		return Chunk{}, mongoerr.New(mongoerr.StaleConfig, "range %s reaches beyond the chunk %s: move one chunk at a time", r, old.Range)
	case to == "":
		return Chunk{}, mongoerr.New(mongoerr.ShardNotFound, "name the shard that is to receive %s", r)
	case to == old.Shard:
		return Chunk{}, mongoerr.New(mongoerr.IllegalOperation, "range %s is on %s already", r, to)
	}
	var other *Chunk
	for c := range t.On(old.Shard) {
		if !c.Equal(old.Range) {
			other = new(c)
			break
		}
	}

	moved := &Chunk{Range: r, Shard: to, Version: t.version.nextMajor(), Jumbo: old.Jumbo, MovedAt: at}
	pieces, version := make([]*Chunk, 0, 3), moved.Version
	keep := func(rest Range) {
		if !rest.IsEmpty() {
			version = version.nextMinor()
			kept := *old
			kept.Range, kept.Version = rest, version
			pieces = append(pieces, &kept)
		}
	}
	keep(Range{old.Min, r.Min})
	pieces = append(pieces, moved)
	keep(Range{r.Max, old.Max})
	t.replace([]*Chunk{old}, pieces...)
	if other != nil {
		other.Version = version.nextMinor()
		t.refile(other, other) // only its version differs
	}
	return *moved, nil
}

// Merge joins the chunks that exactly fill r, which must share a shard, at the
// next minor version. If r is one chunk already, nothing changes.
func (t *Table) Merge(r Range) (Chunk, error) {
	if r.IsEmpty() {
		return Chunk{}, errEmpty(r)
	}
	var run []*Chunk
	t.ascend(r.Min, func(c *Chunk) bool {
		run = append(run, c)
		return c.Max.Compare(r.Max) < 0
	})
	first, last := run[0], run[len(run)-1]
	whole := Range{first.Min, last.Max}
	if !whole.Equal(r) {
		return Chunk{}, mongoerr.New(mongoerr.StaleConfig, "cannot merge %s: give the bounds of whole chunks, such as %s", r, whole)
	}
	if len(run) == 1 {
		return *first, nil
	}
	merged := first.piece(whole, t.version.nextMinor())
	for _, c := range run {
		if c.Shard != first.Shard {
			return Chunk{}, mongoerr.New(mongoerr.StaleConfig, "cannot merge %s: it lies on %s and %s, so move it to one shard first", r, first.Shard, c.Shard)
		}
		if c.MovedAt.After(merged.MovedAt) {
			merged.MovedAt = c.MovedAt
		}
	}
	t.replace(run, merged)
	return *merged, nil
}

// SetJumbo sets or clears the flag of the chunk that holds the key, and returns
// that chunk. As in MongoDB, only clearing a flag raises the version.
func (t *Table) SetJumbo(key shardkey.Key, jumbo bool) Chunk {
	old := t.locate(key.Ordered())
	flagged := *old
	flagged.Jumbo = jumbo
	if old.Jumbo && !jumbo {
		flagged.Version = t.version.nextMajor()
	}
	t.replace([]*Chunk{old}, &flagged)
	return flagged
}

// Refine returns the table under p, a key that begins with the present one.
// Bounds are padded and no chunk moves. Jumbo flags are cleared, since the new
// fields may divide what could not be divided.
func (t *Table) Refine(p shardkey.Pattern) *Table {
	chunks := t.list()
	for i, c := range chunks {
		chunks[i].Range, chunks[i].Jumbo = c.refine(p), false
	}
	return build(p, chunks)
}

// Mergeable returns the runs that the auto-merger would join, in key order:
// neighbours on one shard, none of them jumbo or moved after settledBy. After the first
// call, its cost depends on the number of such neighbours, not on the size of the table.
func (t *Table) Mergeable(settledBy time.Time) []Range {
	var runs []Range
	t.seams().Ascend(func(e entry) bool {
		lower, upper := t.below(e.min), t.locate(e.min)
		switch last := len(runs) - 1; {
		case lower.MovedAt.After(settledBy) || upper.MovedAt.After(settledBy):
		case last >= 0 && runs[last].Max.Compare(upper.Min) == 0:
			runs[last].Max = upper.Max
		default:
			runs = append(runs, Range{lower.Min, upper.Max})
		}
		return true
	})
	return runs
}

func errEmpty(r Range) error {
	return mongoerr.New(mongoerr.FailedToParse, "range %s must end above its start", r)
}
