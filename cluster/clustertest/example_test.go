package clustertest_test

import (
	"fmt"
	"log"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/clustertest"
	"github.com/shardarium/shardarium/shardkey"
)

// printer stands in for the test's *testing.T.
type printer struct{}

func (printer) Helper()                           {}
func (printer) Errorf(format string, args ...any) { fmt.Printf(format+"\n", args...) }

func ExampleAssertTargeted() {
	c, err := cluster.New(cluster.Options{})
	if err != nil {
		log.Fatal(err)
	}
	orders, err := c.ShardCollection("shop.orders", shardkey.MustParse(`{user: 1}`))
	if err != nil {
		log.Fatal(err)
	}
	clustertest.AssertTargeted(printer{}, c, func() {
		for _, filter := range []bson.M{{"user": 7}, {"status": "open"}} {
			if _, err := orders.Find(filter); err != nil {
				log.Fatal(err)
			}
		}
	})
	// Output:
	// scatter-gather: these go to every shard that holds their collection:
	//   find {status: "open"} on shop.orders does not narrow the shard key {user: 1}
}
