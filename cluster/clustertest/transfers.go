package clustertest

import (
	"errors"
	"slices"

	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/transaction"
)

const mostTransfers = 3

// A transfer is a transaction that has not been seen to end.
type transfer struct {
	tx       *cluster.Transaction
	id       uint64
	accounts *cluster.Collection
	phase    cluster.TransactionPhase // as last seen
	began    int64                    // the serial of the latest event before it

	change    balances       // has an entry for each account that it has written
	snapshot  balances       // what it must read, if it has a whole snapshot
	overtaken map[int32]bool // the accounts that others may have written since it began
}

// holderOf returns a transfer, other than one, that has written an account and not ended.
func (b *bank) holderOf(account int32, except *transfer) (holder *transfer) {
	for _, tr := range b.transfers {
		if _, wrote := tr.change[account]; wrote && tr != except && (holder == nil || tr.phase < holder.phase) {
			holder = tr
		}
	}
	return holder
}

func (b *bank) noteWritten(account int32, by *transfer) {
	for _, tr := range b.transfers {
		tr.overtaken[account] = tr.overtaken[account] || tr != by
	}
}

// followTransfers checks how each transaction's phase has changed, and settles those that have ended.
func (s *State) followTransfers() {
	b := s.bank
	for _, tr := range slices.Clone(b.transfers) {
		status := tr.tx.Status()
		aborted := status.Phase == cluster.TransactionAborted
		if status.Phase < tr.phase || aborted && tr.phase > cluster.TransactionPreparing {
			s.failf("a transaction was %s, and now: %v", tr.phase, status)
		}
		explained := errors.Is(status.Err, transaction.ErrExpired) || aborted && s.hasSeenSince(tr, cluster.PrimaryLost)
		if status.Err != nil && !explained {
			s.failf("nothing in the cluster's state explains this: %v", status)
		}
		tr.phase = status.Phase
		if tr.phase == cluster.TransactionCommitted {
			b.settled = b.settled.plus(tr.change)
			for account := range tr.change {
				b.noteWritten(account, tr)
			}
		}
		if tr.phase >= cluster.TransactionCommitted {
			b.transfers = without(b.transfers, tr)
		}
	}
}

func (s *State) hasSeenSince(tr *transfer, kinds ...cluster.EventKind) bool {
	events := s.cluster.EventsAfter(tr.began)
	lost := len(events) > 0 && events[0].Serial != tr.began+1
	return lost || slices.ContainsFunc(events, func(e cluster.Event) bool { return slices.Contains(kinds, e.Kind) })
}

// chooseTransfer draws a transaction that is open or, with committing, one that has not ended. It may be nil.
func (s *State) chooseTransfer(t *rapid.T, committing bool) *transfer {
	if s.bank == nil {
		return nil
	}
	s.followTransfers()
	return choose(t, slices.DeleteFunc(slices.Clone(s.bank.transfers), func(tr *transfer) bool {
		return !committing && tr.phase != cluster.TransactionOpen
	}))
}

// startTransfer opens a transaction, and mostly moves some money in it.
func (s *State) startTransfer(t *rapid.T) {
	whole := coin.Draw(t, "snapshot")
	if !s.openBank(t) || len(s.bank.transfers) == mostTransfers {
		return
	}
	through := choose(t, s.routers)
	tx := through.StartTransaction(cluster.TransactionOptions{Snapshot: whole})
	tr := &transfer{
		tx: tx, id: tx.Status().ID, accounts: through.Collection(accounts).In(tx), began: s.view.serial,
		change: balances{}, overtaken: map[int32]bool{},
	}
	s.Logf("start transaction %d, with a whole snapshot: %t", tr.id, whole)
	if docs := s.visible(accounts); whole && len(docs) == accountCount {
		tr.snapshot = balancesOf(docs)
	}
	s.bank.transfers = append(s.bank.transfers, tr)
	if !rarely.Draw(t, "idle") {
		s.moveMoney(t, tr)
	}
}

func (s *State) continueTransfer(t *rapid.T) {
	tr := s.chooseTransfer(t, false)
	switch way := picks.Draw(t, "way") % 6; {
	case tr == nil:
	case way == 5:
		s.abortTransfer(tr)
	case way >= 3:
		s.Logf("transaction %d: read all accounts", tr.id)
		if found, err := tr.accounts.Find(nil); s.expectIn(tr, err, false) {
			s.checkRead(tr, found, accountCount)
		}
	default:
		s.moveMoney(t, tr)
	}
}

func (s *State) abortTransfer(tr *transfer) {
	s.Logf("transaction %d: abort", tr.id)
	s.expect(tr.tx.Abort())
	s.bank.transfers = without(s.bank.transfers, tr)
}

// abortOpenTransfers ends the transactions that would keep the balancer from coming to rest.
func (s *State) abortOpenTransfers() {
	if s.bank == nil {
		return
	}
	s.followTransfers()
	for _, tr := range slices.Clone(s.bank.transfers) {
		if tr.phase == cluster.TransactionOpen {
			s.abortTransfer(tr)
		}
	}
}

func (s *State) checkRead(tr *transfer, found cluster.FindResult, count int) {
	if len(found.Docs) != count {
		s.failf("the transaction should find %d accounts, and finds %v", count, found.Docs)
	}
	if tr.snapshot != nil {
		s.checkBalances("reading the snapshot", balancesOf(found.Docs), tr.snapshot.plus(tr.change))
	}
}

func (s *State) moveMoney(t *rapid.T, tr *transfer) {
	from, to := accountNumbers.Draw(t, "from"), accountNumbers.Draw(t, "to")
	amount, rewrite := rapid.Int32Range(2, 9).Draw(t, "amount"), rarely.Draw(t, "delete and insert")
	if s.credit(tr, from, -amount, rewrite) {
		s.credit(tr, to, amount, false)
	}
}

// credit reads a balance and writes the new one, so that only isolation keeps another's write from being lost.
func (s *State) credit(tr *transfer, number, amount int32, rewrite bool) bool {
	s.Logf("transaction %d: add %d to account %d", tr.id, amount, number)
	found, err := tr.accounts.Find(account(number))
	if !s.expectIn(tr, err, false) {
		return false
	}
	s.checkRead(tr, found, 1)
	cash := balancesOf(found.Docs)[number] + amount
	if !rewrite {
		_, err = tr.accounts.UpdateOne(account(number), field("$set", field("cash", cash)))
	} else if _, err = tr.accounts.DeleteOne(account(number)); err == nil {
		_, err = tr.accounts.InsertOne(with(account(number), "cash", cash))
	}
	if !s.expectIn(tr, err, tr.overtaken[number] || s.bank.holderOf(number, tr) != nil) {
		return false
	}
	tr.change[number] += amount
	return true
}

// expectIn is expect for a statement of a transaction, which any error must abort.
func (s *State) expectIn(tr *transfer, err error, contested bool) bool {
	moved := err != nil && s.hasSeenSince(tr, cluster.MigrationStarted, cluster.MigrationCommitted, cluster.ShardRemoved)
	if s.expect(err, may(cluster.ErrWriteConflict, contested || moved), may(cluster.ErrMigrationConflict, moved),
		may(mongoerr.SnapshotUnavailable, moved), may(cluster.ErrNoPrimary, len(s.view.down) > 0)) {
		return true
	}
	transient := cluster.HasLabel(err, cluster.TransientTransactionError)
	status := tr.tx.Status()
	if status.Phase != cluster.TransactionAborted || transient == errors.Is(err, cluster.ErrNoPrimary) {
		s.failf("after the error %v, labelled %q: %v", err, mongoerr.LabelsOf(err), status)
	}
	s.bank.transfers = without(s.bank.transfers, tr)
	return false
}

// inTransaction reports whether a transaction may be using a collection.
func (s *State) inTransaction(ns string) bool {
	return ns == accounts && s.bank != nil && len(s.bank.transfers) > 0
}
