package cluster_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
)

func step(t *testing.T, m *cluster.Migration, want cluster.Phase) {
	t.Helper()
	phase, err := m.Step()
	require.NoError(t, err)
	require.Equal(t, want, phase)
}

// writeDuring makes one write of each kind in the chunk below 100, to the collection and to an unsharded twin.
func writeDuring(t *testing.T, n int, both ...*cluster.Collection) {
	t.Helper()
	for _, col := range both {
		_, err := col.BulkWrite([]cluster.Write{
			{Filter: d("_id", 1000+n, "k", n), Update: d("$set", d("new", true)), Upsert: true},
			{Filter: d("k", 10+n), Update: d("$inc", d("v", 1))},
			{Filter: d("k", 20+n), Delete: true},
		})
		require.NoError(t, err)
		_, err = col.UpdateOne(d("k", 30+n), d("$set", d("k", 150))) // leaves the range, for the recipient
		if err != nil {
			// As on MongoDB, the recipient's hidden copy holds the _id.
			require.ErrorIs(t, err, cluster.ErrDuplicateKey)
			_, err = col.UpdateOne(d("k", 30+n), d("$set", d("k", 250)))
		} else {
			_, err = col.UpdateOne(d("_id", 30+n, "k", 150), d("$set", d("k", 250)))
		}
		require.NoError(t, err)
	}
}

func sameDocuments(t *testing.T, want, got *cluster.Collection) {
	t.Helper()
	fields := cluster.FindOptions{Sort: d("_id", 1), Projection: d("pad", 0)}
	wanted, err := want.Find(nil, fields)
	require.NoError(t, err)
	found, err := got.Find(nil, fields)
	require.NoError(t, err)
	require.Equal(t, wanted.Docs, found.Docs)
}

func TestAStopAtAnyPhaseLosesAndDuplicatesNothing(t *testing.T) {
	const donor, recipient = "shard0", "shard1"
	type stop struct {
		set       cluster.ShardID
		wholeSet  bool
		phase     cluster.Phase
		committed bool
	}
	var stops []stop
	for phase := cluster.Cloning; phase <= cluster.DeletingRange; phase++ {
		late := phase == cluster.DeletingRange
		for _, whole := range []bool{true, false} {
			stops = append(stops,
				stop{donor, whole, phase, late},
				stop{recipient, whole, phase, phase >= cluster.Committing},
				stop{cluster.ConfigServer, whole, phase, late || !whole})
		}
	}
	onBothVersions(t, func(t *testing.T, v cluster.Version) {
		for _, s := range stops {
			t.Run(fmt.Sprintf("%s whole=%t %s", s.set, s.wholeSet, s.phase), func(t *testing.T) {
				c, col := byHand(t, cluster.Options{Version: v})
				twin := newCluster(t, cluster.Options{}).Collection(ns)
				load(t, col, 0, 300, 100, rising)
				load(t, twin, 0, 300, 100, rising)

				m, err := c.StartMoveChunk(ns, d("k", 0), recipient)
				require.NoError(t, err)
				for phase := cluster.Cloning; ; phase++ {
					writeDuring(t, int(phase), col, twin)
					sameDocuments(t, twin, col)
					if phase == s.phase {
						break
					}
					step(t, m, phase+1)
				}
				members := []int{0}
				if s.wholeSet {
					members = nil
				}
				require.NoError(t, c.Stop(s.set, members...))
				c.Advance(time.Hour)
				require.NoError(t, c.Check())
				require.NoError(t, c.Start(s.set))
				require.NoError(t, c.Settle())

				owner, phase := cluster.ShardID(donor), cluster.Aborted
				if s.committed {
					owner, phase = recipient, cluster.Done
				} else {
					assert.ErrorIs(t, m.Status().Err, cluster.ErrNoPrimary)
				}
				assert.Equal(t, phase, m.Status().Phase)
				assert.Equal(t, owner, col.Chunks()[0].Shard)
				sameDocuments(t, twin, col)
				sameDocuments(t, twin, c.NewRouter().Collection(ns))
				for _, share := range col.Distribution().Shards {
					assert.Zero(t, share.Orphans)
				}
			})
		}
	})
}

// The figures are recorded ones: 40 of 100 documents move.
func TestOrphansInflateOnlyTheEstimate(t *testing.T) {
	c, col := sharded(t, cluster.Options{Shards: 3}, `{k: 1}`)
	load(t, col, 0, 100, 100, rising)
	require.NoError(t, c.SplitAt(ns, d("k", 60)))
	require.NoError(t, c.MoveChunk(ns, d("k", 60), "shard1"))

	assert.EqualValues(t, 140, estimate(t, col))
	assert.EqualValues(t, 100, count(t, col, nil))
	assert.Len(t, find(t, col, nil), 100)
	assert.EqualValues(t, 40, col.Distribution().Shards[0].Orphans.Documents)

	before := col.Table().Version()
	assert.ErrorIs(t, c.MoveChunk(ns, d("k", 60), "shard0"), cluster.ErrOperationFailed)
	assert.Equal(t, before, col.Table().Version())
	require.NoError(t, c.MoveChunk(ns, d("k", 60), "shard2"))

	c.Advance(14 * time.Minute)
	assert.EqualValues(t, 140, estimate(t, col), "shard1 has no chunk left, so it is not asked")
	c.Advance(time.Minute)
	assert.EqualValues(t, 100, estimate(t, col))
	assert.NoError(t, c.MoveChunk(ns, d("k", 60), "shard0"))
}

func TestAMigrationLastsInProportionToItsBytes(t *testing.T) {
	took := func(docs int) time.Duration {
		c, col := sharded(t, cluster.Options{MigrationRate: 1000}, `{k: 1}`)
		load(t, col, 0, docs, 1000, rising)
		began := c.Now()
		require.NoError(t, c.MoveChunk(ns, d("k", 0), "shard1"))
		return c.Now().Sub(began)
	}
	assert.Equal(t, 90*time.Second, took(100)-took(10))
}

func TestAMigratingRangeCannotChange(t *testing.T) {
	c, _ := byHand(t, cluster.Options{})
	m, err := c.StartMoveChunk(ns, d("k", 0), "shard1")
	require.NoError(t, err)
	assert.ErrorIs(t, c.SplitAt(ns, d("k", 50)), cluster.ErrConflictingOperation)
	assert.ErrorIs(t, c.MoveChunk(ns, d("k", 200), "shard1"), cluster.ErrConflictingOperation)
	assert.NoError(t, c.SplitAt(ns, d("k", 150)))

	require.NoError(t, c.Collection(ns).Drop())
	phase, err := m.Step()
	assert.Equal(t, cluster.Aborted, phase)
	assert.ErrorContains(t, err, "dropped")
}

func TestStepSaysWhenTheDonorCannotDelete(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	load(t, col, 0, 10, 0, rising)
	m, err := c.StartMoveChunk(ns, d("k", 0), "shard1")
	require.NoError(t, err)
	for phase := cluster.CatchingUp; phase <= cluster.DeletingRange; phase++ {
		step(t, m, phase)
	}
	require.NoError(t, c.Stop("shard0"))
	_, err = m.Step()
	assert.ErrorIs(t, err, cluster.ErrNoPrimary)
	require.NoError(t, c.Start("shard0"))
	step(t, m, cluster.Done)
}

func TestAStaleRouterRefreshesAndIsRight(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	load(t, col, 0, 300, 0, rising)
	operations := map[string]func(*cluster.Collection) (int, error){
		"find": func(col *cluster.Collection) (int, error) {
			found, err := col.Find(d("k", 5))
			assert.Len(t, found.Docs, 1)
			return found.Route.Refreshes, err
		},
		"insert": func(col *cluster.Collection) (int, error) {
			result, err := col.InsertOne(bson.M{"k": 6})
			return result.Route.Refreshes, err
		},
		"update": func(col *cluster.Collection) (int, error) {
			result, err := col.UpdateMany(d("k", 7), d("$inc", d("v", 1)))
			assert.EqualValues(t, 1, result.Modified)
			return result.Route.Refreshes, err
		},
		"key change": func(col *cluster.Collection) (int, error) {
			result, err := col.UpdateOne(d("k", d("$gt", 200)), d("$set", d("k", 8)))
			return result.Route.Refreshes, err
		},
	}
	for name, operation := range operations {
		stale := c.NewRouter().Collection(ns)
		count(t, stale, nil)
		to := map[cluster.ShardID]cluster.ShardID{"shard0": "shard1", "shard1": "shard0"}[col.Chunks()[0].Shard]
		require.NoError(t, c.MoveChunk(ns, d("k", 0), to, cluster.MoveOptions{WaitForDelete: true}))
		for _, want := range []int{1, 0} {
			refreshes, err := operation(stale)
			require.NoError(t, err, name)
			assert.Equal(t, want, refreshes, name)
		}
	}
}

func TestAStaleRouterRefusesNothingByTheOldKeyWhileItsShardIsDown(t *testing.T) {
	c, col := sharded(t, cluster.Options{Shards: 2}, `{k: 1}`)
	stale := c.NewRouter().Collection(ns)
	count(t, stale, nil)
	_, err := c.ReshardCollection(ns, shardkey.MustParse(`{n: "hashed"}`), cluster.ReshardOptions{InitialChunks: 1})
	require.NoError(t, err)
	require.NoError(t, c.MoveChunk(ns, d("n", 1), "shard1"))
	require.NoError(t, c.Stop("shard0")) // which the stale router takes for the owner

	_, err = stale.InsertMany([]bson.D{d("k", 1), d("k", bson.A{1})}, cluster.InsertOptions{Unordered: true})
	require.NoError(t, err)
	assert.EqualValues(t, 2, count(t, col, nil))
}

func TestARefusedReshardingLeavesAMigrationAlone(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	load(t, col, 0, 300, 0, rising)
	m, err := c.StartMoveChunk(ns, d("k", 0), "shard1")
	require.NoError(t, err)

	_, err = c.ReshardCollection(ns, shardkey.MustParse(`{pad: 1}`))
	require.ErrorContains(t, err, "too few")
	step(t, m, cluster.CatchingUp)
}
