package command

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
)

// The answers are MongoDB 8.0's, where no queries have been sampled.
func TestAnalyzeShardKeyOptions(t *testing.T) {
	r := newRig(t)
	docs := make([]bson.M, 200)
	for i := range docs {
		docs[i] = bson.M{"_id": i, "k": i}
	}
	_, err := r.cluster.Collection("t.many").InsertMany(docs)
	require.NoError(t, err)

	r.shows(`{sampleSize: {total: 0, update: 0, delete: 0, findAndModify: 0}}`, "admin", `{analyzeShardKey: "t.many", key: {k: 1}}`, "writeDistribution")
	r.shows(`50`, "admin", `{analyzeShardKey: "t.many", key: {_id: 1}, sampleSize: 50}`, "keyCharacteristics", "numDistinctValues")
	r.shows(`{value: {_id: 0}, frequency: 1}`, "admin", `{analyzeShardKey: "t.many", key: {_id: 1}, sampleRate: 1}`, "keyCharacteristics", "mostCommonValues", "0")
	r.refused("admin", `{analyzeShardKey: "t.many", key: {_id: 1}, sampleRate: 0}`, 2)
	r.refused("admin", `{analyzeShardKey: "t.many", key: {_id: 1}, keyCharacteristics: false, readWriteDistribution: false}`, 72)
	r.refused("admin", `{analyzeShardKey: "t.many"}`, 40414)
}
