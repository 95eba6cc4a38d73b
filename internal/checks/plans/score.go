package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
)

// A prediction is what plan printed, less its prose.
type prediction struct {
	Chunks int     `json:"chunks"` // before the change, as inspect counts them
	After  outcome `json:"after"`
	Low    struct {
		MovedBytes int64 `json:"movedBytes"`
	} `json:"low"`
	High struct {
		MovedBytes int64 `json:"movedBytes"`
	} `json:"high"`
}

func readJSON(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// ask runs a command of shardarium on a cluster's folder.
func ask(ctx context.Context, into any, command, folder string, flags ...string) error {
	run := exec.CommandContext(ctx, "shardarium", append([]string{
		command, filepath.Join(folder, dumpFile), "--distribution", filepath.Join(folder, distributionFile), "--json",
	}, flags...)...)
	run.Stderr = os.Stderr
	text, err := run.Output()
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

func (c change) flags() []string {
	flags := []string{"--add-shards", strconv.Itoa(c.AddShards)}
	if c.RemoveShard != "" {
		flags = append(flags, "--remove-shard", c.RemoveShard)
	}
	if c.StartBalancer {
		flags = append(flags, "--start-balancer")
	}
	for _, z := range c.Zones {
		text, _ := json.Marshal(z)
		flags = append(flags, "--zone", string(text))
	}
	return flags
}

func predictAll(ctx context.Context, dir string, _ []string) error {
	for _, s := range scenarios {
		folder := filepath.Join(dir, s.name)
		var p prediction
		var inspection struct{ Shards []struct{ Chunks int } }
		if err := errors.Join(
			ask(ctx, &inspection, "inspect", folder),
			ask(ctx, &p, "plan", folder, s.change.flags()...),
		); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		for _, shard := range inspection.Shards {
			p.Chunks += shard.Chunks
		}
		if err := writeJSON(filepath.Join(folder, predictionFile), p); err != nil {
			return err
		}
	}
	return nil
}

// A share may be so many points off, and the bytes moved by so large a part, unless they lie in the printed range.
const shareTolerance, movedTolerance = 3, 0.1

func scoreAll(_ context.Context, dir string, _ []string) error {
	fmt.Println(
		"| Cluster | Chunks | Worst share, points | Moved, MB | Predicted (range) | Off by |\n|---|--:|--:|--:|--:|--:|")
	var failures []error
	for _, s := range scenarios {
		var p prediction
		var end outcome
		err := errors.Join(readJSON(filepath.Join(dir, s.name, predictionFile), &p),
			readJSON(filepath.Join(dir, s.name, endFile), &end))
		if err != nil {
			return err
		}
		worst, off := worstShare(p.After, end), float64(p.After.MovedBytes)/float64(end.MovedBytes)-1
		fmt.Printf("| %s | %d | %.1f | %.1f | %.1f (%.1f to %.1f) | %+.0f%% |\n", s.name, p.Chunks, worst,
			megabytes(end.MovedBytes), megabytes(p.After.MovedBytes), megabytes(p.Low.MovedBytes),
			megabytes(p.High.MovedBytes), 100*off)
		inRange := p.Low.MovedBytes <= end.MovedBytes && end.MovedBytes <= p.High.MovedBytes
		if worst > shareTolerance || math.Abs(off) > movedTolerance && !inRange {
			failures = append(failures, fmt.Errorf("%s: the prediction is not what MongoDB did", s.name))
		}
	}
	return errors.Join(failures...)
}

func megabytes(bytes int64) float64 { return float64(bytes) / (1 << 20) }

// worstShare is the largest difference, in points, between a shard's predicted and real share of all data.
func worstShare(predicted, real outcome) (worst float64) {
	ours, theirs := shares(predicted), shares(real)
	for _, shard := range slices.AppendSeq(slices.Collect(maps.Keys(ours)), maps.Keys(theirs)) {
		worst = max(worst, math.Abs(ours[shard]-theirs[shard]))
	}
	return worst
}

func shares(o outcome) map[string]float64 {
	var total float64
	percents := map[string]float64{}
	for _, shards := range o.Bytes {
		for shard, bytes := range shards {
			percents[shard] += float64(bytes)
			total += float64(bytes)
		}
	}
	for shard := range percents {
		percents[shard] *= 100 / total
	}
	return percents
}
