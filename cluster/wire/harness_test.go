package wire

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/command"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A rig is a server on three shards. Its collection t.c is sharded on k, and holds {_id: i, k: i}
// for i from 0 to 19: the lower half on shard0, and the upper on shard1.
type rig struct {
	testing.TB
	*Server
	cluster *cluster.Cluster
}

func newRig(t testing.TB) rig {
	c, err := cluster.New(cluster.Options{Shards: 3})
	require.NoError(t, err)
	r := rig{t, NewServer(c), c}
	t.Cleanup(func() { r.Close() })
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
	reply := r.commands.Run(r.Context(), &command.Connection{ID: 1}, &command.Message{Body: commandBody(r, database, text)}).Raw()
	require.NoError(r, rawbson.ValidateCommand(reply))
	return reply
}

func (r rig) ok(database, text string) bson.Raw {
	r.Helper()
	reply := r.run(database, text)
	require.Equal(r, 1.0, reply.Lookup("ok").Double(), "%s: %s", text, reply)
	return reply
}

func (r rig) client() *mongo.Client {
	client, err := mongo.Connect(options.Client().SetDialer(r.Server))
	require.NoError(r, err)
	r.Cleanup(func() {
		if err := client.Disconnect(context.Background()); !errors.Is(err, mongo.ErrClientDisconnected) {
			require.NoError(r, err)
		}
	})
	return client
}
