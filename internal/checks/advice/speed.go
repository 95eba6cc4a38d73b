package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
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
	if _, err := collection.InsertMany(ctx, docs); err != nil {
		return err
	}
	fmt.Println("| Key | Values | MongoDB | Shardarium | Ratio |\n|---|---|---|---|---|")
	for _, text := range []string{`{customerId: 1, createdAt: 1}`, `{orderNumber: "hashed"}`, `{sku: 1}`} {
		key := shardkey.MustParse(text)
		if _, err := collection.Indexes().CreateOne(ctx, mongo.IndexModel{Keys: key.Document()}); err != nil {
			return err
		}
		began := time.Now()
		reply, err := s.admin(ctx, "analyzeShardKey", database+".orders", bson.E{Key: "key", Value: key.Document()}, bson.E{Key: "readWriteDistribution", Value: false})
		if err != nil {
			return err
		}
		theirs, began := time.Since(began), time.Now()
		figures, err := figuresOf(ctx, dump, key)
		if err != nil {
			return err
		}
		ours := time.Since(began)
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
