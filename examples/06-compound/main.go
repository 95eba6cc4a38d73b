// Lesson 6: compound keys, and refining a key
//
// A shard key may have several fields. `{tenant: 1, at: 1}` sorts documents as a phone book sorts
// names: by tenant first, and by time within each tenant.
package main

import (
	"fmt"
	"log"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/shardkey"
)

const question = "How do I keep each customer's data together, when one customer is huge?"

// ## One field is not enough
//
// A service logs events for 40 customers, its *tenants*. One of them, Acme, causes half the events.
// Most queries are about one tenant, so `{tenant: 1}` is the obvious key.

var newYear = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

func newEvents() *cluster.Collection {
	c := must(cluster.New(cluster.Options{Shards: 4, ChunkSize: 32 << 10}))
	events := must(c.ShardCollection("app.events", shardkey.MustParse(`{tenant: 1}`)))
	for i := range 20_000 {
		tenant := "acme"
		if i%2 == 1 {
			tenant = fmt.Sprintf("small-%02d", i%39)
		}
		must(events.InsertOne(bson.M{"tenant": tenant, "at": newYear.Add(time.Duration(i) * time.Minute)}))
	}
	check(c.Settle())
	return events
}

func byTenant() {
	events := newEvents()
	check(report.Show(report.KeySpace(events), report.Shards(events)))
}

// Acme is one value, so it is one jumbo chunk, and its shard holds about half the data.
//
// ## Refine the key
//
// *Refining* adds fields to the end of a key. The new key needs an index first.

func refine(events *cluster.Collection) {
	key := shardkey.MustParse(`{tenant: 1, at: 1}`)
	must(events.CreateIndex(key))
	check(events.Cluster().RefineCollectionShardKey("app.events", key))
}

func refined() {
	events := newEvents()
	before := events.Distribution().Migrated.Documents
	refine(events)
	fmt.Println("documents moved by refining:", events.Distribution().Migrated.Documents-before)
	check(events.Cluster().Settle())
	fmt.Println("documents moved by the balancer afterwards:", events.Distribution().Migrated.Documents-before)
	check(report.Show(report.KeySpace(events), report.Shards(events)))
}

// Refining itself moves nothing. But there are now places to cut inside Acme, between one time
// and the next, and the balancer uses them. The jumbo chunk is gone.
//
// ## The first field matters most

func prefixes() {
	events := newEvents()
	refine(events)
	check(events.Cluster().Settle())

	oneHour := bson.M{"$gte": newYear, "$lt": newYear.Add(time.Hour)}
	ask := func(words string, filter bson.M) {
		route := must(events.Target(filter))
		fmt.Printf("%-23s %-14s %v\n", words, route.Kind, route.Shards)
	}
	ask("a small tenant:", bson.M{"tenant": "small-07"})
	ask("all of Acme:", bson.M{"tenant": "acme"})
	ask("one hour of Acme:", bson.M{"tenant": "acme", "at": oneHour})
	ask("one hour of everybody:", bson.M{"at": oneHour})
}

// A small tenant is still on one shard. Acme is now on all four, but one hour of it is on one. A time
// without a tenant is like a first name in a phone book: it could be anywhere, so every shard is asked.

const exercise = "In refine, use {at: 1, tenant: 1}, and read the refusal. Then put the key back, and in prefixes ask about " +
	"Acme's events from February on, which are still to come. How many shards will take them? Recall lesson 4."

func main() {
	fmt.Println(question)
	for _, step := range []func(){byTenant, refined, prefixes} {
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
