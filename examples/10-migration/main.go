// Lesson 10: inside a migration
//
// A migration takes a chunk from one shard, the *donor*, to another, the *recipient*. The
// application goes on reading and writing all the while.
package main

import (
	"fmt"
	"log"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/shardkey"
)

const question = "How does a chunk move without a document being lost, or seen twice?"

// ## The phases
//
// We put 1,000 orders on shard0, cut them into two chunks, and move the upper one a phase at a time.
// In each phase we insert one more order into the moving chunk.

var upperHalf = bson.M{"number": 500}

func newOrders() (*cluster.Cluster, *cluster.Collection) {
	c := must(cluster.New(cluster.Options{Shards: 2}))
	check(c.StopBalancer())
	orders := must(c.ShardCollection("shop.orders", shardkey.MustParse(`{number: 1}`)))
	for number := range 1000 {
		must(orders.InsertOne(bson.M{"number": number}))
	}
	check(c.SplitAt("shop.orders", upperHalf))
	return c, orders
}

func phases() {
	c, orders := newOrders()
	migration := must(c.StartMoveChunk("shop.orders", upperHalf, "shard1"))
	for number := 1000; migration.Status().Phase != cluster.Done; number++ {
		written := must(orders.InsertOne(bson.M{"number": number}))
		fmt.Printf("%-18s  the insert goes to %v, and there are %d orders\n",
			migration.Status().Phase, written.Route.Shards, must(orders.CountDocuments(nil)))
		must(migration.Step())
	}
	fmt.Println(orders.Distribution())
}

// The donor takes the writes until the commit, when the config server records the new owner.
// The count is right in every phase. The recipient ends with 504 orders: the 500 that it cloned,
// the three that the donor took meanwhile, and one of its own.
//
// ## Orphans
//
// The donor does not delete its copies at once, since a query may still be reading them. Documents
// on a shard that does not own their chunk are *orphans*.

func orphans() {
	c, orders := newOrders()
	check(c.MoveChunk("shop.orders", upperHalf, "shard1"))
	moved := c.Now()
	for _, wait := range []time.Duration{0, 14 * time.Minute, 2 * time.Minute} {
		c.Advance(wait)
		fmt.Printf("after %2.0f minutes: %3d orphans, exact count %d, estimated count %d\n", c.Now().Sub(moved).Minutes(),
			orders.Distribution().Shards[0].Orphans.Documents,
			must(orders.CountDocuments(nil)), must(orders.EstimatedDocumentCount()))
	}
}

// They last about a quarter of an hour. A query leaves them out, so the exact count is right.
// The estimate only adds up what the shards store, and is 500 too high until they go.
//
// ## A stale router
//
// Each router keeps its own copy of the list of chunks, and nobody tells it of a migration.

func staleRouter() {
	c, _ := newOrders()
	orders := c.NewRouter().Collection("shop.orders")
	ask := func(when string) {
		found := must(orders.Find(bson.M{"number": 700}))
		fmt.Printf("%-16s found %d on %v, refreshes: %d\n", when, len(found.Docs), found.Route.Shards, found.Route.Refreshes)
	}
	ask("before the move:")
	check(c.MoveChunk("shop.orders", upperHalf, "shard1"))
	ask("after the move:")
	ask("once more:")
}

// A router sends the version of its list with every request. A shard that knows a newer one
// refuses, and the router *refreshes* its copy and tries again. It pays that once, and the
// application sees only the right answer.
//
// ## A shard that fails
//
// This time every member of the recipient stops, after the cloning and before the commit.

func failure() {
	c, orders := newOrders()
	migration := must(c.StartMoveChunk("shop.orders", upperHalf, "shard1"))
	must(migration.Step())
	check(c.Stop("shard1"))
	phase, err := migration.Step()
	fmt.Printf("%s: %v\n", phase, err)
	found := must(orders.Find(nil))
	fmt.Printf("found %d orders on %v\n", len(found.Docs), found.Route.Shards)

	check(c.Start("shard1"))
	check(c.Settle())
	check(c.MoveChunk("shop.orders", upperHalf, "shard1"))
	check(report.Show(report.KeySpace(orders).Titled("After shard1 is back, and a second try")))
}

// The migration aborts. The donor never stopped owning the chunk, so all 1,000 orders are there.
// Once the recipient is back, the move can be made again.

const exercise = `In failure, stop the donor, "shard0", in place of the recipient. This time the query fails too. Why?`

func main() {
	fmt.Println(question)
	for _, step := range []func(){phases, orphans, staleRouter, failure} {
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
