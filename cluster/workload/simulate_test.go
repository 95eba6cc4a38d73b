package workload_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

var bothVersions = []cluster.Version{cluster.MongoDB80, cluster.MongoDB50}

func shell(t testing.TB, texts ...string) (docs []bson.Raw) {
	for _, text := range texts {
		doc, err := rawbson.ParseShell(text)
		require.NoError(t, err)
		docs = append(docs, doc)
	}
	return docs
}

// numbered returns n documents of 100 bytes. The first quarter are in region US, and then every second one.
func numbered(t testing.TB, n int) []bson.Raw {
	docs := make([]bson.Raw, n)
	for i := range docs {
		region := fmt.Sprintf("%02d", i%97)
		if i < n/4 || i%2 == 0 {
			region = "US"
		}
		var err error
		docs[i], err = bson.Marshal(bson.D{{Key: "_id", Value: int32(i)}, {Key: "region", Value: region}, {Key: "pad", Value: fmt.Sprintf("%61s", "")}})
		require.NoError(t, err)
	}
	require.Len(t, docs[0], 100)
	return docs
}

// under is a simulation in which a chunk holds a hundred numbered documents.
func under(key string, docs []bson.Raw) workload.Simulation {
	return workload.Simulation{Docs: docs, Key: shardkey.MustParse(key), Cluster: cluster.Options{ChunkSize: 10_000}}
}

func simulate(t testing.TB, s workload.Simulation) *workload.Outcome {
	t.Helper()
	o, err := workload.Simulate(t.Context(), s)
	require.NoError(t, err)
	require.NoError(t, o.Collection.Cluster().Check())
	return o
}

func TestRisingKeyIsAHotspotAndItsHashIsNot(t *testing.T) {
	docs := numbered(t, 8000)
	for _, version := range bothVersions {
		s := under("{_id: 1}", docs)
		s.Cluster.Version = version
		rising := simulate(t, s)
		assert.True(t, rising.Hotspot, version)
		assert.Equal(t, 1.0, rising.BusiestShare, version)
		assert.Less(t, rising.Imbalance, 1.15, version)
		assert.Contains(t, rising.Conclusion, "hotspot")
		if last := rising.Windows[9]; version == cluster.MongoDB50 {
			assert.Less(t, last.Share, 0.5, "5.0 passes the top chunk round")
		} else {
			assert.Equal(t, 1.0, last.Share)
		}

		s.Key = shardkey.MustParse(`{_id: "hashed"}`)
		hashed := simulate(t, s)
		assert.False(t, hashed.Hotspot, version)
		assert.InDelta(t, 0.25, hashed.BusiestShare, 0.1, version)
		assert.Empty(t, hashed.Oversized)
	}
}

func TestOversizedValueIsNamedWithTheSizeAtWhichItAppears(t *testing.T) {
	docs := numbered(t, 8000)
	for _, key := range []string{"{region: 1}", `{region: "hashed"}`} {
		o := simulate(t, under(key, docs))
		require.Len(t, o.Oversized, 1)
		us := o.Oversized[0]
		assert.Equal(t, `{region: "US"}`, us.Value)
		assert.EqualValues(t, 2000+3000, us.Documents)
		assert.EqualValues(t, 201*100, us.TooBigAt, "8.0 moves up to two chunks' worth, and the first 201 documents all have it")
		assert.Contains(t, o.Conclusion, `{region: "US"}`)
		require.Len(t, o.Jumbo, 1)
		assert.GreaterOrEqual(t, o.Jumbo[0].Documents, us.Documents)
		assert.True(t, us.Flagged)
	}
	assert.Empty(t, simulate(t, under("{region: 1, _id: 1}", docs)).Oversized)
}

func TestBalancerKeepsUpByDefault(t *testing.T) {
	docs := numbered(t, 2000)
	for _, version := range bothVersions {
		for _, c := range []struct{ chunkSize, size int64 }{{2000, 0}, {1 << 20, 200 << 20}, {0, 20 << 30}, {1 << 30, 200 << 30}} {
			s := under("{_id: 1}", docs)
			s.Cluster, s.Size = cluster.Options{ChunkSize: c.chunkSize, Version: version}, c.size
			o := simulate(t, s)
			for _, in := range o.History.Intervals {
				bytes := make([]int64, len(in.Shards))
				for i, shard := range in.Shards {
					bytes[i] = shard.Bytes
				}
				require.LessOrEqual(t, slices.Max(bytes)-slices.Min(bytes), 5*o.ChunkSize, "%s %v", version, c)
			}
		}
	}
}

func TestFastLoadLeavesTheBalancerBehind(t *testing.T) {
	s := under("{_id: 1}", numbered(t, 8000))
	s.Rate = 8000
	o := simulate(t, s)
	assert.Equal(t, time.Second, o.Loading)
	assert.Zero(t, o.History.Intervals[60].Shards[1].Bytes, "no round has run by the end of the load")
	assert.Greater(t, len(o.History.Intervals), 65, "the history shows it catching up")
	assert.Less(t, o.Imbalance, 1.15)
}

func TestTooLittleDataIsNoVerdictOnTheKey(t *testing.T) {
	s := under("{_id: 1}", numbered(t, 250))
	o := simulate(t, s)
	assert.True(t, o.TooSmall)
	assert.False(t, o.Hotspot)
	assert.Contains(t, o.Conclusion, "too little data")
}

func TestZonesAndPresplitsLayOutTheCollection(t *testing.T) {
	s := under("{_id: 1}", numbered(t, 200))
	s.Zones = []workload.Zone{{Name: "old", Shards: []cluster.ShardID{"shard3"}, Min: bson.M{"_id": 0}, Max: bson.M{"_id": 50}}}
	s.Presplits = []workload.Presplit{{At: bson.M{"_id": 50}, To: "shard1"}, {At: bson.M{"_id": 120}, To: "shard2"}}
	var inserts []int64
	for _, shard := range simulate(t, s).Shards {
		inserts = append(inserts, shard.Inserts)
	}
	assert.Equal(t, []int64{0, 70, 80, 50}, inserts)
}

func TestZoneMayNameOnlyTheLeadingFields(t *testing.T) {
	s := under(`{region: 1, _id: "hashed"}`, numbered(t, 200))
	s.Zones = []workload.Zone{{Name: "US", Shards: []cluster.ShardID{"shard3"}, Min: bson.M{"region": "US"}, Max: bson.M{"region": "UT"}}}
	assert.EqualValues(t, 50+75, simulate(t, s).Shards[3].Documents)
}

func TestQueriesAreRoutedByShape(t *testing.T) {
	s := under("{_id: 1}", numbered(t, 100))
	s.Presplits = []workload.Presplit{{At: bson.M{"_id": 30}, To: "shard1"}, {At: bson.M{"_id": 60}, To: "shard2"}}
	filters := shell(t, `{_id: 5}`, `{_id: 70}`, `{_id: {$gt: 40}}`, `{region: "US"}`, `{$nonsense: 1}`)
	for i, weight := range []float64{1, 3, 1, 5, 7} {
		s.Queries = append(s.Queries, workload.Operation{Kind: workload.Find, Filter: filters[i], Weight: weight, Line: i + 1})
	}
	s.Queries = append(s.Queries, workload.Operation{Kind: workload.Insert, Weight: 9})
	o := simulate(t, s)
	require.Len(t, o.Queries, 3)
	assert.Equal(t, workload.QueryShape{Kind: workload.Find, Shape: "{_id: ?}", Share: 0.4,
		Routes: workload.Routes{Weight: 4, SingleShard: 1, MeanShards: 1, Reach: []float64{0.25, 0, 0.75, 0}}}, o.Queries[1])
	assert.Equal(t, workload.Routes{Weight: 10, SingleShard: 0.4, MultiShard: 0.1, ScatterGather: 0.5, MeanShards: 2.1, Reach: []float64{0.6, 0.6, 0.9, 0}}, o.Routes)
	require.Len(t, o.Assumptions, 1)
	assert.Contains(t, o.Assumptions[0].Text, "line 5")
}

func TestSimulationRefuses(t *testing.T) {
	type change = func(*workload.Simulation)
	docs := func(texts ...string) change { return func(s *workload.Simulation) { s.Docs = shell(t, texts...) } }
	for message, spoil := range map[string]change{
		"no documents": docs(),
		`document 2: the shard key field "k" is an array`:           docs(`{k: 1}`, `{k: [1]}`),
		`no document has the key's field "k"; the first has _id, K`: docs(`{K: 1}`),
		"document 3: its _id, 1, is that of document 1 too":         docs(`{_id: 1, k: 1}`, `{_id: 2, k: 1}`, `{_id: 1, k: 2}`),
		"document 2: ":   func(s *workload.Simulation) { s.Docs = append(s.Docs, bson.Raw{1, 2}) },
		"key is empty":   func(s *workload.Simulation) { s.Key = shardkey.Pattern{} },
		"the rate":       func(s *workload.Simulation) { s.Rate = math.NaN() },
		"over 100 years": func(s *workload.Simulation) { s.Rate = 1e-12 },
		"the most that":  func(s *workload.Simulation) { s.Size = 1 << 60 },
		"pre-split 1":    func(s *workload.Simulation) { s.Presplits = []workload.Presplit{{At: bson.M{"other": 1}}} },
		`zone "EU"`:      func(s *workload.Simulation) { s.Zones = []workload.Zone{{Name: "EU", Shards: []cluster.ShardID{"x"}}} },
	} {
		for _, size := range []int64{0, 1 << 20} {
			s := under("{k: 1}", shell(t, `{k: 1}`))
			s.Size = size
			spoil(&s)
			_, err := workload.Simulate(t.Context(), s)
			assert.ErrorContains(t, err, message, "size %d", size)
		}
	}
}

func TestSimulationNamesTheDocumentThatAnInsertRefuses(t *testing.T) {
	docs := append(numbered(t, 1000), shell(t, `{_id: [1], region: "US"}`)...)
	_, err := workload.Simulate(t.Context(), under("{region: 1}", docs))
	assert.ErrorContains(t, err, "document 1001: ")
}

func TestSimulationStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s, calls := under("{_id: 1}", numbered(t, 1000)), 0
	s.Progress = func(int64, int64) { calls++; cancel() }
	_, err := workload.Simulate(ctx, s)
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 1, calls)
}

func TestSimulationIsRepeatableAndLeavesItsDocuments(t *testing.T) {
	docs := shell(t, `{k: 1}`, `{k: 2}`, `{k: 3}`)
	s := under("{_id: 1}", docs)
	s.Size = 1 << 20
	var texts [2][]byte
	for i := range texts {
		var err error
		texts[i], err = json.Marshal(simulate(t, s))
		require.NoError(t, err)
	}
	assert.JSONEq(t, string(texts[0]), string(texts[1]))
	assert.Contains(t, string(texts[0]), `"oversized":0`, "documents without an _id each get their own")
	assert.Equal(t, shell(t, `{k: 1}`, `{k: 2}`, `{k: 3}`), docs)
}

func ExampleSimulate() {
	docs, _ := workload.Orders().Documents(5000)
	outcome, err := workload.Simulate(context.Background(), workload.Simulation{
		Docs: docs,
		Key:  shardkey.MustParse("{createdAt: 1}"),
		Size: 100 << 30,
	})
	if err != nil {
		panic(err)
	}
	fmt.Printf("hotspot: %t; migrated: %.0f%%\n", outcome.Hotspot, 100*float64(outcome.Migrated.Bytes)/float64(outcome.Bytes))
	// Output: hotspot: true; migrated: 75%
}
