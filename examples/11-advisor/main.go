// Lesson 11: choosing a key, and changing it
//
// A good key spreads the inserts (lesson 4), has no value too big to move (lesson 5), and appears
// in the main queries (lesson 7). The advisor checks all three, by simulating a cluster under each key.
package main

import (
	"context"
	"fmt"
	"log"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

const question = "Which shard key should I choose, and what does a wrong choice cost?"

// ## Rank the candidates
//
// `workload.Orders` makes up a shop's orders and queries. Most of its customers are in one country,
// and its pages list one customer's orders. We hand over a sample of 5,000, and ask about the day when
// there are 50 GB. For your own data, use `workload.ReadFile` or the command `shardarium advise`.

func advise() *advisor.Advice {
	shop := workload.Orders()
	return must(advisor.Advise(context.Background(), advisor.Request{
		Data:    &workload.Dataset{Docs: must(shop.Documents(5000))},
		Queries: must(shop.Queries(500, 5000)),
		GrowTo:  50 << 30,
		Keys: []shardkey.Pattern{
			shardkey.MustParse(`{createdAt: 1}`),
			shardkey.MustParse(`{country: 1}`),
			shardkey.MustParse(`{_id: "hashed"}`),
			shardkey.MustParse(`{customerId: 1, createdAt: 1}`),
		},
	}))
}

func rank() {
	advice := advise()
	fmt.Println(advice.Conclusion)
	check(report.Show(report.Ranking(advice)))
}

// Customer, then time, comes first, and is the only key graded good.
//
// ## Read the evidence
//
// Each verdict rests on findings, with figures from the simulation.

func evidence() {
	for _, candidate := range advise().Candidates {
		fmt.Printf("%s: %s\n", candidate.Key, candidate.Grade)
		for _, finding := range candidate.Findings {
			if finding.Grade == advisor.Poor || finding.Grade == candidate.Grade {
				fmt.Printf("  %s. %s\n", finding.Kind, finding.Evidence)
			}
		}
	}
}

// The losers fail in the ways of the earlier lessons. The date rises, so it makes a hotspot. One
// country is too big to move. A hashed `_id` has neither fault, but the queries seldom name it.
// Even the winner sends a few queries to every shard: a key need only suit the main ones.
//
// ## What resharding costs
//
// Suppose the shop chose `{createdAt: 1}`. Refining cannot mend that, since it only adds fields at the
// end. *Resharding* can: it builds a second copy of the collection under the new key, and switches over.

func reshard() {
	c := must(cluster.New(cluster.Options{Shards: 4, ChunkSize: 64 << 10}))
	orders := must(c.ShardCollection("shop.orders", shardkey.MustParse(`{createdAt: 1}`)))
	must(orders.InsertMany(must(workload.Orders().Documents(10_000))))
	check(c.Settle())
	oneCustomer := bson.M{"customerId": 42}
	fmt.Println("before, one customer's orders:", must(orders.Target(oneCustomer)).Kind)

	cost := must(c.ReshardCollection("shop.orders", shardkey.MustParse(`{customerId: 1, createdAt: 1}`)))
	fmt.Printf("rewrote %d of %d documents, %d KB, in %s\n",
		cost.Rewritten.Documents, must(orders.CountDocuments(nil)), cost.Rewritten.Bytes>>10, cost.Took)
	fmt.Println("after, one customer's orders:", must(orders.Target(oneCustomer)).Kind)
	check(report.Show(report.KeySpace(orders)))
}

// The query is targeted now, but every document had to be written again. The cost grows with the
// collection, so the cheapest time to compare keys is before you shard.

const exercise = "In advise, delete Keys, and the advisor proposes its own. Does it find a better one? " +
	"Then swap workload.Orders for workload.Sensors."

func main() {
	fmt.Println(question)
	for _, step := range []func(){rank, evidence, reshard} {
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
