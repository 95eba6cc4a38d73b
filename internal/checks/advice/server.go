package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/internal/release"
)

const database = "advice"

// A server is a real cluster.
type server struct {
	*mongo.Client
	uri     string
	version cluster.Version // the one that it behaves as
	release string          // such as "8.0.23"
	scratch string          // a folder
}

func onServer(check func(context.Context, *server) error) func(context.Context, string) error {
	return func(ctx context.Context, uri string) (err error) {
		s := &server{uri: uri}
		if s.Client, err = mongo.Connect(options.Client().ApplyURI(uri)); err != nil {
			return err
		}
		if s.scratch, err = os.MkdirTemp("", "advice"); err != nil {
			return err
		}
		defer func() {
			err = errors.Join(err, s.Database(database).Drop(ctx), s.Disconnect(ctx), os.RemoveAll(s.scratch))
		}()
		info, err := s.admin(ctx, "buildInfo", 1)
		if err != nil {
			return err
		}
		s.release = info.Lookup("version").StringValue()
		fmt.Printf("MongoDB %s\n\n", s.release)
		like, err := release.Like(s.release)
		if err != nil {
			return err
		}
		s.version = cluster.Version(like.Name)
		return check(ctx, s)
	}
}

func (s *server) admin(ctx context.Context, command string, subject any, fields ...bson.E) (bson.Raw, error) {
	return s.Database("admin").RunCommand(ctx, append(bson.D{{Key: command, Value: subject}}, fields...)).Raw()
}

// carryOut runs a plan's script in mongosh.
func (s *server) carryOut(ctx context.Context, plan advisor.Plan, flags ...string) error {
	script, err := plan.Script()
	if err != nil {
		return err
	}
	path := filepath.Join(s.scratch, fmt.Sprintf("%x.js", plan.Namespace))
	if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
		return err
	}
	arguments := append([]string{s.uri, "--quiet", "--file", path}, flags...)
	if out, err := exec.CommandContext(ctx, cmp.Or(os.Getenv("MONGOSH"), "mongosh"), arguments...).CombinedOutput(); err != nil {
		return fmt.Errorf("mongosh: %w\n%s", err, out)
	}
	return nil
}

// rest waits until the balancer has nothing to do with a collection.
func (s *server) rest(ctx context.Context, ns string) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for ; ; time.Sleep(time.Second) {
		status, err := s.admin(ctx, "balancerCollectionStatus", ns)
		if err != nil || status.Lookup("balancerCompliant").Boolean() {
			return err
		}
	}
}

type realChunk struct {
	Min, Max bson.Raw
	Shard    string
	Jumbo    bool
}

func (s *server) chunks(ctx context.Context, ns string) (chunks []realChunk, err error) {
	config := s.Database("config")
	entry, err := config.Collection("collections").FindOne(ctx, bson.M{"_id": ns}).Raw()
	if err != nil {
		return nil, err
	}
	cursor, err := config.Collection("chunks").Find(ctx, bson.M{"uuid": entry.Lookup("uuid")}, options.Find().SetSort(bson.M{"min": 1}))
	if err != nil {
		return nil, err
	}
	err = cursor.All(ctx, &chunks)
	return chunks, err
}

// owned counts each shard's documents, without orphans.
func (s *server) owned(ctx context.Context, ns string) ([]int64, error) {
	cursor, err := s.Database("admin").Aggregate(ctx, bson.A{bson.M{"$shardedDataDistribution": bson.M{}}, bson.M{"$match": bson.M{"ns": ns}}, bson.M{"$unwind": "$shards"}})
	if err != nil {
		return nil, err
	}
	counts := make([]int64, 0, shardCount)
	for cursor.Next(ctx) {
		counts = append(counts, cursor.Current.Lookup("shards", "numOwnedDocuments").AsInt64())
	}
	if len(counts) > shardCount {
		return nil, fmt.Errorf("the cluster must have %d shards", shardCount)
	}
	return counts[:shardCount], cursor.Err()
}
