// Lesson 8: zones
//
// The balancer puts a chunk wherever there is room. A *zone* restricts it: you give a name to some
// shards and to a range of the shard key, and that range is kept on those shards.
package main

import (
	"fmt"
	"log"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/shardkey"
)

const question = "How do I keep European users' data in Europe?"

// ## Without zones
//
// Say that shard0 and shard1 stand in Frankfurt, and shard2 and shard3 in Virginia. The key begins
// with the region, because a zone is a range of the key. We have 6,000 users in each region.

func newUsers() (*cluster.Cluster, *cluster.Collection) {
	c := must(cluster.New(cluster.Options{Shards: 4, ChunkSize: 16 << 10}))
	users := must(c.ShardCollection("app.users", shardkey.MustParse(`{region: 1, userId: 1}`)))
	signUp(users, "EU", 6000)
	signUp(users, "US", 6000)
	check(c.Settle())
	return c, users
}

func signUp(users *cluster.Collection, region string, count int) {
	for id := range count {
		must(users.InsertOne(bson.M{"region": region, "userId": id}))
	}
}

func printHomes(users *cluster.Collection, regions ...string) {
	for _, region := range regions {
		fmt.Print(region, " users:")
		for _, work := range must(users.Find(bson.M{"region": region})).Route.Work {
			if work.Returned > 0 {
				fmt.Printf("  %d on %s", work.Returned, work.Shard)
			}
		}
		fmt.Println()
	}
}

func withoutZones() {
	_, users := newUsers()
	printHomes(users, "EU", "US")
	check(report.Show(report.KeySpace(users)))
}

// The balancer knows nothing of geography, and Europeans have ended up in Virginia.
//
// ## With zones
//
// Each zone's range runs from the lowest possible `userId` of its region to the highest.

func addZone(c *cluster.Cluster, region string, shards ...cluster.ShardID) {
	for _, shard := range shards {
		check(c.AddShardToZone(shard, region))
	}
	from := bson.M{"region": region, "userId": bson.MinKey{}}
	to := bson.M{"region": region, "userId": bson.MaxKey{}}
	check(c.UpdateZoneKeyRange("app.users", from, to, region))
}

func withZones() {
	c, users := newUsers()
	addZone(c, "EU", "shard0", "shard1")
	addZone(c, "US", "shard2", "shard3")
	fmt.Println("just after the zones are set")
	printHomes(users, "EU", "US")

	check(c.Settle())
	fmt.Println("once the balancer has run")
	printHomes(users, "EU", "US")
	check(report.Show(report.KeySpace(users)))
}

// Setting a zone moves nothing by itself. The balancer does that afterwards, and then each region
// is on its own two shards. If the data must never be abroad, set the zones before you load it.
// The slivers at the picture's ends are empty chunks that lie outside both zones.
//
// ## What no zone covers
//
// Now 6,000 users sign up from Switzerland, and the application stores their region as "CH".

func outside() {
	c, users := newUsers()
	addZone(c, "EU", "shard0", "shard1")
	addZone(c, "US", "shard2", "shard3")
	signUp(users, "CH", 6000)
	check(c.Settle())
	printHomes(users, "CH", "EU", "US")
	check(report.Show(report.KeySpace(users)))
}

// A zone keeps its range in; it does not keep others out. A key outside every zone may go to any
// shard, and some of the Swiss are in Virginia.

const exercise = `In outside, add addZone(c, "CH", "shard1") before the Swiss sign up. A shard may be in several zones. ` +
	"Where do they go, and what does that do to the balance?"

func main() {
	fmt.Println(question)
	for _, step := range []func(){withoutZones, withZones, outside} {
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
