// A first program: shard a collection, fill it, and see where the data and a query go.
package main

import (
	"fmt"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
	"go.mongodb.org/mongo-driver/v2/bson"
)

func main() {
	c := must(cluster.New(cluster.Options{Shards: 3, ChunkSize: 16 << 10}))
	orders := must(c.ShardCollection("shop.orders", shardkey.MustParse(`{invoice: 1}`)))
	for i := range 10_000 {
		must(orders.InsertOne(bson.M{"invoice": i}))
	}
	fmt.Println("settled:", c.Settle() == nil) // the balancer runs, in virtual time
	fmt.Println(orders.Distribution())
	route := must(orders.Find(bson.M{"invoice": 9000})).Route
	fmt.Println(route.Kind, route.Shards)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
