package linearizable

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/clustertest"
	"github.com/shardarium/shardarium/router"
	"github.com/shardarium/shardarium/shardkey"
)

const (
	ns                   = "test.registers"
	clients, routers     = 64, 4
	keys, keysPerChunk   = 64, 16
	migrations, shards   = 40, 4
	requestsInEveryPhase = 32
)

func TestClientsSeeOneHistoryDuringMigrations(t *testing.T) {
	c, err := cluster.New(cluster.Options{Shards: shards, OrphanDelay: time.Minute})
	require.NoError(t, err)
	col, err := c.ShardCollection(ns, shardkey.MustParse(`{k: 1}`))
	require.NoError(t, err)
	require.NoError(t, c.StopBalancer())
	for k := keysPerChunk; k < keys; k += keysPerChunk {
		require.NoError(t, c.SplitAt(ns, bson.M{"k": k}))
	}

	profiler := c.Profile()
	history := runClients(t, c, func(awaitRequests func()) {
		for i := range migrations {
			migrate(t, col, i, awaitRequests)
		}
	})
	stale, hidden := countTraces(profiler.Stop())
	totals := col.Distribution().Totals
	t.Logf("%d requests by %d clients, during %d migrations of %d documents; %d refreshed a router and %d met an orphan",
		len(history), clients, totals.Migrations, totals.Migrated.Documents, stale, hidden)
	assert.Equal(t, migrations, totals.Migrations)
	assert.Greater(t, totals.Migrated.Documents, int64(migrations))
	assert.Positive(t, stale)
	assert.Positive(t, hidden)
	require.NoError(t, c.Check())

	assert.True(t, porcupine.CheckOperations(registers, history), "the history is not linearizable")
	assert.False(t, porcupine.CheckOperations(registers, withStaleRead(t, history)), "a stale read went unnoticed")
}

// migrate moves one chunk to the next shard, and lets requests through in each phase.
func migrate(t *testing.T, col *cluster.Collection, turn int, awaitRequests func()) {
	ch := col.Chunks()[turn%(keys/keysPerChunk)]
	all := col.Cluster().Shards()
	at := slices.IndexFunc(all, func(s cluster.Shard) bool { return s.Name == ch.Shard })
	m, err := col.Cluster().StartMoveChunk(ns, ch, all[(at+1+turn%(shards-1))%shards].Name)
	require.NoError(t, err)
	for phase := cluster.Cloning; phase != cluster.Done; {
		awaitRequests()
		phase, err = m.Step()
		require.NoError(t, err)
	}
}

// runClients keeps every client busy until meanwhile returns, and returns what they saw.
func runClients(t *testing.T, c *cluster.Cluster, meanwhile func(awaitRequests func())) []porcupine.Operation {
	var (
		clock     atomic.Int64 // orders calls and returns without the wall clock
		running   sync.WaitGroup
		histories = make([][]porcupine.Operation, clients)
		answered  = make(chan struct{})
		stop      = make(chan struct{})
		mongoses  [routers]*cluster.Router
	)
	for i := range mongoses {
		mongoses[i] = c.NewRouter()
	}
	for id := range clients {
		col := clustertest.Connect(t, mongoses[id%routers]).Database("test").Collection("registers")
		random := rand.New(rand.NewPCG(1, uint64(id)))
		running.Go(func() {
			for n := 1; ; n++ {
				r, call := request{verb(random.IntN(int(verbs))), random.IntN(keys), n*clients + id}, clock.Add(1)
				seen, err := r.send(t.Context(), col)
				assert.NoError(t, err)
				histories[id] = append(histories[id], porcupine.Operation{ClientId: id, Input: r, Output: seen, Call: call, Return: clock.Add(1)})
				select {
				case answered <- struct{}{}:
				case <-stop:
					return
				}
			}
		})
	}
	func() {
		defer running.Wait()
		defer close(stop)
		meanwhile(func() {
			for range requestsInEveryPhase {
				<-answered
			}
		})
	}()
	return slices.Concat(histories...)
}

func countTraces(operations []router.Operation) (stale, hidden int) {
	for _, op := range operations {
		if op.Route.Refreshes > 0 {
			stale++
		}
		if slices.ContainsFunc(op.Route.Work, func(w router.Work) bool { return w.Orphans > 0 }) {
			hidden++
		}
	}
	return stale, hidden
}

// withStaleRead makes one read return a value that had been replaced before it began, as a read of an orphan would.
func withStaleRead(t *testing.T, history []porcupine.Operation) []porcupine.Operation {
	for _, replaced := range history {
		r := replaced.Input.(request)
		if r.verb != swap || replaced.Output == absent {
			continue
		}
		for i, later := range history {
			if l := later.Input.(request); l.verb == read && l.key == r.key && later.Call > replaced.Return {
				doctored := slices.Clone(history)
				doctored[i].Output = replaced.Output
				return doctored
			}
		}
	}
	require.Fail(t, "no read follows a swap")
	return nil
}
