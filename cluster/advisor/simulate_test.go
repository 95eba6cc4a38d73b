package advisor

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

func TestLargerChunksAreUsedOnlyWhereNoVerdictTurnsOnThem(t *testing.T) {
	docs, err := workload.New(
		workload.Field("_id", workload.ObjectID()),
		workload.Field("country", workload.Choice("DE", "JP", "US")),
	).Documents(2000)
	require.NoError(t, err)
	byID, err := bson.Marshal(bson.M{"_id": bson.M{"$gte": docs[1000].Lookup("_id")}})
	require.NoError(t, err)
	const trueSize, larger = 128 << 20, 1 << 30
	request := Request{Data: &workload.Dataset{Docs: docs}, Size: 4 << 40, Cluster: cluster.Options{Shards: 2}}

	advice, err := Advise(t.Context(), request)
	require.NoError(t, err)
	sizes, verdicts := map[string]int64{}, map[string]string{}
	for _, c := range advice.Candidates {
		sizes[c.Key.String()], verdicts[c.Key.String()] = c.Outcome.ChunkSize, c.Verdict
	}
	assert.Equal(t, map[string]int64{`{_id: "hashed"}`: larger, `{_id: 1}`: larger, `{country: 1}`: trueSize}, sizes)
	assert.Equal(t, string(Spreads), verdicts[`{_id: "hashed"}`])
	assert.Equal(t, string(Hotspot), verdicts[`{_id: 1}`])
	assert.Contains(t, verdicts[`{country: 1}`], JumboProne)
	assert.EqualValues(t, trueSize, advice.ChunkSize)
	assert.Contains(t, advice.Assumptions[len(advice.Assumptions)-1].Text, "compared with chunks of 1 GB")

	request.Queries = []workload.Operation{{Filter: byID}}
	s, err := newStudy(t.Context(), request)
	require.NoError(t, err)
	mayBeQuick := func(key string) bool {
		c := &Candidate{Key: shardkey.MustParse(key)}
		require.NoError(t, s.measure(c))
		return s.mayBeQuick(c)
	}
	assert.False(t, mayBeQuick(`{_id: 1}`), "a query gives a range of it")
	assert.True(t, mayBeQuick(`{_id: "hashed"}`))
	s.Keys = []shardkey.Pattern{shardkey.MustParse(`{_id: "hashed"}`)}
	assert.False(t, mayBeQuick(`{_id: "hashed"}`), "it was asked for")
}

func TestTheCureOfABusyValueIsNotTheKeyThatWasTried(t *testing.T) {
	assert.Contains(t, cureOfBusyValue(shardkey.MustParse(`{tenant: 1, at: 1}`)), "hashed _id")
	assert.NotContains(t, cureOfBusyValue(shardkey.MustParse(`{tenant: 1, _id: "hashed"}`)), "hashed _id")
}
