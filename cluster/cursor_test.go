package cluster_test

import (
	"context"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// threeValues fills a collection on three shards with documents whose field v is indexed and has three values.
func threeValues(t *testing.T, n int) *cluster.Collection {
	_, col := sharded(t, cluster.Options{Shards: 3}, `{k: "hashed"}`)
	_, err := col.CreateIndexes(cluster.IndexModel{Keys: d("v", 1)}, cluster.IndexModel{Keys: d("w", 1)})
	require.NoError(t, err)
	load(t, col, 0, n, 0, func(i int) bson.D { return d("k", i, "v", i%3, "w", i, "plain", i%2) })
	return col
}

func TestWorkFollowsTheAnswer(t *testing.T) {
	aggregate := func(stages ...bson.D) func(*cluster.Collection) (cluster.Route, error) {
		return func(col *cluster.Collection) (cluster.Route, error) {
			found, err := col.Aggregate(stages)
			return found.Route, err
		}
	}
	small, large := threeValues(t, 1000), threeValues(t, 5000)
	for name, read := range map[string]func(*cluster.Collection) (cluster.Route, error){
		"a limit":                      aggregate(d("$limit", 10)),
		"an indexed sort with a limit": aggregate(d("$sort", d("w", -1)), d("$limit", 10)),
		"an $or beside a condition":    aggregate(d("$match", d("plain", 0, "$or", bson.A{d("w", 4), d("_id", 8)}))),
		"a first batch": func(col *cluster.Collection) (cluster.Route, error) {
			cursor, err := col.FindCursor(nil)
			require.NoError(t, err)
			defer cursor.Close()
			_, err = cursor.Next(t.Context(), 101)
			return cursor.Route(), err
		},
		"distinct": func(col *cluster.Collection) (cluster.Route, error) {
			found, err := col.Distinct("v", nil)
			assert.Len(t, found.Values, 3)
			return found.Route, err
		},
		"a count with a limit": func(col *cluster.Collection) (cluster.Route, error) {
			found, err := col.Count(d("v", 1), cluster.CountOptions{Limit: 1})
			return found.Route, err
		},
	} {
		examined := func(col *cluster.Collection) int {
			route, err := read(col)
			require.NoError(t, err, name)
			_, documents := route.Examined()
			return documents
		}
		assert.Positive(t, examined(small), name)
		assert.Equal(t, examined(small), examined(large), name)
	}
}

func TestDistinctThroughAnIndexTellsNullFromMissing(t *testing.T) {
	c := newCluster(t, cluster.Options{})
	col := c.Collection(ns)
	_, err := col.CreateIndex(d("a", 1, "b", 1))
	require.NoError(t, err)
	values := func(path string, filter any) string {
		found, err := col.Distinct(path, filter)
		require.NoError(t, err)
		var texts []string
		for _, v := range found.Values {
			texts = append(texts, rawbson.Format(v))
		}
		return strings.Join(texts, " ")
	}
	_, err = col.InsertMany([]bson.D{d(), d("a", 1, "b", 2), d("a", 1, "b", 3), d("a", 1, "b", 3), d("a", 2, "b", 4)})
	require.NoError(t, err)
	assert.Equal(t, "1 2", values("a", nil))
	assert.Equal(t, "2 3", values("b", d("a", 1)))
	_, err = col.InsertOne(d("a", nil))
	require.NoError(t, err)
	assert.Equal(t, "null 1 2", values("a", nil))
}

func TestExplainShowsThePlanThatRan(t *testing.T) {
	col := threeValues(t, 30)
	plan := func(filter any, o cluster.FindOptions) string {
		o.Explain = true
		found, err := col.Find(filter, o)
		require.NoError(t, err)
		stages := regexp.MustCompile(`stage: "(\w+)"`).FindAllStringSubmatch(rawbson.FormatDocument(found.Route.Work[0].Stages.Plan), -1)
		var names []string
		for _, stage := range stages {
			names = append(names, stage[1])
		}
		return strings.Join(names, " ")
	}
	assert.Equal(t, "SHARDING_FILTER FETCH OR IXSCAN IXSCAN", plan(d("$or", bson.A{d("v", 1), d("w", 2)}), cluster.FindOptions{}))
	assert.Equal(t, "LIMIT SHARDING_FILTER FETCH IXSCAN", plan(nil, cluster.FindOptions{Sort: d("w", 1), Limit: 2}))
	assert.Equal(t, "SORT SHARDING_FILTER COLLSCAN", plan(nil, cluster.FindOptions{Sort: d("plain", 1), Limit: 2}))
}

func TestACursorEndsWithItsCollectionOrItsIndex(t *testing.T) {
	for name, end := range map[string]func(*cluster.Collection) error{
		"collection": (*cluster.Collection).Drop,
		"index":      func(col *cluster.Collection) error { return col.DropIndex("w_1") },
	} {
		col := threeValues(t, 300)
		cursor, err := col.FindCursor(nil, cluster.FindOptions{Sort: d("w", 1)})
		require.NoError(t, err)
		require.NoError(t, end(col))
		_, err = cursor.Next(t.Context(), 300)
		assert.ErrorIs(t, err, cluster.Code(175), name)
	}
}

func TestAForkIsNotHeldBackByTheOriginalsCursor(t *testing.T) {
	c, col := byHand(t, cluster.Options{OrphanDelay: cluster.NoDelay})
	load(t, col, 0, 300, 0, rising)
	cursor, err := col.FindCursor(nil)
	require.NoError(t, err)
	require.NoError(t, c.MoveChunk(ns, d("k", 0), "shard1"))
	fork := c.Fork()
	require.NoError(t, c.Settle())
	require.NoError(t, fork.Settle())
	orphans := func(c *cluster.Cluster) int64 { return c.Collection(ns).Distribution().Shards[0].Orphans.Documents }
	assert.EqualValues(t, 100, orphans(c))
	assert.Zero(t, orphans(fork))

	cursor.Close()
	require.NoError(t, c.Settle())
	assert.Zero(t, orphans(c))
}

// endsAfter is a context that is cancelled once it has been asked so many times.
type endsAfter struct {
	context.Context
	looks atomic.Int64
}

func (c *endsAfter) Err() error {
	if c.looks.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestALongOperationEndsWithItsContext(t *testing.T) {
	col := threeValues(t, 3000)
	interrupted := func() *cluster.Collection {
		ctx := &endsAfter{Context: t.Context()}
		ctx.looks.Store(2)
		return col.With(cluster.CallOptions{Context: ctx})
	}
	found, err := interrupted().Find(d("plain", 7))
	assert.ErrorIs(t, err, context.Canceled)
	_, examined := found.Route.Examined()
	assert.Less(t, examined, 3000)
	_, err = interrupted().Aggregate([]bson.D{d("$group", d("_id", "$plain"))})
	assert.ErrorIs(t, err, cluster.Code(11601))
	_, err = interrupted().UpdateMany(nil, d("$inc", d("plain", 1)))
	assert.ErrorIs(t, err, cluster.Code(11601))
}
