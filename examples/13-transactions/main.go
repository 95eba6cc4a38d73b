// Lesson 13: transactions across shards
//
// A *transaction* makes several writes take effect together, or not at all. On one shard that is
// cheap. Across shards, they must first agree.
package main

import (
	"errors"
	"fmt"
	"log"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
)

const question = "How does money move between two shards without being lost, or counted twice?"

// ## One shard, or two
//
// A bank has 100 accounts with 100 in each. Accounts below 50 are on shard0, and the rest on shard1.
// A transfer takes from one account and adds to another, in one transaction.

func newBank() (*cluster.Cluster, *cluster.Collection) {
	c := must(cluster.New(cluster.Options{Shards: 2}))
	check(c.StopBalancer())
	accounts := must(c.ShardCollection("bank.accounts", shardkey.MustParse(`{_id: 1}`)))
	check(c.SplitAt("bank.accounts", bson.M{"_id": 50}))
	check(c.MoveChunk("bank.accounts", bson.M{"_id": 50}, "shard1"))
	for id := range 100 {
		must(accounts.InsertOne(bson.M{"_id": id, "balance": 100}))
	}
	return c, accounts
}

// transfer makes the two writes, and leaves the transaction open.
func transfer(accounts *cluster.Collection, from, to, amount int) (*cluster.Transaction, error) {
	tx := accounts.Cluster().StartTransaction()
	_, err := accounts.In(tx).UpdateOne(bson.M{"_id": from}, bson.M{"$inc": bson.M{"balance": -amount}})
	if err == nil {
		_, err = accounts.In(tx).UpdateOne(bson.M{"_id": to}, bson.M{"$inc": bson.M{"balance": amount}})
	}
	return tx, err
}

func balance(accounts *cluster.Collection, id int) int32 {
	return must(accounts.Find(bson.M{"_id": id})).Docs[0].Lookup("balance").Int32()
}

func kinds() {
	_, accounts := newBank()
	for _, to := range []int{2, 77} {
		status := must(must(transfer(accounts, 1, to, 10)).Commit())
		fmt.Printf("from 1 to %2d: wrote on %v, commit: %s\n", to, status.Writers, status.Kind)
	}
}

// The shard key decides which it is. A transaction that writes on one shard just commits there.
// One that writes on two needs a *two-phase commit*, with more messages and more waiting. So a key
// that keeps together what changes together makes transactions cheaper.
//
// ## The two phases
//
// One of the shards is the *coordinator*. First it asks each shard to *prepare*: to promise that it
// can commit, whatever happens. Only when all have promised does it record its decision, and tell them.

func phases() {
	_, accounts := newBank()
	tx := must(transfer(accounts, 1, 77, 10))
	fmt.Printf("inside the transaction: %d and %d\n", balance(accounts.In(tx), 1), balance(accounts.In(tx), 77))
	fmt.Printf("outside it:             %d and %d\n", balance(accounts, 1), balance(accounts, 77))
	check(tx.StartCommit())
	for tx.Status().Phase != cluster.TransactionCommitted {
		fmt.Println("  phase:", tx.Status().Phase)
		must(tx.Step())
	}
	fmt.Printf("after the commit:       %d and %d\n", balance(accounts, 1), balance(accounts, 77))
}

// Until the commit, only the transaction sees its own writes.
//
// ## A shard that fails
//
// We stop shard1's primary at two moments: before the shards have prepared, and after.

func failure() {
	for _, moment := range []cluster.TransactionPhase{cluster.TransactionOpen, cluster.TransactionDeciding} {
		c, accounts := newBank()
		tx := must(transfer(accounts, 1, 77, 10))
		for tx.Status().Phase != moment {
			must(tx.Step())
		}
		check(c.StopPrimary("shard1"))
		status, _ := tx.Commit() // the status tells how it ended
		fmt.Printf("stopped while %-9s it is %-10s and the balances are %d and %d\n",
			moment.String()+":", status.Phase.String()+",", balance(accounts, 1), balance(accounts, 77))
	}
}

// An open transaction lives only in the primary's memory, so it is lost with it, and both shards undo
// their part. A promise is copied to the shard's other members, so the next primary keeps it. Either
// way the two balances still add up to 200.
//
// ## Two transactions, one account
//
// A transaction holds the documents that it has written. Another that wants one does not wait: it aborts.

func conflict() {
	_, accounts := newBank()
	first := must(transfer(accounts, 1, 77, 10))
	_, err := transfer(accounts, 2, 77, 5)
	fmt.Println("a write conflict:", errors.Is(err, cluster.ErrWriteConflict))
	fmt.Println("safe to run again:", cluster.HasLabel(err, cluster.TransientTransactionError))

	must(first.Commit())
	must(must(transfer(accounts, 2, 77, 5)).Commit())
	fmt.Printf("after the second try: %d, %d and %d\n", balance(accounts, 1), balance(accounts, 2), balance(accounts, 77))
}

// Account 2 paid once: the first try's write to it was undone with the rest. The error's *label*
// tells an application to run the whole transaction again, and a driver's `WithTransaction` does so.

const exercise = `In newBank, put 2 in place of 50, twice. Which transfers in kinds need two phases now?`

func main() {
	fmt.Println(question)
	for _, step := range []func(){kinds, phases, failure, conflict} {
		fmt.Println()
		step()
	}
	fmt.Println("\nTry this:", exercise)
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
