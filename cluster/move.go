package cluster

import (
	"cmp"
	"slices"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/option"
)

// MoveOptions apply to a migration that is asked for by hand.
type MoveOptions struct {
	// ForceJumbo moves a range however big it is.
	ForceJumbo bool
	// WaitForDelete deletes the donor's copy at once, where it would linger as orphans.
	WaitForDelete bool
}

// MoveChunk migrates a chunk, and advances the clock until that commits or aborts.
// On 8.0 it ignores zones. See [Bounds] for the ways to say which chunk.
func (c *Cluster) MoveChunk(ns string, which any, to ShardID, options ...MoveOptions) error {
	_, err := c.moveByHand(ns, to, options, true, wholeChunk(which))
	return err
}

// StartMoveChunk starts what MoveChunk does and returns at once, so that the caller can read,
// write or stop members between its phases.
func (c *Cluster) StartMoveChunk(ns string, which any, to ShardID, options ...MoveOptions) (*Migration, error) {
	return c.moveByHand(ns, to, options, false, wholeChunk(which))
}

// MoveRange cuts a range out of one chunk and migrates it. If one of the bounds is nil, the range
// holds about one chunk size. MongoDB 5.0 cannot do this.
func (c *Cluster) MoveRange(ns string, bounds Bounds, to ShardID, options ...MoveOptions) error {
	if !c.rules.movesRanges {
		return mongoerr.New(mongoerr.CommandNotFound, "MongoDB %s has no moveRange; split, and then move the chunk", c.options.Version)
	}
	_, err := c.moveByHand(ns, to, options, true, func(col *collection) (chunk.Range, error) { return col.rangeToMove(bounds) })
	return err
}

type rangeChooser func(*collection) (chunk.Range, error)

func wholeChunk(which any) rangeChooser {
	return func(col *collection) (chunk.Range, error) {
		ch, err := col.findChunk(which, moveCodes)
		return ch.Range, err
	}
}

func (c *Cluster) moveByHand(ns string, to ShardID, options []MoveOptions, wait bool, choose rangeChooser) (*Migration, error) {
	o, err := option.One(options)
	if err != nil {
		return nil, err
	}
	m := &migration{MigrationStatus: MigrationStatus{Namespace: Namespace(ns), Recipient: to, Reason: byHand}, MoveOptions: o}
	err = c.changeSharded(ns, func(col *collection) (err error) {
		if _, err := c.shard(to); err != nil {
			return err
		}
		if m.Range, err = choose(col); err != nil {
			return err
		}
		source := col.table.Find(m.Range.Min)
		if err := c.vetManualMove(col, source, c.shardByID[to]); err != nil {
			return err
		}
		if m.Donor = source.Shard; m.Donor == to {
			m.Phase = Done
			return nil
		}
		if !source.Covers(m.Range) {
			return mongoerr.New(mongoerr.StaleConfig, "%s does not lie within one chunk; move it in parts", m.Range)
		}
		if err := c.startMigration(col, m); err != nil || !wait {
			return err
		}
		c.runWhile(m.underWay)
		return m.Err
	})
	if err != nil {
		return nil, err
	}
	return &Migration{c, m}, nil
}

func (c *Cluster) vetManualMove(col *collection, ch chunk.Chunk, to *shard) error {
	switch zone := c.zones[col.ns].Of(ch.Range); {
	case !c.rules.vetsManualMoves:
	case to.draining:
		return mongoerr.New(mongoerr.IllegalOperation, "%s is draining, so it takes no data", to.name)
	case zone != "" && !slices.Contains(to.zones, zone):
		return mongoerr.New(mongoerr.IllegalOperation, "%s belongs to zone %q, and %s is not in it", ch.Range, zone, to.name)
	}
	return nil
}

func (col *collection) rangeToMove(b Bounds) (r chunk.Range, err error) {
	if b.Min == nil && b.Max == nil {
		return r, badOption("a range needs a min, a max or both")
	}
	all := col.table.Pattern()
	given := Bounds{Min: all.Min(), Max: all.Max()}
	if b.Min != nil {
		given.Min = b.Min
	}
	if b.Max != nil {
		given.Max = b.Max
	}
	if r, err = col.keyRange(given); err != nil {
		return r, err
	}
	if r.IsEmpty() {
		return r, mongoerr.New(mongoerr.BadValue, "the range %s is empty", r)
	}
	if err := cmp.Or(col.checkCut(r.Min), col.checkCut(r.Max)); err != nil {
		return r, err
	}
	switch {
	case b.Max == nil:
		source := col.table.Find(r.Min)
		source.Min = r.Min
		r = col.firstRange(source)
	case b.Min == nil:
		var source chunk.Chunk
		for source = range col.table.Overlapping(r) { // ends on the chunk that lies just below max
		}
		p := col.part(source.Shard)
		r.Min = source.Min
		if cut, ok := chunk.MigrationCutBackward(p.contents(), r, p.held(), col.chunkSize()); ok {
			r.Min = cut
		}
	}
	return r, nil
}

// firstRange is what a migration takes of a chunk: on 8.0, about one chunk size from its low end.
func (col *collection) firstRange(ch chunk.Chunk) chunk.Range {
	if p := col.part(ch.Shard); col.cluster.rules.movesRanges {
		if cut, ok := chunk.MigrationCut(p.contents(), ch.Range, p.held(), col.chunkSize()); ok {
			ch.Max = cut
		}
	}
	return ch.Range
}

// A Migration is a handle on one that was started by hand.
type Migration struct {
	cluster *Cluster
	state   *migration
}

// Status tells the migration's phase, and why it aborted if it did.
func (m *Migration) Status() MigrationStatus {
	defer m.cluster.lock()()
	return m.state.MigrationStatus
}

// Step advances the clock to the end of the present phase, and returns the next. The error says why the
// migration aborted, or that its range cannot be deleted while the donor is down.
func (m *Migration) Step() (Phase, error) {
	c, state := m.cluster, m.state
	defer c.lock()()
	phase := state.Phase
	blocked := func() error {
		if donor := c.shardByID[state.Donor]; state.Phase == phase && phase == DeletingRange && donor.election == 0 {
			return donor.reachable()
		}
		return nil
	}
	c.runWhile(func() bool { return state.Phase == phase && phase < Done && blocked() == nil })
	return state.Phase, cmp.Or(state.Err, blocked())
}
