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
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/keystats"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/parallel"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/shardkey"
)

// A Request asks for advice on one collection. Only Data is required.
type Request struct {
	// Data is what [workload.ReadFile] returns, or &workload.Dataset{Docs: docs}.
	Data *workload.Dataset
	// Namespace names the collection, as "shop.orders" or "orders", where Data does not.
	Namespace string
	// Queries on other collections are left out, and so are inserts, for which the documents stand.
	Queries []workload.Operation
	// Doubts are sentences on why Queries are incomplete, as a [workload.Capture]'s are.
	// No key is called good with any.
	Doubts []string
	// Keys are the candidates. Without any, the advisor proposes up to [MaxProposals].
	Keys []shardkey.Pattern

	Cluster cluster.Options
	// OrderBy, Size, GrowTo and Keep are those of a [workload.Scope]. Size is what the collection has now,
	// and GrowTo what it will have. With neither, the advisor lets it grow to a size at which sharding matters.
	OrderBy      string
	Size, GrowTo int64
	Keep         time.Duration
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
// A key that cannot be used or simulated is no error: it is ranked last, with the reason.
func Advise(ctx context.Context, r Request) (*Advice, error) {
	s, err := newStudy(ctx, r)
	if err != nil {
		return nil, err
	}
	candidates, err := s.candidates()
	if err != nil {
		return nil, err
	}
	room := make(chan struct{}, max(2, documentsAtOnce/len(s.docs)))
	meter := meter{report: r.Progress, steps: make([]int64, len(candidates))}
	parallel.Each(len(candidates), func(i int) {
		room <- struct{}{}
		defer func() { <-room }()
		if ctx.Err() == nil {
			s.try(ctx, candidates[i], func(done, total int64) { meter.set(i, done, total) })
			meter.set(i, 1, 1)
		}
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	slices.SortStableFunc(candidates, compare)
	if best := candidates[0]; best.failure != nil { // then all failed, so the fault lies with the request
		return nil, fmt.Errorf("simulating %s: %w", best.Key, best.failure)
	}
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
func (s *study) try(ctx context.Context, c *Candidate, progress func(done, total int64)) {
	defer c.judge()
	arrayErr := s.measure(c)
	c.Findings = s.obstacles(c.Key, s.located(arrayErr))
	if len(c.Findings) > 0 {
		return
	}
	c.zones = s.Zones
	if s.Presplit {
		c.presplits, c.failure = s.simulation(c, s.prepared).EvenPresplits()
	}
	if !s.FiguresOnly && c.failure == nil {
		s.simulate(ctx, c, progress)
	}
	s.examine(c)
}

// measure fills in analyzeShardKey's figures. It fails if the key meets an array.
func (s *study) measure(c *Candidate) error {
	// A census takes much memory and uses every core, so one at a time is enough.
	s.measuring.Lock()
	defer s.measuring.Unlock()
	census, err := keystats.Take(c.Key, s.docs)
	if err != nil {
		_, err = keystats.Take(c.Key, s.Data.Docs) // the user counts documents in the file's order
		return err
	}
	figures, whole := census.Characteristics(), s.prepared.Whole
	figures.NumDocsTotal, figures.AvgDocSizeBytes = whole.Documents, whole.Bytes/whole.Documents
	figures.IsUnique = slices.ContainsFunc(s.indexes,
		func(index store.IndexSpec) bool { return keystats.MakesUnique(index, c.Key) })
	c.KeyCharacteristics = &figures
	if len(s.statements) == 0 {
		return nil
	}
	reads, writes := census.Distributions(s.statements)
	if s.reads > 0 {
		c.ReadDistribution = &reads
	}
	if s.writes > 0 {
		c.WriteDistribution = &writes
	}
	return nil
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
