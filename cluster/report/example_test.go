package report_test

import (
	"log"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/shardkey"
)

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	c, err := cluster.New(cluster.Options{Shards: 2})
	check(err)
	people, err := c.ShardCollection("town.people", shardkey.MustParse("{age: 1}"))
	check(err)
	for age := range 80 {
		_, err = people.InsertOne(bson.M{"age": age})
		check(err)
	}
	check(c.SplitAt("town.people", bson.M{"age": 20}))
	check(c.MoveChunk("town.people", bson.M{"age": 20}, "shard1"))

	check(report.Show(report.KeySpace(people), report.Shards(people)))
	// Output:
	// 2 chunks of town.people, by {age: 1}
	//   shard0  ████████████████············································
	//   shard1  ················████████████████████████████████████████████
	//           MinKey                                                MaxKey
	// Data of town.people on each shard
	//   shard0  ████████                  620 B in 1 chunk
	//   shard1  ████████████████████████  1.816 KB in 1 chunk
}
