// Lesson 3: hashed keys
//
// The key `{age: "hashed"}` lines documents up by a hash of the age: a 64-bit number that looks
// random, but is always the same for the same value. Chunks are then ranges of hashes.
package main

import (
	"fmt"
	"log"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/hash"
	"github.com/shardarium/shardarium/shardkey"
)

const question = "What do I gain, and what do I lose, by hashing the key?"

// ## Neighbours are scattered
//
// We insert 100 people of each age from 0 to 80, and follow three ages in a row. The hashes are
// the ones that MongoDB computes.

func newPeople() *cluster.Collection {
	c := must(cluster.New(cluster.Options{Shards: 4}))
	people := must(c.ShardCollection("town.people", shardkey.MustParse(`{age: "hashed"}`)))
	for i := range 8100 {
		must(people.InsertOne(bson.M{"age": i % 81}))
	}
	return people
}

func scattered() {
	people := newPeople()
	for _, age := range []int{25, 26, 27} {
		route := must(people.Target(bson.M{"age": age}))
		fmt.Printf("%d hashes to %20d, on %v\n", age, must(hash.Value(age)), route.Shards)
	}
	fmt.Println("migrations:", people.Distribution().Migrations)
	check(report.Show(report.KeySpace(people), report.Shards(people)))
}

// Neighbouring ages get unrelated hashes. 25 and 26 are on different shards, and 26 and 27 share
// one only by chance. That is the gain: all four shards have data, and no migration was needed.
// MongoDB knows the range of hashes in advance, so it deals out the chunks while the collection
// is still empty. The shares are rough because there are only 81 ages to scatter.
//
// ## Ranges go everywhere
//
// The router can hash a value that you name. It cannot hash "everything from 25 to 26".

func queries() {
	people := newPeople()
	ask := func(words string, age any) {
		found := must(people.Find(bson.M{"age": age}))
		fmt.Printf("%-14s %d people, from %v\n", words, len(found.Docs), found.Route.Shards)
	}
	ask("exactly 25:", 25)
	ask("25 or 26:", bson.M{"$in": bson.A{25, 26}})
	ask("from 25 to 26:", bson.M{"$gte": 25, "$lte": 26})
}

// That is the loss. The last two queries find the same 200 people, but the range asks all four shards.
//
// ## Why 2.2 and 2.9 collide
//
// Before it hashes a number, MongoDB drops the fraction.

func fractions() {
	for _, n := range []any{2, 2.2, 2.9, 3} {
		fmt.Printf("%-3v hashes to %20d\n", n, must(hash.Value(n)))
	}

	c := must(cluster.New(cluster.Options{Shards: 4}))
	scores := must(c.ShardCollection("game.scores", shardkey.MustParse(`{score: "hashed"}`)))
	for i := range 1000 {
		must(scores.InsertOne(bson.M{"score": float64(i) / 1000}))
	}
	fmt.Println("documents with a score of 0.5:", must(scores.CountDocuments(bson.M{"score": 0.5})))
	check(report.Show(report.Shards(scores).Titled("1,000 different scores from 0 to 0.999")))
}

// 2, 2.2 and 2.9 have one hash. Queries still tell such values apart, as the count of 1 shows,
// but the shard key cannot: a thousand different scores below 1 all land on one shard.

const exercise = "In fractions, store each score as a whole number of thousandths. Where do the documents go now?"

func main() {
	fmt.Println(question)
	for _, step := range []func(){scattered, queries, fractions} {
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
