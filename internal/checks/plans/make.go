package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// An outcome is what a change did, or is expected to do.
type outcome struct {
	Bytes      map[string]map[string]int64 `json:"bytes"` // by namespace, then by shard
	MovedBytes int64                       `json:"movedBytes"`
	Migrations int                         `json:"migrations"`
}

func makeAll(ctx context.Context, dir string, names []string) error {
	var failures []error
	for _, s := range scenarios {
		if len(names) > 0 && !slices.Contains(names, s.name) {
			continue
		}
		err := s.make(ctx, filepath.Join(dir, s.name))
		log.Println(s.name, "ended:", err)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
		}
	}
	return errors.Join(failures...)
}

// make starts a real cluster, and stops it once the scenario is recorded.
func (s scenario) make(ctx context.Context, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	argv := append(strings.Fields(*oracle), "-mongodb", s.version, "-for", "30m",
		"-shards", strconv.Itoa(s.shards), "-spare", strconv.Itoa(s.change.AddShards))
	process := exec.Command(argv[0], argv[1:]...)
	process.Stderr = os.Stderr
	output, err := process.StdoutPipe()
	if err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	defer func() {
		_ = process.Process.Signal(os.Interrupt)
		_ = process.Wait()
	}()
	var lines []string // the URI, and then "spare HOST" for each spare shard
	for scanner := bufio.NewScanner(output); len(lines) <= s.change.AddShards; {
		if !scanner.Scan() {
			return errors.New("the cluster did not start")
		}
		lines = append(lines, strings.TrimPrefix(scanner.Text(), "spare "))
	}
	client, err := mongo.Connect(options.Client().ApplyURI(lines[0]))
	if err != nil {
		return err
	}
	defer func() { _ = client.Disconnect(ctx) }() // the cluster is stopped next
	return s.record(ctx, &server{Client: client, uri: lines[0], spares: lines[1:], version: s.version}, dir)
}

func (s scenario) record(ctx context.Context, real *server, dir string) error {
	if err := s.fill(ctx, real); err != nil {
		return err
	}
	dump := exec.CommandContext(ctx, "mongodump", "--quiet", "--uri", real.uri, "--db", "config", "--gzip",
		"--archive="+filepath.Join(dir, dumpFile))
	if text, err := dump.CombinedOutput(); err != nil {
		return fmt.Errorf("mongodump: %w: %s", err, text)
	}
	distribution, err := real.distribution(ctx)
	if err != nil {
		return err
	}
	if err := writeJSON(filepath.Join(dir, distributionFile), distribution); err != nil {
		return err
	}
	if err := writeJSON(filepath.Join(dir, changeFile), s.change); err != nil {
		return err
	}
	log.Println(s.name, "dumped")

	began := time.Now()
	if err := real.apply(ctx, s.change); err != nil {
		return err
	}
	if err := real.settle(ctx); err != nil {
		return err
	}
	end, err := real.outcomeSince(ctx, began)
	if err != nil {
		return err
	}
	return writeJSON(filepath.Join(dir, endFile), end)
}

// fill shards and loads the collections, and leaves the cluster at rest with its balancer stopped or idle.
func (s scenario) fill(ctx context.Context, real *server) error {
	if err := real.useSmallChunks(ctx); err != nil {
		return err
	}
	for _, c := range collections {
		if err := real.shard(ctx, c); err != nil {
			return err
		}
	}
	for _, point := range userSplits(s.usersPerChunk) {
		if err := real.admin(ctx, "split", "app.users", "middle", point); err != nil {
			return err
		}
	}
	seed := fnv.New64()
	seed.Write([]byte(s.name))
	random := rand.New(rand.NewPCG(seed.Sum64(), 0))
	if err := s.load(ctx, real, random, 0, 1-s.late); err != nil {
		return err
	}
	if err := real.settle(ctx); err != nil || s.late == 0 {
		return err
	}
	if s.change.StartBalancer {
		if err := real.admin(ctx, "balancerStop", 1); err != nil {
			return err
		}
	}
	if err := s.load(ctx, real, random, 1-s.late, 1); err != nil || s.change.StartBalancer {
		return err
	}
	return real.settle(ctx)
}

// load inserts a part of each collection, in documents of 1 to 5 KB.
func (s scenario) load(ctx context.Context, real *server, random *rand.Rand, from, to float64) error {
	const meanSize, batchSize = 3 << 10, 50
	for n, c := range collections {
		count := float64(s.megabytes[n] << 20 / meanSize)
		var docs []bson.D
		for i := int(from * count); i < int(to*count); i++ {
			padding := strings.Repeat("x", 1<<10+random.IntN(4<<10))
			docs = append(docs, append(c.key(random, i), bson.E{Key: "pad", Value: padding}))
		}
		for batch := range slices.Chunk(docs, batchSize) {
			if _, err := real.collection(c.namespace).InsertMany(ctx, batch, options.InsertMany().SetOrdered(false)); err != nil {
				return err
			}
		}
	}
	return nil
}
