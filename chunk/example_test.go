package chunk_test

import (
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/shardkey"
)

func Example() {
	byAge := shardkey.MustParse("{age: 1}")
	age := func(n int) shardkey.Key { return must(byAge.Bound(bson.M{"age": n})) }

	whole := chunk.Range{Min: byAge.Min(), Max: byAge.Max()}
	table := must(chunk.NewTable(byAge, []chunk.Chunk{{Range: whole, Shard: "shard0"}}))
	pieces := must(table.Split(age(20), age(40)))
	must(table.Move(pieces[1].Range, "shard1", time.Time{}))

	for c := range table.All() {
		fmt.Println(c)
	}
	fmt.Println("age 25 is on", table.Find(age(25)).Shard)
	// Output:
	// [{age: MinKey}, {age: 20}) on shard0 at 2|1
	// [{age: 20}, {age: 40}) on shard1 at 2|0
	// [{age: 40}, {age: MaxKey}) on shard0 at 1|3
	// age 25 is on shard1
}
