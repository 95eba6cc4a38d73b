package scheduler

import (
	"errors"
	"slices"
	"time"

	"github.com/shardarium/shardarium/internal/configserver/configdb"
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
	// A round that waits for the window is queued again if the settings change. Only the task with this serial counts.
	serial         int
	waitsForWindow bool

	began                          time.Time
	candidates, moved, collections int32 // of the round under way

	count  int64
	recent [keptRounds]Round // oldest first, after any that have not run
}

func (r *rounds) nextDue() time.Time {
	if r.hadWork {
		return r.lastEnded.Add(busyPause)
	}
	return r.lastEnded.Add(idlePause)
}

func (s *Scheduler) record(round Round) {
	r := &s.rounds
	if round.Err != nil {
		s.logAction(action{what: configdb.BalancerRound, at: round.Ended, err: round.Err})
	} else if r.candidates > 0 {
		s.logAction(action{
			what: configdb.BalancerRound, at: round.Ended, took: round.Ended.Sub(r.began),
			candidates: r.candidates, moved: r.moved, collections: r.collections,
		})
	}
	r.candidates, r.moved, r.collections = 0, 0, 0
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
		s.record(Round{first.Add(time.Duration(i) * idlePause), outage})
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
	pause := max(r.nextDue().Sub(s.Clock.Now()), 0)
	closed := s.Config.Settings().Window.Wait(s.Clock.Now().Add(pause))
	r.serial++
	r.waitsForWindow = closed > 0
	s.Clock.After(pause+closed, roundTask{r.serial})
}

func (s *Scheduler) inWindow() bool { return s.Config.Settings().Window.Wait(s.Clock.Now()) == 0 }

// noteSettings follows a change of the settings.
func (s *Scheduler) noteSettings() {
	if r := &s.rounds; r.waitsForWindow {
		r.serial++
		r.scheduled, r.waitsForWindow = false, false
		r.lastEnded = s.Clock.Now()
		s.scheduleRound()
	}
	if on := s.Config.Settings().Balancer; on != s.balancerWasOn {
		s.balancerWasOn = on
		switched := action{what: "balancer.stop", at: s.Clock.Now()}
		if on {
			switched.what = "balancer.start"
		}
		s.logAction(switched)
	}
}

type roundTask struct{ serial int }

func (t roundTask) Run(s *Scheduler) {
	r := &s.rounds
	if t.serial != r.serial {
		return
	}
	r.hadWork, r.waitsForWindow, r.began = false, false, s.Clock.Now()
	if !s.balancerRuns() || !s.inWindow() {
		r.scheduled = false
		r.lastEnded = s.Clock.Now()
		if s.balancerRuns() {
			s.scheduleRound()
		}
		return
	}
	// A round begins by asking every shard for its size, so one shard that is down fails it.
	if err := s.Shards.Outage(); err != nil {
		s.record(Round{s.Clock.Now(), err})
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
		if s.Migrations.Started() > started {
			s.rounds.collections++
		} else if state.position != clean {
			blocked++
		}
	}
}

func (s *Scheduler) releaseRound() {
	r := &s.rounds
	r.waitsFor--
	if r.waitsFor == 0 {
		s.record(Round{Ended: s.Clock.Now()})
		r.scheduled = false
		s.scheduleRound()
	}
}

func (s *Scheduler) migrationEnded(m *migration.Migration) {
	if !m.InRound {
		return
	}
	failure := m.Err
	if failure == nil {
		s.rounds.moved++
	}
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
