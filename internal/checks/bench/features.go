package main

import (
	"context"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// shell reads a document as mongosh would.
func shell(text string) bson.Raw { return must(rawbson.ParseShell(text)) }

// spread returns a collection with k from 0 up to n, over four shards.
func spread(n int) *cluster.Collection {
	return load(newCollection(cluster.Options{}, shardkey.MustParse(`{k: "hashed"}`)), numbered(n))
}

// aggregation is a pipeline over n documents.
func aggregation(name string, stages ...string) dimension {
	return dimension{name, 200_000, func(n int) func() {
		col := spread(n)
		var pipeline []bson.Raw
		for _, stage := range stages {
			pipeline = append(pipeline, shell(stage))
		}
		return func() { must(col.Aggregate(pipeline)) }
	}}
}

// longArray is an update of one document with an array of n numbers.
func longArray(name string, update any, options cluster.UpdateOptions) dimension {
	return dimension{name, 500_000, func(n int) func() {
		col := spread(0)
		numbers := make([]int, n)
		for i := range numbers {
			numbers[i] = i * 7919 % n
		}
		must(col.InsertOne(bson.M{"k": 0, "a": numbers}))
		return func() { expect("modified", int(must(col.UpdateOne(k(0), update, options)).Modified), 1) }
	}}
}

var increment = shell(`{$inc: {n: 1}}`)

// features are the dimensions of what applications use, beyond plain reads and writes.
var features = []dimension{
	aggregation("documents: $lookup by the shard key", `{$lookup: {from: "c", localField: "k", foreignField: "k", as: "same"}}`),
	aggregation("documents: $group, then $sort", `{$group: {_id: "$k", n: {$sum: 1}}}`, `{$sort: {_id: -1}}`),
	aggregation("documents: a moving window",
		`{$setWindowFields: {sortBy: {k: 1}, output: {sum: {$sum: "$k", window: {documents: [-5, 0]}}}}}`),
	aggregation("documents: $bucketAuto", `{$bucketAuto: {groupBy: "$k", buckets: 100}}`),
	aggregation("documents: $merge", `{$merge: "copy"}`),
	longArray("elements: an update with an array filter", shell(`{$inc: {"a.$[odd]": 1}}`),
		cluster.UpdateOptions{ArrayFilters: []bson.Raw{shell(`{odd: {$mod: [2, 1]}}`)}}),
	longArray("elements: array and set expressions",
		[]bson.Raw{shell(`{$set: {a: {$setDifference: ["$a", {$map: {input: "$a", in: {$multiply: ["$$this", 2]}}}]}}}`)},
		cluster.UpdateOptions{}),
	{"writes in one transaction", 100_000, func(n int) func() {
		col := spread(n)
		return func() {
			tx := col.Cluster().StartTransaction()
			for i := range n {
				must(col.In(tx).UpdateOne(k(i), increment))
			}
			must(tx.Commit())
		}
	}},
	{"transactions, and as many documents", 50_000, func(n int) func() {
		col := spread(n)
		return func() {
			for i := range n {
				tx := col.Cluster().StartTransaction()
				must(col.In(tx).UpdateOne(k(i), increment))
				must(col.In(tx).UpdateOne(k(n-1-i), increment))
				must(tx.Commit())
			}
		}
	}},
	{"change events", 200_000, func(n int) func() {
		col := spread(n)
		stream := must(col.Watch(nil))
		return func() {
			must(col.UpdateMany(nil, increment))
			for seen := 0; seen < n; {
				seen += len(must(stream.Next(context.Background(), 1000)).Docs)
			}
		}
	}},
	{"documents that expire, a hundred a minute", 200_000, func(n int) func() {
		col := spread(0)
		c := col.Cluster()
		must(col.CreateIndex(bson.M{"at": 1}, cluster.IndexOptions{ExpireAfterSeconds: new(int32(0))}))
		for i := range n {
			must(col.InsertOne(bson.M{"k": i, "at": c.Now().Add(time.Duration(i) * time.Minute / 100)}))
		}
		return func() {
			for range n/100 + 2 {
				c.Advance(time.Minute)
			}
			expect("left", int(must(col.CountDocuments(nil))), 0)
		}
	}},
	{"inserts under a validator and a collated index", 200_000, func(n int) func() {
		col := must(cluster.New(cluster.Options{})).Collection(namespace)
		check(col.CreateWith(cluster.CollectionOptions{
			Collation: shell(`{locale: "en", strength: 2}`), Validator: shell(`{$jsonSchema: {required: ["k"]}}`),
		}))
		must(col.CreateIndex(k(1), cluster.IndexOptions{Unique: true}))
		return func() {
			for i := range n {
				must(col.InsertOne(k(fmt.Sprint("Name ", i*7919%n))))
			}
		}
	}},
}
