// Lesson 12: testing your own application
//
// A query that leaves out the shard key gives the right answer, so ordinary tests pass. It hurts
// only in production. Package `clustertest` gives your tests a client of MongoDB's official driver
// with a simulated cluster behind it, and assertions about what your code did to that cluster.
package main

import (
	"context"
	"fmt"
	"log"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/clustertest"
	"github.com/shardarium/shardarium/shardkey"
)

const question = "Can a unit test catch a query that would reach every shard?"

// ## The application, and an ordinary test
//
// `orderTotal` is the code under test. It knows only the driver.

func orderTotal(orders *mongo.Collection, number int) (int, error) {
	var order struct{ Total int }
	err := orders.FindOne(context.Background(), bson.M{"number": number}).Decode(&order)
	return order.Total, err
}

// `newShop` sets a test up. It shards the collection as production does, by customer, and inserts
// through the driver. No server is started, and no port is opened.

func newShop(t clustertest.TB) (*mongo.Collection, *cluster.Cluster) {
	client, c := clustertest.New(t, cluster.Options{Shards: 3})
	must(c.ShardCollection("shop.orders", shardkey.MustParse(`{customer: "hashed"}`)))
	orders := client.Database("shop").Collection("orders")
	must(orders.InsertOne(context.Background(), bson.M{"customer": "ada", "number": 7, "total": 120}))
	return orders, c
}

// In your own tests, `t` is the `*testing.T` that `go test` hands you. A lesson has none, so this
// small stand-in prints the failures and the verdict.

type test struct {
	failed   bool
	cleanups []func()
}

func (t *test) Helper() {}

func (t *test) Cleanup(f func()) { t.cleanups = append(t.cleanups, f) }

func (t *test) Fatalf(format string, args ...any) { log.Fatalf(format, args...) }

func (t *test) Errorf(format string, args ...any) {
	t.failed = true
	fmt.Printf(format+"\n", args...)
}

func run(name string, body func(t *test)) {
	t := &test{}
	body(t)
	for i := len(t.cleanups) - 1; i >= 0; i-- {
		t.cleanups[i]()
	}
	if t.failed {
		fmt.Println("FAIL:", name)
	} else {
		fmt.Println("PASS:", name)
	}
}

func ordinary() {
	run("the total is right", func(t *test) {
		orders, _ := newShop(t)
		if total := must(orderTotal(orders, 7)); total != 120 {
			t.Errorf("the total is %d, want 120", total)
		}
	})
}

// It passes, as it would against a single server.
//
// ## Assert on the route
//
// `AssertTargeted` runs a block, and fails if any operation in it was scatter-gather.

func scatters() {
	run("the look-up is targeted (meant to fail)", func(t *test) {
		orders, c := newShop(t)
		clustertest.AssertTargeted(t, c, func() { must(orderTotal(orders, 7)) })
	})
}

// One document was enough to catch it. The failure names the filter, and the shard key that it leaves out.
//
// ## Mend the query
//
// The page that shows an order knows whose it is, so it can pass the customer too.

func customerOrderTotal(orders *mongo.Collection, customer string, number int) (int, error) {
	var order struct{ Total int }
	err := orders.FindOne(context.Background(), bson.M{"customer": customer, "number": number}).Decode(&order)
	return order.Total, err
}

func mended() {
	run("the look-up reaches one shard", func(t *test) {
		orders, c := newShop(t)
		clustertest.AssertSingleShard(t, c, func() {
			fmt.Println("total:", must(customerOrderTotal(orders, "ada", 7)))
		})
	})
}

// The total is the same, and one shard was asked. For tests that split chunks and stop shards
// at random while your code runs, go on to [property-test](../property-test).

const exercise = `In newShop, shard on {number: "hashed"}. Which tests pass now? ` +
	"Then copy newShop into a _test.go file of your own project, and give it your collection and key."

func main() {
	fmt.Println(question)
	for _, step := range []func(){ordinary, scatters, mended} {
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
