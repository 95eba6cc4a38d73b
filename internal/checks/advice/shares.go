package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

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
	orders     = 48 << 20 / orderSize
	// A simulation lets the balancer act after each quarter of a chunk, and so does the real load.
	batch = chunkSize / 4 / orderSize
)

type trial struct {
	key      string
	presplit bool
	// A shard that has only a jumbo chunk holds up the others' migrations, except in a round where it is
	// busy with another collection. The advisor simulates one collection, so that trial runs alone, and last.
	alone bool
}

var trials = []trial{
	{key: `{customerId: 1, createdAt: 1}`},
	{key: `{customerId: 1, createdAt: 1}`, presplit: true},
	{key: `{createdAt: 1}`},
	{key: `{country: 1}`, alone: true},
}

func checkShares(ctx context.Context, s *server) error {
	shop := workload.Orders()
	shop.DocumentSize = orderSize
	docs, err := shop.Documents(orders)
	if err != nil {
		return err
	}
	if _, err := s.admin(ctx, "balancerStart", 1); err != nil {
		return err
	}
	// Loads run side by side, since each spends most of its time waiting out the balancer's pauses of ten seconds.
	rows, errs := make([]string, len(trials)), make([]error, len(trials))
	var running sync.WaitGroup
	for i, t := range trials {
		if t.alone {
			running.Wait()
		}
		if strings.Contains(t.key, *only) {
			running.Go(func() { rows[i], errs[i] = t.run(ctx, s, fmt.Sprint("orders", i), docs) })
		}
	}
	running.Wait()
	fmt.Println("| Key | Predicted shares, % | Real shares, % | Widest gap | Called jumbo-prone | Jumbo chunks, predicted and real |\n|---|---|---|---|---|---|")
	fmt.Print(strings.Join(rows, ""))
	return errors.Join(errs...)
}

func (t trial) run(ctx context.Context, s *server, name string, docs []bson.Raw) (row string, err error) {
	advice, err := advisor.Advise(ctx, advisor.Request{
		Data: &workload.Dataset{Docs: docs}, Namespace: database + "." + name, Keys: []shardkey.Pattern{shardkey.MustParse(t.key)},
		Cluster: cluster.Options{Shards: shardCount, ChunkSize: chunkSize, OrphanDelay: cluster.NoDelay}, Size: orders * orderSize, Presplit: t.presplit,
	})
	if err != nil {
		return "", err
	}
	c := advice.Candidates[0]
	owned, jumbo, err := s.load(ctx, advice.Plan(c), name, docs)
	if err != nil {
		return "", err
	}
	var predicted []int64
	for _, shard := range c.Outcome.Shards {
		predicted = append(predicted, shard.Documents)
	}
	gap, label := widestGap(shares(predicted), shares(owned)), "`"+t.key+"`"
	if t.presplit {
		label += ", pre-split"
	}
	if gap > tolerance || c.Has(advisor.JumboProne) != (jumbo > 0) {
		err = fmt.Errorf("%s: %w", label, errTooFar)
	}
	return fmt.Sprintf("| %s | %s | %s | %.1f | %t | %d, %d |\n",
		label, listed(shares(predicted)), listed(shares(owned)), gap, c.Has(advisor.JumboProne), len(c.Outcome.Jumbo), jumbo), err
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
	return owned, jumbo, nil
}
