package snapshot

import (
	"context"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/wire"
	"github.com/shardarium/shardarium/internal/ingest/live"
	"github.com/shardarium/shardarium/shardkey"
)

// serve listens on loopback until stop is called.
func serve(t require.TestingT, c *cluster.Cluster) (uri string, stop func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := wire.NewServer(c)
	go func() { _ = server.Serve(listener) }()
	return "mongodb://" + listener.Addr().String(), func() { _ = server.Close() }
}

const testChunkSize = 2 << 10

// fill shards a collection on k, and inserts documents of one size whose keys are distinct and in no order.
func fill(t require.TestingT, c *cluster.Cluster, namespace, key string, count int) {
	col, err := c.ShardCollection(namespace, shardkey.MustParse(key))
	require.NoError(t, err)
	docs := make([]bson.D, count)
	for i := range docs {
		docs[i] = bson.D{
			{Key: "_id", Value: int32(i)},
			{Key: "k", Value: int32(i * 7919 % count)},
			{Key: "pad", Value: strings.Repeat("x", 97)},
		}
	}
	_, err = col.InsertMany(docs)
	require.NoError(t, err)
}

func TestALiveInspectionOnlyReads(t *testing.T) {
	for _, version := range []cluster.Version{cluster.MongoDB80, cluster.MongoDB50} {
		c, err := cluster.New(cluster.Options{Shards: 2, ChunkSize: testChunkSize, Version: version})
		require.NoError(t, err)
		fill(t, c, "a.b", "{k: 1}", 100)
		_, err = c.Collection("a.plain").InsertOne(bson.M{"_id": 1})
		require.NoError(t, err)
		require.NoError(t, c.Settle())
		uri, stop := serve(t, c)
		defer stop()

		var mu sync.Mutex
		sent := map[string]int{}
		ctx := live.WithMonitor(
			t.Context(),
			&event.CommandMonitor{Started: func(_ context.Context, e *event.CommandStartedEvent) {
				mu.Lock()
				defer mu.Unlock()
				if stage, err := e.Command.LookupErr("pipeline"); err == nil {
					assert.JSONEq(t, `[{"$shardedDataDistribution": {}}]`, stage.String())
				}
				if sent[e.CommandName]++; e.CommandName != "getMore" && e.CommandName != "endSessions" {
					assert.NotZero(t, e.Command.Lookup("maxTimeMS"), e.CommandName)
				}
			}},
		)
		before, events := saved(t, Take(c)), c.Events()
		s, err := ReadServer(ctx, uri, ServerOptions{Measure: []string{"*"}, MeasureRate: 1e6})
		require.NoError(t, err)

		reads := []string{
			"hello",
			"buildInfo",
			"find",
			"getMore",
			"aggregate",
			"listCollections",
			"collStats",
			"dataSize",
			"endSessions",
		}
		assert.Subset(t, reads, slices.Collect(maps.Keys(sent)))
		assert.Equal(t, before, saved(t, Take(c)))
		assert.Equal(t, events, c.Events())
		assert.Equal(t, int64(1), s.Collection("a.plain").owned().Documents)
		for i, size := range c.Collection("a.b").ChunkSizes() {
			assert.Equal(t, size, s.Collection("a.b").Measured[i])
		}
	}
}

// A plan sees only what a served cluster's config and statistics say, and no document.
func TestAPlanGivesWhatMakingTheChangeGives(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		version := rapid.SampledFrom(
			[]cluster.Version{cluster.MongoDB80, cluster.MongoDB70, cluster.MongoDB50},
		).Draw(rt, "version")
		c, err := cluster.New(
			cluster.Options{Shards: rapid.IntRange(2, 4).Draw(rt, "shards"), ChunkSize: testChunkSize, Version: version},
		)
		require.NoError(rt, err)
		require.NoError(rt, c.EnableSharding("a", "shard0"))
		fill(rt, c, "a.ranged", "{k: 1}", rapid.IntRange(100, 500).Draw(rt, "ranged"))
		fill(rt, c, "a.hashed", `{k: "hashed"}`, rapid.IntRange(20, 200).Draw(rt, "hashed"))
		var change Change
		if change.StartBalancer = rapid.Bool().Draw(rt, "stopped"); change.StartBalancer {
			require.NoError(rt, c.StopBalancer())
		}
		require.NoError(rt, c.Settle())
		change.AddShards = rapid.IntRange(0, 2).Draw(rt, "add")
		if rapid.Bool().Draw(rt, "remove") {
			change.RemoveShards = []chunk.ShardID{"shard1"}
		}

		uri, stop := serve(rt, c)
		defer stop()
		s, err := ReadServer(t.Context(), uri)
		require.NoError(rt, err)
		assert.Equal(rt, subjects(Take(c).Inspect().Causes), subjects(s.Inspect().Causes))
		f, err := s.Plan(t.Context(), change)
		require.NoError(rt, err)

		events := c.Events()
		for _, step := range f.procedure.steps {
			require.NoError(rt, step.apply(c))
		}
		require.NoError(rt, c.Settle())
		var moved int64
		for _, e := range c.EventsAfter(events[len(events)-1].Serial) {
			if e.Kind == cluster.MigrationCommitted {
				moved += e.Size.Bytes
			}
		}
		// Two runs of one change differ too: ties fall at random, and the balancer rests within three chunk sizes.
		const threshold = 3 * testChunkSize
		assert.InDelta(rt, moved, f.After.MovedBytes, threshold+0.1*float64(moved))
		for namespace, real := range Take(c).layout() {
			var made, planned []int64
			for _, shard := range f.Shards {
				made, planned = append(made, real[shard.Name]), append(planned, f.After.Bytes[namespace][shard.Name])
			}
			assert.InDeltaSlice(rt, slices.Sorted(slices.Values(made)), slices.Sorted(slices.Values(planned)),
				threshold, namespace)
		}
		assert.True(rt, f.Finishes)
	})
}
