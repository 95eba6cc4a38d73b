// Lesson 5: cardinality, frequency and jumbo chunks
//
// A chunk can be cut between two values of the shard key, but never through one. All documents
// with the same value stay together, however many they are.
package main

import (
	"fmt"
	"log"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

const question = "Why can the balancer not even out my shards?"

// ## Cardinality: how many values there are
//
// Here is a register of 20,000 cars. They run on one of two fuels, nine in ten are registered in
// Germany, and each has its own licence plate. `register` shards them on a key, lets the balancer
// do what it can, and prints some figures for the key.

func register(key string) *cluster.Collection {
	c := must(cluster.New(cluster.Options{Shards: 4, ChunkSize: 32 << 10}))
	cars := must(c.ShardCollection("registry.cars", shardkey.MustParse(key)))
	fleet := workload.New(
		workload.Field("plate", workload.Label("CAR-", workload.Counter(10_000))),
		workload.Field("fuel", workload.Choice("diesel", "petrol")),
		workload.Field("country", workload.Hot("DE", 0.9,
			workload.Choice("AT", "BE", "CH", "CZ", "DK", "ES", "FR", "IT", "NL", "PL", "SE"))),
	)
	must(cars.InsertMany(must(fleet.Documents(20_000))))
	check(c.Settle())

	figures := must(cars.AnalyzeShardKey(cars.Key())).KeyCharacteristics
	fmt.Printf("%s  values: %d, cars with the commonest: %d, values too big to move: %d\n",
		key, figures.NumDistinctValues, figures.MostCommonValues[0].Frequency, len(cars.Oversized()))
	return cars
}

func cardinality() {
	byPlate, byFuel := register(`{plate: 1}`), register(`{fuel: 1}`)
	check(report.Show(report.Shards(byPlate).Titled("By plate"), report.Shards(byFuel).Titled("By fuel")))
}

// With 20,000 plates there is always somewhere to cut, and all four shards get a share. Two fuels
// could fill two shards at best. Here they do not even do that: a migration carries only so many
// documents, both fuels have more, and so both stay where they began.
//
// ## Frequency: how often one value occurs
//
// There are twelve countries, which would seem enough for four shards.

func frequency() {
	cars := register(`{country: 1}`)
	check(report.Show(report.KeySpace(cars), report.Shards(cars)))
}

// The small countries spread out, but Germany is one value with nine tenths of the cars. The balancer
// tried its chunk, could neither move nor cut it, and flagged it *jumbo*.
//
// ## A jumbo chunk is stuck
//
// We can try to move Germany by hand, or to cut it in two.

func jumbo() {
	cars := register(`{country: 1}`)
	c, germany := cars.Cluster(), bson.M{"country": "DE"}
	for _, value := range cars.Oversized() {
		fmt.Printf("%s has %d documents, and a migration takes at most %d\n", value.Key, value.Documents, value.Movable)
	}
	fmt.Println("move:", c.MoveChunk("registry.cars", germany, "shard3"))
	fmt.Println("split:", c.SplitFind("registry.cars", germany))
}

// Both are refused. The cure is a key with more values, and lesson 6 shows how to get one.

const exercise = `In frequency, use {country: "hashed"}, and then {country: 1, plate: 1}. Only one of them helps. Why?`

func main() {
	fmt.Println(question)
	for _, step := range []func(){cardinality, frequency, jumbo} {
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
