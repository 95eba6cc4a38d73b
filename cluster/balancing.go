package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/shardkey"
)

// balance acts on the policy's plan for one collection.
func (c *Cluster) balance(col *collection) {
	if col.settings.NoBalance {
		return
	}
	col.tieSeed = c.random.Uint64()
	if len(c.migrations) > 0 {
		if wanted := c.plan(col, false, col.tieSeed); len(wanted.Splits)+len(wanted.Moves) == 0 {
			return
		}
		c.keepAwake(col) // busy shards are left out of the plan, so look again
	}
	plan := c.plan(col, true, col.tieSeed)
	for _, key := range plan.Splits {
		c.noteAttempt(col, key)
		c.balancing.eager = true
		c.noteRefusal(col, col.split(col.table.Find(key), []shardkey.Key{key}, "a zone begins or ends here"))
	}
	for _, move := range plan.Moves {
		c.noteRefusal(col, c.startBalancing(col, move))
	}
}

// noteRefusal handles a step of a plan that could not begin. A caller's policy may propose anything.
func (c *Cluster) noteRefusal(col *collection, err error) {
	if err == nil {
		return
	}
	if errors.Is(err, mongoerr.ConflictingOperationInProgress) {
		err = nil // the other migration will end
	}
	c.lookAgain(col, err)
}

// weighsBytes reports whether the policy may look at the shards' sizes, and not only at the table.
func (c *Cluster) weighsBytes() bool { return c.rules.balancesBytes || c.options.Policy != nil }

// snapshot is valid until the next. A large simulation takes a million, so they share one slice.
func (c *Cluster) snapshot(col *collection, mindBusy bool, seed uint64) balancer.Snapshot {
	c.snapshotShards = slices.Grow(c.snapshotShards[:0], len(c.shards))[:len(c.shards)]
	s := balancer.Snapshot{Table: col.table, Zones: c.zones[col.ns], ChunkSize: col.chunkSize(), Seed: seed, Shards: c.snapshotShards}
	weighed := c.weighsBytes()
	for i, shard := range c.shards {
		s.Shards[i] = balancer.Shard{Name: shard.name, Zones: shard.zones, Draining: shard.draining, Busy: mindBusy && shard.migration != 0}
		if !weighed {
			continue
		}
		if p := col.parts[shard.name]; p != nil {
			s.Shards[i].Bytes = p.owned().Bytes
		}
	}
	return s
}

func (c *Cluster) plan(col *collection, mindBusy bool, seed uint64) balancer.Plan {
	s := c.snapshot(col, mindBusy, seed)
	if c.options.Policy == nil {
		return c.rules.policy(s)
	}
	s.Table, s.Zones, s.Shards = s.Table.Clone(), s.Zones.Clone(), slices.Clone(s.Shards)
	for i := range s.Shards {
		s.Shards[i].Zones = slices.Clone(s.Shards[i].Zones)
	}
	return c.options.Policy(s)
}

// startBalancing starts one of the plan's moves. A chunk that proves too big is split or, failing that, flagged.
func (c *Cluster) startBalancing(col *collection, move balancer.Move) error {
	ch := col.table.Find(move.Chunk.Min)
	if !ch.Equal(move.Chunk.Range) || ch.Shard == move.To {
		return mongoerr.New(mongoerr.BadValue, "the policy moves %s to %s, but that is no chunk, or is there already", move.Chunk.Range, move.To)
	}
	m := &migration{
		MigrationStatus: MigrationStatus{Namespace: col.ns, Range: col.firstRange(ch), Donor: ch.Shard, Recipient: move.To, Reason: explain(move.Reason)},
		MoveOptions:     MoveOptions{ForceJumbo: move.Force},
		inRound:         true,
	}
	c.balancing.running++
	err := c.startMigration(col, m)
	if m.id == 0 {
		c.balancing.running--
		return err
	}
	if errors.Is(err, errOrphansPending) {
		return nil // it is tried again after the longer pause, as MongoDB's wait would have it
	}
	c.balancing.eager = true
	c.noteAttempt(col, ch.Min)
	if errors.Is(err, mongoerr.ChunkTooBig) {
		return col.splitOrFlag(ch)
	}
	return nil
}

func explain(reason balancer.Reason) string {
	switch reason {
	case balancer.Draining:
		return "the donor is draining"
	case balancer.ZoneViolation:
		return "the chunk is outside its zone"
	case balancer.Imbalance:
		return "the donor holds more than its share"
	}
	return cmp.Or(string(reason), "the policy chose it")
}

func (col *collection) splitOrFlag(ch chunk.Chunk) error {
	c, p := col.cluster, col.part(ch.Shard)
	if points := c.rules.splitTooBig(p.contents(), ch.Range, p.held(), col.chunkSize()); len(points) > 0 {
		return col.split(ch, points, "it is too big to move")
	}
	if ch.Jumbo {
		return fmt.Errorf("the policy moves %s, which is flagged jumbo: %w", ch.Range, mongoerr.ChunkTooBig)
	}
	col.table.SetJumbo(ch.Min, true)
	c.emit(Event{Kind: JumboFlagged, Namespace: col.ns, Range: ch.Range, Shard: ch.Shard, Size: p.contents().SizeOf(ch.Range), Reason: "it is too big to move, and has nowhere to split"})
	return nil
}

// BalancerCollectionStatus returns what the balancer would do next with a collection, and why
// it leaves the rest as it is. The plan's Violation is empty if the collection is in balance.
func (c *Cluster) BalancerCollectionStatus(ns string) (plan balancer.Plan, err error) {
	err = c.change(func() error {
		col, err := c.sharded(Namespace(ns))
		if err = cmp.Or(err, c.outage()); err == nil {
			plan = c.plan(col, false, col.tieSeed)
		}
		return err
	})
	return plan, err
}
