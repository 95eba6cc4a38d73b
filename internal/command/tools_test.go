package command

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
)

func (r rig) failCommand(mode, data string) {
	r.Helper()
	r.ok("admin", `{configureFailPoint: "failCommand", mode: `+mode+`, data: `+data+`}`)
}

func TestAFailPointIsOneRoutersAndOneApplications(t *testing.T) {
	r := newRig(t)
	r.failCommand(`"alwaysOn"`, `{failCommands: ["count"], errorCode: 91, appName: "shop"}`)
	countAs := func(s *Service, application string) float64 {
		connection := s.Connect()
		hello := `{hello: 1, client: {application: {name: "` + application + `"}}}`
		s.Run(t.Context(), connection, &Message{Body: commandBody(t, "admin", hello)})
		reply := s.Run(t.Context(), connection, &Message{Body: commandBody(t, "t", `{count: "c"}`)})
		return reply.Raw().Lookup("ok").Double()
	}
	assert.Equal(t, 0.0, countAs(r.Service, "shop"))
	assert.Equal(t, 1.0, countAs(r.Service, "reports"))
	assert.Equal(t, 1.0, countAs(NewService(r.cluster.NewRouter()), "shop"))
}

func TestAFailPointsProbabilityFollowsTheSeed(t *testing.T) {
	failures := func() (at []int) {
		r := newRig(t)
		r.failCommand(`{activationProbability: 0.25}`, `{failCommands: ["ping"], errorCode: 6}`)
		for i := range 400 {
			if r.run("t", `{ping: 1}`).Lookup("ok").Double() == 0 {
				at = append(at, i)
			}
		}
		return at
	}
	first := failures()
	assert.InDelta(t, 100, len(first), 30)
	assert.Equal(t, first, failures())
}

func TestABlockedCommandIsListedAndCanBeEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		other := rig{t, NewService(r.cluster.NewRouter())}
		r.failCommand(`"alwaysOn"`, `{failCommands: ["count"], blockConnection: true, blockTimeMS: 60000}`)
		start := time.Now()
		r.shows("20", "t", `{count: "c"}`, "n")
		assert.Equal(t, time.Minute, time.Since(start))
		r.refused("t", `{count: "c", maxTimeMS: 50}`, 50)

		ended := make(chan int32)
		go func() { ended <- r.run("t", `{count: "c"}`).Lookup("code").Int32() }()
		time.Sleep(5 * time.Second)
		listing := `{aggregate: 1, pipeline: [{$currentOp: {localOps: %v}}, {$match: {ns: "t.c"}}, {$project: {secs_running: 1}}], cursor: {}}`
		r.finds(`[{secs_running: 5}]`, "admin", fmt.Sprintf(listing, true))
		other.finds(`[]`, "admin", fmt.Sprintf(listing, true))
		id := other.ok("admin", `{currentOp: 1, "command.count": "c"}`).Lookup("inprog", "0", "opid").Int32()
		other.ok("admin", fmt.Sprintf(`{killOp: 1, op: %d}`, id))
		assert.EqualValues(t, 11601, <-ended)
		r.finds(`[]`, "admin", fmt.Sprintf(listing, false))
	})
}

func TestServerStatusCounts(t *testing.T) {
	r := newRig(t)
	r.ok("t", `{insert: "c", documents: [{k: 1}, {k: 2}]}`)
	r.openCursor("")
	r.refused("t", `{find: "c", hint: "none"}`, 2)
	r.Connect()
	r.Connect()
	r.Disconnect()
	const status = `{serverStatus: 1, mem: 0}`
	r.shows("2", "t", status, "opcounters", "insert")
	r.shows("{failed: 1, total: 2}", "t", status, "metrics", "commands", "find")
	r.shows("1", "t", status, "metrics", "cursor", "open", "total")
	r.shows("{current: 1, available: 4095, totalCreated: 2}", "t", status, "connections")
	assert.True(t, r.ok("t", status).Lookup("mem").IsZero())
}

func TestMaxTimeAlwaysTimesOutUntilItIsOff(t *testing.T) {
	r := newRig(t)
	r.ok("admin", `{configureFailPoint: "maxTimeAlwaysTimeOut", mode: "alwaysOn"}`)
	r.refused("t", `{count: "c", maxTimeMS: 60000}`, 50)
	r.ok("t", `{count: "c"}`)
	r.shows("1", "admin", `{configureFailPoint: "maxTimeAlwaysTimeOut", mode: "off", maxTimeMS: 60000}`, "count")
	r.ok("t", `{count: "c", maxTimeMS: 60000}`)
}

func TestOnlyAChangeStreamsFailedGetMoreIsResumable(t *testing.T) {
	r := newRig(t)
	r.ok("admin", `{configureFailPoint: "failGetMoreAfterCursorCheckout", mode: {times: 2}, data: {errorCode: 6}}`)
	more := r.openCursor("")
	assert.True(t, r.run("t", more).Lookup("errorLabels").IsZero())
	id := r.ok("t", `{aggregate: "c", pipeline: [{$changeStream: {}}], cursor: {}}`).Lookup("cursor", "id").Int64()
	reply := r.run("t", fmt.Sprintf(`{getMore: %d, collection: "c"}`, id))
	assert.Equal(t, "ResumableChangeStreamError", reply.Lookup("errorLabels", "0").StringValue())
	r.refused("t", more, 43)
}

func TestBulkWriteInGo(t *testing.T) {
	r := newRig(t)
	results, err := r.cluster.BulkWrite([]cluster.NamespaceWrite{
		{Namespace: "t.log", Write: cluster.Write{Insert: bson.M{"_id": 1}}},
		{Namespace: "t.c", Write: cluster.Write{Filter: bson.M{"k": 15}, Delete: true}},
		{Namespace: "t.log", Write: cluster.Write{Insert: bson.M{"_id": 1}}},
		{Namespace: "t.log", Write: cluster.Write{Insert: bson.M{"_id": 2}}},
	})
	require.ErrorIs(t, err, cluster.ErrDuplicateKey)
	require.Len(t, results, 3)
	assert.EqualValues(t, 1, results[0].Inserted)
	assert.Equal(t, []cluster.ShardID{"shard1"}, results[1].Route.Shards)
	r.finds("[{_id: 1}]", "t", `{find: "log"}`)
}

func TestAPipelineThatWritesCannotBeLinearizable(t *testing.T) {
	r := newRig(t)
	r.refused("t", `{aggregate: "c", pipeline: [{$out: "d"}], cursor: {}, readConcern: {level: "linearizable"}}`, 72)
	r.shows("0", "t", `{count: "d"}`, "n")
}

func TestTheCursorTimeoutCanBeSet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.shows("600000", "admin", `{setParameter: 1, cursorTimeoutMillis: 1000}`, "was")
		r.shows("1000", "admin", `{getParameter: "*"}`, "cursorTimeoutMillis")
		more := r.openCursor("")
		time.Sleep(2 * time.Second)
		r.refused("t", more, 43)
	})
}

func TestAnAdministrativeCommandWaitsForAPrimaryWithinItsTime(t *testing.T) {
	r := newRig(t)
	require.NoError(t, r.cluster.Stop(cluster.ShardID("shard1")))
	r.refused("admin", `{moveChunk: "t.c", find: {k: 1}, to: "shard1", maxTimeMS: 2000}`, 50)
}
