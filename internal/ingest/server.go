package ingest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/ingest/dump"
	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/ingest/live"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// ReadServer draws a uniform sample from a collection of a running deployment, in no order.
func ReadServer(ctx context.Context, uri string, o input.Options) (*Sample, error) {
	server, err := live.Connect(ctx, uri)
	if err != nil {
		return nil, err
	}
	defer server.Close()
	sample := &Sample{}
	if sample.Collection, err = findCollection(ctx, server, o.Collection); err != nil {
		return nil, err
	}
	sample.Indexes, err = server.All(ctx, sample.Database, bson.D{{Key: "listIndexes", Value: sample.Name}})
	if err != nil {
		return nil, err
	}
	size, err := measure(ctx, server, sample.Collection)
	if err != nil {
		return nil, err
	}
	if err := sample.draw(ctx, server, size, o); err != nil {
		return nil, err
	}
	build, err := server.Run(ctx, "admin", bson.D{{Key: "buildInfo", Value: 1}})
	if err != nil {
		return nil, err
	}
	sample.ServerVersion = input.String(build, "version")
	summary := fmt.Sprintf("%s on %s, which runs MongoDB %s, holds %s (%s).", sample.Namespace(), server.Hosts,
		sample.ServerVersion, prose.Count(sample.Documents, "document"), bytesize.Format(sample.Bytes))
	sample.Notes = slices.Insert(sample.Notes, 0, summary)
	sample.noteShardKey(ctx, server)
	return sample, nil
}

// findCollection picks the wanted collection. The URI's path may name its database, or be all of "db.name".
func findCollection(ctx context.Context, server *live.Server, wanted string) (dump.Collection, error) {
	if wanted == "" && strings.Contains(server.Database, ".") {
		wanted = server.Database
	}
	databases, err := databasesFor(ctx, server, wanted)
	if err != nil {
		return dump.Collection{}, err
	}
	var all []dump.Collection
	for _, database := range databases {
		entries, err := server.All(ctx, database, bson.D{{Key: "listCollections", Value: 1}})
		if err != nil {
			return dump.Collection{}, err
		}
		for _, entry := range entries {
			all = append(all, dump.Listed(database, entry))
		}
	}
	if len(all) == 0 {
		searched := cmp.Or(strings.Join(databases, ", "), "any database")
		return dump.Collection{}, mongoerr.New(mongoerr.NamespaceNotFound,
			"%s has no collection in %s", server.Hosts, searched)
	}
	at, err := dump.Choose(all, wanted)
	if err != nil {
		return dump.Collection{}, err
	}
	return all[at], nil
}

// databasesFor lists the databases that may hold the wanted collection.
func databasesFor(ctx context.Context, server *live.Server, wanted string) (names []string, err error) {
	if database, _, isFull := strings.Cut(wanted, "."); isFull {
		return []string{database}, nil
	}
	// The path is often admin, only because the user signs in there.
	if database, _, _ := strings.Cut(server.Database, "."); database != "" && !dump.IsInternal(database+".") {
		return []string{database}, nil
	}
	reply, err := server.Run(ctx, "admin", bson.D{{Key: "listDatabases", Value: 1}, {Key: "nameOnly", Value: true}})
	if err != nil {
		return nil, err
	}
	var listed struct{ Databases []struct{ Name string } }
	err = bson.Unmarshal(reply, &listed)
	for _, database := range listed.Databases {
		if !dump.IsInternal(database.Name + ".") {
			names = append(names, database.Name)
		}
	}
	return names, err
}

// A collectionSize is what the storage engine has counted, without orphans where it knows of them.
type collectionSize struct {
	documents, bytes int64
	shards           int64
}

func (s collectionSize) meanBytes() float64 { return prose.Ratio(s.bytes, s.documents) }

func measure(ctx context.Context, server *live.Server, c dump.Collection) (size collectionSize, err error) {
	stats := aggregate(c.Name, bson.M{"$collStats": bson.M{"storageStats": bson.M{}}})
	err = server.Each(ctx, c.Database, stats, func(shard bson.Raw) error {
		storage := input.Document(shard, "storageStats")
		stored := input.Int(storage, "count")
		owned := max(0, stored-input.Int(storage, "numOrphanDocs"))
		size.documents += owned
		size.bytes += int64(float64(input.Int(storage, "size")) * prose.Ratio(owned, stored))
		size.shards++
		return nil
	})
	return size, err
}

func aggregate(collection any, stages ...bson.M) bson.D {
	return bson.D{
		{Key: "aggregate", Value: collection},
		{Key: "pipeline", Value: append([]bson.M{}, stages...)},
		{Key: "cursor", Value: bson.M{}},
	}
}

// noteShardKey says so if the collection is sharded already. A user who may not read the config database gets no note.
func (s *Sample) noteShardKey(ctx context.Context, server *live.Server) {
	if !server.IsRouter {
		return
	}
	find := bson.D{{Key: "find", Value: "collections"}, {Key: "filter", Value: bson.M{"_id": s.Namespace()}}}
	entries, _ := server.All(ctx, "config", find)
	for _, entry := range entries {
		if key := input.Document(entry, "key"); key != nil && !input.Flag(entry, "unsplittable") {
			s.Notes = append(s.Notes, fmt.Sprintf("It is sharded on %s now, so another key means resharding.",
				rawbson.FormatDocument(key)))
		}
	}
}
