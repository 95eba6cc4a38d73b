package cluster_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
)

func failedAt(t *testing.T, err error) (indexes []int) {
	t.Helper()
	var batch *cluster.BatchError
	require.ErrorAs(t, err, &batch)
	for _, f := range batch.Failures {
		indexes = append(indexes, f.Index)
	}
	return indexes
}

// Each outcome is a recorded one.
func TestOneShardDown(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	load(t, col, 0, 300, 0, rising)
	require.NoError(t, c.Stop("shard1"))

	assert.Len(t, find(t, col, d("k", 5)), 1)
	for _, filter := range []bson.D{d("k", 150), d()} {
		_, err := col.Find(filter)
		assert.ErrorIs(t, err, cluster.ErrNoPrimary)
	}
	_, err := col.EstimatedDocumentCount()
	assert.ErrorIs(t, err, cluster.ErrNoPrimary)

	found, err := col.Find(nil, cluster.FindOptions{AllowPartialResults: true})
	require.NoError(t, err)
	assert.True(t, found.Partial)
	assert.Len(t, found.Docs, 200)

	updated, err := col.UpdateMany(nil, d("$set", d("v", 1)))
	assert.ErrorIs(t, err, cluster.ErrNoPrimary)
	assert.EqualValues(t, 200, updated.Modified)

	batch := []bson.M{{"k": 1}, {"k": 101}, {"k": 2}, {"k": 102}}
	inserted, err := col.InsertMany(batch)
	assert.ErrorIs(t, err, cluster.ErrNoPrimary)
	assert.Equal(t, []int{1}, failedAt(t, err))
	assert.Equal(t, 1, inserted.Inserted)
	inserted, err = col.InsertMany(batch, cluster.InsertOptions{Unordered: true})
	assert.Equal(t, []int{1, 3}, failedAt(t, err))
	assert.Equal(t, 2, inserted.Inserted)

	assert.ErrorIs(t, c.MoveChunk(ns, d("k", 0), "shard1"), cluster.ErrNoPrimary)
	assert.ErrorIs(t, c.MoveChunk(ns, d("k", 100), "shard0"), cluster.ErrNoPrimary)
	assert.NoError(t, c.MoveChunk(ns, d("k", 0), "shard2"))
}

// As recorded in internal/conformance/testdata/config-outage.md.
func TestConfigServerOutage(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	load(t, col, 0, 300, 0, rising)
	require.NoError(t, c.Stop(cluster.ConfigServer, 0, 1))
	c.Advance(time.Hour)

	load(t, col, 300, 301, 0, rising)
	assert.EqualValues(t, 301, count(t, c.NewRouter().Collection(ns), nil))
	_, err := col.CreateIndex(d("v", 1))
	assert.NoError(t, err)
	assert.ErrorIs(t, c.SplitAt(ns, d("k", 50)), cluster.ErrNoPrimary)
	assert.ErrorIs(t, c.MoveChunk(ns, d("k", 0), "shard1"), cluster.ErrNoPrimary)
	_, err = c.ShardCollection("t.other", shardkey.MustParse(`{k: 1}`))
	assert.ErrorIs(t, err, cluster.ErrNoPrimary)
	_, err = c.Collection("new.c").InsertOne(d())
	assert.ErrorIs(t, err, cluster.ErrNoPrimary)

	require.NoError(t, c.Stop(cluster.ConfigServer))
	_, err = col.Find(d("k", 5))
	assert.ErrorIs(t, err, cluster.ErrNoPrimary)
	_, err = col.InsertOne(d("k", 5))
	assert.ErrorIs(t, err, cluster.ErrNoPrimary)
}

func TestElections(t *testing.T) {
	c := newCluster(t, cluster.Options{})
	primaryAfter := func(d time.Duration) int {
		c.Advance(d)
		set, err := c.ReplicaSet("shard0")
		require.NoError(t, err)
		return set.Primary
	}
	require.NoError(t, c.Schedule(
		cluster.Fault{After: time.Minute, Set: "shard0", Members: []int{0}},
		cluster.Fault{After: 2 * time.Minute, Set: "shard0", Members: []int{2}},
		cluster.Fault{After: time.Hour, Set: "shard0", Members: []int{0}, Start: true}))
	assert.Equal(t, 0, primaryAfter(time.Minute-1))
	assert.Equal(t, cluster.NoPrimary, primaryAfter(cluster.ElectionTime))
	assert.Equal(t, 1, primaryAfter(1))
	assert.Equal(t, cluster.NoPrimary, primaryAfter(30*time.Minute), "one of three is no majority")
	assert.Equal(t, 0, primaryAfter(30*time.Minute))

	assert.ErrorIs(t, c.Stop("shard9"), cluster.ErrShardNotFound)
	assert.ErrorIs(t, c.Stop("shard0", 3), cluster.ErrInvalidOptions)
}

func TestStatusShowsFailedRoundsAndMigrations(t *testing.T) {
	c, col := sharded(t, cluster.Options{ChunkSize: 8 * kb}, `{k: 1}`)
	load(t, col, 0, 1000, 100, rising)
	c.Advance(10 * time.Second)
	require.Len(t, c.Migrations(), 1)
	victim := c.Migrations()[0].Recipient
	require.NoError(t, c.Stop(victim))
	c.Advance(365 * 24 * time.Hour)
	assert.ErrorIs(t, c.Settle(), cluster.ErrNoPrimary)

	status := c.Status()
	assert.Equal(t, 5, status.Balancer.FailedRounds)
	assert.ErrorIs(t, status.Balancer.LastError, cluster.ErrNoPrimary)
	assert.InDelta(t, 365*24*360, status.Balancer.Rounds, 2)
	assert.Contains(t, status.String(), "the balancer cannot run: replica set "+string(victim))

	require.NoError(t, c.Start(victim))
	require.NoError(t, c.Settle())
	status = c.Status()
	assert.Zero(t, status.Balancer.FailedRounds)
	assert.Equal(t, []cluster.MigrationTally{{Count: col.Distribution().Migrations}}, status.Results, "the abort is a year old")

	m, err := c.StartMoveChunk(ns, col.Chunks()[0], "shard0")
	require.NoError(t, err)
	require.NoError(t, c.Stop("shard0"))
	assert.Contains(t, c.Status().Results, cluster.MigrationTally{Count: 1, Aborted: true, Donor: m.Status().Donor, Recipient: "shard0", Code: cluster.ErrNoPrimary})
}

func TestAKeyChangeShowsTheOwnerThatItCannotReach(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	load(t, col, 0, 1, 0, rising)
	require.NoError(t, c.Stop("shard1"))
	for _, filter := range []any{d("k", 0), d("k", 1)} { // an update, and an upsert
		result, err := col.UpdateOne(filter, d("$set", d("k", 150)), cluster.UpdateOptions{Upsert: true})
		require.ErrorIs(t, err, cluster.ErrNoPrimary)
		require.Equal(t, "shard1 (unreachable)", result.Route.Work[1].String())
	}
	require.Zero(t, col.Distribution().Shards[1].Writes)
}
