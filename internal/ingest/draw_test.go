package ingest

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/input"
)

func TestALargeCollectionIsNeitherScannedNorSorted(t *testing.T) {
	o := input.Options{MaxCount: 100_000, MaxBytes: 256 << 20}
	for _, test := range []struct {
		size   collectionSize
		method samplingMethod
		count  int64
	}{
		{collectionSize{documents: 500, bytes: 50_000, shards: 2}, takeAll, 500},
		{collectionSize{documents: 1 << 22, bytes: 4 << 30, shards: 2}, byScan, 100_000},
		{collectionSize{documents: 1 << 30, bytes: 1 << 40, shards: 4}, byRandomCursor, 100_000},
		{collectionSize{documents: 1 << 20, bytes: 1 << 40, shards: 1}, byRandomCursor, 256},
		{collectionSize{documents: 800_000, bytes: 6 << 30, shards: 2}, byRandomCursor, 10_000},
	} {
		method, count := planDraw(test.size, o)
		assert.Equal(t, test.method, method, test.size)
		assert.Equal(t, test.count, count, test.size)
	}
}

// Half of the collection is of 100 bytes, and half of 700.
func TestThinningUndoesALikingForLargeDocuments(t *testing.T) {
	small, large := make(bson.Raw, 100), make(bson.Raw, 700)
	biased := slices.Repeat([]bson.Raw{small, large, large, large, large, large, large}, 2000)
	counts := map[int]int{}
	for _, doc := range thinLarge(biased, 400) {
		counts[len(doc)]++
	}
	assert.Equal(t, 2000, counts[100])
	assert.InDelta(t, 2000, counts[700], 125) // three deviations

	even := slices.Repeat([]bson.Raw{small, large}, 1000)
	assert.Len(t, thinLarge(even, 400), 2000)
}
