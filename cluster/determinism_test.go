package cluster_test

import (
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
)

// awkwardBatch has documents without an _id and, late in it, a repeated _id and an array in the key.
func awkwardBatch(round int) []bson.D {
	var docs []bson.D
	for i := range 3000 {
		docs = append(docs, d("k", (round*3000+i)*7919%100_003, "v", i%7))
	}
	docs[900], docs[2000] = d("_id", round, "k", 5), d("_id", round, "k", 5)
	docs[2500] = d("k", bson.A{1})
	return docs
}

// history returns all that a caller can see of a busy life, as text.
func history(t *testing.T, c *cluster.Cluster) string {
	var seen strings.Builder
	col := c.Collection(ns)
	require.NoError(t, c.Schedule(
		cluster.Fault{After: 12 * time.Second, Set: "shard1", Members: []int{0}},
		cluster.Fault{After: 25 * time.Second, Set: cluster.ConfigServer, Members: []int{0}}))
	for round := range 5 {
		result, err := col.InsertMany(awkwardBatch(round), cluster.InsertOptions{Unordered: round%2 == 0})
		fmt.Fprintln(&seen, result, err)
		c.Advance(11 * time.Second)
		updated, err := col.UpdateMany(d("v", round), d("$inc", d("n", 1)))
		fmt.Fprintln(&seen, updated.Modified, updated.Route, err)
	}
	require.NoError(t, c.Settle())
	found, err := col.Find(nil)
	require.NoError(t, err)
	events, err := json.Marshal(c.Events())
	require.NoError(t, err)
	fmt.Fprintf(&seen, "%s\n%s\n%s\n%x", c.Status(), events, found.Route, slices.Concat(found.Docs...))
	return seen.String()
}

func TestTheSameSeedGivesTheSameBytesOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	onBothVersions(t, func(t *testing.T, v cluster.Version) {
		for _, key := range []string{`{k: 1}`, `{k: "hashed"}`} {
			run := func(cores int, seed uint64) string {
				runtime.GOMAXPROCS(cores)
				c, _ := sharded(t, cluster.Options{Version: v, ChunkSize: 8 * kb, Seed: seed}, key)
				return history(t, c)
			}
			want := run(1, 1)
			assert.True(t, want == run(2, 1) && want == run(8, 1), key)
			assert.False(t, want == run(1, 2), "the seed matters")
		}
	})
}

func TestABatchEndsAsItWouldOneDocumentAtATime(t *testing.T) {
	onBothVersions(t, func(t *testing.T, v cluster.Version) {
		for _, unordered := range []bool{false, true} {
			options := cluster.Options{Version: v, ChunkSize: 8 * kb}
			_, batched := sharded(t, options, `{k: "hashed"}`)
			_, single := sharded(t, options, `{k: "hashed"}`)
			for round := range 2 {
				var failures []int
				for i, doc := range awkwardBatch(round) {
					if _, err := single.InsertOne(doc); err != nil {
						if failures = append(failures, i); !unordered {
							break
						}
					}
				}
				_, err := batched.InsertMany(awkwardBatch(round), cluster.InsertOptions{Unordered: unordered})
				assert.Equal(t, failures, failedAt(t, err))
			}
			assert.Equal(t, single.Distribution(), batched.Distribution())
			assert.Equal(t, single.Chunks(), batched.Chunks())
			assert.Equal(t, find(t, single, nil), find(t, batched, nil))
		}
	})
}

func TestAForkHasTheSameFutureAndItsOwnState(t *testing.T) {
	onBothVersions(t, func(t *testing.T, v cluster.Version) {
		c, col := sharded(t, cluster.Options{Version: v, ChunkSize: 8 * kb}, `{k: 1}`)
		load(t, col, 100, 2000, 100, rising)
		for len(c.Migrations()) == 0 || col.Distribution().Migrations < 2 {
			c.Advance(50 * time.Millisecond)
		}
		forks := []*cluster.Cluster{c.Fork(), c.Fork(), c}
		before := c.Status().String()
		_, err := forks[0].Collection(ns).DeleteMany(nil)
		require.NoError(t, err)
		require.NoError(t, forks[0].Settle())
		require.Equal(t, before, c.Status().String())

		var futures [2]string
		var wg sync.WaitGroup
		for i := range futures {
			wg.Go(func() { futures[i] = history(t, forks[i+1]) })
		}
		wg.Wait()
		assert.True(t, futures[0] == futures[1])
		for _, f := range forks {
			assert.NoError(t, f.Check())
		}
	})
}
