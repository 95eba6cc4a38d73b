package cluster_test

import (
	"fmt"
	"log"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	c := must(cluster.New(cluster.Options{Shards: 2, ChunkSize: 8 << 10}))
	orders := must(c.ShardCollection("shop.orders", shardkey.MustParse(`{invoice: 1}`)))
	for i := range 1000 {
		must(orders.InsertOne(bson.M{"invoice": i}))
	}
	if err := c.Settle(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(must(orders.Find(bson.M{"invoice": 7})).Route)
	fmt.Println(c.Status())
	// Output:
	// single-shard: shard1 (index invoice_1, keys 1, documents 1); stale routing table, refreshes: 1
	// MongoDB 8.0 at 2025-01-01 00:15:10, chunk size 8 KB
	// config server: 3 of 3 members up, member 0 is primary
	// shards
	//   shard0: 3 of 3 members up, member 0 is primary
	//   shard1: 3 of 3 members up, member 0 is primary
	// balancer: on; auto-split off; auto-merge on
	//   failed rounds in the last 5: 0
	//   migrations in the last 24 hours: 1 succeeded
	// databases
	//   shop: primary shard shard0
	// shop.orders: sharded on {invoice: 1}
	//   shard   documents  data      share   chunks  inserts  reads  orphans
	//   shard0  767        26.22 KB  76.7%   1       1000     0      0
	//   shard1  233        7.964 KB  23.3%   1       0        1      0
	//   total   1000       34.18 KB  100.0%  2       1000     1      0
	//   chunk [{invoice: MinKey}, {invoice: 233}) on shard1 at 2|0
	//   chunk [{invoice: 233}, {invoice: MaxKey}) on shard0 at 2|1
	//   balancer: shard0 has 18.25 KB more than shard1, and the balancer waits for a gap of 24 KB (three chunk sizes)
}

func ExampleCluster_StartMoveChunk() {
	c := must(cluster.New(cluster.Options{Shards: 2}))
	orders := must(c.ShardCollection("shop.orders", shardkey.MustParse(`{invoice: 1}`)))
	migration := must(c.StartMoveChunk("shop.orders", bson.M{"invoice": 0}, "shard1"))
	for i := range 4 {
		written := must(orders.InsertOne(bson.M{"invoice": i}))
		fmt.Printf("%s: the insert goes to %s\n", migration.Status().Phase, written.Route.Shards[0])
		must(migration.Step())
	}
	fmt.Println(must(orders.Find(nil)).Route)
	// Output:
	// cloning: the insert goes to shard0
	// catching up: the insert goes to shard0
	// committing: the insert goes to shard0
	// deleting the range: the insert goes to shard1
	// single-shard: shard1 (collection scan, documents 4)
}

func ExampleCluster_StartTransaction() {
	c, _ := cluster.New(cluster.Options{Shards: 2})
	accounts, _ := c.ShardCollection("bank.accounts", shardkey.MustParse(`{name: 1}`))
	_ = c.SplitAt("bank.accounts", bson.M{"name": "m"})
	_ = c.MoveChunk("bank.accounts", bson.M{"name": "m"}, "shard1")
	_, _ = accounts.InsertMany([]bson.M{{"name": "ann", "cash": 100}, {"name": "zoe", "cash": 100}})

	tx := c.StartTransaction()
	_, _ = accounts.In(tx).UpdateOne(bson.M{"name": "ann"}, bson.M{"$inc": bson.M{"cash": -30}})
	_, _ = accounts.In(tx).UpdateOne(bson.M{"name": "zoe"}, bson.M{"$inc": bson.M{"cash": 30}})
	fmt.Println(tx.Commit())
	// Output: transaction 1 committed (twoPhaseCommit): reached [shard0 shard1], wrote [shard0 shard1] <nil>
}
