package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

const timesFaster = 20

// checkSpeed times the figures for one key. Our time includes reading the dump; MongoDB's leaves out loading and indexing.
func checkSpeed(ctx context.Context, s *server) (verdict error) {
	docs, err := workload.Orders().Documents(1_000_000)
	if err != nil {
		return err
	}
	dump, collection := filepath.Join(s.scratch, "orders.bson"), s.Database(database).Collection("orders")
	if err := os.WriteFile(dump, slices.Concat(docs...), 0o600); err != nil {
		return err
	}
	// Ours come first, while MongoDB has no checkpoint to write on the same cores.
	keys := []shardkey.Pattern{shardkey.MustParse(`{customerId: 1, createdAt: 1}`), shardkey.MustParse(`{orderNumber: "hashed"}`), shardkey.MustParse(`{sku: 1}`)}
	ourTimes, ourFigures := make([]time.Duration, len(keys)), make([]*cluster.KeyCharacteristics, len(keys))
	for i, key := range keys {
		ourTimes[i], err = fastest(func() (err error) {
			ourFigures[i], err = figuresOf(ctx, dump, key)
			return err
		})
		if err != nil {
			return err
		}
	}
	if _, err := collection.InsertMany(ctx, docs); err != nil {
		return err
	}
	fmt.Println("| Key | Values | MongoDB | Shardarium | Ratio |\n|---|---|---|---|---|")
	for i, key := range keys {
		if _, err := collection.Indexes().CreateOne(ctx, mongo.IndexModel{Keys: key.Document()}); err != nil {
			return err
		}
		var reply bson.Raw
		theirs, err := fastest(func() (err error) {
			reply, err = s.admin(ctx, "analyzeShardKey", database+".orders", bson.E{Key: "key", Value: key.Document()}, bson.E{Key: "readWriteDistribution", Value: false})
			return err
		})
		if err != nil {
			return err
		}
		ours, figures := ourTimes[i], ourFigures[i]
		fmt.Printf("| `%s` | %d | %.1f s | %.2f s | %.0f |\n", key, figures.NumDistinctValues, theirs.Seconds(), ours.Seconds(), float64(theirs)/float64(ours))
		if values := reply.Lookup("keyCharacteristics", "numDistinctValues").AsInt64(); values != figures.NumDistinctValues {
			return fmt.Errorf("MongoDB counts %d values", values)
		}
		if theirs < timesFaster*ours {
			verdict = fmt.Errorf("%s is not %d times as fast", key, timesFaster)
		}
	}
	return verdict
}

func figuresOf(ctx context.Context, dump string, key shardkey.Pattern) (*cluster.KeyCharacteristics, error) {
	data, err := workload.ReadFile(ctx, dump)
	if err != nil {
		return nil, err
	}
	advice, err := advisor.Advise(ctx, advisor.Request{Data: data, Keys: []shardkey.Pattern{key}, FiguresOnly: true})
	if err != nil {
		return nil, err
	}
	return advice.Candidates[0].KeyCharacteristics, nil
}

// fastest returns the better of two runs, which other work on the machine disturbs least.
func fastest(job func() error) (time.Duration, error) {
	var times []time.Duration
	for range 2 {
		runtime.GC()
		began := time.Now()
		if err := job(); err != nil {
			return 0, err
		}
		times = append(times, time.Since(began))
	}
	return slices.Min(times), nil
}
