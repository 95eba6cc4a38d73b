package main

import (
	"bufio"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/wire"
)

// A side is one server and a client of it.
type side struct {
	client    *mongo.Client
	db        *mongo.Database
	orders    *mongo.Collection
	isSharded bool
	stop      func()
	stream    *mongo.ChangeStream
}

func connect(uri string, isSharded bool, stop func()) *side {
	client := must(mongo.Connect(options.Client().ApplyURI(uri)))
	db := client.Database("shop")
	return &side{client: client, db: db, orders: db.Collection("orders"), isSharded: isSharded, stop: sync.OnceFunc(func() {
		check(client.Disconnect(ctx))
		stop()
	})}
}

func (s *side) admin(command bson.D) {
	check(s.client.Database("admin").RunCommand(ctx, command).Err())
}

// startShardarium serves a cluster of four shards.
func startShardarium() *side {
	server := wire.NewServer(must(cluster.New(cluster.Options{})))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = server.Serve(listener) }()
	return connect("mongodb://"+listener.Addr().String(), true, func() { check(server.Close()) })
}

// startMongoDB starts the peer from the programs in $MONGODB_7_0. A lone mongod has no transactions or
// change streams, so a replica set of one member runs those.
func startMongoDB() (plain, replicated *side) {
	if *sharded {
		s := startCluster()
		return s, s
	}
	replicated = startMongod("--replSet", "one")
	replicated.admin(bson.D{{Key: "replSetInitiate", Value: bson.D{}}})
	return startMongod(), replicated
}

func startMongod(arguments ...string) *side {
	folder := must(os.MkdirTemp("", "versus"))
	probe := must(net.Listen("tcp", "127.0.0.1:0"))
	address := probe.Addr().String()
	check(probe.Close())
	_, port, _ := strings.Cut(address, ":")
	arguments = append(arguments, "--dbpath", folder, "--bind_ip", "127.0.0.1", "--port", port, "--nounixsocket")
	mongod := exec.Command(filepath.Join(os.Getenv("MONGODB_7_0"), "mongod"), arguments...)
	check(mongod.Start())
	return connect("mongodb://"+address+"/?directConnection=true&heartbeatFrequencyMS=500", false, func() {
		check(mongod.Process.Kill())
		_ = mongod.Wait() // it reports the kill
		check(os.RemoveAll(folder))
	})
}

func startCluster() *side {
	folder := must(os.MkdirTemp("", "versus"))
	oracle := filepath.Join(folder, "oracle")
	check(exec.Command("go", "build", "-o", oracle, "github.com/shardarium/shardarium/internal/conformance/oracle").Run())
	serve := exec.Command(oracle, "serve", "-mongodb", "7.0", "-shards", "4", "-for", "30m")
	serve.Stderr = os.Stderr
	announced := must(serve.StdoutPipe())
	check(serve.Start())
	return connect(strings.TrimSpace(must(bufio.NewReader(announced).ReadString('\n'))), true, func() {
		check(serve.Process.Signal(os.Interrupt))
		check(serve.Wait())
		check(os.RemoveAll(folder))
	})
}
