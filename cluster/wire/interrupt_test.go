package wire

import (
	"context"
	"fmt"
	"net"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

// endless would unwind 10^12 documents, so a test that fails to end it never ends.
const endless = `aggregate: "c", cursor: {}, pipeline: [{$match: {k: 1}}, {$set: {a: {$range: [0, 10000]}}}, {$unwind: "$a"},
	{$set: {a: {$range: [0, 10000]}}}, {$unwind: "$a"}, {$set: {a: {$range: [0, 10000]}}}, {$unwind: "$a"}, {$count: "n"}]`

func (r rig) ask(conn net.Conn, database, text string) bson.Raw {
	return r.exchange(conn, opMsg(0, bodySection(commandBody(r, database, text))))
}

// startEndless returns once the pipeline holds the cluster's lock.
func (r rig) startEndless() (conn net.Conn, reply <-chan bson.Raw) {
	conn = r.dial()
	replies := make(chan bson.Raw, 1)
	go func() { replies <- r.ask(conn, "t", `{`+endless+`}`) }()
	for r.run("admin", `{listShards: 1, maxTimeMS: 20}`).Lookup("ok").Double() == 1 ||
		r.ok("admin", `{currentOp: 1, ns: "t.c"}`).Lookup("inprog", "0").IsZero() {
		runtime.Gosched()
	}
	return conn, replies
}

func TestALongOperationObeysMaxTime(t *testing.T) {
	r := newRig(t)
	assert.EqualValues(t, 50, r.ask(r.dial(), "t", `{`+endless+`, maxTimeMS: 10}`).Lookup("code").Int32())
	r.ok("t", `{count: "c"}`)
}

func TestALongOperationEndsWhenItsClientLeaves(t *testing.T) {
	r := newRig(t)
	conn, _ := r.startEndless()
	require.NoError(t, conn.Close())
	assert.EqualValues(t, 20, r.ok("t", `{count: "c"}`).Lookup("n").Int32()) // this needs the lock
}

func TestALongOperationEndsWithTheServer(t *testing.T) {
	r := newRig(t)
	_, reply := r.startEndless()
	require.NoError(t, r.Close())
	assert.Nil(t, <-reply)
	require.NoError(t, r.cluster.Check())
}

func TestOthersConnectAndTimeOutDuringALongOperation(t *testing.T) {
	r := newRig(t)
	_, reply := r.startEndless()
	client := r.client()
	require.NoError(t, client.Ping(t.Context(), nil))
	conn := r.dial()
	for database, text := range map[string]string{
		"t":     `{insert: "c", documents: [{k: 1}], maxTimeMS: 5}`,
		"admin": `{moveChunk: "t.c", find: {k: 1}, to: "shard2", maxTimeMS: 5}`,
	} {
		assert.EqualValues(t, 50, r.ask(conn, database, text).Lookup("code").Int32(), text)
	}

	listing := `{aggregate: 1, pipeline: [{$currentOp: {}}, {$match: {ns: "t.c"}}], cursor: {}}`
	id := r.ask(conn, "admin", listing).Lookup("cursor", "firstBatch", "0", "opid").Int32()
	r.ask(conn, "admin", fmt.Sprintf(`{killOp: 1, op: %d}`, id))
	assert.EqualValues(t, 11601, (<-reply).Lookup("code").Int32())
	assert.EqualValues(t, 20, r.ok("t", `{count: "c"}`).Lookup("n").Int32())
	assert.Zero(t, r.ok("config", `{count: "chunks", query: {shard: "shard2"}}`).Lookup("n").Int32())
}

func TestADriverRetriesWhenAFailPointDropsItsConnection(t *testing.T) {
	for name, point := range map[string]string{
		"before the write": `"failCommand", data: {failCommands: ["update"], closeConnection: true}`,
		"after its commit": `"onPrimaryTransactionalWrite"`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			col := r.client().Database("t").Collection("c")
			increment := func(ctx context.Context) (written int32, err error) {
				_, err = col.UpdateOne(ctx, bson.M{"k": 1}, bson.M{"$inc": bson.M{"v": 1}})
				written, _ = r.ok("t", `{find: "c", filter: {k: 1}}`).Lookup("cursor", "firstBatch", "0", "v").Int32OK()
				return written, err
			}
			r.ok("admin", `{configureFailPoint: `+point+`, mode: {times: 1}}`)
			written, err := increment(t.Context())
			require.NoError(t, err)
			assert.EqualValues(t, 1, written)

			r.ok("admin", `{configureFailPoint: `+point+`, mode: {times: 2}}`)
			written, err = increment(t.Context())
			assert.True(t, mongo.IsNetworkError(err), err)
			assert.Equal(t, map[string]int32{"before the write": 1, "after its commit": 2}[name], written)
		})
	}
}
