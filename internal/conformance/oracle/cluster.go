package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shardarium/shardarium/internal/conformance"
)

// A cluster is a set of processes on loopback, reached through one router.
type cluster struct {
	conformance.Server
	addr  string
	dir   string
	procs []*exec.Cmd
}

// start brings up a real cluster or, if serve is set, the server under test.
func start(ctx context.Context, h conformance.Header, version, serve string) (c *cluster, err error) {
	c = &cluster{Server: conformance.Server{Version: version, Now: time.Now}}
	if c.dir, err = os.MkdirTemp("", "oracle"); err != nil {
		return nil, err
	}
	addrs, err := freeAddrs(2 + h.Shards + h.Spare)
	if err != nil {
		c.stop()
		return nil, err
	}
	c.addr, c.ShardHosts = addrs[0], addrs[2:]
	if serve == "" {
		err = c.startReal(ctx, h, addrs[1])
	} else {
		err = c.startOther(ctx, h, serve)
	}
	if err != nil {
		c.stop()
		return nil, err
	}
	return c, nil
}

// servedPace is the least by which a server under test must outrun the wall clock.
const servedPace = 20

func (c *cluster) startOther(ctx context.Context, h conformance.Header, serve string) (err error) {
	c.Wait = func(d time.Duration) { time.Sleep(d / servedPace) }
	c.Tick = func() { time.Sleep(20 * time.Millisecond) }
	argv := append(strings.Fields(serve),
		"--listen", c.addr, "--shards", strconv.Itoa(h.Shards), "--mongodb", c.Version, "--orphan-delay", "0s")
	if err := c.spawn(argv...); err != nil {
		return err
	}
	c.Client, err = connect(ctx, c.addr)
	return err
}

func (c *cluster) startReal(ctx context.Context, h conformance.Header, configAddr string) (err error) {
	variable := "MONGODB_" + strings.ReplaceAll(c.Version, ".", "_")
	bin := os.Getenv(variable)
	if bin == "" {
		return fmt.Errorf("set %s to the folder that holds mongod and mongos %s", variable, c.Version)
	}
	c.Wait, c.Tick = time.Sleep, func() { c.hurryBalancer(ctx) }
	// Balancer rounds, resharding and orphan clean-up are hurried; no decision depends on their pace.
	config := []string{"--configsvr", "--setParameter=balancerMigrationsThrottlingMs=20"}
	if c.Version == "5.0" {
		config = []string{"--configsvr",
			`--setParameter=failpoint.overrideBalanceRoundInterval={"mode":"alwaysOn","data":{"intervalMs":200}}`}
	}
	config = append(config, "--setParameter=reshardingMinimumOperationDurationMillis=0")
	sets := map[string]string{"config": configAddr}
	for i, addr := range c.ShardHosts {
		sets[conformance.ShardName(i)] = addr
	}
	for name, addr := range sets {
		role := []string{"--shardsvr", "--setParameter=orphanCleanupDelaySecs=0"}
		if name == "config" {
			role = config
		}
		data := filepath.Join(c.dir, name)
		if err := os.Mkdir(data, 0o700); err != nil {
			return err
		}
		argv := append(c.server(bin, "mongod", addr), "--replSet", name, "--dbpath", data, "--oplogSize=200",
			"--wiredTigerCacheSizeGB=0.25", "--wiredTigerEngineConfigString=log=(prealloc=false,file_max=10MB)")
		if err := c.spawn(append(argv, role...)...); err != nil {
			return err
		}
	}
	for name, addr := range sets {
		if err := initiate(ctx, name, addr); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if err := c.spawn(append(c.server(bin, "mongos", c.addr), "--configdb", "config/"+configAddr)...); err != nil {
		return err
	}
	if c.Client, err = connect(ctx, c.addr); err != nil {
		return err
	}
	// A 5.0 shard reads the settings when it joins, and then only twice a minute.
	if err := c.Configure(ctx, h); err != nil {
		return err
	}
	for i := range h.Shards {
		if err := c.AddShard(ctx, i); err != nil {
			return err
		}
	}
	return nil
}

// hurryBalancer cuts short the ten seconds that 8.0 sleeps after an idle round:
// balancerStart wakes it. If that fails, the round just comes at its usual time.
func (c *cluster) hurryBalancer(ctx context.Context) {
	time.Sleep(time.Second)
	_ = c.Client.Database("admin").RunCommand(ctx, bson.M{"balancerStart": 1}).Err()
}

func (c *cluster) server(bin, program, addr string) []string {
	host, port, _ := net.SplitHostPort(addr)
	return []string{filepath.Join(bin, program), "--bind_ip", host, "--port", port, "--nounixsocket",
		"--logpath", filepath.Join(c.dir, port+".log"), "--setParameter=enableTestCommands=1",
		"--setParameter=diagnosticDataCollectionEnabled=false", "--setParameter=disableLogicalSessionCacheRefresh=true"}
}

func (c *cluster) spawn(argv ...string) error {
	cmd := exec.Command(argv[0], argv[1:]...)
	dieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	c.procs = append(c.procs, cmd)
	return nil
}

func (c *cluster) stop() {
	if c.Client != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		_ = c.Client.Disconnect(ctx)
		cancel()
	}
	for _, p := range c.procs {
		_ = p.Process.Kill()
		_ = p.Wait()
	}
	_ = os.RemoveAll(c.dir)
}

func initiate(ctx context.Context, name, addr string) error {
	client, err := connect(ctx, addr)
	if err != nil {
		return err
	}
	defer func() { _ = client.Disconnect(ctx) }()
	set := bson.M{"_id": name, "configsvr": name == "config", "members": bson.A{bson.M{"_id": 0, "host": addr}}}
	return client.Database("admin").RunCommand(ctx, bson.M{"replSetInitiate": set}).Err()
}

func connect(ctx context.Context, addr string) (*mongo.Client, error) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", addr)
		if err == nil {
			_ = conn.Close()
			return mongo.Connect(options.Client().SetHosts([]string{addr}).SetDirect(true))
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return nil, err
		}
	}
}

func freeAddrs(n int) ([]string, error) {
	var addrs []string
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = l.Close() }()
		addrs = append(addrs, l.Addr().String())
	}
	return addrs, nil
}
