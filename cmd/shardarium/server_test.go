package main

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/wire"
	"github.com/shardarium/shardarium/internal/ingest/live"
)

const password = "hunter2secret"

// serveOrders starts a simulated cluster whose shop.orders has a unique index, and returns its host and port.
func serveOrders(t *testing.T, version cluster.Version) string {
	c, err := cluster.New(cluster.Options{Shards: 2, Version: version})
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := wire.NewServer(c)
	go server.Serve(listener) //nolint:errcheck // it ends with the test
	t.Cleanup(func() { server.Close() })
	orders := c.Collection("shop.orders")
	for i := range 300 {
		_, err := orders.InsertOne(bson.M{"_id": i, "customer": i * 7919 % 300, "city": i % 7})
		require.NoError(t, err)
	}
	_, err = orders.CreateIndex(bson.M{"customer": 1}, cluster.IndexOptions{Unique: true})
	require.NoError(t, err)
	return listener.Addr().String()
}

func runCommand(ctx context.Context, args ...string) (status int, output string) {
	var both bytes.Buffer
	status = run(ctx, args, &console{strings.NewReader(""), &both, &both})
	return status, both.String()
}

func TestAServerIsOnlyRead(t *testing.T) {
	var mu sync.Mutex
	var sent []*event.CommandStartedEvent
	ctx := live.WithMonitor(t.Context(), &event.CommandMonitor{Started: func(_ context.Context, e *event.CommandStartedEvent) {
		mu.Lock()
		defer mu.Unlock()
		e.Command = bytes.Clone(e.Command)
		sent = append(sent, e)
	}})
	status, output := runCommand(ctx, "advise", "mongodb://"+serveOrders(t, cluster.MongoDB80), "--no-simulate", "--key", "{city: 1}", "--verbose")
	require.Zero(t, status, output)
	assert.Contains(t, output, "shop.orders")
	assert.Contains(t, output, "300 documents")
	assert.Contains(t, output, "conflicts with a unique index")

	var names []string
	for _, e := range sent {
		names = append(names, e.CommandName)
		if e.CommandName == "getMore" || e.CommandName == "endSessions" { // a cursor has its command's limit
			continue
		}
		assert.Positive(t, e.Command.Lookup("maxTimeMS").AsInt64(), e.CommandName)
		assert.NotRegexp(t, `\$out|\$merge`, e.Command.String())
	}
	assert.Subset(t, names, []string{"listIndexes", "aggregate", "find", "getMore"})
	assert.Subset(t, []string{"hello", "buildInfo", "listDatabases", "listCollections", "listIndexes", "aggregate", "find", "getMore", "endSessions"}, names)
}

func TestAServerGivesTheVersionUnlessTheFlagDoes(t *testing.T) {
	for _, version := range []cluster.Version{cluster.MongoDB50, cluster.MongoDB70, cluster.MongoDB80} {
		uri := "mongodb://" + serveOrders(t, version)
		for _, command := range [][]string{{"advise", "--no-simulate"}, {"simulate"}} {
			simulated := func(flags ...string) cluster.Version {
				args := slices.Concat(command, []string{uri, "--key", "{customer: 1}", "--json"}, flags)
				status, output := runCommand(t.Context(), args...)
				require.Zero(t, status, output)
				var result struct{ MongoDB cluster.Version }
				require.NoError(t, json.Unmarshal([]byte(output), &result))
				return result.MongoDB
			}
			assert.Equal(t, version, simulated(), command)
			assert.Equal(t, cluster.MongoDB80, simulated("--mongodb", "8.0"), command)
		}
	}
}

func TestAPasswordIsShownNowhere(t *testing.T) {
	host := serveOrders(t, cluster.MongoDB80)
	page, script := filepath.Join(t.TempDir(), "page.html"), filepath.Join(t.TempDir(), "script.js")
	// Our server has no users, so a URI that works carries its secret as an option.
	working := "mongodb://" + host + "/shop?tlsCertificateKeyFilePassword=" + password
	refused := "mongodb://ann:" + password + "@" + host + "/shop?authMechanism=SCRAM-SHA-256"
	for _, test := range []struct {
		status int
		args   []string
	}{
		{0, []string{"advise", working, "--key", "{customer: 1}", "--size", "1GB", "--html", page, "--script", script, "--json"}},
		{0, []string{"simulate", working, "--queries", working}},
		{exitRefused, []string{"advise", working, "--collection", "absent"}},
		{exitRefused, []string{"advise", refused}},
		{exitRefused, []string{"simulate", strings.Replace(refused, "://", ":/", 1)}},
		{exitUsage, []string{"advise", "orders.json", refused}},
		{exitUsage, []string{"advise", "orders.json", "--html", refused}},
		{exitUsage, []string{"advise", "--uri=" + refused}},
		{exitUsage, []string{"advise", "orders.json", "--key", refused}},
		{exitUsage, []string{"advise", "orders.json", "--size=" + refused}},
		{exitUsage, []string{refused}},
	} {
		status, output := runCommand(t.Context(), test.args...)
		assert.Equal(t, test.status, status, output)
		assert.NotContains(t, output, password[:4])
	}
	for _, path := range []string{page, script} {
		written, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.NotContains(t, string(written), password)
	}
}
