// Lesson 2: ranged keys and chunks
//
// The shard key `{age: 1}` lines documents up by age. A chunk is one stretch of that line, and
// lives on one shard. Age is a poor key for a real collection, but an easy one to picture.
package main

import (
	"fmt"
	"log"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/shardkey"
)

const question = "Which shard holds the people who are 20?"

// ## Every value has one owner
//
// Take 100 people of each age from 0 to 80. We stop the balancer and lay the chunks out by hand:
// cut the line at 20, 40 and 60, and give each shard one piece.

func newPeople() *cluster.Collection {
	c := must(cluster.New(cluster.Options{Shards: 4}))
	check(c.StopBalancer())
	people := must(c.ShardCollection("town.people", shardkey.MustParse(`{age: 1}`)))
	for i, shard := range []cluster.ShardID{"shard1", "shard2", "shard3"} {
		cut := bson.M{"age": 20 * (i + 1)}
		check(c.SplitAt("town.people", cut))
		check(c.MoveChunk("town.people", cut, shard))
	}
	for i := range 8100 {
		must(people.InsertOne(bson.M{"age": i % 81}))
	}
	return people
}

func oneOwner() {
	people := newPeople()
	for _, chunk := range people.Chunks() {
		fmt.Println(chunk.Shard, "owns", chunk.Range)
	}
	for _, age := range []int{0, 19, 20, 80, 200} {
		fmt.Printf("age %d belongs to %v\n", age, must(people.Target(bson.M{"age": age})).Shards)
	}
	check(report.Show(report.KeySpace(people)))
}

// A chunk includes its lower bound and leaves out its upper one, so 19 is on shard0 and 20 on
// shard1. `MinKey` and `MaxKey` sort below and above every other value. The chunks thus cover the
// whole line, and even 200, which nobody is, has an owner.
//
// ## Neighbours stay together
//
// A query for a range of ages goes only to the shards whose chunks overlap it.

func neighbours() {
	people := newPeople()
	for _, ages := range [][2]int{{25, 35}, {35, 45}, {0, 80}} {
		found := must(people.Find(bson.M{"age": bson.M{"$gte": ages[0], "$lte": ages[1]}}))
		fmt.Printf("ages %d to %d: %d people, from %v\n", ages[0], ages[1], len(found.Docs), found.Route.Shards)
	}
}

// The first two queries are equally wide, but the second crosses the cut at 40, and takes two shards.
//
// ## The balancer cuts by data
//
// You seldom make the cuts yourself. Here is a university town, where most people are between
// 15 and 34, and the balancer is left to it.

func byBalancer() {
	c := must(cluster.New(cluster.Options{Shards: 4, ChunkSize: 24 << 10}))
	people := must(c.ShardCollection("town.people", shardkey.MustParse(`{age: 1}`)))
	for age := range 81 {
		residents := 50
		if age >= 15 && age < 35 {
			residents = 350
		}
		for range residents {
			must(people.InsertOne(bson.M{"age": age}))
		}
	}
	check(c.Settle())
	sizes := people.ChunkSizes()
	for i, chunk := range people.Chunks() {
		fmt.Printf("%s owns %s: %d people\n", chunk.Shard, chunk.Range, sizes[i].Documents)
	}
}

// Each chunk that it moved holds about 700 people: 15 years of children, or two years of students.
// The last one is much larger, because MongoDB 8.0 cuts a chunk only in order to move a piece of it.

const exercise = "In newPeople, cut at 10, 20 and 30 instead. Which shard gets most of the people, " +
	"and how many shards does the query for ages 35 to 45 reach?"

func main() {
	fmt.Println(question)
	for _, step := range []func(){oneOwner, neighbours, byBalancer} {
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
