package wire_test

import (
	"context"
	"fmt"
	"log"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/wire"
	"github.com/shardarium/shardarium/shardkey"
)

// The official driver talks to a cluster in the same process.
func Example() {
	c, err := cluster.New(cluster.Options{Shards: 2})
	if err != nil {
		log.Fatal(err)
	}
	orders, err := c.ShardCollection("shop.orders", shardkey.MustParse(`{user: "hashed"}`))
	if err != nil {
		log.Fatal(err)
	}
	server := wire.NewServer(c)
	defer server.Close()

	ctx := context.Background()
	client, err := mongo.Connect(options.Client().SetDialer(server))
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = client.Disconnect(ctx) }()
	if _, err := client.Database("shop").Collection("orders").InsertOne(ctx, bson.M{"user": 7}); err != nil {
		log.Fatal(err)
	}

	found, err := orders.Find(bson.M{"user": 7})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(found.Docs), found.Route.Kind)
	// Output: 1 single-shard
}
