package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// A server is a scratch cluster of real MongoDB.
type server struct {
	*mongo.Client
	uri, version string
	spares       []string
}

func (s *server) collection(namespace string) *mongo.Collection {
	database, name, _ := strings.Cut(namespace, ".")
	return s.Database(database).Collection(name)
}

// admin runs a command, given as names and values in turn.
func (s *server) admin(ctx context.Context, fields ...any) error {
	_, err := s.ask(ctx, "admin", fields...)
	return err
}

func (s *server) ask(ctx context.Context, database string, fields ...any) (bson.Raw, error) {
	var command bson.D
	for i := 0; i < len(fields); i += 2 {
		command = append(command, bson.E{Key: fields[i].(string), Value: fields[i+1]})
	}
	reply, err := s.Database(database).RunCommand(ctx, command).Raw()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", fields[0], err)
	}
	return reply, nil
}

func (s *server) useSmallChunks(ctx context.Context) error {
	_, err := s.collection("config.settings").UpdateByID(ctx, "chunksize", bson.M{"$set": bson.M{"value": 1}},
		options.UpdateOne().SetUpsert(true))
	if s.version == "5.0" {
		time.Sleep(35 * time.Second) // its shards read the settings twice a minute
	}
	return err
}

func (s *server) shard(ctx context.Context, c collection) error {
	if err := s.admin(ctx, "enableSharding", s.collection(c.namespace).Database().Name(), "primaryShard", "shard0"); err != nil {
		return err
	}
	return s.admin(ctx, "shardCollection", c.namespace, "key", c.pattern)
}

func (s *server) apply(ctx context.Context, c change) error {
	for _, host := range s.spares {
		if err := s.admin(ctx, "addShard", host); err != nil {
			return err
		}
	}
	for _, z := range c.Zones {
		if err := s.addZone(ctx, z); err != nil {
			return err
		}
	}
	if c.RemoveShard != "" {
		return s.admin(ctx, "removeShard", c.RemoveShard)
	}
	return nil
}

func (s *server) addZone(ctx context.Context, z zone) error {
	for _, shard := range z.Shards {
		if err := s.admin(ctx, "addShardToZone", shard, "zone", z.Name); err != nil {
			return err
		}
	}
	var lower, upper bson.D
	if err := errors.Join(
		bson.UnmarshalExtJSON(z.Min, false, &lower),
		bson.UnmarshalExtJSON(z.Max, false, &upper),
	); err != nil {
		return err
	}
	return s.admin(ctx, "updateZoneKeyRange", z.Namespace, "min", lower, "max", upper, "zone", z.Name)
}

// settle starts the balancer, and waits until it has logged nothing for longer than its longest pause
// and calls every collection balanced.
func (s *server) settle(ctx context.Context) error {
	if err := s.admin(ctx, "balancerStart", 1); err != nil {
		return err
	}
	for last := int64(-1); ; {
		time.Sleep(12 * time.Second)
		logged, err := s.collection("config.changelog").CountDocuments(ctx,
			bson.M{"what": bson.M{"$regex": "^moveChunk|split"}})
		if err != nil {
			return err
		}
		balanced := logged == last
		for _, c := range collections {
			status, err := s.ask(ctx, "admin", "balancerCollectionStatus", c.namespace)
			if err != nil {
				return err
			}
			balanced = balanced && status.Lookup("balancerCompliant").Boolean()
		}
		if balanced {
			return nil
		}
		last = logged
	}
}

// A shardSize is a shard's part of a reply to collStats.
type shardSize struct {
	Count int64 `bson:"count" json:"count"`
	Size  int64 `bson:"size"  json:"size"`
}

type collStats struct {
	Namespace string               `bson:"ns"     json:"ns"`
	Shards    map[string]shardSize `bson:"shards" json:"shards"`
}

func (s *server) stats(ctx context.Context) (all []collStats, err error) {
	for _, c := range collections {
		col := s.collection(c.namespace)
		reply, err := s.ask(ctx, col.Database().Name(), "collStats", col.Name())
		if err != nil {
			return nil, err
		}
		var stats collStats
		if err := bson.Unmarshal(reply, &stats); err != nil {
			return nil, err
		}
		all = append(all, stats)
	}
	return all, nil
}

// distribution returns the sizes as a user of the version would save them.
func (s *server) distribution(ctx context.Context) (any, error) {
	if s.version == "5.0" {
		return s.stats(ctx)
	}
	cursor, err := s.Database("admin").Aggregate(ctx, bson.A{bson.M{"$shardedDataDistribution": bson.M{}}})
	if err != nil {
		return nil, err
	}
	var rows []json.RawMessage
	for cursor.Next(ctx) {
		row, err := bson.MarshalExtJSON(cursor.Current, false, false)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, cursor.Err()
}

func (s *server) outcomeSince(ctx context.Context, began time.Time) (outcome, error) {
	end := outcome{Bytes: map[string]map[string]int64{}}
	all, err := s.stats(ctx)
	if err != nil {
		return end, err
	}
	for _, stats := range all {
		end.Bytes[stats.Namespace] = map[string]int64{}
		for shard, size := range stats.Shards {
			end.Bytes[stats.Namespace][shard] = size.Size
		}
	}
	cursor, err := s.collection("config.changelog").Find(ctx,
		bson.M{"what": "moveChunk.commit", "time": bson.M{"$gte": began}})
	if err != nil {
		return end, err
	}
	for cursor.Next(ctx) {
		end.MovedBytes += cursor.Current.Lookup("details", "counts", "clonedBytes").AsInt64()
		end.Migrations++
	}
	return end, cursor.Err()
}
