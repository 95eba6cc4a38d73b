package conformance_test

import (
	"context"
	"flag"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/wire"
	"github.com/shardarium/shardarium/internal/conformance"
)

var (
	listMarks  = flag.Bool("list-marks", false, "show each known departure, with its difference; needs -v")
	clearMarks = flag.Bool("clear-marks", false, "unmark the steps that now agree")
	addMarks   = flag.String("add-marks", "", "mark the steps that disagree as known departures, for this `reason`")
	folder     = flag.String("transcripts", "testdata", "the `folder` of the transcripts to replay")
)

// simulator is a fresh cluster, reached in process, whose time passes only when a step asks.
func simulator(t *testing.T, h conformance.Header, version string) conformance.Server {
	c, err := cluster.New(cluster.Options{Shards: h.Shards, Version: cluster.Version(version), OrphanDelay: cluster.NoDelay})
	require.NoError(t, err)
	server := wire.NewServer(c)
	inProcess := options.Client().SetHosts([]string{"simulator.invalid"}).SetDirect(true).SetDialer(server)
	client, err := mongo.Connect(inProcess)
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, client.Disconnect(context.Background()))
		assert.NoError(t, server.Close())
		assert.NoError(t, c.Check())
	})
	tick := func() { c.Advance(5 * time.Second) }
	return conformance.Server{Client: client, Version: version, Now: c.Now, Wait: c.Advance, Tick: tick}
}

// A scoreboard gathers the reports of replays that run in parallel.
type scoreboard struct {
	mu        sync.Mutex
	byVersion map[string]conformance.Tally
}

// add counts a report's cases, and rewrites its transcript's marks as the flags ask.
func (s *scoreboard) add(version string, report conformance.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	tally := s.byVersion[version]
	tally.Add(report.Tally)
	s.byVersion[version] = tally
	if *clearMarks {
		report.ClearMarks()
	}
	if *addMarks != "" {
		report.AddMarks(*addMarks)
	}
}

func (s *scoreboard) log(t *testing.T) {
	var total conformance.Tally
	for _, version := range slices.Sorted(maps.Keys(s.byVersion)) {
		t.Logf("on %s, %s", version, s.byVersion[version])
		total.Add(s.byVersion[version])
	}
	t.Logf("in all, %s", total)
}

func TestReplay(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(*folder, "*.jsonl"))
	require.NoError(t, err)
	nested, err := filepath.Glob(filepath.Join(*folder, "*", "*.jsonl"))
	require.NoError(t, err)
	paths = append(paths, nested...)
	require.NotEmpty(t, paths)

	score := &scoreboard{byVersion: map[string]conformance.Tally{}}
	t.Cleanup(func() { score.log(t) })
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".jsonl"), func(t *testing.T) {
			t.Parallel()
			replay(t, path, score)
		})
	}
}

// replay checks one transcript on all its versions at once.
func replay(t *testing.T, path string, score *scoreboard) {
	transcript, err := conformance.Read(path)
	require.NoError(t, err)
	reports := make([]conformance.Report, len(transcript.Versions))
	t.Cleanup(func() {
		for i, version := range transcript.Versions {
			score.add(version, reports[i])
		}
		if *clearMarks || *addMarks != "" {
			assert.NoError(t, transcript.Write(path))
		}
	})
	for i, version := range transcript.Versions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			report, err := conformance.Check(t.Context(), transcript, simulator(t, transcript.Header, version))
			require.NoError(t, err)
			reports[i] = report
			for _, finding := range report.Findings {
				show(t, path, finding)
			}
		})
	}
}

func show(t *testing.T, path string, finding conformance.Finding) {
	healed := finding.Difference == ""
	switch {
	case finding.Expected():
		if *listMarks {
			t.Logf("%s:%s", path, finding)
		}
	case healed && !*clearMarks:
		t.Errorf("%s:%s\n\tremove the mark: go test ./internal/conformance -clear-marks", path, finding)
	case !healed && *addMarks == "":
		t.Errorf("%s:%s", path, finding)
	}
}
