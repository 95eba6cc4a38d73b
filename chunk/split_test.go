package chunk_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/shardkey"
)

const megabyte = 1 << 20

var everything = between(minKey, maxKey)

func found(k shardkey.Key, ok bool) []shardkey.Key {
	if !ok {
		return nil
	}
	return []shardkey.Key{k}
}

// The cuts are MongoDB 8.0's, with 1 MB chunks.
func TestMigrationCutAsRecorded(t *testing.T) {
	oneValueThenMany := documentsOf(1000, func(i int) int { return i * min(1, i/400) })
	for name, c := range map[string]struct {
		docs  documents
		bytes int64
		chunk chunk.Range
		want  []shardkey.Key
	}{
		"a full range":             {rising(12000), 1000, everything, keys(1047)},
		"slightly oversized":       {rising(2420), 4000, between(250, 550), nil},
		"halved":                   {rising(2420), 4000, between(550, 900), keys(724)},
		"a large remainder":        {rising(2420), 4000, between(900, 1390), keys(1161)},
		"two cuts":                 {rising(2420), 4000, between(1390, 2040), keys(1651)},
		"shard under a chunk size": {rising(10), 4000, everything, nil},
		"one value":                {documentsOf(1000, func(int) int { return 7 }), 4000, everything, nil},
		"past a frequent value":    {oneValueThenMany, 4000, everything, keys(400)},
	} {
		assert.Equal(t, c.want, found(chunk.MigrationCut(c.docs, c.chunk, c.docs.sized(c.bytes), megabyte)), name)
	}
}

func TestMigrationCutBackwardAsRecorded(t *testing.T) {
	docs := rising(1050)
	assert.Equal(t, keys(175), found(chunk.MigrationCutBackward(docs, between(minKey, 350), docs.sized(4000), megabyte)))
	assert.Equal(t, keys(788), found(chunk.MigrationCutBackward(docs, between(350, maxKey), docs.sized(4000), megabyte)))
}

// The points are MongoDB 5.0's, with 1 MB chunks and documents of 1,000 bytes.
func TestSplitPointsAsRecorded(t *testing.T) {
	auto := func(docs documents, p shardkey.Pattern, r chunk.Range) []any {
		points, top := chunk.AutoSplitPoints(docs, p, r, docs.sized(1000), megabyte)
		return []any{points, top}
	}
	full := rising(3000)
	assert.Equal(t, keys(524, 1049, 1574, 2099, 2624), chunk.SplitPoints(full, everything, full.sized(1000), megabyte))
	assert.Equal(t, []any{keys(), chunk.Range{}}, auto(rising(840), byK, everything))
	assert.Equal(t, []any{keys(1, 1049), between(minKey, 1)}, auto(rising(1050), byK, everything))
	assert.Equal(t, []any{keys(), chunk.Range{}}, auto(rising(1470), byK, between(1049, maxKey)))
	assert.Equal(t, []any{keys(1679), between(1679, maxKey)}, auto(rising(1680), byK, between(1049, maxKey)))
	assert.Equal(t, []any{keys(524, 1049), chunk.Range{}}, auto(rising(1050), shardkey.MustParse(`{k: "hashed"}`), everything))
}

func TestMedianAsRecorded(t *testing.T) {
	assert.Equal(t, keys(5), found(chunk.Median(rising(10), everything)))
	assert.Equal(t, keys(7), found(chunk.Median(rising(10), between(5, maxKey))))
	assert.Equal(t, keys(7), found(chunk.Median(rising(12), between(3, maxKey))))
	assert.Empty(t, found(chunk.Median(documentsOf(9, func(int) int { return 7 }), everything)))
	assert.Empty(t, found(chunk.Median(documents{}, everything)))
}

// countOff is the walk of both versions, one document at a time.
func countOff(docs documents, step int) (cuts []shardkey.Key, rest int) {
	for _, k := range docs {
		previous := docs[0]
		if len(cuts) > 0 {
			previous = cuts[len(cuts)-1]
		}
		if rest++; rest >= step && k.Compare(previous) != 0 {
			cuts, rest = append(cuts, k), 0
		}
	}
	return cuts, rest
}

func slowMigrationCut(docs documents, full int) []shardkey.Key {
	cuts, rest := countOff(docs, full)
	if shortfall := (full - rest) / 2; len(cuts) == 1 && float64(rest) < 0.8*float64(full) {
		if rest < shortfall {
			return nil
		}
		cuts, _ = countOff(docs, full-shortfall)
	}
	return cuts[:min(1, len(cuts))]
}

func TestLeapsAgreeWithCountingEachDocument(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.IntRange(0, 25), 12, 60).Draw(t, "values")
		docs := documentsOf(len(values), func(i int) int { return values[i] })
		reversed := slices.Clone(docs)
		slices.Reverse(reversed)
		held := docs.sized(1)
		for full := 1; full <= len(docs); full++ {
			points, _ := countOff(docs, full/2+1)
			require.Equal(t, points, chunk.SplitPoints(docs, everything, held, int64(full)))
			require.Equal(t, slowMigrationCut(docs, full), found(chunk.MigrationCut(docs, everything, held, int64(full))))
			require.Equal(t, slowMigrationCut(reversed, full), found(chunk.MigrationCutBackward(docs, everything, held, int64(full))))
		}
	})
}
