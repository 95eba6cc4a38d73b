package main

import (
	"bufio"
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/wire"
)

const (
	insertOneJob = "insertOne through the driver, ns"
	findOneJob   = "findOne through the driver, ns"
	bulkJob      = "insertMany through the driver, ns a document"
	roundTrips   = 3000
)

var ctx = context.Background()

// timeDrivers reaches the simulator as it does MongoDB: over a loopback socket.
func timeDrivers() []target {
	server := wire.NewServer(must(cluster.New(cluster.Options{})))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = server.Serve(listener) }()
	defer func() { check(server.Close()) }()
	client, col := connect("mongodb://" + listener.Addr().String())
	defer func() { check(client.Disconnect(ctx)) }()
	timeThroughDriver(us, col)
	return []target{{insertOneJob, realCluster, 10}, {findOneJob, realCluster, 10}, {bulkJob, realCluster, 0}}
}

func connect(uri string) (*mongo.Client, *mongo.Collection) {
	client := must(mongo.Connect(options.Client().ApplyURI(uri)))
	check(client.Database("admin").RunCommand(ctx, bson.D{{Key: "shardCollection", Value: namespace}, {Key: "key", Value: k("hashed")}}).Err())
	return client, client.Database("bench").Collection("c")
}

func timeThroughDriver(who string, col *mongo.Collection) {
	data := shapes[0].generate(*documents)
	figures[figure{bulkJob, who}] = float64(timed(func() {
		for batch := range slices.Chunk(data.docs, batchSize) {
			must(col.InsertMany(ctx, batch, options.InsertMany().SetOrdered(false)))
		}
	})) / float64(len(data.docs))
	filters := data.filters[:min(roundTrips, len(data.filters))]
	race(findOneJob, len(filters), ready(who, func() {
		for _, filter := range filters {
			must(col.FindOne(ctx, filter).Raw())
		}
	}))
	race(insertOneJob, roundTrips, ready(who, func() {
		for i := range roundTrips {
			must(col.InsertOne(ctx, k(i)))
		}
	}))
}

// timeMongoDB runs last, so that the real cluster's processes disturb no other figure.
func timeMongoDB() {
	folder := must(os.MkdirTemp("", "bench"))
	defer func() { check(os.RemoveAll(folder)) }()
	oracle := filepath.Join(folder, "oracle")
	check(exec.Command("go", "build", "-o", oracle, "github.com/shardarium/shardarium/internal/conformance/oracle").Run())

	began := time.Now()
	serve := exec.Command(oracle, "serve", "-mongodb", "7.0", "-shards", "4", "-for", "30m")
	serve.Stderr = os.Stderr
	announced := must(serve.StdoutPipe())
	check(serve.Start())
	defer func() {
		check(serve.Process.Signal(os.Interrupt))
		check(serve.Wait())
	}()
	client, col := connect(strings.TrimSpace(must(bufio.NewReader(announced).ReadString('\n'))))
	defer func() { check(client.Disconnect(ctx)) }()
	figures[figure{startJob, realCluster}] = float64(time.Since(began))

	timeThroughDriver(realCluster, col)
	figures[figure{insertJob(shapes[0]), realCluster}] = figures[figure{bulkJob, realCluster}]
	figures[figure{findJob(shapes[0]), realCluster}] = figures[figure{findOneJob, realCluster}]
	race(scanJob, int(must(col.EstimatedDocumentCount(ctx))), ready(realCluster, func() {
		if err := col.FindOne(ctx, matchNothing).Err(); !errors.Is(err, mongo.ErrNoDocuments) {
			check(errors.Join(errors.New("the scan should find nothing"), err))
		}
	}))
}
