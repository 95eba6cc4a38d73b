// A first program: shard a collection, fill it, and see where the data and a query go.
package main

import (
	"fmt"
	"log"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
)

func main() {
	c := must(cluster.New(cluster.Options{Shards: 3, ChunkSize: 16 << 10}))
	orders := must(c.ShardCollection("shop.orders", shardkey.MustParse(`{invoice: 1}`)))
	for i := range 10_000 {
		must(orders.InsertOne(bson.M{"invoice": i}))
	}
	if err := c.Settle(); err != nil { // lets the balancer run, in virtual time
		log.Fatal(err)
	}
	fmt.Println(orders.Distribution())
	fmt.Println(must(orders.Find(bson.M{"invoice": 9000})).Route)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
