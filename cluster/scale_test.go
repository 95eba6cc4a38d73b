package cluster_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
)

// Each of 5,000 equal users has a five-thousandth of the data, and 256 MB can move.
func TestLuckInASampleMakesNoValueTooBig(t *testing.T) {
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 0))
		docs := documents(t, 0, 14_000, 100, func(int) bson.D { return d("k", random.IntN(5000)) })
		oversizedAt := func(eachMB int64) int {
			_, col := sharded(t, cluster.Options{}, `{k: 1}`)
			require.NoError(t, col.StandFor(docs, 5000*eachMB*mb))
			_, err := col.Grow(5000 * eachMB * mb)
			require.NoError(t, err)
			return len(col.Oversized())
		}
		assert.Less(t, oversizedAt(150), 5)
		assert.InDelta(t, 5000, oversizedAt(1000), 1250)
	}
}
