package router_test

import (
	"fmt"
	"log"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
	"github.com/shardarium/shardarium/shardkey"
)

// ages is a table on {age: 1, name: 1}, cut at the ages 20 and 40 over three shards.
func ages() *chunk.Table {
	key := shardkey.MustParse(`{age: 1, name: 1}`)
	twenty, _ := key.PrefixBound(bson.M{"age": 20})
	forty, _ := key.PrefixBound(bson.M{"age": 40})
	table, err := chunk.NewTable(key, []chunk.Chunk{
		{Range: chunk.Range{Min: key.Min(), Max: twenty}, Shard: "young"},
		{Range: chunk.Range{Min: twenty, Max: forty}, Shard: "middle"},
		{Range: chunk.Range{Min: forty, Max: key.Max()}, Shard: "old"},
	})
	if err != nil {
		log.Fatal(err)
	}
	return table
}

func ExampleTarget() {
	for _, filter := range []bson.M{{"age": 25}, {"age": bson.M{"$gt": 25}}, {"name": "Ann"}} {
		route, err := router.Target(ages(), filter)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(route)
	}
	// Output:
	// single-shard: middle
	// multi-shard: middle, old
	// scatter-gather: middle, old, young
}

func TestKindTellsAWideRangeFromNoRange(t *testing.T) {
	for text, want := range map[string]router.Kind{
		`{age: 25, name: "Ann"}`:     router.SingleShard,
		`{age: {$gt: 30, $lt: 10}}`:  router.SingleShard,
		`{age: {$gt: 1, $lt: 99}}`:   router.MultiShard,
		`{age: {$ne: 25}}`:           router.ScatterGather,
		`{$or: [{age: 25}, {v: 1}]}`: router.ScatterGather,
		`{}`:                         router.ScatterGather,
	} {
		filter, err := rawbson.ParseShell(text)
		require.NoError(t, err)
		route, err := router.Target(ages(), filter)
		require.NoError(t, err)
		assert.Equal(t, want, route.Kind, text)
		assert.Equal(t, want == router.ScatterGather, route.Untargeted, text)
	}
}

func TestTargetNeedsATable(t *testing.T) {
	_, err := router.Target(nil, bson.D{})
	require.ErrorContains(t, err, "only a sharded collection")
}
