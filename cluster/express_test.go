package cluster_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
)

// A handle with any option takes the router's general path, and one without may take its express path.
func TestAFindByKeyIsTheSameOnBothPaths(t *testing.T) {
	values := rapid.SampledFrom([]any{1, 2, int64(2), 2.0, 2.5, "a", "A", true, nil, d("x", 1), d("$gt", 1), bson.Regex{Pattern: "a"}})
	keys := rapid.SampledFrom([]string{`{a: 1}`, `{a: "hashed"}`, `{a: 1, b: "hashed"}`, `{b: 1, a: 1}`, `{_id: 1}`, `{_id: "hashed"}`, `{"a.x": 1}`})
	indexes := rapid.SampledFrom([]bson.D{d("c", 1), d("a", -1), d("b", 1, "c", 1), d("c", 1, "a", 1)})
	rapid.Check(t, func(t *rapid.T) {
		c, err := cluster.New(cluster.Options{Shards: 2})
		require.NoError(t, err)
		key := shardkey.MustParse(keys.Draw(t, "key"))
		if rapid.IntRange(0, 4).Draw(t, "collated") == 4 && key.String() != "{_id: 1}" {
			require.NoError(t, c.Collection(ns).CreateWith(cluster.CollectionOptions{Collation: ignoringCase}))
		}
		plain, err := c.ShardCollection(ns, key, cluster.ShardOptions{SimpleCollation: true})
		require.NoError(t, err)
		general := plain.With(cluster.CallOptions{MaxTime: time.Hour})
		for _, index := range rapid.SliceOfN(indexes, 0, 2).Draw(t, "indexes") {
			_, err := plain.CreateIndex(index)
			require.NoError(t, err)
		}
		for id := range 30 {
			_, _ = plain.InsertOne(d("_id", id, "a", values.Draw(t, "a"), "b", values.Draw(t, "b"))) // some cannot be keys
		}
		_ = c.NewRouter().Admin().MoveChunk(ns, plain.Chunks()[0], "shard1") // for orphans and a stale router, if it is not there
		for range 10 {
			var filter bson.D
			for _, field := range key.Fields() {
				filter = append(filter, bson.E{Key: field.Path, Value: values.Draw(t, field.Path)})
			}
			options := cluster.FindOptions{Limit: rapid.Int64Range(0, 2).Draw(t, "limit")}
			got, err := plain.Find(filter, options)
			require.NoError(t, err)
			want, err := general.Find(filter, options)
			require.NoError(t, err)
			got.Route.Refreshes = 0 // only the first to ask a moved chunk is stale
			require.Equal(t, want, got)
		}
	})
}
