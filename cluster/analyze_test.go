package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
)

func collectionToAnalyze(t *testing.T, shardKey string) *cluster.Collection {
	c, err := cluster.New(cluster.Options{})
	require.NoError(t, err)
	collection, err := c.ShardCollection("t.c", shardkey.MustParse(shardKey))
	require.NoError(t, err)
	docs := make([]bson.M, 1000)
	for i := range docs {
		docs[i] = bson.M{"_id": i, "up": i, "price": 1 + float64(i%10)/10, "tags": bson.A{i}}
	}
	_, err = collection.InsertMany(docs)
	require.NoError(t, err)
	return collection
}

func TestAnalyzeShardKeyCountsWhatTheIndexHolds(t *testing.T) {
	collection := collectionToAnalyze(t, `{price: "hashed"}`)
	got, err := collection.AnalyzeShardKey(shardkey.MustParse(`{price: 1}`))
	require.NoError(t, err)
	assert.EqualValues(t, 1, got.KeyCharacteristics.NumDistinctValues)
	assert.EqualValues(t, "unknown", got.KeyCharacteristics.Monotonicity.Type)
	assert.Nil(t, got.ReadDistribution)
}

func TestAnalyzeShardKeySeesARisingKeyAcrossShards(t *testing.T) {
	got, err := collectionToAnalyze(t, `{up: "hashed"}`).AnalyzeShardKey(shardkey.MustParse(`{_id: 1}`), cluster.AnalyzeOptions{SampleRate: 0.5})
	require.NoError(t, err)
	figures := got.KeyCharacteristics
	assert.EqualValues(t, "monotonic", figures.Monotonicity.Type)
	assert.Equal(t, []int64{1000, 500, 500}, []int64{figures.NumDocsTotal, figures.NumDocsSampled, figures.NumDistinctValues})
	assert.True(t, figures.IsUnique)
}

func TestAnalyzeShardKeyCountsOrphans(t *testing.T) {
	collection, key := collectionToAnalyze(t, `{up: 1}`), shardkey.MustParse(`{up: 1}`)
	require.NoError(t, collection.Cluster().SplitAt("t.c", bson.M{"up": 900}))
	require.NoError(t, collection.Cluster().MoveChunk("t.c", bson.M{"up": 900}, "shard1"))
	got, err := collection.AnalyzeShardKey(key)
	require.NoError(t, err)
	figures := got.KeyCharacteristics
	assert.Equal(t, []int64{1100, 100, 1000}, []int64{figures.NumDocsTotal, *figures.NumOrphanDocs, figures.NumDistinctValues})
}

func TestAnalyzeShardKeyGivesDistributionsWithoutAnIndex(t *testing.T) {
	raw := func(doc bson.M) bson.Raw {
		encoded, err := bson.Marshal(doc)
		require.NoError(t, err)
		return encoded
	}
	got, err := collectionToAnalyze(t, `{_id: 1}`).AnalyzeShardKey(shardkey.MustParse(`{up: 1}`), cluster.AnalyzeOptions{Queries: []cluster.Operation{
		{Filter: raw(bson.M{"up": 1})}, {Filter: raw(bson.M{"_id": 1})},
		{Command: "update", Filter: raw(bson.M{"up": 1}), Update: raw(bson.M{"$inc": bson.M{"up": 1}})},
	}})
	require.NoError(t, err)
	assert.Nil(t, got.KeyCharacteristics)
	assert.Equal(t, []float64{50, 50, 100}, []float64{got.ReadDistribution.SingleShard, got.ReadDistribution.ScatterGather, got.WriteDistribution.ShardKeyUpdates})
}

// The codes are MongoDB 8.0's.
func TestAnalyzeShardKeyRefusals(t *testing.T) {
	collection := collectionToAnalyze(t, `{_id: 1}`)
	for _, refusal := range []struct {
		key     string
		options cluster.AnalyzeOptions
		code    cluster.Code
	}{
		{`{up: 1}`, cluster.AnalyzeOptions{}, cluster.ErrIllegalOperation},
		{`{price: 1}`, cluster.AnalyzeOptions{Distributions: true}, 4952606},
		{`{tags: 1}`, cluster.AnalyzeOptions{Distributions: true}, cluster.ErrBadValue},
		{`{_id: 1}`, cluster.AnalyzeOptions{SampleRate: 2}, cluster.ErrBadValue},
		{`{_id: 1}`, cluster.AnalyzeOptions{SampleRate: 0.5, SampleSize: 10}, cluster.ErrInvalidOptions},
		{`{_id: 1}`, cluster.AnalyzeOptions{SampleSize: 3}, cluster.ErrInvalidOptions},
		{`{_id: 1}`, cluster.AnalyzeOptions{SkipCharacteristics: true}, cluster.ErrInvalidOptions},
	} {
		_, err := collection.AnalyzeShardKey(shardkey.MustParse(refusal.key), refusal.options)
		assert.ErrorIs(t, err, refusal.code, "%v", refusal)
	}
}
