package clustertest

import (
	"slices"

	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/router"
)

// commitTransfer commits a transaction whole, or takes it through some phases with any other action after each.
func (s *State) commitTransfer(t *rapid.T) {
	tr := s.chooseTransfer(t, true)
	if tr == nil {
		return
	}
	if rarely.Draw(t, "whole") {
		s.Logf("transaction %d: commit", tr.id)
		_, err := tr.tx.Commit()
		s.expectCommit(tr, err, cluster.TransactionCommitted)
		return
	}
	s.stepCommit(tr)
	for range upToTwo.Draw(t, "more phases") {
		s.check()
		s.actions.Draw(t, "action").run(s, t)
		s.check()
		s.stepCommit(tr)
	}
}

func (s *State) stepCommit(tr *transfer) {
	s.followTransfers()
	if !slices.Contains(s.bank.transfers, tr) {
		return
	}
	s.Logf("transaction %d: step past %q", tr.id, tr.phase)
	_, err := tr.tx.Step()
	s.expectCommit(tr, err, tr.phase+1)
}

func (s *State) expectCommit(tr *transfer, err error, least cluster.TransactionPhase) {
	status := tr.tx.Status()
	struck := err != nil && s.wasDown(status.Shards...)
	if !s.expect(err, may(cluster.ErrNoPrimary, struck), may(cluster.ErrNoSuchTransaction, struck)) {
		return
	}
	if status.Phase < least || len(status.Writers) > 1 && status.Kind != router.CommitTwoPhase {
		s.failf("the commit should have come as far as %q: %v", least, status)
	}
}

// strikeCommit takes a transfer to some phase of its commit, and stops one of its shards there.
func (s *State) strikeCommit(t *rapid.T) {
	s.startTransfer(t)
	tr := s.chooseTransfer(t, true)
	if tr == nil {
		return
	}
	for range picks.Draw(t, "phases") % 4 {
		s.check()
		s.stepCommit(tr)
	}
	s.check()
	victim := choose(t, tr.tx.Status().Shards)
	if !slices.Contains(s.view.shardIDs(), victim) {
		return
	}
	f := cluster.Fault{Set: victim, Primary: coin.Draw(t, "only the primary")}
	s.Logf("%v, while transaction %d is %s", f, tr.id, tr.phase)
	unprepared := tr.phase <= cluster.TransactionPreparing
	s.expect(s.cluster.Schedule(f))
	s.check()
	if !unprepared {
		s.stepCommit(tr)
		return
	}
	s.Logf("transaction %d: commit", tr.id)
	_, err := tr.tx.Commit()
	s.expect(err, shall(cluster.ErrNoSuchTransaction, true))
}

// transferAround keeps a transaction open around other actions, so that they meet more often than by chance.
func (s *State) transferAround(t *rapid.T) {
	s.startTransfer(t)
	for _, next := range []func(*State, *rapid.T){
		choose(t, []func(*State, *rapid.T){(*State).makeDeposit, (*State).startTransfer, (*State).commitTransfer}),
		s.actions.Draw(t, "action").run, (*State).continueTransfer, (*State).commitTransfer,
	} {
		s.check()
		next(s, t)
	}
}

// moveUnderTransfer migrates accounts while a transaction is open.
func (s *State) moveUnderTransfer(t *rapid.T) {
	s.startTransfer(t)
	s.check()
	p := s.view.placement(accounts)
	ch, to := choose(t, p.chunks), choose(t, s.view.shards)
	if s.bank == nil || ch.Shard == to.Name {
		return
	}
	o := cluster.MoveOptions{ForceJumbo: true, WaitForDelete: coin.Draw(t, "wait for delete")}
	allowed := s.moveRefusals(p, ch, to, o)
	s.Logf("sh.moveChunk(%q, %v, %s, %+v)", accounts, ch.Range, to.Name, o)
	s.expectChange(s.cluster.MoveChunk(accounts, ch, to.Name, o), []cluster.ShardID{ch.Shard, to.Name}, allowed...)
	for _, next := range []func(*State, *rapid.T){
		(*State).makeDeposit, (*State).continueTransfer, (*State).commitTransfer,
	} {
		s.check()
		next(s, t)
	}
}
