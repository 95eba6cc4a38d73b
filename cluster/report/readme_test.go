package report

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

var update = flag.Bool("update", false, "rewrite the README's picture")

func TestReadmePictureIsCurrent(t *testing.T) {
	docs, err := workload.Orders().Documents(24_000)
	require.NoError(t, err)
	simulate := func(key string) *workload.Outcome {
		o, err := workload.Simulate(t.Context(), workload.Simulation{
			Docs: docs, Key: shardkey.MustParse(key), Cluster: cluster.Options{Shards: 4, ChunkSize: 64 << 10},
		})
		require.NoError(t, err)
		return o
	}
	rising, hashed := simulate("{createdAt: 1}"), simulate(`{customerId: "hashed"}`)
	require.EqualValues(t, len(docs), rising.Shards[0].Inserts)
	require.False(t, hashed.Uneven())

	lanes, peak := compactLanes(rising.History.Shards), gauges[Inserts].peak(rising.History)
	svg := grid(2,
		heatMap(rising.History, 96).Titled("Writes under {createdAt: 1}"),
		heatMap(hashed.History, 96).Titled(`Writes under {customerId: "hashed"}`),
		series(rising.History, Inserts, lanes, peak).Titled("One shard takes every insert"),
		series(hashed.History, Inserts, lanes, peak).Titled("Each shard takes a quarter"),
	)
	const path = "../../docs/img/hotspot.svg"
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(svg), 0o666))
	}
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.True(t, svg == strings.ReplaceAll(string(stored), "\r\n", "\n"), "%s is out of date; run go test ./cluster/report -update", path)
}
