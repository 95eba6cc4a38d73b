package scheduler

import (
	"errors"
	"slices"
	"time"

	"github.com/shardarium/shardarium/internal/migration"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/shard"
)

// The pause between the balancer's rounds.
const (
	busyPause = time.Second
	idlePause = 10 * time.Second
)

const keptRounds = 5

// A round leaves the other collections to the next once so many have found their shards busy.
// Otherwise thousands that wait for one donor would each be planned in every round.
const maxBlocked = 8

// A Round is one pass of the balancer over the collections.
type Round struct {
	Ended time.Time
	Err   error
}

type rounds struct {
	scheduled bool // a round is on the timeline, or under way
	waitsFor  int  // the migrations that the round under way waits for
	hadWork   bool // so the next follows soon
	lastEnded time.Time
	count     int64
	recent    [keptRounds]Round // oldest first, after any that have not run
}

func (r *rounds) nextDue() time.Time {
	if r.hadWork {
		return r.lastEnded.Add(busyPause)
	}
	return r.lastEnded.Add(idlePause)
}

func (r *rounds) record(round Round) {
	r.count++
	r.lastEnded = round.Ended
	copy(r.recent[:], r.recent[1:])
	r.recent[keptRounds-1] = round
}

// Rounds returns how many rounds have run, and the last five, oldest first.
func (s *Scheduler) Rounds() (count int64, recent []Round) {
	s.CountIdleRounds()
	count = s.rounds.count
	return count, slices.Clone(s.rounds.recent[keptRounds-min(count, keptRounds):])
}

// InRound reports whether a round is waiting for its migrations.
func (s *Scheduler) InRound() bool { return s.rounds.waitsFor > 0 }

func (s *Scheduler) balancerRuns() bool {
	return s.Config.Settings().Balancer && s.Config.ReplicaSet.HasPrimary()
}

// CountIdleRounds brings the count of rounds up to now. Call it before anything that changes how they would end.
func (s *Scheduler) CountIdleRounds() {
	r := &s.rounds
	now := s.Clock.Now()
	if r.scheduled {
		return
	}
	if !s.balancerRuns() {
		r.lastEnded = now
		return
	}
	first := r.nextDue()
	if first.After(now) {
		return
	}
	idle := int64(now.Sub(first)/idlePause) + 1
	skipped := max(idle-keptRounds, 0)
	r.count += skipped
	r.hadWork = false
	outage := s.Shards.Outage()
	for i := skipped; i < idle; i++ {
		r.record(Round{first.Add(time.Duration(i) * idlePause), outage})
	}
}

func (s *Scheduler) scheduleRound() {
	r := &s.rounds
	if r.scheduled || !s.Config.Settings().Balancer || len(s.dirty) == 0 {
		return
	}
	if r.recent[keptRounds-1].Err != nil && s.Shards.Outage() != nil {
		return // it would fail as the last did; an election schedules another
	}
	s.CountIdleRounds()
	r.scheduled = true
	s.Clock.After(max(r.nextDue().Sub(s.Clock.Now()), 0), roundTask{})
}

type roundTask struct{}

func (roundTask) Run(s *Scheduler) {
	r := &s.rounds
	r.hadWork = false
	if !s.balancerRuns() {
		r.scheduled = false
		r.lastEnded = s.Clock.Now()
		return
	}
	// A round begins by asking every shard for its size, so one shard that is down fails it.
	if err := s.Shards.Outage(); err != nil {
		r.record(Round{s.Clock.Now(), err})
		r.scheduled = false
		return
	}
	r.waitsFor = 1 // the round holds itself open while it starts migrations
	s.balanceDirty()
	s.releaseRound()
}

// balanceDirty visits the dirty collections in random order. Those that are marked again go behind the unvisited ones.
func (s *Scheduler) balanceDirty() {
	blocked := 0
	for unvisited := len(s.dirty); unvisited > 0 && blocked < maxBlocked; unvisited-- {
		s.swapDirty(s.Random.IntN(unvisited), unvisited-1)
		state := s.dirty[unvisited-1]
		s.markClean(state)
		started := s.Migrations.Started()
		s.balance(s.Config.Collection(state.ns), state)
		if state.position != clean && s.Migrations.Started() == started {
			blocked++
		}
	}
}

func (s *Scheduler) releaseRound() {
	r := &s.rounds
	r.waitsFor--
	if r.waitsFor == 0 {
		r.record(Round{Ended: s.Clock.Now()})
		r.scheduled = false
		s.scheduleRound()
	}
}

func (s *Scheduler) migrationEnded(m *migration.Migration) {
	if !m.InRound {
		return
	}
	failure := m.Err
	if errors.Is(failure, shard.ErrOrphansPending) || errors.Is(failure, mongoerr.ChunkTooBig) {
		failure = nil // waiting, splitting or flagging gets past these
	}
	s.lookAgain(s.state(m.Namespace), failure)
	s.releaseRound()
}

// MongoDB retries a failing migration for ever. After so many failures in a row the
// simulator waits for a change to the collection, so that idle time stays free.
const maxFailures = 10

// lookAgain counts a failure, if there is one, and has the next round look at the collection unless it has had too many.
func (s *Scheduler) lookAgain(state *collection, failure error) {
	if failure != nil {
		state.failures++
		state.lastError = failure
	}
	if state.failures < maxFailures {
		s.markDirty(state)
	}
}
