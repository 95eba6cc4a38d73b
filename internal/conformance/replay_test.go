package conformance_test

import (
	"context"
	"encoding/json"
	"path/filepath"
	"strings"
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

// simulator is a fresh cluster, reached in process, whose time passes only when a step asks.
func simulator(t *testing.T, h conformance.Header) conformance.Server {
	c, err := cluster.New(cluster.Options{Shards: h.Shards, Version: cluster.Version(h.Server), OrphanDelay: cluster.NoDelay})
	require.NoError(t, err)
	server := wire.NewServer(c)
	client, err := mongo.Connect(options.Client().SetHosts([]string{"simulator.invalid"}).SetDirect(true).SetDialer(server))
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, client.Disconnect(context.Background()))
		assert.NoError(t, server.Close())
		assert.NoError(t, c.Check())
	})
	return conformance.Server{Client: client, Wait: c.Advance, Tick: func() { c.Advance(5 * time.Second) }}
}

func TestReplay(t *testing.T) {
	for _, pattern := range []string{"testdata/*.jsonl", "testdata/generated/*.jsonl"} {
		paths, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			t.Run(strings.TrimPrefix(filepath.ToSlash(path), "testdata/"), func(t *testing.T) {
				t.Parallel()
				replay(t, path)
			})
		}
	}
}

func replay(t *testing.T, path string) {
	transcript, err := conformance.Read(path)
	require.NoError(t, err)
	outcomes, err := conformance.Check(t.Context(), transcript, simulator(t, transcript.Header))
	require.NoError(t, err)
	agreed := 0
	for _, o := range outcomes {
		if o.Difference == "" {
			agreed++
		} else {
			t.Errorf("%s:%d: %s\n\t%s", path, o.Line, o.Case, o.Difference)
		}
	}
	t.Logf("%d of %d cases agree with MongoDB", agreed, len(outcomes))
}

func TestCheckNoticesAnAnswerThatChanges(t *testing.T) {
	transcript := &conformance.Transcript{
		Header: conformance.Header{Server: "8.0", Shards: 1},
		Steps: []conformance.Step{
			{Case: "count"},
			{Load: &conformance.Load{Into: "c", Count: 3}},
			{Run: json.RawMessage(`{"count":"c"}`)},
		},
	}
	require.NoError(t, conformance.NewRecording(transcript).Run(t.Context(), simulator(t, transcript.Header)))
	transcript.Steps[1].Load.Count = 4
	outcomes, err := conformance.Check(t.Context(), transcript, simulator(t, transcript.Header))
	require.NoError(t, err)
	require.Len(t, outcomes, 1)
	assert.Contains(t, outcomes[0].Difference, `want {"n":3,"ok":1}`)
	assert.Contains(t, outcomes[0].Difference, `got  {"n":4,"ok":1}`)
}
