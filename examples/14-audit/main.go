// Lesson 14: auditing an application
//
// An application that works on one server may break, or slow down, on the day that its collections are sharded.
// An audit watches the operations that it sends, and says which will, and why. `shardarium audit` does this for
// a test suite in any language. Here the same audit runs inside the program.
package main

import (
	"fmt"
	"log"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/audit"
	"github.com/shardarium/shardarium/cluster/clusterfile"
)

const question = "What will sharding do to the application that I have?"

// ## The plan
//
// A cluster file says how production will be sharded. Its keys are standing rules: the collection is
// sharded whenever the application creates it.

const plan = `
mongodb: "7.0"
shards: 3
collections:
  shop.orders: '{customer: 1}'
`

// `audited` runs an application on such a cluster, and prints the report.

func audited(application func(orders *cluster.Collection)) {
	file := must(clusterfile.Parse([]byte(plan)))
	c := must(file.NewCluster(cluster.Options{}))
	watching := must(audit.Start(c, audit.Options{File: file}))
	application(c.Collection("shop.orders"))
	fmt.Print(watching.Report())
}

// ## Everything passes
//
// This application stores an order, pays it, and looks it up by its number. No call fails, and each
// reaches one shard, since the one document lies in the one chunk.

func byNumber() {
	audited(func(orders *cluster.Collection) {
		must(orders.InsertOne(bson.M{"customer": "ada", "number": 7}))
		must(orders.UpdateOne(bson.M{"number": 7}, bson.M{"$set": bson.M{"paid": true}}))
		must(orders.Find(bson.M{"number": 7}))
	})
}

// The audit is not fooled by so little data. It judges by the key, as if every customer lay on a shard
// of their own. Then a filter on `number` alone must ask every shard, and MongoDB 7.0 refuses to
// update one document that way.
//
// ## The cure
//
// Both findings name the field that the filter lacks.

func byCustomer() {
	audited(func(orders *cluster.Collection) {
		order := bson.M{"customer": "ada", "number": 7}
		must(orders.InsertOne(order))
		must(orders.UpdateOne(order, bson.M{"$set": bson.M{"paid": true}}))
		must(orders.Find(order))
	})
}

// The folder `examples/shop` has a larger service with six mistakes of different kinds, and
// `docs/audit.md` shows how to make the audit a gate in CI.

const exercise = "Change the plan's version to 8.0. The first application's update no longer fails. What does it cost instead?"

func main() {
	fmt.Println(question)
	for _, step := range []func(){byNumber, byCustomer} {
		fmt.Println()
		step()
	}
	fmt.Println("\nTry this:", exercise)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
