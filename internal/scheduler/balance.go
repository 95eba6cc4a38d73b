package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/migration"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/shardkey"
)

// balance acts on the policy's plan for one collection.
func (s *Scheduler) balance(col *configserver.Collection, state *collection) {
	if !s.mayMove(col) {
		return
	}
	if col.Settings.Defragment {
		s.defragment(col, state)
		return
	}
	state.tieSeed = s.Random.Uint64()
	if !s.Migrations.Idle() {
		wanted := s.Plan(col)
		if len(wanted.Splits)+len(wanted.Moves) == 0 {
			return
		}
		s.markDirty(state) // busy shards are left out of the plan, so look again
	}
	plan := s.ask(col, s.snapshot(col, state.tieSeed, s.Migrations.BusyShards()...))
	for _, key := range plan.Splits {
		s.noteAttempt(col, key)
		err := s.Migrations.Split(col, col.Table.Find(key), []shardkey.Key{key}, "a zone begins or ends here")
		s.noteRefusal(state, err)
	}
	for _, move := range plan.Moves {
		s.noteRefusal(state, s.startMove(col, move))
	}
}

// noteRefusal handles a step of a plan that could not begin. A caller's policy may propose anything.
func (s *Scheduler) noteRefusal(state *collection, err error) {
	switch {
	case errors.Is(err, mongoerr.ConflictingOperationInProgress):
		s.lookAgain(state, nil) // the other migration will end
	case err != nil:
		s.lookAgain(state, err)
	}
}

// Plan returns what the balancer would do next with a collection if no shard were busy.
func (s *Scheduler) Plan(col *configserver.Collection) balancer.Plan {
	return s.ask(col, s.snapshot(col, s.state(col.Namespace).tieSeed))
}

func (s *Scheduler) ask(col *configserver.Collection, snapshot balancer.Snapshot) balancer.Plan {
	if s.Policy == nil {
		return s.Release.Policy(snapshot)
	}
	snapshot.Table = snapshot.Table.Clone()
	snapshot.Zones = snapshot.Zones.Clone()
	snapshot.Shards = slices.Clone(snapshot.Shards)
	for i := range snapshot.Shards {
		snapshot.Shards[i].Zones = slices.Clone(snapshot.Shards[i].Zones)
	}
	return s.Policy(col.Namespace, snapshot)
}

// startMove starts one of the plan's moves. A chunk that proves too big is split or, failing that, flagged.
func (s *Scheduler) startMove(col *configserver.Collection, move balancer.Move) error {
	ch := col.Table.Find(move.Chunk.Min)
	if !ch.Equal(move.Chunk.Range) || ch.Shard == move.To {
		return mongoerr.New(mongoerr.BadValue, "the policy moves %s to %s, but that is no chunk, or is there already", move.Chunk.Range, move.To)
	}
	m := &migration.Migration{
		Namespace: col.Namespace, Range: s.Migrations.FirstRange(col, ch), Donor: ch.Shard, Recipient: move.To,
		Reason: describeReason(move.Reason), InRound: true,
		ForceJumbo: move.Force || s.Config.Settings().BalanceJumbo, WaitForDelete: s.Config.Settings().WaitForDelete,
	}
	s.rounds.candidates++
	s.rounds.waitsFor++
	err := s.Migrations.Start(m)
	if m.ID == 0 {
		s.rounds.waitsFor--
		return err
	}
	if errors.Is(err, shard.ErrOrphansPending) {
		return nil // it is tried again after the longer pause, as MongoDB's wait would have it
	}
	s.noteAttempt(col, ch.Min)
	if errors.Is(err, mongoerr.ChunkTooBig) {
		return s.splitOrFlag(col, ch)
	}
	return nil
}

func describeReason(reason balancer.Reason) string {
	switch reason {
	case balancer.Draining:
		return "the donor is draining"
	case balancer.ZoneViolation:
		return "the chunk is outside its zone"
	case defragmenting:
		return "the chunk is small, and is to join its neighbour"
	case balancer.Imbalance:
		return "the donor holds more than its share"
	}
	return cmp.Or(string(reason), "the policy chose it")
}

func (s *Scheduler) splitOrFlag(col *configserver.Collection, ch chunk.Chunk) error {
	part := s.Shards.On(ch.Shard, col.Namespace)
	var points []shardkey.Key
	if !s.Release.CutsRangesToMove {
		points = chunk.SplitPoints(part.Data(), ch.Range, part.Held(), s.Config.ChunkSize(col))
	} else if first := s.Migrations.FirstRange(col, ch); !first.Equal(ch.Range) {
		points = []shardkey.Key{first.Max}
	}
	switch {
	case len(points) > 0:
		return s.Migrations.Split(col, ch, points, "it is too big to move")
	case ch.Jumbo:
		return fmt.Errorf("the policy moves %s, which is flagged jumbo: %w", ch.Range, mongoerr.ChunkTooBig)
	}
	s.Config.FlagJumbo(col, ch, part.Data().SizeOf(ch.Range))
	return nil
}

// Explain says in sentences what the balancer will do next with a collection, or why it does nothing.
func (s *Scheduler) Explain(col *configserver.Collection) (sentences []string) {
	outage := s.Shards.Outage()
	state := s.state(col.Namespace)
	switch {
	case !s.Config.Settings().Balancer:
		return []string{"the balancer is stopped"}
	case col.Settings.NoBalance:
		return []string{"balancing is disabled for this collection"}
	case col.Settings.NoMigrations:
		return []string{"migrations are barred for this collection"}
	case !s.inWindow():
		return []string{"the balancer runs only from " + s.Config.Settings().Window.String()}
	case col.Settings.Defragment:
		return []string{"the collection is being defragmented"}
	case outage != nil:
		return []string{"the balancer cannot run: " + outage.Error()}
	case state.failures >= maxFailures:
		return []string{"the balancer keeps failing: " + state.lastError.Error()}
	}
	plan := s.Plan(col)
	if len(plan.Splits) > 0 {
		sentences = append(sentences, "next: split at the zone bound "+plan.Splits[0].String())
	}
	for _, move := range plan.Moves {
		sentences = append(sentences, "next: "+move.String())
	}
	for _, stay := range plan.Stays {
		sentences = append(sentences, stay.String())
	}
	return sentences
}
