// Lesson 1: the parts of a cluster
//
// When a collection outgrows one server, MongoDB can spread it over several. Each of those is a
// shard. A config server records which shard has which documents, and a router (mongos) uses
// that record to pass each of your queries on. Your application talks only to the router.
package main

import (
	"fmt"
	"log"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/shardkey"
)

const question = "What is a sharded cluster made of, and where do my documents go?"

// ## Shards alone spread nothing
//
// Here is a cluster of three shards, and 10,000 users to put in it. Real clusters deal in chunks
// of 128 MB. These lessons use a few kilobytes, so that a little data behaves like a lot.
// `Settle` lets time pass until the cluster has nothing left to do.

func newUsers() (*cluster.Cluster, *cluster.Collection) {
	c := must(cluster.New(cluster.Options{Shards: 3, ChunkSize: 16 << 10}))
	users := c.Collection("shop.users")
	for id := range 10_000 {
		must(users.InsertOne(bson.M{"userId": id}))
	}
	return c, users
}

func unsharded() {
	c, users := newUsers()
	check(c.Settle())
	fmt.Println("primary shard of shop:", c.Databases()[0].Primary)
	check(report.Show(report.Shards(users)))
}

// Two shards are empty. Every database has a *primary shard*, and a collection stays there
// until you shard it.
//
// ## Shard the collection
//
// To do that, you name a *shard key*: the field that decides where a document lives. It needs
// an index. MongoDB then cuts the key's values into ranges, called *chunks*, and a background job,
// the *balancer*, moves chunks from full shards to empty ones.

func newShardedUsers() (*cluster.Cluster, *cluster.Collection) {
	c, users := newUsers()
	key := shardkey.MustParse(`{userId: 1}`)
	must(users.CreateIndex(key))
	must(c.ShardCollection("shop.users", key))
	check(c.Settle())
	return c, users
}

func sharded() {
	_, users := newShardedUsers()
	for _, id := range []int{7, 9000} {
		found := must(users.Find(bson.M{"userId": id}))
		fmt.Printf("the router looks for user %d on %v\n", id, found.Route.Shards)
	}
	check(report.Show(report.KeySpace(users), report.Shards(users)))
}

// Now every shard has some users. The queries named no shard: the router looked each `userId`
// up in the list of chunks, and asked only the shard that owns it.
//
// ## Read the status
//
// `Status` tells what `sh.status()` does in MongoDB's shell.

func status() {
	c, _ := newShardedUsers()
	fmt.Println(c.Status())
}

// From the top:
//
//   - The config server and each shard have three members. Each is a *replica set*: servers with
//     copies of the same data, one of which, the primary, takes the writes.
//   - The balancer is on, and has made some *migrations*: moves of a chunk between shards.
//   - The `inserts` column shows that all 10,000 users arrived on shard0. The others got theirs
//     by migration.
//   - The `chunk` lines are the config server's record: a range of keys, its shard, and a version.
//   - The last line says why the balancer has stopped, though the shards are not quite equal.

const exercise = "In newUsers, raise ChunkSize to 1 << 20, which is 1 MB. How many shards hold users now? " +
	"The last line of the status says why."

func main() {
	fmt.Println(question)
	for _, step := range []func(){unsharded, sharded, status} {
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
