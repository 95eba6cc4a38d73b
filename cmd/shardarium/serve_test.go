package main

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

func TestServeAnswersAtItsURIUntilStopped(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, out := io.Pipe()
	var complaints bytes.Buffer
	status := make(chan int, 1)
	go func() {
		defer out.Close()
		status <- run(ctx, strings.Fields("serve --listen 127.0.0.1:0 --routers 2 --shards 2 --mongodb 5.0 --chunk-size 2MB --orphan-delay 0s"), &console{out: out, err: &complaints})
	}()
	uri, err := bufio.NewReader(printed).ReadString('\n')
	require.NoError(t, err)
	client, err := mongo.Connect(options.Client().ApplyURI(strings.TrimSpace(uri)))
	require.NoError(t, err)

	build, err := client.Database("admin").RunCommand(ctx, bson.M{"buildInfo": 1}).Raw()
	require.NoError(t, err)
	assert.Equal(t, "5.0.3", build.Lookup("version").StringValue())
	shards, err := client.Database("config").Collection("shards").CountDocuments(ctx, bson.M{})
	require.NoError(t, err)
	assert.EqualValues(t, 2, shards)
	assert.NoError(t, client.Database("config").Collection("settings").FindOne(ctx, bson.M{"_id": "chunksize", "value": 2}).Err())
	require.NoError(t, client.Disconnect(ctx))

	hosts := options.Client().ApplyURI(strings.TrimSpace(uri)).Hosts
	require.Len(t, hosts, 2)
	for i, host := range hosts {
		client, err := mongo.Connect(options.Client().SetHosts([]string{host}))
		require.NoError(t, err)
		shared := client.Database("t").Collection("c")
		_, err = shared.InsertOne(ctx, bson.M{})
		require.NoError(t, err)
		n, err := shared.CountDocuments(ctx, bson.M{})
		require.NoError(t, err)
		assert.EqualValues(t, i+1, n)
		require.NoError(t, client.Disconnect(ctx))
	}

	stop()
	assert.Equal(t, 0, <-status)
	assert.NotContains(t, complaints.String(), "warning")
}

func TestServeRefuses(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	for flag, want := range map[string]int{
		"--listen=" + taken.Addr().String(): exitRefused,
		"--listen=27017":                    exitUsage,
		"--routers=0":                       exitUsage,
		"--pace=-1":                         exitUsage,
		"--pace=NaN":                        exitUsage,
		"--orphan-delay=-1s":                exitUsage,
	} {
		var out, complaints bytes.Buffer
		assert.Equal(t, want, run(t.Context(), []string{"serve", "--listen=127.0.0.1:0", flag}, &console{out: &out, err: &complaints}), flag)
		name, _, _ := strings.Cut(flag, "=")
		assert.Contains(t, complaints.String(), name)
		assert.Empty(t, out.String())
	}
}

func TestServeWarnsBeyondLoopback(t *testing.T) {
	assert.Empty(t, exposure(&net.TCPAddr{IP: net.IPv6loopback}))
	assert.Contains(t, exposure(&net.TCPAddr{IP: net.IPv4zero}), "no authentication")
}
