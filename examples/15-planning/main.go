// Lesson 15: planning a change
//
// A cluster that is in use cannot be experimented on. But the balancer looks only at the config database and at
// each shard's sizes, and a *snapshot* of those is small. We ask one why the data is uneven, and try a change on it.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/cluster/snapshot"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

const question = "What will adding or removing a shard move, and will it ever finish?"

// ## Why is it uneven?
//
// A simulated cluster stands in for yours, and `snapshot.Take` for `mongodump --db config`. Someone stopped the
// balancer for a backup and never started it again. A third of the orders have arrived since.

func newCluster() (*cluster.Cluster, *cluster.Collection) {
	c := must(cluster.New(cluster.Options{Shards: 3, ChunkSize: 16 << 10, MigrationRate: 4 << 10}))
	orders := must(c.ShardCollection("shop.orders", shardkey.MustParse(`{_id: 1}`)))
	shop := workload.New(workload.Field("customer", workload.Uniform(1, 100_000)))
	docs := must(shop.Documents(30_000))
	must(orders.InsertMany(docs[:20_000]))
	check(c.Settle())
	check(c.StopBalancer())
	must(orders.InsertMany(docs[20_000:]))
	return c, orders
}

func inspecting() {
	c, orders := newCluster()
	for _, cause := range snapshot.Take(c).Inspect().Causes {
		fmt.Println(cause.Text, cause.Cure, cause.Command)
	}
	check(report.Show(report.Shards(orders)))
}

// The key rises, so the new orders all went to one shard, and nothing has moved them. Each cause comes with the
// command that cures it.
//
// ## Trying a change first
//
// `Plan` restores the snapshot into a cluster of its own, makes the change there, and runs the balancer until it
// rests. We plan to add two shards and start the balancer. Then we do it, and compare.

func planning() {
	c, orders := newCluster()
	forecast := must(snapshot.Take(c).Plan(context.Background(), snapshot.Change{AddShards: 2, StartBalancer: true}))
	fmt.Println(forecast.Conclusion)

	must(c.AddShard())
	must(c.AddShard())
	check(c.StartBalancer())
	check(c.Settle())
	for i, shard := range orders.Distribution().Shards {
		planned := forecast.Shards[i]
		fmt.Printf("%s had %3d KB; planned %3d KB, at the peak %3d KB; it has %3d KB\n",
			shard.Name, planned.Before>>10, planned.After>>10, planned.Peak>>10, shard.Bytes>>10)
	}
	check(report.Show(report.Shards(orders)))
}

// The plan had no documents, and is right. Real documents differ in size, and MongoDB chooses among equal shards
// at random, so a plan also gives a range. The *peak* counts orphans. A donor keeps what it gave away for
// 15 minutes, so new shards free no disk at first.
//
// ## A change that never finishes
//
// Now we plan to remove shard0, with the balancer left as it is.

func stuck() {
	c, _ := newCluster()
	change := snapshot.Change{RemoveShards: []cluster.ShardID{"shard0"}}
	forecast := must(snapshot.Take(c).Plan(context.Background(), change))
	fmt.Println("finishes:", forecast.Finishes)
	for _, obstacle := range forecast.Obstacles {
		fmt.Printf("  %s\n    %s\n", obstacle.Text, obstacle.Command)
	}
}

// MongoDB would accept this `removeShard`, and answer "ongoing" for ever. On a real cluster, the same three steps are
// `mongodump --db config`, `shardarium inspect` and `shardarium plan`.

const exercise = "In stuck, add StartBalancer: true to the change. Which obstacle is left, and how much moves?"

func main() {
	fmt.Println(question)
	for _, step := range []func(){inspecting, planning, stuck} {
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
