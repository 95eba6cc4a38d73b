package ingest

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/ingest/dump"
	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/ingest/live"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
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
	sample.Notes = append(sample.Notes, fmt.Sprintf("%s on %s holds %s, or %s.", sample.Namespace(), server.Hosts,
		prose.Count(sample.Documents, "document"), bytesize.Format(sample.Bytes)))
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
		return dump.Collection{}, mongoerr.New(mongoerr.NamespaceNotFound, "%s has no collection in %s", server.Hosts, searched)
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

// samplingStages returns the stages that draw about so many documents, or none if that is all of them.
//
// $sample reads only what it returns, unless a shard is asked for over a twentieth of its documents.
// Then it would sort the whole collection, on disk, and one plain pass with $sampleRate is cheaper.
func samplingStages(size collectionSize, wanted int64) []bson.M {
	const leastRatio, margin = 20, 2 // the shards may be uneven
	switch {
	case size.documents <= wanted:
		return nil
	case size.documents <= wanted*leastRatio*margin*size.shards:
		return []bson.M{{"$match": bson.M{"$sampleRate": prose.Ratio(wanted, size.documents)}}}
	}
	return []bson.M{{"$sample": bson.M{"size": wanted}}}
}

func (s *Sample) draw(ctx context.Context, server *live.Server, size collectionSize, o input.Options) error {
	meanSize := max(1, size.bytes/max(1, size.documents))
	wanted := max(1, min(int64(o.MaxCount), o.MaxBytes/meanSize))
	stages := samplingStages(size, wanted)
	kept := newSampler(o, 0)
	seen := map[string]bool{} // $sample may repeat a document, and shards may share an _id
	err := server.Each(ctx, s.Database, aggregate(s.Name, stages...), func(doc bson.Raw) error {
		if err := rawbson.Validate(doc); err != nil {
			return err
		}
		if id := input.Field(doc, "_id"); !id.IsZero() {
			key := string(order.Append(nil, id))
			if seen[key] {
				return nil
			}
			seen[key] = true
		}
		kept.Add([]bson.Raw{doc})
		if o.Progress != nil {
			o.Progress(kept.Bytes, max(kept.Bytes, min(wanted*meanSize, size.bytes)))
		}
		return nil
	})
	if err != nil {
		return err
	}
	if kept.Count == 0 {
		return mongoerr.New(mongoerr.BadValue, "no documents were drawn from %s; it is empty, or too few were asked for", s.Namespace())
	}
	s.Docs, s.Documents, s.Bytes = kept.Finish(), kept.Count, kept.Bytes
	if stages != nil {
		s.Documents, s.Bytes = max(size.documents, kept.Count), max(size.bytes, kept.Bytes)
	}
	return nil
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
			s.Notes = append(s.Notes, fmt.Sprintf("It is sharded on %s now, so another key means resharding.", rawbson.FormatDocument(key)))
		}
	}
}
