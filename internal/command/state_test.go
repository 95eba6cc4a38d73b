package command

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/router"
	"github.com/shardarium/shardarium/shardkey"
)

const lsid = `{id: UUID("00000000-0000-4000-8000-000000000001")}`

func increment(k, txnNumber int) string {
	return fmt.Sprintf(`{findAndModify: "c", query: {k: %d}, update: {$inc: {v: 1}}, new: true, lsid: %s, txnNumber: %d}`, k, lsid, txnNumber)
}

func TestARetryGetsTheFirstAnswer(t *testing.T) {
	r := newRig(t)
	r.shows("1", "t", increment(1, 5), "value", "v")
	r.ok("admin", `{moveChunk: "t.c", find: {k: 1}, to: "shard2"}`)
	r.shows("1", "t", increment(1, 5), "value", "v")
	r.shows("2", "t", increment(1, 6), "value", "v")
	r.refused("t", increment(1, 5), 225)
	r.refused("t", `{insert: "c", documents: [{}], txnNumber: 7}`, 72)

	r.ok("admin", `{endSessions: [`+lsid+`]}`)
	r.refused("t", increment(1, 6), 217) // it is forgotten, and must not run twice
}

func TestARetryOfAWriteThatFailedIsRun(t *testing.T) {
	r := newRig(t)
	insert := `{insert: "c", documents: [{k: 15}], txnNumber: 1, lsid: ` + lsid + `}`
	require.NoError(t, r.cluster.Stop("shard1"))
	r.shows("0", "t", insert, "n")
	require.NoError(t, r.cluster.Start("shard1"))
	r.shows("1", "t", insert, "n")
	r.shows("1", "t", insert, "n")
	r.shows("21", "t", `{count: "c"}`, "n")
}

func (r rig) openCursor(options string) (getMore string) {
	id := r.ok("t", `{find: "c", sort: {k: 1}, batchSize: 1`+options+`}`).Lookup("cursor", "id").Int64()
	return fmt.Sprintf(`{getMore: %d, collection: "c", batchSize: 1}`, id)
}

func TestCursors(t *testing.T) {
	r := newRig(t)
	more := r.openCursor("")
	r.ok("admin", `{moveChunk: "t.c", find: {k: 1}, to: "shard2"}`)
	r.shows(`[{_id: 1, k: 1}]`, "t", more, "cursor", "nextBatch")
	r.refused("other", more, 13)
	r.shows("[1]", "t", `{killCursors: "c", cursors: [1, 99]}`, "cursorsKilled")
	r.refused("t", more, 43)

	r.openCursor("")
	r.shows("0", "t", `{getMore: 2, collection: "c"}`, "cursor", "id")
	r.shows("0", "t", `{find: "c", batchSize: 1, singleBatch: true}`, "cursor", "id")
	for range router.MaxCursors { // none of those above is still open
		r.openCursor("")
	}
	r.refused("t", `{find: "c", batchSize: 1}`, 146)
	r.ok("t", `{find: "c"}`)
}

func TestIdleCursorsTimeOutOnTheWallClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		more, patient := r.openCursor(""), r.openCursor(", noCursorTimeout: true")
		r.cluster.Advance(24 * time.Hour)
		for range 2 {
			time.Sleep(router.CursorTimeout - time.Second)
			r.ok("t", more)
		}
		time.Sleep(router.CursorTimeout + time.Second)
		r.refused("t", more, 43)
		r.ok("t", patient)
	})
}

func TestABatchHoldsAtMost16MB(t *testing.T) {
	r := newRig(t)
	for i := range 3 {
		_, err := r.cluster.Collection("t.big").InsertOne(bson.M{"text": strings.Repeat(fmt.Sprint(i), 6<<20)})
		require.NoError(t, err)
	}
	length := func(batch bson.RawValue) int {
		docs, err := batch.Array().Values()
		require.NoError(t, err)
		return len(docs)
	}
	assert.Equal(t, 2, length(r.ok("t", `{find: "big"}`).Lookup("cursor", "firstBatch")))
	assert.Equal(t, 1, length(r.ok("t", `{getMore: 1, collection: "big"}`).Lookup("cursor", "nextBatch")))
	r.refused("t", `{distinct: "big", key: "text"}`, 17217)
}

func TestListingsSurviveAConcurrentDrop(t *testing.T) {
	r := newRig(t)
	var churn sync.WaitGroup
	defer churn.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	churn.Go(func() {
		for ctx.Err() == nil {
			col, err := r.cluster.ShardCollection("t.passing", shardkey.MustParse(`{k: 1}`))
			if assert.NoError(t, err) {
				assert.NoError(t, col.Drop())
			}
		}
	})
	for range 500 {
		r.ok("admin", `{listDatabases: 1}`)
		r.ok("t", `{dbStats: 1}`)
		r.ok("admin", `{aggregate: 1, pipeline: [{$shardedDataDistribution: {}}], cursor: {}}`)
	}
}
