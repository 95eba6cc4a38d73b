package clustertest

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/wire"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/option"
)

// TB is what [New] and [Connect] need of a *testing.T, a *testing.B or a *rapid.T.
type TB interface {
	T
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// New makes a cluster, and a client of the official driver that is connected to it in process, with no socket.
// When the test ends, the client is closed and the cluster's invariants are checked.
//
// The cluster's clock stands still: call Advance or Settle to let the balancer work. Documents
// follow the wall clock, plus what Advance adds, unless the topology has a Clock.
func New(t TB, topology ...cluster.Options) (*mongo.Client, *cluster.Cluster) {
	t.Helper()
	o, err := option.One(topology)
	if err != nil {
		t.Fatalf("clustertest: %v", err)
	}
	c, err := cluster.New(o)
	if err != nil {
		t.Fatalf("clustertest: %v", err)
	}
	t.Cleanup(func() {
		if err := c.Check(); err != nil {
			t.Errorf("clustertest: the cluster is inconsistent: %v", err)
		}
	})
	return Connect(t, c.Router()), c
}

// Connect returns a client that goes through one router of a cluster: c.Router(), or c.NewRouter()
// for one that goes stale on its own. The settings may hold anything but a dialer, TLS or credentials.
// The client is closed when the test ends.
func Connect(t TB, router *cluster.Router, settings ...*options.ClientOptions) *mongo.Client {
	t.Helper()
	deployment.Of(router.Cluster()).FollowClock(time.Now) // the code under test compares dates with its own clock
	server := wire.NewRouterServer(router)
	client, err := mongo.Connect(append(slices.Clip(settings), options.Client().SetDialer(server))...)
	if err != nil {
		t.Fatalf("clustertest: %v", errors.Join(err, server.Close()))
	}
	t.Cleanup(func() {
		err := client.Disconnect(context.Background())
		if errors.Is(err, mongo.ErrClientDisconnected) {
			err = nil // the code under test closed it
		}
		if err := errors.Join(err, server.Close()); err != nil {
			t.Errorf("clustertest: closing the client: %v", err)
		}
	})
	return client
}
