package cluster

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/shardarium/shardarium/internal/mongoerr"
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
const maxBlocked = 8

func (c *Cluster) releaseRound() {
	b := &c.balancing
	if b.running--; b.running == 0 {
		b.record(Round{Ended: c.clock.now})
		b.scheduled = false
		c.scheduleRound()
	}
}

func (c *Cluster) roundLosesMigration(col *collection, err error) {
	if errors.Is(err, errOrphansPending) || errors.Is(err, mongoerr.ChunkTooBig) {
		err = nil // waiting, splitting or flagging gets past these
	}
	c.lookAgain(col, err)
	c.releaseRound()
}

// lookAgain counts a failure, if there is one, and keeps the collection awake unless it has had too many.
func (c *Cluster) lookAgain(col *collection, failure error) {
	if failure != nil {
		col.failures, col.lastError = col.failures+1, failure
	}
	if col.failures < maxFailures {
		c.keepAwake(col)
	}
}
