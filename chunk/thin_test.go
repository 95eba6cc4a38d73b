package chunk_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/chunk"
)

func TestThinKeepsSomeChunksAndTheJumboOnes(t *testing.T) {
	table := oneChunk()
	for k := range 5000 {
		must(table.Split(key(k)))
	}
	flagged := []chunk.Chunk{table.SetJumbo(key(7), true), table.SetJumbo(key(8), true), table.SetJumbo(key(4321), true)}

	thin := table.Thin(200)
	require.NoError(t, thin.Check())
	assert.InEpsilon(t, 200, thin.Len(), 0.2)
	for _, c := range flagged {
		assert.Equal(t, c, thin.Find(c.Min))
	}
	for c := range thin.All() {
		assert.Equal(t, table.Find(c.Min).Version, c.Version)
	}
	assert.Equal(t, table.Len(), table.Thin(table.Len()+1).Len())
}
