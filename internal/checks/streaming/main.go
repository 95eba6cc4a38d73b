// Streaming shows that a read costs what its answer does, whatever the size of the collection.
// It goes through the official driver, in process, and fails if a figure misses its bound.
//
//	go run -C internal/checks ./streaming
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/wire"
	"github.com/shardarium/shardarium/shardkey"
)

var ctx = context.Background()

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

// filled returns a collection on four shards, with indexes on v and w.
func filled(n int, document func(i int) bson.M) *mongo.Collection {
	c := must(cluster.New(cluster.Options{}))
	col := must(c.ShardCollection("t.c", shardkey.MustParse(`{_id: "hashed"}`)))
	must(col.CreateIndexes(cluster.IndexModel{Keys: bson.M{"v": 1}}, cluster.IndexModel{Keys: bson.M{"w": 1}}))
	for i := range n {
		must(col.InsertOne(document(i)))
	}
	return must(mongo.Connect(options.Client().SetDialer(wire.NewServer(c)))).Database("t").Collection("c")
}

func plain(i int) bson.M {
	return bson.M{"_id": i, "v": i % 3, "w": i, "name": fmt.Sprint("document ", i)}
}

func tagged(i int) bson.M {
	tags := make([]string, 30)
	for j := range tags {
		tags[j] = fmt.Sprintf("tag-%04d", (i*31+j*97)%5000)
	}
	return bson.M{"_id": i, "tags": tags}
}

type read struct {
	name string
	run  func(*mongo.Collection)
}

func aggregate(stages ...bson.M) func(*mongo.Collection) {
	return func(col *mongo.Collection) { must(0, must(col.Aggregate(ctx, stages)).Close(ctx)) }
}

var reads = []read{
	{"a first batch", func(col *mongo.Collection) { must(0, must(col.Find(ctx, bson.M{})).Close(ctx)) }},
	{"[{$limit: 10}]", aggregate(bson.M{"$limit": 10})},
	{"an indexed sort with a limit", aggregate(bson.M{"$sort": bson.M{"w": -1}}, bson.M{"$limit": 10})},
	{"distinct of three indexed values", func(col *mongo.Collection) { must(0, col.Distinct(ctx, "v", bson.M{}).Err()) }},
}

// medians times a read on two collections in turn, so that both meet the same noise.
func medians(r read, small, large *mongo.Collection) (onSmall, onLarge time.Duration) {
	const runs = 501
	var times [2][]time.Duration
	for range runs {
		for i, col := range []*mongo.Collection{small, large} {
			began := time.Now()
			r.run(col)
			times[i] = append(times[i], time.Since(began))
		}
	}
	slices.Sort(times[0])
	slices.Sort(times[1])
	return times[0][runs/2], times[1][runs/2]
}

func heapMB() float64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return float64(sample[0].Value.Uint64()) / (1 << 20)
}

// peakMB returns how far the heap rises during a job. The collector is kept close behind, so that little of it is garbage.
func peakMB(job func()) float64 {
	defer debug.SetGCPercent(debug.SetGCPercent(5))
	runtime.GC()
	before := heapMB()
	done := make(chan struct{})
	go func() {
		job()
		close(done)
	}()
	for peak := before; ; {
		select {
		case <-done:
			return max(peak, heapMB()) - before
		case <-time.After(time.Millisecond):
			peak = max(peak, heapMB())
		}
	}
}

func main() {
	missed := false
	report := func(name string, figure, bound float64, unit string) {
		fmt.Printf("%-62s %6.2f%s (at most %g)\n", name, figure, unit, bound)
		missed = missed || figure > bound
	}
	small, large := filled(10_000, plain), filled(1_000_000, plain)
	for _, r := range reads {
		onSmall, onLarge := medians(r, small, large)
		report(fmt.Sprintf("%s: %v, then %v", r.name, onSmall, onLarge), float64(onLarge)/float64(onSmall), 2, "x")
	}
	var open []*mongo.Cursor
	report("a thousand open cursors, with the driver's batches", peakMB(func() {
		for range 1000 {
			open = append(open, must(large.Find(ctx, bson.M{})))
		}
		runtime.GC()
	}), 50, " MB")
	runtime.KeepAlive(open)

	documents := 120 << 20 / len(must(bson.Marshal(tagged(0))))
	tags := filled(documents, tagged)
	report("$unwind and $sortByCount over 120 MB", peakMB(func() {
		aggregate(bson.M{"$unwind": "$tags"}, bson.M{"$sortByCount": "$tags"})(tags)
	}), 100, " MB")
	if missed {
		os.Exit(1)
	}
}
