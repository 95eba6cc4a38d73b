package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/bits"
	"strings"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/shardkey"
)

type simulateCommand struct {
	File string  `arg:"" optional:"" help:"A mongoexport file (JSON or CSV), a mongodump folder, .bson file or archive, or a MongoDB URI; - for standard input. Without one, made-up orders."`
	Key  keyFlag `placeholder:"KEY" help:"The shard key, as typed in the shell: '{region: 1, user: \"hashed\"}' (default: {_id: 1})."`
	clusterFlags
	scopeFlags
	layoutFlags
	Filled  bool     `help:"Shard a collection that has its data already, and then insert the newest tenth, or what --grow-to adds."`
	Rate    *float64 `placeholder:"N" help:"Inserts a second of virtual time (default: as many as the balancer keeps up with)."`
	Queries string   `placeholder:"FILE" help:"Queries to route at the end: a server log, an export of the profiler or $queryStats, or a list of filters or shell calls."`
	inputFlags
	JSON bool   `name:"json" help:"Print one JSON object."`
	HTML string `name:"html" placeholder:"OUT" help:"Write a report with pictures, as one HTML page."`
}

const (
	madeUpOrders  = 50_000
	madeUpQueries = 2000
	defaultShards = 4 // as in cluster.Options
	// With this many chunks a shard, the balancer has work and its threshold hardly shows.
	chunksPerShard = 20
)

var defaultKey = shardkey.MustParse("{_id: 1}")

func (s *simulateCommand) Run(ctx context.Context, con *console) error {
	if err := con.checkOutputs(map[string]string{"--html": s.HTML}, s.File, s.Queries); err != nil {
		return err
	}
	simulation, in, err := s.prepare(ctx, con)
	if err != nil {
		return err
	}
	bar := con.progress("Simulating")
	simulation.Progress = bar.show
	outcome, err := interruptibly(ctx, func() (*workload.Outcome, error) { return workload.Simulate(ctx, simulation) })
	bar.clear()
	if err != nil {
		return err
	}
	outcome.Notes = in.Data.Notes
	for _, doubt := range in.QueryDoubts {
		outcome.CannotTell = append(outcome.CannotTell, workload.Uncertainty{
			Topic: workload.OnQueries, Reason: doubt, Remedy: "Give a fuller record of this collection's queries with --queries.",
		})
		outcome.Conclusion += " Cannot tell: " + doubt
	}
	if err := writeOutput(s.HTML, report.WriteSimulation, outcome); err != nil {
		return err
	}
	if s.JSON {
		if hint := sizeHint(outcome); hint != "" {
			outcome.Notes = append(outcome.Notes, hint)
		}
		return con.printJSON(outcome)
	}
	return printOutcome(con.out, outcome)
}

// prepare returns the simulation that the flags ask for, and its inputs, with notes on them for the user.
func (s *simulateCommand) prepare(ctx context.Context, con *console) (sim workload.Simulation, in inputs, err error) {
	options, err := s.options()
	if err != nil {
		return sim, in, err
	}
	scope, err := s.scope()
	if err != nil {
		return sim, in, err
	}
	if s.Rate != nil && (!(*s.Rate > 0) || math.IsInf(*s.Rate, 0)) {
		return sim, in, usagef("--rate must be a number above 0, not %g", *s.Rate)
	}
	if s.Filled && s.Presplit {
		return sim, in, usagef("--presplit needs an empty collection, so it cannot go with --filled")
	}
	if s.File == "" {
		in, err = s.makeUpOrders(ctx, con, &options)
	} else {
		in, err = s.read(ctx, con, s.File, s.Queries)
	}
	if err != nil {
		return sim, in, err
	}
	prepared, err := in.Data.Prepare(ctx, scope)
	if err != nil {
		return sim, in, err
	}
	if s.File == "" && scope == (workload.Scope{}) {
		prepared.Assumptions = nil // nothing has to be assumed of our own orders
	}
	key := s.Key.Pattern
	in.Data.Notes = append(in.Data.Notes, prepared.Notes...)
	if key.IsZero() {
		key = defaultKey
		in.Data.Notes = append(in.Data.Notes, fmt.Sprintf("No --key was given, so the key is %s.", key))
	}
	in.Data.Notes = append(in.Data.Notes, uniqueConflicts(in.Data, key)...)

	sim = prepared.Simulation(key)
	sim.Cluster, sim.Queries, sim.Zones, sim.Filled = options, in.Queries, s.zones(), s.Filled
	if s.Rate != nil {
		sim.Rate = *s.Rate
	}
	if s.Presplit {
		sim.Presplits, err = sim.EvenPresplits()
	}
	return sim, in, err
}

func uniqueConflicts(data *workload.Dataset, key shardkey.Pattern) (notes []string) {
	for _, index := range data.Indexes {
		if !(store.IndexSpec{Key: index.Key, Unique: index.Unique}).UniqueAllows(key) {
			notes = append(notes, fmt.Sprintf(
				"MongoDB would refuse this key while the collection has its unique index %s. "+
					"The simulation goes without it.", index.Name))
		}
	}
	return notes
}

// makeUpOrders returns a shop's orders and queries, and picks a chunk size at which they give the balancer work.
func (s *simulateCommand) makeUpOrders(ctx context.Context, con *console, options *cluster.Options) (in inputs, err error) {
	orders := workload.Orders()
	orders.Seed = options.Seed
	docs, err := orders.Documents(madeUpOrders)
	if err != nil {
		return in, err
	}
	fields := strings.Join(rawbson.Names(docs[0]), ", ")
	note := "No file was given, so these are a shop's made-up orders and queries. Their fields are " + fields + "."
	in.Data = &workload.Dataset{Docs: docs, Namespace: orders.Namespace, Notes: []string{note}}
	if s.Size == 0 && s.GrowTo == 0 && options.ChunkSize == 0 {
		options.ChunkSize = chunkSizeFor(madeUpOrders*int64(len(docs[0])), cmp.Or(options.Shards, defaultShards))
	}
	if s.Queries == "" {
		in.Queries, err = orders.Queries(madeUpQueries, madeUpOrders)
		return in, err
	}
	return readQueries(ctx, con, s.Queries, s.Collection, in.Data)
}

// chunkSizeFor returns a power of two, of 1 KB or more,
// at which so many bytes make a good number of chunks for each shard.
func chunkSizeFor(bytes int64, shards int) int64 {
	return 1 << (bits.Len64(uint64(max(bytes/int64(chunksPerShard*shards), 1<<10))) - 1)
}

// sizeHint names the flags that would make a run that was too small tell more.
func sizeHint(o *workload.Outcome) string {
	balancerHadWork := o.Migrations > 0 || o.Bytes >= workload.EnoughToBalance(len(o.Shards), o.ChunkSize)
	if len(o.Shards) == 1 || o.Unsettled != "" || !o.TooSmall && balancerHadWork {
		return ""
	}
	var reason string
	if !o.TooSmall { // a hashed key spread it from the start
		reason = "With so little data, the balancer would hardly act under any key. "
	}
	flag := func(bytes int64) string { return strings.ReplaceAll(bytesize.Format(bytes), " ", "") }
	size := "--grow-to " + flag(1<<bits.Len64(uint64(o.ChunkSize*chunksPerShard*int64(len(o.Shards)))))
	if smaller := chunkSizeFor(o.Bytes, len(o.Shards)); o.Bytes >= workload.EnoughToBalance(len(o.Shards), smaller) {
		return reason + fmt.Sprintf("Try --chunk-size %s, or let the collection grow with %s.", flag(smaller), size)
	}
	return reason + fmt.Sprintf("Let the collection grow with %s, or lower --chunk-size.", size)
}
