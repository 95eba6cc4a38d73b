package command

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A rig is a service on three shards. Its collection t.c is sharded on k, and holds {_id: i, k: i}
// for i from 0 to 19: the lower half on shard0, and the upper on shard1.
type rig struct {
	testing.TB
	*Service
}

func newRig(t testing.TB) rig {
	c, err := cluster.New(cluster.Options{Shards: 3})
	require.NoError(t, err)
	r := rig{t, NewService(c.Router())}
	t.Cleanup(r.Close)
	r.ok("admin", `{balancerStop: 1}`)
	r.ok("admin", `{shardCollection: "t.c", key: {k: 1}}`)
	r.ok("admin", `{split: "t.c", middle: {k: 10}}`)
	r.ok("admin", `{moveChunk: "t.c", find: {k: 10}, to: "shard1", _waitForDelete: true}`)
	for i := range 20 {
		_, err := c.Collection("t.c").InsertOne(bson.M{"_id": i, "k": i})
		require.NoError(t, err)
	}
	return r
}

// commandBody reads a command as typed in the shell, and addresses it to a database.
func commandBody(t testing.TB, database, text string) bson.Raw {
	doc, err := rawbson.ParseShell(text)
	require.NoError(t, err, text)
	return append(rawbson.Object(nil), rawbson.Body(doc)...).Text("$db", database).Raw()
}

func (r rig) run(database, text string) bson.Raw {
	reply := r.Run(r.Context(), &Connection{ID: 1}, &Message{Body: commandBody(r, database, text)}).Raw()
	require.NoError(r, rawbson.ValidateCommand(reply))
	return reply
}

func (r rig) ok(database, text string) bson.Raw {
	r.Helper()
	reply := r.run(database, text)
	require.Equal(r, 1.0, reply.Lookup("ok").Double(), "%s: %s", text, reply)
	return reply
}

// refused checks a command's code, and returns its message.
func (r rig) refused(database, text string, code int32) string {
	r.Helper()
	reply := r.run(database, text)
	got, _ := reply.Lookup("code").Int32OK()
	require.Equal(r, code, got, "%s: %s", text, reply)
	return reply.Lookup("errmsg").StringValue()
}

// shows checks the part of a command's reply that lies at a path, as the shell prints it.
func (r rig) shows(want, database, text string, path ...string) {
	r.Helper()
	require.Equal(r, want, rawbson.Format(r.ok(database, text).Lookup(path...)), text)
}

func (r rig) finds(want, database, text string) {
	r.Helper()
	r.shows(want, database, text, "cursor", "firstBatch")
}
