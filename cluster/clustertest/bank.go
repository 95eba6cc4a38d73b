package clustertest

import (
	"maps"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// Transactions work on a collection of accounts. A transfer keeps their total and a deposit adds
// to it, so a write that is lost, repeated or half made shows as a wrong balance.
const (
	accounts      = "machine.accounts"
	accountCount  = 6
	openingCredit = 100
)

// balances holds an amount for each account, by its number.
type balances map[int32]int32

func (b balances) plus(other balances) balances {
	sum := maps.Clone(b)
	for account, amount := range other {
		sum[account] += amount
	}
	return sum
}

func balancesOf(docs []bson.Raw) balances {
	b := balances{}
	for _, doc := range docs {
		b[rawbson.Lookup(doc, "k").Int32()] += rawbson.Lookup(doc, "cash").Int32()
	}
	return b
}

// A bank is the model of the accounts.
type bank struct {
	settled   balances // by the deposits, and the transactions that have ended
	transfers []*transfer
	deposit   *deposit // the latest
	replica   *replica
}

type deposit struct {
	id      cluster.WriteID
	account int32
	made    bool
}

var accountNumbers = rapid.Int32Range(0, accountCount-1)

func account(number int32) bson.D {
	return bson.D{{Key: "_id", Value: number}, {Key: "k", Value: number}}
}

// openBank makes the accounts if they are not there, with a part on each shard that takes
// one, and reports whether they are.
// A fork has none, since transactions under way stay with the original.
func (s *State) openBank(t *rapid.T) bool {
	if s.bank != nil || s.prefix != "" || len(s.view.down) > 0 {
		return s.bank != nil
	}
	key := must(shardkey.Parse(choose(t, []string{"{k: 1}", `{k: "hashed"}`})))
	s.Logf("sh.shardCollection(%q, %v), with %d accounts", accounts, key, accountCount)
	_, err := s.cluster.ShardCollection(accounts, key)
	s.expect(err)
	s.bank = &bank{settled: balances{}, replica: &replica{docs: map[string]bson.Raw{}}}
	for number := range int32(accountCount) {
		_, err := s.cluster.Collection(accounts).InsertOne(with(account(number), "cash", int32(openingCredit)))
		s.expect(err)
		s.bank.settled[number] = openingCredit
	}
	for i := 1; key.HashedField() < 0 && i < min(len(s.view.shards), 3); i++ {
		// These only spread the accounts, and a later step may succeed where they fail.
		_ = s.cluster.SplitAt(accounts, field("k", 2*i))
		_ = s.cluster.MoveChunk(accounts, field("k", 2*i), s.view.shards[i].Name)
	}
	s.follow()
	return true
}

// outcomes lists what the balances may be. A transaction that is committing has made all of its writes or none.
func (b *bank) outcomes() []balances {
	all := []balances{b.settled}
	for _, tr := range b.transfers {
		for i := range len(all) {
			if tr.phase == cluster.TransactionCommitting {
				all = append(all, all[i].plus(tr.change))
			}
		}
	}
	return all
}

// checkBank holds the balances to the model, as far as shards are up.
func (s *State) checkBank() {
	if s.bank == nil {
		return
	}
	s.followTransfers()
	docs := s.visible(accounts)
	if len(s.view.down) == 0 && len(docs) != accountCount {
		s.failf("there should be %d accounts, and there are %v", accountCount, docs)
	}
	s.checkBalances("reading the accounts", balancesOf(docs), s.bank.outcomes()...)
}

func (s *State) checkBalances(what string, got balances, allowed ...balances) {
	agrees := func(want balances) bool {
		for account, amount := range got {
			if want[account] != amount {
				return false
			}
		}
		return true
	}
	if !slices.ContainsFunc(allowed, agrees) {
		s.failf("%s gives the balances %v, and they should be one of %v", what, got, allowed)
	}
}

// makeDeposit writes outside any transaction, as a retryable write. Often it sends the latest one again.
func (s *State) makeDeposit(t *rapid.T) {
	number, again := accountNumbers.Draw(t, "account"), coin.Draw(t, "again")
	if !s.openBank(t) {
		return
	}
	b := s.bank
	if b.deposit == nil {
		b.deposit = &deposit{account: number}
	} else if !again {
		b.deposit = &deposit{id: cluster.WriteID{Number: b.deposit.id.Number + 1}, account: number}
	}
	d := b.deposit
	s.followTransfers()
	holder := b.holderOf(d.account, nil)
	s.Logf("deposit 1 in account %d, as write %d", d.account, d.id.Number)
	call := cluster.CallOptions{Retry: &d.id, MaxTime: time.Nanosecond}
	impatient := choose(t, s.routers).Collection(accounts).With(call)
	result, err := impatient.UpdateOne(account(d.account), field("$inc", field("cash", int32(1))))
	waits := holder != nil && !d.made
	if !s.expect(err,
		shall(mongoerr.MaxTimeMSExpired, waits && holder.phase == cluster.TransactionOpen),
		may(mongoerr.ExceededTimeLimit, waits), may(cluster.ErrNoPrimary, len(s.view.down) > 0)) {
		return
	}
	if result.Modified != 1 || result.Retried != d.made {
		s.failf("the deposit's result is %+v", result)
	}
	if !d.made {
		d.made = true
		b.settled = b.settled.plus(balances{d.account: 1})
		b.noteWritten(d.account, nil)
	}
}

// replayBank expects the accounts' change stream to rebuild them.
func (s *State) replayBank(*rapid.T) {
	if s.bank == nil || !s.catchUp(accounts, s.bank.replica) {
		return
	}
	s.followTransfers()
	docs := slices.Collect(maps.Values(s.bank.replica.docs))
	if len(docs) != accountCount {
		s.failf("the change stream of the accounts leaves %v", docs)
	}
	s.checkBalances("replaying the change stream of the accounts", balancesOf(docs), s.bank.outcomes()...)
}
