package snapshot

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver/configdb"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func saved(t testing.TB, s *Snapshot) string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, s.Save(&text))
	return text.String()
}

func TestEveryFormOfADumpGivesTheSameSnapshot(t *testing.T) {
	const archive = "testdata/clusters/8.0-jumbo-drain/config.archive.gz"
	want, err := ReadFile(t.Context(), archive)
	require.NoError(t, err)
	assert.Equal(t, 16, want.Collection("shop.orders").Chunks.Len())
	bundle, err := os.Create(filepath.Join(t.TempDir(), "dump.zip"))
	require.NoError(t, err)
	zipper := zip.NewWriter(bundle)
	require.NoError(t, errors.Join(zipper.AddFS(os.DirFS("testdata/folder")), zipper.Close(), bundle.Close()))
	for _, path := range []string{"testdata/folder", "testdata/folder/config", "testdata/folder/config/chunks.bson", bundle.Name()} {
		got, err := ReadFile(t.Context(), path)
		require.NoError(t, err)
		got.Taken = want.Taken // they were dumped one after the other
		assert.Equal(t, saved(t, want), saved(t, got), path)
	}

	zipped, err := os.ReadFile(archive)
	require.NoError(t, err)
	unzipper, err := gzip.NewReader(bytes.NewReader(zipped))
	require.NoError(t, err)
	plain, err := io.ReadAll(unzipper)
	require.NoError(t, err)
	got, err := Read(t.Context(), bytes.NewReader(plain))
	require.NoError(t, err)
	assert.Equal(t, saved(t, want), saved(t, got))
	_, err = Read(t.Context(), bytes.NewReader(plain[:len(plain)/2]))
	assert.ErrorContains(t, err, "cut short")
}

func TestOtherTextIsAnsweredWithTheCommandToRun(t *testing.T) {
	for path, recognised := range map[string]string{
		"testdata/status.txt":                           "sh.status()",
		"testdata/clusters/8.0-zones/distribution.json": "sizes",
		"testdata/README.md":                            "",
		"testdata/clusters":                             "no config.shards",
	} {
		_, err := ReadFile(t.Context(), path)
		assert.ErrorContains(t, err, DumpCommand, path)
		assert.ErrorContains(t, err, recognised, path)
	}
}

func shell(t testing.TB, text string) bson.Raw {
	t.Helper()
	doc, err := rawbson.ParseShell(text)
	require.NoError(t, err)
	return doc
}

func TestAContradictionNamesItsChunk(t *testing.T) {
	for want, damage := range map[string]func(chunks []configdb.Chunk) []configdb.Chunk{
		`a.b: chunk [{k: 20}, {k: MaxKey}) should start at {k: 10}`: func(c []configdb.Chunk) []configdb.Chunk { return append(c[:1], c[2]) },
		`a.b: chunk [{k: 10}, {k: 20}) should start at {k: 20}`:     func(c []configdb.Chunk) []configdb.Chunk { return append(c, c[1]) },
		`a.b: the chunks end at {k: 20}`:                            func(c []configdb.Chunk) []configdb.Chunk { return c[:2] },
		`a.b: config.chunks has no chunk`:                           func([]configdb.Chunk) []configdb.Chunk { return nil },
		`a.b: chunk [{k: 10}, {k: 20}) is on "gone"`: func(c []configdb.Chunk) []configdb.Chunk {
			c[1].Shard = "gone"
			return c
		},
		`a.b: chunk [{j: 10}, {k: 20}): the bound`: func(c []configdb.Chunk) []configdb.Chunk {
			c[1].Min = shell(t, "{j: 10}")
			return c
		},
	} {
		docs := configdb.Documents{
			Shards:      []configdb.Shard{{Name: "s"}},
			Collections: []configdb.Collection{{Namespace: "a.b", Key: shell(t, "{k: 1}")}},
		}
		bounds := []string{"{k: MinKey}", "{k: 10}", "{k: 20}", "{k: MaxKey}"}
		for i := range 3 {
			docs.Chunks = append(docs.Chunks, configdb.Chunk{Min: shell(t, bounds[i]), Max: shell(t, bounds[i+1]), Shard: "s"})
		}
		docs.Chunks = damage(docs.Chunks)
		var config configReader
		for _, name := range configCollections {
			config.sink(name)(docs.Encode(name))
		}
		_, err := config.snapshot("8.0.1")
		assert.ErrorContains(t, err, want)
	}
}

func TestTheWindowFollowsTheClockThatTheChangelogShows(t *testing.T) {
	var config configReader
	config.sink("shards")([]bson.Raw{shell(t, `{_id: "s"}`)})
	config.sink("settings")([]bson.Raw{shell(t, `{_id: "balancer", activeWindow: {start: "1:00", stop: "2:00"}}`)})
	config.sink("changelog")([]bson.Raw{shell(t, `{_id: "db-1:27019-2027-01-03T01:54:49.202+09:00-6b392bd9de351313432ad33c",
		shard: "config", time: ISODate("2027-01-02T16:54:49.202Z"), what: "addShard"}`)})
	s, err := config.snapshot("7.0.34")
	require.NoError(t, err)
	assert.Equal(t, 9*time.Hour, s.Settings.Window.Offset)
	assert.False(t, s.isOutsideWindow())
}

func TestTheReleaseChoosesTheVersion(t *testing.T) {
	for release, want := range map[string]string{"5.0.3": "5.0", "6.0.2": "5.0", "6.0.3": "7.0", "7.3.1-rc0": "7.0", "8.2.0": "8.0"} {
		var s Snapshot
		require.NoError(t, s.setRelease(release))
		assert.EqualValues(t, want, s.Version, release)
	}
	assert.ErrorContains(t, new(Snapshot).setRelease("4.4.29"), "older than 5.0")
}

func TestSizesAreReadInEachFormThatPeopleSave(t *testing.T) {
	const row = `{ns: 'shop.orders', shards: [{shardName: 'shard0', numOrphanedDocs: 2, numOwnedDocuments: Long('6'),
		ownedSizeBytes: 6144, orphanedSizeBytes: 2048}]}`
	for _, text := range []string{
		row, "\ufeff[\r\n" + row + "\r\n]", `{cursor: {firstBatch: [` + row + `], id: Long('0')}, ok: 1}`,
		`{"ns": "shop.orders", "scaleFactor": 1024, "shards": {"shard0": {"count": 8, "size": 8, "numOrphanDocs": 2}}}`,
		`{"ns": "shop.orders", "shard": "shard0", "storageStats": {"count": 8, "size": {"$numberLong": "8192"}, "numOrphanDocs": 2}}`,
	} {
		s, err := ReadFile(t.Context(), "testdata/folder")
		require.NoError(t, err)
		require.NoError(t, s.ReadSizes(t.Context(), strings.NewReader(text)), text)
		want := Stored{Owned: chunk.Size{Documents: 6, Bytes: 6144}, Orphans: chunk.Size{Documents: 2, Bytes: 2048}}
		assert.Equal(t, map[chunk.ShardID]Stored{"shard0": want}, s.Collection("shop.orders").Sizes, text)
		assert.Nil(t, s.Collection("shop.carts").Sizes)
	}
}

func TestBadSizesAreRefusedAndChangeNothing(t *testing.T) {
	s := realCluster(t, "8.0-jumbo-drain")
	before := saved(t, s)
	for text, want := range map[string]string{
		``: "none of the dump's collections",
		`{ns: "other.c", shards: {shard0: {count: 1, size: 1}}}`:                    "none of the dump's collections",
		`{ns: "shop.orders", shards: {rs9: {count: 1, size: 1}}}`:                   `"rs9", which is not among the shards`,
		`{ns: "shop.orders", shards: {shard0: {count: 1, size: -1}}}`:               "negative",
		`{ns: "shop.orders", shards: {shard0: {count: 1}}}`:                         "lacks the number size",
		`{ns: "shop.orders", shards: [{numOwnedDocuments: 1, ownedSizeBytes: 1}]}`:  "lacks the shardName",
		`{ns: "shop.orders", count: 5, size: 50}`:                                   "size on each shard",
		`[{ns: "shop.orders", shards: {}}]` + "\n" + `Type "it" for more`:           "line 2",
		`{cursor: {firstBatch: [{ns: "shop.orders", shards: {}}], id: Long("77")}}`: "only the first batch",
	} {
		assert.ErrorContains(t, s.ReadSizes(t.Context(), strings.NewReader(text)), want, text)
		assert.Equal(t, before, saved(t, s))
	}
}
