package main

import (
	"context"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

const (
	shardCount = 4
	chunkSize  = 1 << 20
	orderSize  = 1024
	orders     = 64 << 20 / orderSize
	// A simulation lets the balancer act after each quarter of a chunk, and so does the real load.
	batch = chunkSize / 4 / orderSize
)

var trials = []struct {
	key      string
	presplit bool
}{
	{`{customerId: 1, createdAt: 1}`, false},
	{`{customerId: 1, createdAt: 1}`, true},
	{`{createdAt: 1}`, false},
	{`{country: 1}`, false},
	{`{_id: "hashed"}`, false},
}

func checkShares(ctx context.Context, s *server) (verdict error) {
	shop := workload.Orders()
	shop.DocumentSize = orderSize
	docs, err := shop.Documents(orders)
	if err != nil {
		return err
	}
	fmt.Println("| Key | Predicted shares, % | Real shares, % | Widest gap | Called jumbo-prone | Jumbo chunks, predicted and real |\n|---|---|---|---|---|---|")
	for i, trial := range trials {
		name := fmt.Sprint("orders", i)
		advice, err := advisor.Advise(ctx, advisor.Request{
			Data: &workload.Dataset{Docs: docs}, Namespace: database + "." + name, Keys: []shardkey.Pattern{shardkey.MustParse(trial.key)},
			Cluster: cluster.Options{Shards: shardCount, ChunkSize: chunkSize, OrphanDelay: cluster.NoDelay}, Size: orders * orderSize, Presplit: trial.presplit,
		})
		if err != nil {
			return err
		}
		c := advice.Candidates[0]
		owned, jumbo, err := s.load(ctx, advice.Plan(c), name, docs)
		if err != nil {
			return err
		}
		var predicted []int64
		for _, shard := range c.Outcome.Shards {
			predicted = append(predicted, shard.Documents)
		}
		gap, label := widestGap(shares(predicted), shares(owned)), "`"+trial.key+"`"
		if trial.presplit {
			label += ", pre-split"
		}
		fmt.Printf("| %s | %s | %s | %.1f | %t | %d, %d |\n", label, listed(shares(predicted)), listed(shares(owned)), gap, c.Has(advisor.JumboProne), len(c.Outcome.Jumbo), jumbo)
		if gap > tolerance || c.Has(advisor.JumboProne) != (jumbo > 0) {
			verdict = errTooFar
		}
	}
	return verdict
}

// load runs the script on an empty collection, and inserts the documents no faster than the balancer keeps up with.
func (s *server) load(ctx context.Context, plan advisor.Plan, name string, docs []bson.Raw) (owned []int64, jumbo int, err error) {
	if err := s.carryOut(ctx, plan); err != nil {
		return nil, 0, err
	}
	collection := s.Database(database).Collection(name)
	for some := range slices.Chunk(docs, batch) {
		if _, err := collection.InsertMany(ctx, some); err != nil {
			return nil, 0, err
		}
		if err := s.rest(ctx, plan.Namespace); err != nil {
			return nil, 0, err
		}
	}
	chunks, err := s.chunks(ctx, plan.Namespace)
	if err != nil {
		return nil, 0, err
	}
	jumbo = len(slices.DeleteFunc(chunks, func(c realChunk) bool { return !c.Jumbo }))
	if owned, err = s.owned(ctx, plan.Namespace); err != nil {
		return nil, 0, err
	}
	return owned, jumbo, collection.Drop(ctx)
}
