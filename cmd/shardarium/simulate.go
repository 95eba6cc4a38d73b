package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/bits"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

type simulateCommand struct {
	File string  `arg:"" optional:"" help:"A mongoexport file (JSON or CSV) or a mongodump folder, .bson file or archive, gzipped or not; - for standard input. Without one, made-up orders."`
	Key  keyFlag `placeholder:"KEY" help:"The shard key, as typed in the shell: '{region: 1, user: \"hashed\"}' (default: {_id: 1})."`
	clusterFlags
	Size    byteSize `placeholder:"2TB" help:"Let the documents stand for a collection of this size."`
	Rate    *float64 `placeholder:"N" help:"Inserts a second of virtual time (default: as many as the balancer keeps up with)."`
	Queries string   `placeholder:"FILE" help:"Queries to route at the end: a server log, a profiler export or a list of filters."`
	inputFlags
	JSON bool   `name:"json" help:"Print one JSON object."`
	HTML string `name:"html" placeholder:"OUT" help:"Write a report with pictures, as one HTML page."`
}

const (
	madeUpOrders  = 50_000
	madeUpQueries = 2000
	// With this many chunks a shard, the balancer has work and its threshold hardly shows.
	chunksPerShard = 20
)

var defaultKey = shardkey.MustParse("{_id: 1}")

func (s *simulateCommand) Run(ctx context.Context, con *console) error {
	if err := con.checkOutput("--html", s.HTML, s.File, s.Queries); err != nil {
		return err
	}
	simulation, notes, err := s.prepare(ctx, con)
	if err != nil {
		return err
	}
	bar := con.progress("Simulating")
	simulation.Progress = bar.show
	outcome, err := interruptibly(ctx, func() (*workload.Outcome, error) { return workload.Simulate(ctx, simulation) })
	if bar.clear(); err != nil && simulation.DrawnFrom > 0 {
		return fmt.Errorf("in a sample of %s of the file's documents: %w", humanize.Comma(int64(len(simulation.Docs))), err)
	} else if err != nil {
		return err
	}
	outcome.Notes = notes
	if err := writeHTML(s.HTML, report.WriteSimulation, outcome); err != nil {
		return err
	}
	if s.JSON {
		if advice := advice(outcome); advice != "" {
			outcome.Notes = append(notes, advice)
		}
		return con.printJSON(outcome)
	}
	return printOutcome(con.out, outcome, advice(outcome))
}

// prepare returns the simulation that the flags ask for, and notes on its input for the user.
func (s *simulateCommand) prepare(ctx context.Context, con *console) (sim workload.Simulation, notes []string, err error) {
	sim = workload.Simulation{Key: s.Key.Pattern, Size: int64(s.Size)}
	if sim.Cluster, err = s.options(); err != nil {
		return sim, nil, err
	}
	if s.Rate != nil {
		if sim.Rate = *s.Rate; !(sim.Rate > 0) || math.IsInf(sim.Rate, 0) {
			return sim, nil, usagef("--rate must be a number above 0, not %g", sim.Rate)
		}
	}
	if s.File == "-" && s.Queries == "-" {
		return sim, nil, usagef("only one of FILE and --queries can be standard input")
	}
	if sim.Key.IsZero() {
		sim.Key = defaultKey
	}
	if s.File == "" {
		notes, err = makeUpOrders(&sim)
	} else {
		notes, err = s.readFile(ctx, con, &sim)
	}
	if s.Key.IsZero() {
		notes = append(notes, fmt.Sprintf("No --key was given, so the key is %s.", defaultKey))
	}
	if err != nil || s.Queries == "" {
		return sim, notes, err
	}
	queries, more, err := readQueries(ctx, con, s.Queries, cmp.Or(s.Collection, s.namespaceOf(sim)))
	sim.Queries = queries
	return sim, append(notes, more...), err
}

// namespaceOf is the collection to look for in a capture of queries, if a dump has named one.
func (s *simulateCommand) namespaceOf(sim workload.Simulation) string {
	if s.File == "" {
		return ""
	}
	return sim.Namespace
}

func (s *simulateCommand) readFile(ctx context.Context, con *console, sim *workload.Simulation) ([]string, error) {
	data, err := s.readDocuments(ctx, con, s.File)
	if err != nil {
		return nil, err
	}
	sim.Docs, sim.Namespace = data.Docs, data.Namespace
	if data.Sampled() {
		data = data.WithIDs() // they count towards the file's size
		sim.Docs, sim.Size, sim.DrawnFrom = data.Docs, cmp.Or(sim.Size, data.Bytes), data.Documents
	}
	for _, index := range data.Indexes {
		if !(cluster.Index{Key: index.Key, Unique: index.Unique}).UniqueAllows(sim.Key) {
			data.Notes = append(data.Notes, fmt.Sprintf("MongoDB would refuse this key while the collection has its unique index %s. The simulation goes without it.", index.Name))
		}
	}
	return data.Notes, nil
}

// makeUpOrders fills in a shop's orders and queries, at a size that gives the balancer work.
func makeUpOrders(sim *workload.Simulation) (notes []string, err error) {
	orders := workload.Orders()
	orders.Seed, sim.Namespace = sim.Cluster.Seed, orders.Namespace
	if sim.Docs, err = orders.Documents(madeUpOrders); err != nil {
		return nil, err
	}
	if sim.Queries, err = orders.Queries(madeUpQueries, madeUpOrders); err != nil {
		return nil, err
	}
	if sim.Size == 0 && sim.Cluster.ChunkSize == 0 {
		// The orders themselves go in, under the chunk size that suits them.
		bytes := madeUpOrders * int64(len(sim.Docs[0]))
		sim.Cluster.ChunkSize = chunkSizeFor(bytes, sim.Cluster.Shards)
	}
	return []string{"No file was given, so these are a shop's made-up orders and queries. Their fields are " + strings.Join(rawbson.Names(sim.Docs[0]), ", ") + "."}, nil
}

// chunkSizeFor returns a power of two, of 1 KB or more, at which so many bytes make a good number of chunks for each shard.
func chunkSizeFor(bytes int64, shards int) int64 {
	return 1 << (bits.Len64(uint64(max(bytes/int64(chunksPerShard*shards), 1<<10))) - 1)
}

// advice names the flags that would make a run that was too small tell more.
func advice(o *workload.Outcome) string {
	var reason string
	if len(o.Shards) == 1 || !o.TooSmall && (o.Migrations > 0 || o.Bytes >= workload.EnoughToBalance(len(o.Shards), o.ChunkSize)) {
		return ""
	} else if !o.TooSmall { // a hashed key spread it from the start
		reason = "With so little data, the balancer would hardly act under any key. "
	}
	flag := func(bytes int64) string { return strings.ReplaceAll(bytesize.Format(bytes), " ", "") }
	size := "--size " + flag(1<<bits.Len64(uint64(o.ChunkSize*chunksPerShard*int64(len(o.Shards)))))
	if smaller := chunkSizeFor(o.Bytes, len(o.Shards)); o.Bytes >= workload.EnoughToBalance(len(o.Shards), smaller) {
		return reason + fmt.Sprintf("Try --chunk-size %s, or let the documents stand for more with %s.", flag(smaller), size)
	}
	return reason + fmt.Sprintf("Let the documents stand for more with %s, or lower --chunk-size.", size)
}
