package workload_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

const day = 24 * time.Hour

// hundredDays has twenty documents of one size for each day, and each is to go ten days after it came.
func hundredDays(t *testing.T) *workload.Dataset {
	data := &workload.Dataset{}
	for i := range 2000 {
		at := time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(i) * day / 20)
		doc, err := bson.Marshal(bson.D{{Key: "_id", Value: i}, {Key: "at", Value: at}, {Key: "until", Value: at.Add(10 * day)}})
		require.NoError(t, err)
		data.Docs = append(data.Docs, doc)
	}
	return data
}

func prepared(t *testing.T, data *workload.Dataset, scope workload.Scope) *workload.Prepared {
	p, err := data.Prepare(t.Context(), scope)
	require.NoError(t, err)
	return p
}

func TestRetention(t *testing.T) {
	const size = 10 << 30
	ttl := func(field string, after time.Duration) *workload.Dataset {
		data := hundredDays(t)
		specs := shell(t, "{"+field+": 1}", fmt.Sprintf("{expireAfterSeconds: %d}", after/time.Second))
		data.Indexes = []workload.Index{{Key: specs[0], Spec: specs[1]}}
		return data
	}
	for name, c := range map[string]struct {
		data          *workload.Dataset
		keep          time.Duration
		held, expired float64 // of the size
	}{
		"asked for":                {hundredDays(t), 25 * day, 0.25, 0.75},
		"a TTL index":              {ttl("at", 50*day), 0, 0.5, 0.5},
		"the flag over the index":  {ttl("at", 50*day), 25 * day, 0.25, 0.75},
		"a date on which to go":    {ttl("until", 0), 0, 0.1, 0.9},
		"as old as it gets":        {ttl("at", 100*day), 0, 1, 1},
		"younger than its expiry":  {ttl("at", 1000*day), 0, 1, 0},
		"an index on no such date": {ttl("gone", day), 0, 1, 0},
	} {
		p := prepared(t, c.data, workload.Scope{Size: size, Keep: c.keep})
		assert.Equal(t, workload.OnRetention, p.Assumptions[len(p.Assumptions)-1].Topic, name)
		s := p.Simulation(shardkey.MustParse("{at: 1}"))
		s.Cluster.Version = cluster.MongoDB50
		o := simulate(t, s)
		assert.InDelta(t, c.held, float64(o.Bytes)/size, 0.005, name)
		assert.InDelta(t, c.expired, float64(o.Expired.Bytes)/size, 0.005, name)
		assert.InDelta(t, c.expired/(c.held+c.expired), float64(o.EmptyChunks)/float64(o.Chunks), 0.05, "%s: 5.0 never merges", name)
	}
}

// The same documents are inserted into a collection of their own, which is sharded when it has nine tenths of them.
func TestAFilledCollectionIsShardedAsByHand(t *testing.T) {
	docs := numbered(t, 4000)
	for _, version := range bothVersions {
		for _, key := range []string{"{_id: 1}", `{_id: "hashed"}`} {
			s := under(key, docs)
			s.Filled, s.Cluster.Version = true, version
			o := simulate(t, s)

			c, err := cluster.New(s.Cluster)
			require.NoError(t, err)
			collection := c.Collection("test.documents")
			_, err = collection.InsertMany(docs[:3600])
			require.NoError(t, err)
			_, err = collection.CreateIndex(s.Key)
			require.NoError(t, err)
			_, err = c.ShardCollection("test.documents", s.Key)
			require.NoError(t, err)
			assert.Equal(t, collection.Table().Len(), o.History.Intervals[0].Table.Len(), version)
			require.NoError(t, c.Settle())

			i := slices.IndexFunc(o.History.Intervals, func(in workload.Interval) bool { return in.Size().Documents > 3600 })
			var want, got []int64
			for j, shard := range collection.Distribution().Shards {
				want, got = append(want, shard.Documents), append(got, o.History.Intervals[i-1].Shards[j].Documents)
			}
			assert.ElementsMatch(t, want, got, "%s on %s", key, version)
			assert.Equal(t, key == "{_id: 1}", o.Hotspot)
		}
	}
}

func TestPrepareDropsCopiesAndCountsAsTheFileDoes(t *testing.T) {
	data := &workload.Dataset{Docs: shell(t, `{_id: 3, k: [1]}`, `{_id: 1, k: 1}`, `{_id: 2, k: 1}`, `{_id: 1, k: 1}`)}
	p := prepared(t, data, workload.Scope{})
	assert.Equal(t, []bson.Raw{data.Docs[1], data.Docs[2], data.Docs[0]}, p.Docs)
	assert.Contains(t, p.Notes[0], "Left out 1 document")
	_, err := workload.Simulate(t.Context(), p.Simulation(shardkey.MustParse("{k: 1}")))
	assert.ErrorContains(t, err, "document 1: ")
}

func TestAnIdleShardIsNotEven(t *testing.T) {
	s := under("{k: 1}", nil)
	for i := range 1000 {
		s.Docs = append(s.Docs, shell(t, fmt.Sprintf("{_id: %d, k: %d}", i, i*37%100))...)
	}
	s.Cluster.ChunkSize = 1 << 20
	s.Presplits = []workload.Presplit{{At: bson.M{"k": 31}, To: "shard1"}, {At: bson.M{"k": 62}, To: "shard2"}, {At: bson.M{"k": 93}, To: "shard3"}}
	o := simulate(t, s)
	assert.True(t, o.Uneven())
	assert.Contains(t, o.Conclusion, "Inserts are uneven")
}
