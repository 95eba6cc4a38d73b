// Lesson 7: targeted or scatter-gather
//
// If a filter narrows down the shard key, the router asks only the shards that can have a match:
// the query is *targeted*. If not, it must ask them all and merge their answers: *scatter-gather*.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

const question = "How many shards does my query reach, and how hard does each one work?"

// ## The filter decides the route
//
// Here are 10,000 orders from 1,000 customers, sharded by customer. Every result comes with its route.

func newOrders() *cluster.Collection {
	c := must(cluster.New(cluster.Options{Shards: 4, ChunkSize: 16 << 10}))
	orders := must(c.ShardCollection("shop.orders", shardkey.MustParse(`{customer: 1}`)))
	for i := range 10_000 {
		must(orders.InsertOne(bson.M{"customer": i % 1000, "receipt": i}))
	}
	check(c.Settle())
	return orders
}

func routes() {
	orders := newOrders()
	ask := func(words string, filter bson.M) {
		found := must(orders.Find(filter))
		fmt.Printf("%-29s %2d found  %-14s %v\n", words, len(found.Docs), found.Route.Kind, found.Route.Shards)
	}
	ask("customer 42", bson.M{"customer": 42})
	ask("customer 42 or 900", bson.M{"customer": bson.M{"$in": bson.A{42, 900}}})
	ask("receipt 5042", bson.M{"receipt": 5042})
	ask("customer 42 and receipt 5042", bson.M{"customer": 42, "receipt": 5042})
	ask("customer 42 or receipt 5042", bson.M{"$or": bson.A{bson.M{"customer": 42}, bson.M{"receipt": 5042}}})
}

// The number of results says nothing about the route. Receipt 5042 is one order, yet it takes four
// shards to find it; add its customer, and it takes one. An `$or` is only as good as its worst branch.
//
// ## Reading explain
//
// `Explain` tells what each shard did: which index it read, how many index keys and documents it
// examined, and how many it returned. In MongoDB's shell, that is `explain("executionStats")`.

func explain() {
	orders := newOrders()
	show := func(words string, filter bson.M) {
		route := must(orders.Find(filter, cluster.FindOptions{Explain: true})).Route
		fmt.Printf("%s: %s\n", words, route.Kind)
		for _, work := range route.Work {
			fmt.Printf("  %s: index %-10s  keys %2d, documents %4d, returned %2d\n",
				work.Shard, cmp.Or(work.Index, "none"), work.Keys, work.Documents, work.Returned)
		}
	}
	show("by customer", bson.M{"customer": 42})
	show("by receipt", bson.M{"receipt": 5042})
	must(orders.CreateIndex(bson.M{"receipt": 1}))
	show("by receipt, with an index on it", bson.M{"receipt": 5042})
}

// Compare documents examined with documents returned. By customer, they are equal. By receipt,
// there is no index, and the shards read all 10,000 orders to return one. An index ends that waste,
// but the query is still scatter-gather. The shard key chooses the shards; an index only helps within each.
//
// ## The whole application
//
// What counts is the mix. Suppose that four queries in five name a customer, and the fifth a receipt.

func mix() {
	shop := workload.New(
		workload.Field("customer", workload.Uniform(0, 999)),
		workload.Field("receipt", workload.Counter(0)),
	)
	shop.Mix = []workload.Action{workload.Finds(4, workload.Equal("customer")), workload.Finds(1, workload.Equal("receipt"))}
	outcome := must(workload.Simulate(context.Background(), workload.Simulation{
		Key:     shardkey.MustParse(`{customer: 1}`),
		Cluster: cluster.Options{Shards: 4, ChunkSize: 16 << 10},
		Docs:    must(shop.Documents(10_000)),
		Queries: must(shop.Queries(2000, 10_000)),
	}))
	for _, query := range outcome.Queries {
		load := query.Share * query.MeanShards / outcome.Routes.MeanShards
		fmt.Printf("%s: %.0f%% of the queries, %.0f%% of the requests to shards\n", query.Shape, 100*query.Share, 100*load)
	}
	check(report.Show(report.Queries(outcome)))
}

// The rare query makes about half of the requests that the shards receive.

const exercise = "In mix, go from 4 shards to 8. What share of the requests do the receipts make now?"

func main() {
	fmt.Println(question)
	for _, step := range []func(){routes, explain, mix} {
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
