package configserver

import (
	"encoding/binary"
	"hash/fnv"
	"maps"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver/configdb"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/shardkey"
)

// HostName stands where MongoDB names a machine. Nothing resolves it.
const HostName = "shardarium.invalid"

// RouterPort is the port that replies give for a router.
const RouterPort = 27017

// ShardHost is a connection string for show: clients reach shards only through a router.
func ShardHost(id chunk.ShardID) string { return string(id) + "/" + HostName + ":27018" }

// UUID gives a number the form in which MongoDB names collections.
func UUID(n Epoch) (id configdb.UUID) {
	const version4, variant = 0x40, 0x80
	id[6] = version4
	binary.BigEndian.PutUint64(id[8:], variant<<56|uint64(n))
	return id
}

// ObjectID gives a number the form of an ObjectId.
func ObjectID(n uint64) (id bson.ObjectID) {
	binary.BigEndian.PutUint64(id[4:], n)
	return id
}

// rangeID names a chunk or a zone range by where it begins, so that it keeps its _id when it moves.
func rangeID(ns chunk.Namespace, lower shardkey.Key) bson.ObjectID {
	h := fnv.New128a()
	h.Write([]byte(string(ns) + "\x00" + lower.Ordered()))
	return bson.ObjectID(h.Sum(nil)[4:])
}

// Documents returns a collection of the config database that the catalog fills, or false if it is none
// of those. It may leave out documents that the filter, if there is one, cannot match.
func (s *Server) Documents(name string, filter *match.Filter) ([]bson.Raw, bool) {
	switch name {
	case "shards":
		return encodeEach(s.shards, s.shardDocument), true
	case "databases":
		return encodeEach(s.Databases(), s.databaseDocument), true
	case "collections":
		return encodeEach(s.shardedCollections(), s.collectionDocument), true
	case "chunks":
		return s.chunkDocuments(filter), true
	case "tags":
		return s.tagDocuments(), true
	case "settings":
		ids := slices.Sorted(maps.Keys(s.settingDocuments))
		return encodeEach(ids, func(id string) bson.Raw { return s.settingDocuments[id] }), true
	case "changelog":
		return s.changelog(), true
	}
	return nil, false
}

func encodeEach[T any](records []T, encode func(T) bson.Raw) []bson.Raw {
	docs := make([]bson.Raw, len(records))
	for i, record := range records {
		docs[i] = encode(record)
	}
	return docs
}

func (s *Server) shardDocument(shard Shard) bson.Raw {
	doc := configdb.Shard{Name: string(shard.Name), Host: ShardHost(shard.Name), State: 1, Draining: shard.Draining}
	if shard.Zones != nil {
		doc.Zones = &shard.Zones
	}
	return configdb.Encode(doc)
}

func (s *Server) databaseDocument(db Database) bson.Raw {
	doc := configdb.Database{Name: db.Name, Primary: string(db.Primary), Version: configdb.DatabaseVersion{LastMod: 1}}
	if s.release.ShowsPartitioned {
		doc.Partitioned = new(db.ShardingEnabled && s.release.NeedsEnableSharding)
	}
	return configdb.Encode(doc)
}

func (s *Server) shardedCollections() []*Collection {
	return slices.DeleteFunc(s.Collections(), func(col *Collection) bool { return !col.IsSharded() })
}

func (s *Server) collectionDocument(col *Collection) bson.Raw {
	doc := configdb.Collection{
		Namespace: string(col.Namespace), Epoch: ObjectID(uint64(col.Epoch)), LastMod: col.Created,
		Timestamp: bson.Timestamp{T: uint32(col.Created.Unix()), I: uint32(col.Epoch)}, UUID: UUID(col.ID),
		Key: col.Key().Document(), Unique: col.Unique, DefaultCollation: col.Options.Collator.Spec(),
		NoBalance: col.Settings.NoBalance, MaxChunkSizeBytes: col.Settings.ChunkSize,
	}
	if col.Settings.NoAutoMerge {
		doc.EnableAutoMerge = new(false)
	}
	return configdb.Encode(doc)
}

func (s *Server) chunkDocuments(filter *match.Filter) (docs []bson.Raw) {
	var wanted bson.RawValue
	if filter != nil {
		wanted, _ = filter.Equality("uuid")
	}
	for _, col := range s.shardedCollections() {
		id := UUID(col.ID)
		if wanted.Type == bson.TypeBinary && !wanted.Equal(id.Value()) {
			continue
		}
		for ch := range col.Table.All() {
			doc := configdb.Chunk{
				ID: rangeID(col.Namespace, ch.Min), UUID: id, Min: ch.Min.Document(), Max: ch.Max.Document(),
				Shard: string(ch.Shard), LastMod: bson.Timestamp{T: ch.Version.Major, I: ch.Version.Minor},
			}
			if ch.Jumbo {
				doc.Jumbo = configdb.True
			}
			docs = append(docs, doc.Append(nil))
		}
	}
	return docs
}

func (s *Server) tagDocuments() (docs []bson.Raw) {
	all := s.AllZones()
	for _, ns := range slices.Sorted(maps.Keys(all)) {
		for _, zone := range all[ns] {
			docs = append(docs, configdb.Encode(configdb.Tag{
				ID: rangeID(ns, zone.Min), Namespace: string(ns), Min: zone.Min.Document(), Max: zone.Max.Document(), Zone: zone.Name,
			}))
		}
	}
	return docs
}
