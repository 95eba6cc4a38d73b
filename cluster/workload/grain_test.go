package workload_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

// 5.0 checks a chunk after each fifth of the chunk size, and splits it once it is over half. So a
// rising key makes a chunk of every three fifths, even where the model's grains are larger than a fifth.
func TestScaledChunksDoNotFollowTheGrains(t *testing.T) {
	docs, err := workload.Orders().Documents(1000)
	require.NoError(t, err)
	const chunkSize, ranges = 1 << 20, 9000
	o, err := workload.Simulate(t.Context(), workload.Simulation{
		Docs: docs, Key: shardkey.MustParse("{createdAt: 1}"), Size: ranges * chunkSize,
		Cluster: cluster.Options{Version: cluster.MongoDB50, ChunkSize: chunkSize},
	})
	require.NoError(t, err)
	assert.InEpsilon(t, ranges*5/3, o.Chunks, 0.03)
}
