package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/shardkey"
)

// The pause between the balancer's rounds.
const (
	busyPause = time.Second
	idlePause = 10 * time.Second
)

// MongoDB retries a failing migration for ever. After so many failures in a row the
// simulator waits for a change to the collection, so that idle time stays free.
const maxFailures = 10

// balancing is the balancer's state. It runs a round only when some collection has changed
// since it last looked; the rounds that would find nothing are counted by arithmetic.
type balancing struct {
	awake     []Namespace // the collections that have changed
	scheduled bool        // a round is on the timeline, or under way
	running   int         // the migrations that the round under way waits for
	eager     bool        // the last round had work, so the next follows soon
	lastRound time.Time   // when the last round ended
	rounds    int64
	recent    [keptRounds]Round // the last rounds, oldest first, after any that have not run

	deletions      int // range deletions on the timeline
	topChunkMoves  int // such moves on the timeline
	mergeScheduled bool
	attempts       map[attempt]int // kept while Settle runs
	circling       error
}

// A Round is one pass of the balancer over the collections.
type Round struct {
	Ended time.Time
	// Err is set if it failed, as it does while a shard is down.
	Err error
}

// wake tells the balancer that a collection has changed.
func (c *Cluster) wake(col *collection) {
	c.loads.outdate(col)
	if col.table == nil {
		return
	}
	col.failures = 0
	c.keepAwake(col)
}

func (c *Cluster) keepAwake(col *collection) {
	if !col.awake {
		col.awake, c.balancing.awake = true, append(c.balancing.awake, col.ns)
	}
	c.scheduleRound()
}

func (c *Cluster) wakeAll() {
	for _, col := range c.sortedCollections() {
		c.wake(col)
	}
}

// reshaped is wake for a change that may leave chunks to merge.
func (c *Cluster) reshaped(col *collection) {
	c.wake(col)
	c.scheduleMerge()
}

func (c *Cluster) scheduleRound() {
	b := &c.balancing
	if b.scheduled || !c.settings.Balancer || len(b.awake) == 0 || b.lastFailed() && c.outage() != nil {
		return
	}
	c.countIdleRounds()
	b.scheduled = true
	c.clock.after(max(b.lastRound.Add(b.pause()).Sub(c.clock.now), 0), round{})
}

func (b *balancing) lastFailed() bool {
	return b.recent[keptRounds-1].Err != nil
}

func (b *balancing) pause() time.Duration {
	if b.eager {
		return busyPause
	}
	return idlePause
}

// countIdleRounds brings the count of rounds up to now. Call it before anything that changes how they would end.
func (c *Cluster) countIdleRounds() {
	b := &c.balancing
	if b.scheduled {
		return
	}
	if !c.settings.Balancer || c.configSet.primary == NoPrimary {
		b.lastRound = c.clock.now
		return
	}
	first := b.lastRound.Add(b.pause())
	if first.After(c.clock.now) {
		return
	}
	n, outage := int64(c.clock.now.Sub(first)/idlePause)+1, c.outage()
	skipped := max(n-keptRounds, 0)
	b.rounds, b.eager = b.rounds+skipped, false
	for i := skipped; i < n; i++ {
		b.record(Round{first.Add(time.Duration(i) * idlePause), outage})
	}
}

const keptRounds = 5

func (b *balancing) record(r Round) {
	b.rounds, b.lastRound = b.rounds+1, r.Ended
	copy(b.recent[:], b.recent[1:])
	b.recent[keptRounds-1] = r
}

type round struct{}

func (round) run(c *Cluster) {
	b := &c.balancing
	if b.eager = false; !c.settings.Balancer || c.configSet.primary == NoPrimary {
		b.scheduled, b.lastRound = false, c.clock.now
		return
	}
	// A round begins by asking every shard for its size, so one shard that is down fails it.
	if err := c.outage(); err != nil {
		b.record(Round{c.clock.now, err})
		b.scheduled = false
		return
	}
	b.running = 1 // the round holds itself open while it starts migrations
	// The first due of b.awake are yet to be visited, in random order. Those that wake again go behind them.
	for due, blocked := len(b.awake), 0; due > 0 && blocked < maxBlocked; due-- {
		drawn, last := rand.New(&c.random).IntN(due), len(b.awake)-1
		col := c.collections[b.awake[drawn]]
		b.awake[drawn], b.awake[due-1] = b.awake[due-1], b.awake[last]
		if b.awake = b.awake[:last]; col == nil || !col.awake {
			continue
		}
		started := c.lastMoveID
		col.awake = false
		if c.balance(col); col.awake && c.lastMoveID == started {
			blocked++
		}
	}
	c.releaseRound()
}

// A round leaves the other collections to the next once so many have found their shards busy.
// Otherwise thousands that wait for one donor would each be planned in every round.
const maxBlocked = 32

func (c *Cluster) releaseRound() {
	b := &c.balancing
	if b.running--; b.running == 0 {
		b.record(Round{Ended: c.clock.now})
		b.scheduled = false
		c.scheduleRound()
	}
}

func (c *Cluster) roundLosesMigration(col *collection, err error) {
	if err != nil && !errors.Is(err, errOrphansPending) && !errors.Is(err, mongoerr.ChunkTooBig) {
		col.failures, col.lastError = col.failures+1, err
	}
	if col.failures < maxFailures {
		c.keepAwake(col)
	}
	c.releaseRound()
}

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
	if !errors.Is(err, mongoerr.ConflictingOperationInProgress) {
		col.failures, col.lastError = col.failures+1, err
	}
	if col.failures < maxFailures {
		c.keepAwake(col)
	}
}

// weighsBytes reports whether the policy may look at the shards' sizes, and not only at the table.
func (c *Cluster) weighsBytes() bool { return c.rules.balancesBytes || c.options.Policy != nil }

// snapshot is valid until the next. A large simulation takes a million, so they share one slice.
func (c *Cluster) snapshot(col *collection, mindBusy bool, seed uint64) balancer.Snapshot {
	c.snapshotShards = slices.Grow(c.snapshotShards[:0], len(c.shards))[:len(c.shards)]
	s := balancer.Snapshot{Table: col.table, Zones: c.zones[col.ns], ChunkSize: col.chunkSize(), Seed: seed, Shards: c.snapshotShards}
	weighed := c.weighsBytes()
	for i, shard := range c.shards {
		s.Shards[i] = balancer.Shard{ID: shard.name, Zones: shard.zones, Draining: shard.draining, Busy: mindBusy && shard.migration != 0}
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
