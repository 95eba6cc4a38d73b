package configserver

import (
	"encoding/binary"
	"hash/fnv"
	"maps"
	"slices"
	"time"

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
		return encodeEach(s.Databases(), func(db Database) bson.Raw { return configdb.Encode(s.DatabaseDocument(db.Name)) }), true
	case "collections":
		return encodeEach(s.listedCollections(), s.collectionDocument), true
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
	doc := configdb.Shard{
		Name: string(shard.Name), Host: ShardHost(shard.Name), State: 1, TopologyTime: configdb.TimestampOf(s.started), Draining: shard.Draining,
	}
	if s.release.ShowsReplSetConfigVersion {
		doc.ReplSetConfigVersion = new(int64(-1))
	}
	if shard.Zones != nil {
		doc.Zones = &shard.Zones
	}
	return configdb.Encode(doc)
}

// DatabaseDocument returns what config.databases has of a database that exists.
func (s *Server) DatabaseDocument(name string) configdb.Database {
	db := s.database(name)
	doc := configdb.Database{Name: name, Primary: string(db.Primary), Version: configdb.DatabaseVersion{
		UUID: UUID(db.id), Timestamp: configdb.TimestampOf(db.created), LastMod: 1 + db.moves,
	}}
	if s.release.ShowsPartitioned {
		doc.Partitioned = new(db.ShardingEnabled && s.release.NeedsEnableSharding)
	}
	return doc
}

// listedCollections are those that config.collections has.
func (s *Server) listedCollections() []*Collection {
	return slices.DeleteFunc(s.Collections(), (*Collection).FollowsDatabase)
}

// UnshardedKey is the key under which config lists an unsharded collection.
var UnshardedKey = shardkey.MustParse("{_id: 1}")

// Timestamp is the form of a collection's epoch that later versions compare.
func (c *Collection) Timestamp() bson.Timestamp { return timestampOf(c.Created, c.Epoch) }

func timestampOf(created time.Time, epoch Epoch) bson.Timestamp {
	return bson.Timestamp{T: uint32(created.Unix()), I: uint32(epoch)}
}

// VersionTimestamp is a chunk's version as MongoDB stores it.
func VersionTimestamp(v chunk.Version) bson.Timestamp { return bson.Timestamp{T: v.Major, I: v.Minor} }

func (s *Server) collectionDocument(col *Collection) bson.Raw {
	doc := configdb.Collection{
		Namespace: string(col.Namespace), Epoch: ObjectID(uint64(col.Epoch)), LastMod: col.Created, Timestamp: col.Timestamp(),
		UUID: UUID(col.ID), Key: UnshardedKey.Document(), Unique: col.Unique, Unsplittable: col.Tracked,
		DefaultCollation: col.Options.Collator.Spec(),
		NoBalance:        col.Settings.NoBalance, MaxChunkSizeBytes: col.Settings.ChunkSize, Defragment: col.Settings.Defragment,
	}
	if col.IsSharded() {
		doc.Key = col.Key().Document()
	}
	if col.Settings.NoAutoMerge || col.showsAutoMerge {
		doc.EnableAutoMerge = new(!col.Settings.NoAutoMerge)
	}
	if col.Settings.NoMigrations {
		doc.PermitMigrations = new(false)
	}
	return configdb.Encode(doc)
}

func (s *Server) chunkDocuments(filter *match.Filter) (docs []bson.Raw) {
	var wanted bson.RawValue
	if filter != nil {
		wanted, _ = filter.Equality("uuid")
	}
	for _, col := range s.listedCollections() {
		if wanted.Type == bson.TypeBinary && !wanted.Equal(UUID(col.ID).Value()) {
			continue
		}
		if !col.IsSharded() {
			whole := chunk.Range{Min: UnshardedKey.Min(), Max: UnshardedKey.Max()}
			only := chunk.Chunk{Range: whole, Shard: col.Home, Version: chunk.Version{Major: 1}}
			docs = append(docs, s.chunkDocument(col.Namespace, col.ID, col.Timestamp(), only))
			continue
		}
		for ch := range col.Table.All() {
			docs = append(docs, s.chunkDocument(col.Namespace, col.ID, col.Timestamp(), ch))
		}
	}
	return docs
}

// chunkDocument gives a chunk's history only its present owner, since the routing table keeps no other.
func (s *Server) chunkDocument(ns chunk.Namespace, id Epoch, since bson.Timestamp, ch chunk.Chunk) bson.Raw {
	if !ch.MovedAt.IsZero() {
		since = bson.Timestamp{T: uint32(ch.MovedAt.Unix()), I: since.I + 1}
	}
	doc := configdb.Chunk{
		ID: rangeID(ns, ch.Min), UUID: UUID(id), Min: ch.Min.Position(), Max: ch.Max.Position(), Shard: string(ch.Shard),
		LastMod: VersionTimestamp(ch.Version), History: []configdb.Owner{{ValidAfter: since, Shard: string(ch.Shard)}},
	}
	if !s.release.OldForms {
		doc.OnCurrentShardSince = since
	}
	if ch.Jumbo {
		doc.Jumbo = configdb.True
	}
	return doc.Append(nil)
}

func (s *Server) tagDocuments() (docs []bson.Raw) {
	all := s.AllZones()
	for _, ns := range slices.Sorted(maps.Keys(all)) {
		for _, zone := range all[ns] {
			docs = append(docs, configdb.Encode(configdb.Tag{
				ID: rangeID(ns, zone.Min), Namespace: string(ns), Min: zone.Min.Position(), Max: zone.Max.Position(), Zone: zone.Name,
			}))
		}
	}
	return docs
}
