package cluster_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
)

var ignoringCase = d("locale", "en", "strength", 2)

func TestOptionsAndIndexesGoWhereTheDocumentsGo(t *testing.T) {
	shard := func(c *cluster.Cluster) error {
		_, err := c.ShardCollection(ns, shardkey.MustParse(`{k: 1}`), cluster.ShardOptions{SimpleCollation: true})
		return err
	}
	type move func(t *testing.T, c *cluster.Cluster) *cluster.Collection
	for name, move := range map[string]move{
		"migration": func(t *testing.T, c *cluster.Cluster) *cluster.Collection {
			require.NoError(t, shard(c))
			require.NoError(t, c.MoveChunk(ns, d("k", 0), "shard1"))
			return c.Collection(ns)
		},
		"resharding": func(t *testing.T, c *cluster.Cluster) *cluster.Collection {
			require.NoError(t, shard(c))
			_, err := c.ReshardCollection(ns, shardkey.MustParse(`{k: 1, n: 1}`), cluster.ReshardOptions{InitialChunks: 1})
			require.NoError(t, err)
			return c.Collection(ns)
		},
		"movePrimary": func(t *testing.T, c *cluster.Cluster) *cluster.Collection {
			require.NoError(t, c.MovePrimary("t", "shard1"))
			return c.Collection(ns)
		},
		"fork": func(_ *testing.T, c *cluster.Cluster) *cluster.Collection { return c.Fork().Collection(ns) },
		"rename": func(t *testing.T, c *cluster.Cluster) *cluster.Collection {
			require.NoError(t, shard(c))
			require.NoError(t, c.RenameCollection(ns, "t.renamed"))
			return c.Collection("t.renamed")
		},
		"$out": func(t *testing.T, c *cluster.Cluster) *cluster.Collection {
			_, err := c.Collection(ns).Aggregate([]bson.D{d("$out", "c")})
			require.NoError(t, err)
			return c.Collection(ns)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, cluster.Options{Shards: 2})
			col := c.Collection(ns)
			require.NoError(t, col.CreateWith(cluster.CollectionOptions{
				Collation: ignoringCase, Validator: d("n", d("$gt", 0)), Images: &cluster.Images{Enabled: true},
			}))
			simple := cluster.IndexOptions{Collation: d("locale", "simple")}
			_, err := col.CreateIndexes(
				cluster.IndexModel{Keys: d("k", 1, "n", 1), IndexOptions: simple},
				cluster.IndexModel{Keys: d("words", "text"), IndexOptions: simple},
				cluster.IndexModel{Keys: d("place", "2dsphere")},
				cluster.IndexModel{Keys: d("$**",
					1), IndexOptions: cluster.IndexOptions{Options: d("wildcardProjection", d("a", 1))}},
			)
			require.NoError(t, err)
			expireAfterAnHour(t, col, 1, cluster.IndexOptions{Hidden: true})
			_, err = col.InsertOne(d("_id", "a", "k", 0, "n", 1, "t", c.Now()))
			require.NoError(t, err)
			options := col.Options()
			indexes, err := col.Indexes()
			require.NoError(t, err)

			col = move(t, c)
			assert.Equal(t, options, col.Options())
			now, err := col.Indexes()
			require.NoError(t, err)
			assert.Equal(t, indexes, now)
			for want, doc := range map[cluster.Code]bson.D{
				cluster.ErrDuplicateKey: d("_id", "A", "k", 0, "n", 1),
				cluster.ErrValidation:   d("k", 0, "n", 0),
				16755:                   d("k", 0, "n", 1, "place", bson.A{0, 91}),
			} {
				_, err := col.InsertOne(doc)
				assert.ErrorIs(t, err, want)
			}
			assert.EqualValues(t, 1, count(t, col, d("_id", "A")))
			col.Cluster().Advance(2 * time.Hour)
			assert.Zero(t, count(t, col, nil))
		})
	}
}

func TestACollatedIndexBoundsAndSortsUnderItsCollation(t *testing.T) {
	col := newCluster(t, cluster.Options{}).Collection(ns)
	name, err := col.CreateIndex(d("s", 1), cluster.IndexOptions{Collation: ignoringCase})
	require.NoError(t, err)
	load(t, col, 0, 5, 0, func(i int) bson.D { return d("s", []string{"D", "c", "B", "a", "E"}[i]) })
	read := func(collation any) (letters string, result cluster.FindResult) {
		result,
			err := col.Find(d("s", d("$gt", "A", "$lt", "e")), cluster.FindOptions{Sort: d("s", -1), Collation: collation})
		require.NoError(t, err)
		for _, doc := range result.Docs {
			letters += doc.Lookup("s").StringValue()
		}
		return letters, result
	}
	letters, result := read(ignoringCase)
	assert.Equal(t, "DcB", letters)
	work := result.Route.Work[0]
	assert.Equal(t, []any{name, 3, true}, []any{work.Index, work.Documents, work.Sorted})

	letters, result = read(nil)
	assert.Equal(t, "caEDB", letters)
	assert.Empty(t, result.Route.Work[0].Index)
}

func TestAPartialIndexDoesNotHideOtherSpellings(t *testing.T) {
	col := newCluster(t, cluster.Options{}).Collection(ns)
	_, err := col.CreateIndex(d("n", 1), cluster.IndexOptions{PartialFilter: d("s", "a")})
	require.NoError(t, err)
	load(t, col, 0, 2, 0, func(i int) bson.D { return d("n", 1, "s", []string{"a", "A"}[i]) })
	n, err := col.CountDocuments(d("n", 1, "s", "a"), cluster.CountOptions{Collation: ignoringCase})
	require.NoError(t, err)
	assert.EqualValues(t, 2, n)
}

func TestALargeOrderedBatchStopsAtAnInvalidDocument(t *testing.T) {
	_, col := sharded(t, cluster.Options{Shards: 4}, `{k: "hashed"}`)
	require.NoError(t, col.Modify(cluster.CollectionChange{Validator: d("k", d("$ne", 1500))}))
	result, err := col.InsertMany(documents(t, 0, 3000, 0, rising))
	assert.ErrorIs(t, err, cluster.ErrValidation)
	assert.Equal(t, 1500, result.Inserted)
	assert.Zero(t, count(t, col, d("k", d("$gte", 1500))))

	load(t, col.With(cluster.CallOptions{BypassValidation: true}), 1500, 1501, 0, rising)
	require.NoError(t, col.Modify(cluster.CollectionChange{Validator: bson.D{}}))
	assert.True(t, col.Options().Lookup("validator").IsZero())
}

func TestAValidatorSeesTheTimeAndAChangeOfShard(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	require.NoError(t, col.Modify(cluster.CollectionChange{Validator: d("$expr", d("$lte", bson.A{"$t", "$$NOW"}))}))
	soon := c.Now().Add(time.Hour)
	_, err := col.InsertOne(d("k", 0, "t", c.Now()))
	require.NoError(t, err)
	move := d("$set", d("k", 250, "t", soon))
	_, err = col.UpdateOne(d("k", 0), move)
	assert.ErrorIs(t, err, cluster.ErrValidation)
	c.Advance(time.Hour)
	_, err = col.UpdateOne(d("k", 0), move)
	require.NoError(t, err)
	assert.Equal(t, []int64{0, 0, 1}, perShard(col))
}

func TestACappedCollectionKeepsItsNewest(t *testing.T) {
	col := newCluster(t, cluster.Options{}).Collection(ns)
	require.NoError(t, col.CreateWith(cluster.CollectionOptions{Capped: true, Size: 10 * kb}))
	for from := 0; from < 3000; from += 300 { // enough for the store to be repacked
		load(t, col, from, from+300, kb, rising)
	}
	assert.Equal(t, documents(t, 2990, 3000, kb, rising), find(t, col, nil))
}

func TestAViewIsRoutedAsItsPipeline(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	load(t, col, 0, 300, 0, rising)
	view := c.Collection("t.high")
	require.NoError(t,
		view.CreateWith(cluster.CollectionOptions{ViewOn: "c", Pipeline: []bson.D{d("$match", d("k", d("$gte", 100)))}}))

	found, err := view.Find(d("k", d("$lt", 105)))
	require.NoError(t, err)
	assert.Len(t, found.Docs, 5)
	assert.Equal(t, []cluster.ShardID{"shard1"}, found.Route.Shards)
	route, err := view.Target(nil)
	require.NoError(t, err)
	assert.Equal(t, []cluster.ShardID{"shard1", "shard2"}, route.Shards)

	fork := c.Fork()
	require.NoError(t, view.Drop())
	assert.Zero(t, count(t, view, nil))
	assert.EqualValues(t, 200, estimate(t, fork.Collection("t.high")))
}

func TestViewsNestTwentyDeep(t *testing.T) {
	c := newCluster(t, cluster.Options{})
	create := func(i int) error {
		return c.Collection(fmt.Sprint("t.v", i)).CreateWith(cluster.CollectionOptions{ViewOn: fmt.Sprint("v", i+1)})
	}
	for i := range 20 {
		require.NoError(t, create(i))
	}
	assert.ErrorIs(t, create(20), cluster.Code(165))
	assert.Nil(t, c.Collection("t.v20").Options())
}

func TestARenameCarriesOrphansAndEndsWhatIsUnderWay(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	load(t, col, 0, 300, 0, rising)
	load(t, c.Collection("t.taken"), 0, 1, 0, rising)
	stale := c.NewRouter()
	assert.EqualValues(t, 300, count(t, stale.Collection(ns), nil))
	assert.EqualValues(t, 1, count(t, stale.Collection("t.taken"), nil))
	require.NoError(t, c.MoveChunk(ns, d("k", 0), "shard1"))
	_, err := c.StartMoveChunk(ns, d("k", 200), "shard1")
	require.NoError(t, err)
	cursor, err := col.FindCursor(nil)
	require.NoError(t, err)

	assert.ErrorIs(t, c.RenameCollection(ns, "t.taken"), cluster.Code(48))
	require.NoError(t, c.RenameCollection(ns, "t.taken", cluster.RenameOptions{DropTarget: true}))
	assert.Len(t, eventsOf(c, cluster.MigrationAborted), 1)
	_, err = cursor.Next(t.Context(), 1000)
	assert.ErrorIs(t, err, cluster.Code(175))

	renamed := stale.Collection("t.taken")
	assert.Zero(t, count(t, stale.Collection(ns), nil))
	assert.EqualValues(t, 300, count(t, renamed, nil))
	require.NoError(t, c.Settle())
	assert.True(t, slices.ContainsFunc(eventsOf(c, cluster.RangeDeleted), func(e cluster.Event) bool {
		return e.Namespace == "t.taken" && e.Shard == "shard0" && e.Size.Documents == 100
	}))
}
