package main

import (
	"fmt"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
)

// A dimension prepares a job of size n, and returns the part to time.
type dimension struct {
	name    string
	large   int
	prepare func(n int) (run func())
}

var ranged = shardkey.MustParse(`{k: 1}`)

func numbered(n int) []bson.Raw { return shapes[len(shapes)-1].generate(n).docs }

var dimensions = []dimension{
	{"documents: load under a hashed key", 5_000_000, func(n int) func() {
		docs := numbered(n)
		return func() { load(newCollection(cluster.Options{}, shardkey.MustParse(`{k: "hashed"}`)), docs) }
	}},
	{"chunks: split by hand, then route to each", 1_000_000, func(n int) func() {
		return func() {
			col := newCollection(cluster.Options{}, ranged)
			for i := range n {
				check(col.Cluster().SplitAt(namespace, k(i*7919%n)))
			}
			for i := range n {
				must(col.Target(k(i)))
			}
		}
	}},
	{"shards: load and settle a million documents under a hashed key", 1000, func(n int) func() {
		docs := numbered(1_000_000)
		return func() {
			col := load(newCollection(cluster.Options{Shards: n, ChunkSize: 4 << 10}, shardkey.MustParse(`{k: "hashed"}`)), docs)
			check(col.Cluster().Settle())
		}
	}},
	{"shards: spread 400,000 documents from one shard", 1000, func(n int) func() {
		col := load(newCollection(cluster.Options{Shards: n, ChunkSize: 4 << 10}, ranged), numbered(400_000))
		return func() { check(col.Cluster().Settle()) }
	}},
	{"collections: shard, load and settle", 10_000, func(n int) func() {
		docs := numbered(50)
		return func() {
			c := must(cluster.New(cluster.Options{ChunkSize: 1 << 10}))
			for i := range n {
				load(must(c.ShardCollection(fmt.Sprintf("db%d.c%d", i/10, i), ranged)), docs)
			}
			check(c.Settle())
		}
	}},
	{"zones: define and settle", 10_000, func(n int) func() {
		col := load(newCollection(cluster.Options{}, ranged), numbered(10*n))
		c := col.Cluster()
		return func() {
			for i := range n {
				zone := fmt.Sprint("zone", i%4)
				check(c.AddShardToZone(cluster.ShardID(fmt.Sprint("shard", i%4)), zone))
				check(c.UpdateZoneKeyRange(namespace, k(10*i), k(10*i+5), zone))
			}
			check(c.Settle())
		}
	}},
	{"$in values: on both fields of a compound key", 100_000, func(n int) func() {
		col := load(newCollection(cluster.Options{}, shardkey.MustParse(`{k: 1, _id: 1}`)), numbered(n))
		values := make(bson.A, n)
		for i := range values {
			values[i] = i * 7919 % n
		}
		return func() { must(col.Find(bson.M{"k": bson.M{"$in": values}, "_id": bson.M{"$in": values}})) }
	}},
	{"virtual days: an insert an hour", 10_000, func(n int) func() {
		return func() {
			col := newCollection(cluster.Options{ChunkSize: 16 << 10}, ranged)
			for i := range 24 * n {
				must(col.InsertOne(k(i)))
				col.Cluster().Advance(time.Hour)
			}
		}
	}},
}

func timeGrowth() {
	fmt.Println("| Ten times the | Size | Time | Time at a tenth | Ratio |\n|---|---|---|---|---|")
	for _, d := range slices.Concat(dimensions, features) {
		if !wanted(d.name) {
			continue
		}
		small, large := d.median(d.large/10), d.median(d.large)
		fmt.Printf("| %s | %d | %v | %v | %.1f |\n", d.name, d.large,
			large.Round(time.Millisecond), small.Round(100*time.Microsecond), float64(large)/float64(small))
	}
}

func (d dimension) median(n int) time.Duration {
	times := make([]time.Duration, *repeats)
	for i := range times {
		times[i] = timed(d.prepare(n))
	}
	slices.Sort(times)
	return times[len(times)/2]
}
