package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

// A flightsRun is how one run ended. The last two are percentages.
type flightsRun struct {
	documents                []int64
	busiest, readsOnOneShard float64
}

// One run for each key on MongoDB 8.0.23, by the steps of repeatRun.
var recordedRuns = []struct {
	key string
	flightsRun
}{
	{`{origin: 1, date: 1}`, flightsRun{[]int64{40690, 23717, 23530, 12063}, 42, 72}},
	{`{date: 1}`, flightsRun{[]int64{46510, 21396, 21396, 10698}, 100, 49}},
	{`{origin: "hashed"}`, flightsRun{[]int64{44508, 21667, 21953, 11872}, 46, 70}},
}

const flights, flightsBeforeSharding = 100_000, 90_000

// checkFlights takes the flights file, with analyze-shard-key.json and queries/ in its folder.
func checkFlights(ctx context.Context, path string) (verdict error) {
	data, err := workload.ReadFile(ctx, path)
	if err != nil {
		return err
	}
	if len(data.Docs) != flights {
		return fmt.Errorf("%s has %d documents, and the runs were on %d flights", path, len(data.Docs), flights)
	}
	if err := compareFigures(ctx, data, filepath.Dir(path)); err != nil {
		return err
	}
	sent, err := workload.ReadQueryFile(ctx, filepath.Join(filepath.Dir(path), "queries", "sent.jsonl"))
	if err != nil {
		return err
	}
	reads := slices.DeleteFunc(sent.Operations, func(op workload.Operation) bool { return op.Kind != workload.Find })
	fmt.Println("\n| Key | | Shards' shares, % | Busiest shard's share of the last 10,000 | Reads on one shard | Widest gap |\n|---|---|---|---|---|---|")
	for _, want := range recordedRuns {
		got, err := repeatRun(shardkey.MustParse(want.key), data.Docs, reads)
		if err != nil {
			return err
		}
		gap := widestGap(want.figures(), got.figures())
		fmt.Printf("| `%s` | MongoDB | %s | |\n| | Shardarium | %s | %.1f |\n", want.key, want.flightsRun, got, gap)
		if gap > tolerance {
			verdict = errTooFar
		}
	}
	return verdict
}

func (r flightsRun) figures() []float64 {
	return append(shares(r.documents), r.busiest, r.readsOnOneShard)
}

func (r flightsRun) String() string {
	return fmt.Sprintf("%s | %.0f%% | %.0f%%", listed(shares(r.documents)), r.busiest, r.readsOnOneShard)
}

// repeatRun loads most flights, shards, lets the balancer rest, stops it, inserts the others, and routes the reads.
func repeatRun(key shardkey.Pattern, docs []bson.Raw, reads []workload.Operation) (run flightsRun, err error) {
	c, err := cluster.New(cluster.Options{Shards: 4, ChunkSize: 1 << 20, OrphanDelay: cluster.NoDelay})
	if err != nil {
		return run, err
	}
	collection := c.Collection("air.flights")
	var before cluster.Distribution
	for _, step := range []func() error{
		func() error { _, err := collection.InsertMany(docs[:flightsBeforeSharding]); return err },
		func() error { _, err := collection.CreateIndex(key); return err },
		func() error { _, err := c.ShardCollection("air.flights", key); return err },
		c.Settle,
		c.StopBalancer,
		func() error {
			before = collection.Distribution()
			_, err := collection.InsertMany(docs[flightsBeforeSharding:])
			return err
		},
	} {
		if err := step(); err != nil {
			return run, err
		}
	}
	var inserted []int64
	for i, shard := range collection.Distribution().Shards {
		run.documents, inserted = append(run.documents, shard.Documents), append(inserted, shard.Documents-before.Shards[i].Documents)
	}
	run.busiest = shares(inserted)[0]
	for _, read := range reads {
		route, err := collection.Target(read.Filter)
		if err != nil {
			return run, err
		}
		if len(route.Shards) == 1 {
			run.readsOnOneShard += 100 / float64(len(reads))
		}
	}
	return run, nil
}
