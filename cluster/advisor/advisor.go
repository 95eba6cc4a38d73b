// Package advisor answers "which shard key?" by trying each one.
//
// [Advise] takes a collection's documents and, if there are any, its queries. It proposes keys, gives
// analyzeShardKey's figures for each, and then loads a simulated cluster under it, at the size that
// the collection will have. That shows what the figures cannot: where inserts land, which values
// become jumbo chunks, and how many shards a query really reaches.
//
// [Advice.Plan] turns a candidate into a mongosh script that lays out a real collection as the
// simulated one was.
package advisor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/keystats"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/parallel"
	"github.com/shardarium/shardarium/shardkey"
)

// A Request asks for advice on one collection. Only Data is required.
type Request struct {
	// Data is what [workload.ReadFile] returns, or &workload.Dataset{Docs: docs}.
	// The documents are taken to be in order of insertion.
	Data *workload.Dataset
	// Namespace names the collection, as "shop.orders" or "orders", where Data does not.
	Namespace string
	// Queries on other collections are left out, and so are inserts, for which the documents stand.
	Queries []workload.Operation
	// Keys are the candidates. Without any, the advisor proposes up to [MaxProposals].
	Keys []shardkey.Pattern

	Cluster cluster.Options
	// Size is the collection's future size in bytes. At 0, the advisor picks one at which sharding matters.
	Size int64
	// Zones apply under every key, so each key must begin with their fields.
	Zones []workload.Zone
	// Presplit gives each shard an equal range of the key before the load. It leaves alone a key
	// that is hashed first, or that has Zones: MongoDB spreads those by itself.
	Presplit bool

	// FiguresOnly stops at analyzeShardKey's figures, and simulates nothing.
	FiguresOnly bool
	// Progress is told how much of the work is done. Calls come one at a time, from any goroutine.
	Progress func(done, total int64)
}

// MaxKeys is the most keys that a request may give.
const MaxKeys = 100

// Simulations run side by side, but hold no more than this many documents between them, unless two do.
const documentsAtOnce = 4_000_000

// Advise ranks shard keys for a collection. The same request gives the same advice on any number of cores.
// A key that cannot be used is no error: it is ranked last, with the reason.
func Advise(ctx context.Context, r Request) (*Advice, error) {
	s, err := newStudy(r)
	if err != nil {
		return nil, err
	}
	candidates, err := s.candidates()
	if err != nil {
		return nil, err
	}
	errs := make([]error, len(candidates))
	room := make(chan struct{}, max(2, documentsAtOnce/len(s.docs)))
	meter := meter{report: r.Progress, steps: make([]int64, len(candidates))}
	parallel.Each(len(candidates), func(i int) {
		room <- struct{}{}
		defer func() { <-room }()
		if errs[i] = ctx.Err(); errs[i] == nil {
			errs[i] = s.try(ctx, candidates[i], func(done, total int64) { meter.set(i, done, total) })
			meter.set(i, 1, 1)
		}
	})
	if err := cmp.Or(ctx.Err(), cmp.Or(errs...)); err != nil {
		return nil, err
	}
	slices.SortStableFunc(candidates, compare)
	return s.advice(candidates), nil
}

func (s *study) candidates() ([]*Candidate, error) {
	if len(s.Keys) == 0 {
		return s.propose(), nil
	}
	if len(s.Keys) > MaxKeys || slices.ContainsFunc(s.Keys, shardkey.Pattern.IsZero) {
		return nil, mongoerr.New(mongoerr.BadValue, "give at most %d keys, each made with shardkey.Parse", MaxKeys)
	}
	var given shortlist
	for _, key := range s.Keys {
		given.add(key, "it was asked for")
	}
	return given, nil
}

// try fills in a candidate's figures, simulation and verdict.
func (s *study) try(ctx context.Context, c *Candidate, progress func(done, total int64)) error {
	census, arrayErr := keystats.Take(c.Key, s.docs)
	if arrayErr == nil {
		s.measure(c, census)
	}
	if c.Findings = s.obstacles(c.Key, s.located(arrayErr)); len(c.Findings) == 0 {
		c.zones, c.presplits = s.Zones, s.presplits(c.Key, census)
		if !s.FiguresOnly {
			outcome, err := workload.Simulate(ctx, workload.Simulation{
				Docs: s.docs, Key: c.Key, Namespace: s.fullNamespace(), Cluster: s.Cluster, Size: s.size, DrawnFrom: s.drawnFrom,
				Zones: c.zones, Presplits: c.presplits, Queries: s.queries, Progress: progress,
			})
			if err != nil {
				return fmt.Errorf("simulating %s: %w", c.Key, s.located(err))
			}
			outcome.Collection = nil
			c.Outcome, c.Score = outcome, score(outcome)
		}
		s.examine(c)
	}
	c.judge()
	return nil
}

func (s *study) measure(c *Candidate, census *keystats.Census) {
	figures := census.Characteristics()
	figures.NumDocsTotal, figures.AvgDocSizeBytes = s.whole.Documents, s.whole.Bytes/s.whole.Documents
	figures.IsUnique = slices.ContainsFunc(s.indexes, func(index cluster.Index) bool { return keystats.MakesUnique(index, c.Key) })
	c.KeyCharacteristics = &figures
	if len(s.statements) == 0 {
		return
	}
	reads, writes := census.Distributions(s.statements)
	if s.reads > 0 {
		c.ReadDistribution = &reads
	}
	if s.writes > 0 {
		c.WriteDistribution = &writes
	}
}

// presplits deals equal ranges of the key to the shards in turn. Even the first is placed, since a real cluster's primary shard may be any.
func (s *study) presplits(key shardkey.Pattern, census *keystats.Census) (cuts []workload.Presplit) {
	if !s.Presplit || key.HashedField() == 0 || len(s.Zones) > 0 {
		return nil
	}
	for i, cut := range append([]shardkey.Key{key.Min()}, census.Cuts(len(s.shards))...) {
		cuts = append(cuts, workload.Presplit{At: cut, To: s.shards[i].Name})
	}
	return cuts
}

// A meter adds up the progress of jobs that run side by side.
type meter struct {
	mu     sync.Mutex
	report func(done, total int64)
	steps  []int64 // of each job
	done   int64
}

func (m *meter) set(job int, done, total int64) {
	const stepsPerJob = 100
	if m.report == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if steps := int64(stepsPerJob * float64(done) / float64(total)); steps > m.steps[job] {
		m.done, m.steps[job] = m.done+steps-m.steps[job], steps
		m.report(m.done, stepsPerJob*int64(len(m.steps)))
	}
}
