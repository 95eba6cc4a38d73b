package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shardarium/shardarium/internal/rawbson"
)

func TestServeFollowsAClusterFileAndReportsWhenStopped(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, out := io.Pipe()
	go func() {
		defer out.Close()
		args := "serve --listen 127.0.0.1:0 --cluster ../../cluster/clusterfile/testdata/version1.yaml --shards 5"
		run(ctx, strings.Fields(args), &console{out: out, err: io.Discard})
	}()
	lines := bufio.NewReader(printed)
	uri, err := lines.ReadString('\n')
	require.NoError(t, err)
	client, err := mongo.Connect(options.Client().ApplyURI(strings.TrimSpace(uri)))
	require.NoError(t, err)
	shards, err := client.Database("config").Collection("shards").CountDocuments(ctx, bson.M{})
	require.NoError(t, err)
	assert.EqualValues(t, 5, shards, "the flag replaces the file's number")
	_, err = client.Database("test_1").Collection("events").InsertOne(ctx, bson.M{"tenant": bson.A{1}})
	require.Error(t, err)
	require.NoError(t, client.Disconnect(ctx))

	stop()
	report, err := io.ReadAll(lines)
	require.NoError(t, err)
	assert.Contains(t, string(report), "MongoDB 7.0")
	assert.Contains(t, string(report), "test_1.events insert {}  (bad-key-value")
}

// send FILE [STATUS] is an application for the scripts. It sends each line as a command, and swallows any refusal.
func send() {
	text, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	client, err := mongo.Connect(options.Client().ApplyURI(os.Getenv("MONGODB_URI")).SetAppName("till"))
	if err != nil {
		log.Fatal(err)
	}
	sent := 0
	for line := range strings.Lines(string(text)) {
		command, err := rawbson.ParseShell(line)
		if err != nil {
			log.Fatal(err)
		}
		client.Database("shop").RunCommand(context.Background(), command)
		sent++
	}
	fmt.Println("sent", sent, "commands")
	if len(os.Args) > 2 {
		status, _ := strconv.Atoi(os.Args[2])
		os.Exit(status)
	}
}
