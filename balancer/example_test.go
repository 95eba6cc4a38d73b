package balancer_test

import (
	"fmt"
	"log"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/shardkey"
)

func Example() {
	key := shardkey.MustParse("{k: 1}")
	table, err := chunk.NewTable(key, []chunk.Chunk{{Range: chunk.Range{Min: key.Min(), Max: key.Max()}, Shard: "shard0"}})
	if err != nil {
		log.Fatal(err)
	}
	snapshot := balancer.Snapshot{
		Table:     table,
		Shards:    []balancer.Shard{{Name: "shard0", Bytes: 300 << 20}, {Name: "shard1"}},
		ChunkSize: 128 << 20,
	}
	fmt.Println(balancer.BySize(snapshot).Stays[0])

	snapshot.Shards[0].Bytes = 400 << 20
	fmt.Println(balancer.BySize(snapshot).Moves[0])
	// Output:
	// shard0 has 300 MB more than shard1, and the balancer waits for a gap of 384 MB (three chunk sizes)
	// move [{k: MinKey}, {k: MaxKey}) from shard0 to shard1, to even out the shards
}
