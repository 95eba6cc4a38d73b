package router_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
	"github.com/shardarium/shardarium/shardkey"
)

func stages(t testing.TB, texts ...string) (docs []bson.Raw) {
	for _, text := range texts {
		doc, err := rawbson.ParseShell(text)
		require.NoError(t, err)
		docs = append(docs, doc)
	}
	return docs
}

// shop has n users, sharded on their _id with half on each of two shards, and an unsharded order from each.
func shop(t testing.TB, n int) *cluster.Cluster {
	c, err := cluster.New(cluster.Options{Shards: 2, OrphanDelay: cluster.NoDelay})
	require.NoError(t, err)
	require.NoError(t, c.StopBalancer())
	_, err = c.ShardCollection("shop.users", shardkey.MustParse("{_id: 1}"))
	require.NoError(t, err)
	require.NoError(t, c.SplitAt("shop.users", bson.M{"_id": n / 2}))
	require.NoError(t, c.MoveChunk("shop.users", bson.M{"_id": n / 2}, "shard1"))
	var users, orders []bson.M
	for i := range n {
		users = append(users, bson.M{"_id": i, "code": i})
		orders = append(orders, bson.M{"_id": i, "user": i})
	}
	_, err = c.Collection("shop.users").InsertMany(users)
	require.NoError(t, err)
	_, err = c.Collection("shop.orders").InsertMany(orders)
	require.NoError(t, err)
	return c
}

func TestRouteShowsWhereJoinsWent(t *testing.T) {
	orders := shop(t, 4).Collection("shop.orders")
	for join, want := range map[string]string{
		`localField: "user", foreignField: "_id"`: "reads shop.users, 2 single-shard: " +
			"shard0 (index _id_, keys 2, documents 2)",
		`let: {u: "$user"}, pipeline: [{$match: {$expr: {$eq: ["$_id", "$$u"]}}}]`: "reads shop.users, 2 single-shard: " +
			"shard0 (index _id_, keys 2, documents 2)",
		`localField: "user", foreignField: "code"`: "reads shop.users, 2 scatter-gather: " +
			"shard0 (collection scan, documents 4), shard1 (collection scan, documents 4)",
	} {
		found, err := orders.Aggregate(stages(t, `{$limit: 2}`, `{$lookup: {from: "users", as: "u", `+join+`}}`))
		require.NoError(t, err)
		require.Len(t, found.Route.Inner, 1)
		assert.Equal(t, want, found.Route.Inner[0].String(), join)
	}
}

func TestRouteShowsWhatMergeWrote(t *testing.T) {
	found, err := shop(t, 4).Collection("shop.orders").Aggregate(stages(t, `{$skip: 1}`, `{$merge: "users"}`))
	require.NoError(t, err)
	assert.Contains(t, found.Route.String(), "writes shop.users, 3 single-shard: "+
		"shard0 (index _id_, keys 1, documents 1, written 1), shard1 (index _id_, keys 2, documents 2, written 2)")
}

func TestOutLeavesTheCollectionAloneUnlessItSucceeds(t *testing.T) {
	c := shop(t, 4)
	users, orders := c.Collection("shop.users"), c.Collection("shop.orders")
	_, err := orders.CreateIndex(bson.M{"user": 1}, cluster.IndexOptions{Unique: true})
	require.NoError(t, err)
	sum := func() string {
		found, err := orders.Aggregate(stages(t, `{$group: {_id: 0, n: {$sum: "$user"}}}`))
		require.NoError(t, err)
		return rawbson.FormatDocument(found.Docs[0])
	}
	tenfold := stages(t, `{$set: {user: {$multiply: ["$_id", 10]}}}`, `{$out: "orders"}`)

	_, err = users.Aggregate(tenfold, cluster.ReadOptions{Explain: true})
	require.NoError(t, err)
	_, err = users.Aggregate(stages(t, `{$set: {user: 7}}`, `{$out: "orders"}`))
	require.ErrorIs(t, err, mongoerr.DuplicateKey)
	assert.Equal(t, "{_id: 0, n: 6}", sum())

	_, err = users.Aggregate(tenfold)
	require.NoError(t, err)
	assert.Equal(t, "{_id: 0, n: 60}", sum())
	_, err = orders.InsertOne(bson.M{"user": 10})
	require.ErrorIs(t, err, mongoerr.DuplicateKey, "the index is kept")
	assert.NoError(t, c.Check())
}

func TestInnerReadGivesEachDocumentOnceAcrossAMigration(t *testing.T) {
	const n = 2000
	c := shop(t, n)
	orders := router.Of(c.NewRouter()).Collection("shop.orders", router.CallOptions{})
	cur, batch, err := orders.AggregateCursor(stages(t, `{$limit: 1}`, `{$unionWith: "users"}`), router.ReadOptions{}, 5)
	require.NoError(t, err)
	require.NoError(t, c.MoveChunk("shop.users", bson.M{"_id": n / 2}, "shard0"))
	require.NoError(t, c.Settle())
	rest, err := cur.Next(context.Background(), 2*n)
	require.NoError(t, err)
	assert.Equal(t, 1+n, len(batch.Docs)+len(rest.Docs))
	require.NoError(t, c.Settle())
	stored, err := c.Collection("shop.users").EstimatedDocumentCount()
	require.NoError(t, err)
	assert.EqualValues(t, n, stored, "the orphans go once the cursor has ended")
}

func BenchmarkLookup(b *testing.B) {
	orders := shop(b, 100_000).Collection("shop.orders")
	join := stages(b, `{$lookup: {from: "users", localField: "user", foreignField: "_id", as: "u"}}`,
		`{$group: {_id: null, n: {$sum: {$size: "$u"}}}}`)
	b.ReportAllocs()
	for b.Loop() {
		_, err := orders.Aggregate(join)
		require.NoError(b, err)
	}
}
