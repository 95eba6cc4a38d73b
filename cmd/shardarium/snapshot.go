package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"time"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/snapshot"
	"github.com/shardarium/shardarium/internal/ingest/live"
)

// snapshotFlags say how to read a real cluster. The commands that read one embed them.
type snapshotFlags struct {
	Distribution string   `placeholder:"FILE" help:"The sizes that $$shardedDataDistribution or collStats gave; inspect prints the command that gets them."`
	Measure      []string `sep:"none" placeholder:"DB.NAME" help:"With a URI, measure each chunk of this collection with dataSize, or of all with '*'; may be repeated."`
	MeasureRate  float64  `default:"10" placeholder:"N" help:"The most chunks to measure in a second (default: ${default})."`
	Timezone     string   `placeholder:"Europe/Paris" help:"The config server's time zone, which the balancing window follows (default: the changelog's, or UTC)."`
}

// readSnapshot reads a dump, a saved snapshot, standard input for "-", or a router. The source may hold a password.
func (f snapshotFlags) readSnapshot(ctx context.Context, con *console, source string) (*snapshot.Snapshot, error) {
	zone, err := time.LoadLocation(f.Timezone)
	switch {
	case err != nil:
		return nil, usagef("--timezone takes a name such as Europe/Paris or UTC, not %q", f.Timezone)
	case len(f.Measure) > 0 && !live.IsURI(source):
		return nil, usagef("--measure needs a router's URI, since a dump has no documents to measure")
	case !(f.MeasureRate >= 0.001):
		return nil, usagef("--measure-rate must be at least 0.001")
	case source == "-" && f.Distribution == "-":
		return nil, usagef("only one of the dump and --distribution can be standard input")
	case live.IsURI(f.Distribution):
		return nil, usagef("--distribution takes a file; give a URI in place of the dump")
	}
	return interruptibly(ctx, func() (*snapshot.Snapshot, error) {
		s, err := f.readSource(ctx, con, source)
		if err != nil {
			return nil, err
		}
		limitMemory(s)
		if f.Timezone != "" {
			_, seconds := s.Taken.In(zone).Zone()
			s.Settings.Window.Offset = time.Duration(seconds) * time.Second
		}
		return s, f.readSizes(ctx, con, s)
	})
}

func (f snapshotFlags) readSource(ctx context.Context, con *console, source string) (*snapshot.Snapshot, error) {
	switch {
	case source == "-":
		return snapshot.Read(ctx, con.in)
	case live.IsURI(source):
		bar := con.progress("Measuring")
		defer bar.clear()
		return snapshot.ReadServer(ctx, source, snapshot.ServerOptions{Measure: f.Measure, MeasureRate: f.MeasureRate, Progress: bar.show})
	}
	return snapshot.ReadFile(ctx, source)
}

func (f snapshotFlags) readSizes(ctx context.Context, con *console, s *snapshot.Snapshot) error {
	switch f.Distribution {
	case "":
		return nil
	case "-":
		return s.ReadSizes(ctx, con.in)
	}
	file, err := os.Open(f.Distribution)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := s.ReadSizes(ctx, file); err != nil {
		return fmt.Errorf("%s: %w", f.Distribution, err)
	}
	return nil
}

// limitMemory keeps the collector from doubling a large snapshot's heap, unless the user has set a limit.
// The limit is soft, and grows with the chunks.
func limitMemory(s *snapshot.Snapshot) {
	const bytesPerChunk, least = 850, 850 << 20
	var chunks int64
	for _, c := range s.Collections {
		if c.Chunks != nil {
			chunks += int64(c.Chunks.Len())
		}
	}
	if chunks*bytesPerChunk > least/4 && debug.SetMemoryLimit(-1) == math.MaxInt64 {
		debug.SetMemoryLimit(max(chunks*bytesPerChunk, least))
	}
}

// servedSnapshot is the part of serve that makes its cluster a copy of a real one.
type servedSnapshot struct {
	Snapshot     string `arg:"" optional:"" name:"dump|snapshot" help:"Serve a copy of this real cluster, with its sizes and no documents. It decides the shards, the chunk size and the version."`
	Distribution string `placeholder:"FILE" help:"The sizes that go with a dump."`
}

// newCluster restores the snapshot, or makes an empty cluster if none is given.
func (f servedSnapshot) newCluster(ctx context.Context, con *console, options cluster.Options) (*cluster.Cluster, error) {
	if f.Snapshot == "" && f.Distribution != "" {
		return nil, usagef("--distribution goes with a dump")
	}
	if f.Snapshot == "" {
		return cluster.New(options)
	}
	s, err := snapshotFlags{Distribution: f.Distribution, MeasureRate: 1}.readSnapshot(ctx, con, f.Snapshot)
	if err != nil {
		return nil, err
	}
	return s.Restore(options)
}
