// Lesson 9: the balancer
//
// The balancer compares the shards, and moves chunks from the fullest to the emptiest. What it
// compares has changed: MongoDB 5.0, which most books describe, counts chunks, and 8.0 counts bytes.
package main

import (
	"fmt"
	"log"
	"time"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

const question = "When does the balancer move data, and when does it stop?"

// ## 5.0 beside 8.0
//
// We give both versions the same 12,000 orders, then let the balancer finish and ask why it stopped.

func newOrders(version cluster.Version) (*cluster.Cluster, *cluster.Collection) {
	c := must(cluster.New(cluster.Options{Shards: 3, ChunkSize: 16 << 10, Version: version}))
	orders := must(c.ShardCollection("shop.orders", shardkey.MustParse(`{customer: 1}`)))
	shop := workload.New(workload.Field("customer", workload.Uniform(1, 100_000)))
	must(orders.InsertMany(must(shop.Documents(12_000))))
	return c, orders
}

func printWhyItRests(c *cluster.Cluster) {
	for _, reason := range must(c.BalancerCollectionStatus("shop.orders")).Stays {
		fmt.Println("  it rests because", reason)
	}
}

func versions() {
	var pictures []report.Picture
	for _, version := range []cluster.Version{cluster.MongoDB50, cluster.MongoDB80} {
		c, orders := newOrders(version)
		fmt.Printf("MongoDB %s\n  chunks before the balancer runs: %d\n", version, len(orders.Chunks()))
		check(c.Settle())
		fmt.Printf("  chunks after %d migrations: %d\n", orders.Distribution().Migrations, len(orders.Chunks()))
		printWhyItRests(c)
		pictures = append(pictures, report.Shards(orders).Titled("MongoDB "+string(version)))
	}
	check(report.Show(pictures...))
}

// 5.0 splits chunks as the inserts fill them, and then deals them out until the counts are level.
// Chunks differ in size, so the bytes are not. 8.0 leaves one big chunk, cuts off only the pieces that
// it moves, and stops once the gap in bytes is under three chunk sizes. One shard has 1 chunk and the
// others have 8, and that is balanced: on 8.0, do not judge by counting chunks.
//
// ## Adding a shard
//
// A new shard starts empty. We add one, and look once a second.

func adding() {
	c, orders := newOrders(cluster.MongoDB80)
	check(c.Settle())
	recorder := workload.Record(orders)
	must(c.AddShard())
	for seconds := range 9 {
		fmt.Printf("after %d s:", seconds)
		for _, shard := range orders.Distribution().Shards {
			fmt.Printf("  %s %4d", shard.Name, shard.Documents)
		}
		fmt.Println()
		c.Advance(time.Second)
		recorder.Mark()
	}
	printWhyItRests(c)
	check(report.Show(report.Series(recorder.History(), report.Data)))
}

// The new shard fills one chunk at a time, and each of the old ones gives some. It ends with less
// than they have, because the balancer again stops when the gap is small enough.
//
// ## Draining a shard
//
// `RemoveShard` starts a *drain*: the balancer moves the shard's chunks away. Call it again to see
// how far that has come.

func draining() {
	c, orders := newOrders(cluster.MongoDB80)
	check(c.Settle())
	remove := func() {
		drain := must(c.RemoveShard("shard0"))
		fmt.Printf("%-9s chunks left: %d, primary shard of: %v\n", drain.State, drain.Chunks, drain.Databases)
	}
	remove()
	check(c.Settle())
	remove()
	check(c.MovePrimary("shop", "shard1"))
	remove()
	fmt.Println("orders:", must(orders.CountDocuments(nil)))
	check(report.Show(report.Shards(orders)))
}

// With no chunks left, the drain is still not done: shard0 is the primary shard of `shop`, and the
// balancer does not change that. After `MovePrimary` the shard goes, and all 12,000 orders remain.

const exercise = "In newOrders, insert 1,000 orders, not 12,000. Which version still spreads them, and what reason does the other give?"

func main() {
	fmt.Println(question)
	for _, step := range []func(){versions, adding, draining} {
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
