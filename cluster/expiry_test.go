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

// expireAfterAnHour gives a collection a TTL index on t.
func expireAfterAnHour(t *testing.T, col *cluster.Collection, direction int, options cluster.IndexOptions) {
	t.Helper()
	options.Name = "ttl"
	options.ExpireAfterSeconds = new(int32(3600))
	_, err := col.CreateIndex(d("t", direction), options)
	require.NoError(t, err)
}

// minutesAfter dates document i so many minutes after a start.
func minutesAfter(start time.Time) func(i int) bson.D {
	return func(i int) bson.D { return d("k", int64(i), "t", start.Add(time.Duration(i)*time.Minute)) }
}

func toWholeMinute(c *cluster.Cluster) time.Time {
	c.Advance(c.Now().Truncate(time.Minute).Add(time.Minute).Sub(c.Now()))
	return c.Now()
}

func TestDocumentsExpireAtTheMonitorsNextPass(t *testing.T) {
	for _, direction := range []int{1, -1} {
		c, col := byHand(t, cluster.Options{})
		expireAfterAnHour(t, col, direction, cluster.IndexOptions{Hidden: direction < 0})
		start := toWholeMinute(c)
		load(t, col, 0, 300, 0, minutesAfter(start.Add(time.Second)))
		stream, err := col.Watch(nil)
		require.NoError(t, err)

		c.Advance(time.Hour + 59*time.Second)
		assert.EqualValues(t, 300, count(t, col, nil), "the first is due, but the monitor has not come")
		c.Advance(time.Second)
		assert.EqualValues(t, 299, count(t, col, nil))
		c.Advance(149 * time.Minute)
		assert.Equal(t, []int64{0, 50, 100}, perShard(col))

		events := happened(t, stream).Docs
		require.Len(t, events, 150)
		for i, event := range events {
			require.Equal(t, start.Add(time.Duration(61+i)*time.Minute), event.Lookup("wallTime").Time().UTC())
		}
		stream.Close()

		c.Advance(200 * 365 * 24 * time.Hour) // a hundred million passes, if each were made
		assert.Zero(t, count(t, col, nil))
	}
}

func TestOnlyIndexedDatesExpire(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	expireAfterAnHour(t, col, 1, cluster.IndexOptions{PartialFilter: d("k", d("$gte", 0))})
	old, young := c.Now(), c.Now().Add(24*time.Hour)
	_, err := col.InsertMany([]bson.D{
		d("k", 0, "t", old), d("k", 1, "t", bson.A{young, old}),
		d("k", -1, "t", old), d("k", 2, "t", 5), d("k", 3), d("k", 4, "t", young),
	})
	require.NoError(t, err)
	c.Advance(2 * time.Hour)
	assert.EqualValues(t, 4, count(t, col, nil))
	assert.Zero(t, count(t, col, d("k", d("$in", bson.A{0, 1}))))
}

func TestSettleEndsAndAForkExpiresAlone(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	expireAfterAnHour(t, col, 1, cluster.IndexOptions{})
	load(t, col, 0, 300, 0, minutesAfter(c.Now().Add(24*time.Hour)))
	require.NoError(t, c.StartBalancer())
	require.NoError(t, c.Settle())

	fork := c.Fork()
	fork.Advance(48 * time.Hour)
	assert.Zero(t, count(t, fork.Collection(ns), nil))
	assert.NoError(t, fork.Check())
	assert.EqualValues(t, 300, count(t, col, nil))
}

func TestExpiryFollowsTheApplicationsClock(t *testing.T) {
	wall := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	c, col := byHand(t, cluster.Options{Clock: func() time.Time { return wall }})
	expireAfterAnHour(t, col, 1, cluster.IndexOptions{})
	load(t, col, 0, 10, 0, minutesAfter(wall))

	before := c.Now()
	require.NoError(t, c.MoveChunk(ns, d("k", 0), "shard1"))
	require.NoError(t, c.Settle())
	require.Greater(t, c.Now().Sub(before), 10*time.Minute)
	wall = wall.Add(59 * time.Minute)
	assert.EqualValues(t, 10, count(t, col, nil), "the cluster's own time does not count")
	wall = wall.Add(2 * time.Minute)
	assert.EqualValues(t, 8, count(t, col, nil))
	c.Advance(3 * time.Minute)
	assert.EqualValues(t, 5, count(t, col, nil))
}

func TestAMigrationDoesNotBringBackWhatExpired(t *testing.T) {
	wall := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	c, col := byHand(t, cluster.Options{Clock: func() time.Time { return wall }})
	expireAfterAnHour(t, col, 1, cluster.IndexOptions{})
	load(t, col, 0, 100, 0, minutesAfter(wall))
	migration, err := c.StartMoveChunk(ns, d("k", 0), "shard1")
	require.NoError(t, err)
	_, err = migration.Step()
	require.NoError(t, err)

	wall = wall.Add(time.Hour + 49*time.Minute)
	require.NoError(t, c.Settle())
	assert.Equal(t, []int64{0, 50, 0}, perShard(col))
}

func TestCollModAndRenameKeepTheMonitorInformed(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	name, err := col.CreateIndex(d("t", 1))
	require.NoError(t, err)
	load(t, col, 0, 10, 0, minutesAfter(toWholeMinute(c)))
	require.NoError(t,
		col.Modify(cluster.CollectionChange{Index: &cluster.IndexChange{Name: name, ExpireAfterSeconds: new(int32(0))}}))
	c.Advance(2 * time.Minute)
	assert.EqualValues(t, 7, count(t, col, nil))

	require.NoError(t, c.RenameCollection(ns, "t.renamed"))
	col = c.Collection("t.renamed")
	c.Advance(2 * time.Minute)
	assert.EqualValues(t, 5, count(t, col, nil))

	require.NoError(t, col.DropIndex(name))
	c.Advance(time.Hour)
	assert.EqualValues(t, 5, count(t, col, nil))
}

func TestExpiryPassesOverADocumentThatATransactionHolds(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	expireAfterAnHour(t, col, 1, cluster.IndexOptions{})
	load(t, col, 0, 10, 0, minutesAfter(toWholeMinute(c).Add(-2*time.Hour)))
	c.Advance(50 * time.Second)
	transaction := c.StartTransaction()
	_, err := col.In(transaction).UpdateOne(d("k", 0), d("$set", d("n", 1)))
	require.NoError(t, err)

	c.Advance(20 * time.Second)
	assert.EqualValues(t, 1, count(t, col, nil))
	assert.EqualValues(t, 10, count(t, col.In(transaction), nil))
	_, err = transaction.Commit()
	require.NoError(t, err)
	c.Advance(time.Minute)
	assert.Zero(t, count(t, col, nil))
}

func TestADocumentThatExpiresDuringReshardingIsDeletedOnce(t *testing.T) {
	c, col := byHand(t, cluster.Options{})
	expireAfterAnHour(t, col, 1, cluster.IndexOptions{})
	load(t, col, 0, 30, 0, minutesAfter(toWholeMinute(c).Add(time.Second-time.Hour)))
	stream, err := col.Watch(nil)
	require.NoError(t, err)
	defer stream.Close()
	// Any task that falls due lets the monitor make its pass.
	require.NoError(t, c.Schedule(cluster.Fault{After: 5 * time.Minute, Set: "shard0", Members: []int{2}}))

	result, err := c.ReshardCollection(ns, shardkey.MustParse(`{_id: 1}`), cluster.ReshardOptions{InitialChunks: 2})
	require.NoError(t, err)
	require.Equal(t, 5*time.Minute, result.Took)
	assert.EqualValues(t, 25, count(t, col, nil))
	c.Advance(time.Hour)
	assert.Len(t, happened(t, stream).Docs, 30)
}
