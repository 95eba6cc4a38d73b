package conformance

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// A Server is a fresh cluster, real or simulated, with the shards
// that a transcript's Header names, and which deletes orphans without delay.
type Server struct {
	Client *mongo.Client
	// Version is the release of MongoDB that it is, or simulates.
	Version string
	// Now is the time that it should write into documents.
	Now func() time.Time
	// Wait lets that much of the cluster's time pass.
	Wait func(time.Duration)
	// Tick lets the balancer work between two looks at whether it has come to rest.
	Tick func()
	// ShardHosts holds each shard's address, spare ones included. A simulator needs none.
	ShardHosts []string
}

// ShardName is the name of the i-th shard, counting from 0.
func ShardName(i int) string { return "shard" + strconv.Itoa(i) }

// AddShard makes the i-th shard join the cluster.
func (s Server) AddShard(ctx context.Context, i int) error {
	host := fmt.Sprintf("%s.invalid:27018", ShardName(i))
	if i < len(s.ShardHosts) {
		host = s.ShardHosts[i]
	}
	_, err := s.admin(ctx, bson.M{"addShard": ShardName(i) + "/" + host})
	return err
}

// Configure stops the balancer and the auto-merger, and sets the chunk size.
// Playing a transcript begins with it.
func (s Server) Configure(ctx context.Context, h Header) error {
	if err := s.set(ctx, "balancer", balancerOff); err != nil {
		return err
	}
	if s.Version != "5.0" {
		if err := s.set(ctx, "automerge", bson.M{"enabled": false}); err != nil {
			return err
		}
	}
	if h.ChunkSizeMB > 0 {
		return s.set(ctx, "chunksize", bson.M{"value": h.ChunkSizeMB})
	}
	return nil
}

var balancerOff = bson.M{"stopped": true, "mode": "off"}

func (s Server) set(ctx context.Context, id string, fields bson.M) error {
	upsert := options.UpdateOne().SetUpsert(true)
	_, err := s.config("settings").UpdateOne(ctx, bson.M{"_id": id}, bson.M{"$set": fields}, upsert)
	return err
}

func (s Server) config(name string) *mongo.Collection {
	return s.Client.Database("config").Collection(name)
}

func (s Server) admin(ctx context.Context, command any) (bson.Raw, error) {
	return s.Client.Database("admin").RunCommand(ctx, command).Raw()
}
