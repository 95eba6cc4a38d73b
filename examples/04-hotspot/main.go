// Lesson 4: the rising-key hotspot
//
// Invoice numbers look like a fine shard key: every invoice has one, and no two are the same.
// But each is higher than the last, as timestamps and ObjectIds are too.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

const question = "Why does one shard take all my inserts?"

// ## Watch the inserts
//
// `issueInvoices` inserts five invoices a second for an hour, with the balancer at work. The hour
// is virtual, and passes at once.

func issueInvoices(key string, shards int) (*cluster.Collection, *workload.History) {
	c := must(cluster.New(cluster.Options{Shards: shards, ChunkSize: 16 << 10}))
	invoices := must(c.ShardCollection("shop.invoices", shardkey.MustParse(key)))
	billing := workload.New(workload.Field("number", workload.Counter(1)))
	billing.Rate = 5
	return invoices, must(workload.Run(context.Background(), invoices, billing, time.Hour))
}

func rising() {
	invoices, history := issueInvoices(`{number: 1}`, 4)
	chunks := invoices.Chunks()
	last := chunks[len(chunks)-1]
	fmt.Println("the last chunk is", last.Range, "on", last.Shard)
	fmt.Println(invoices.Distribution())
	check(report.Show(report.HeatMap(history), report.Series(history, report.Inserts)))
}

// The `data` column looks healthy. The `inserts` column does not: one shard took all 18,000.
// A new number is above all the others, so it always falls in the last chunk, the one that runs to
// `MaxKey`. In the heat map that is the diagonal: at any moment, one narrow range takes every write.
// This is a *hotspot*. (The `orphans` are copies that migrations left behind; lesson 10 has those.)
//
// ## More shards do not help

func moreShards() {
	for _, shards := range []int{2, 4, 8} {
		invoices, _ := issueInvoices(`{number: 1}`, shards)
		spread := invoices.Distribution()
		var inserts []int64
		for _, shard := range spread.Shards {
			inserts = append(inserts, shard.Inserts)
		}
		fmt.Printf("%d shards: inserts %v, documents migrated %d\n", shards, inserts, spread.Migrated.Documents)
	}
}

// They even add to the busy shard's work. It takes every insert as before, and then has more
// documents to copy to the others.
//
// ## Hash the number

func hashed() {
	invoices, history := issueInvoices(`{number: "hashed"}`, 4)
	fmt.Println(invoices.Distribution())
	fmt.Println("documents migrated:", invoices.Distribution().Migrated.Documents)
	check(report.Show(report.HeatMap(history), report.Series(history, report.Inserts)))
}

// Each shard takes about a quarter of the inserts, all the time, and nothing has to be moved.
// Lesson 3 showed the price: a query for a range of numbers now asks every shard.

const exercise = "In issueInvoices, add Version: cluster.MongoDB50 to the options. Now every shard gets inserts. " +
	"Look at the pictures: is the hotspot gone, or does it only move?"

func main() {
	fmt.Println(question)
	for _, step := range []func(){rising, moreShards, hashed} {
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
