package wire

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

const configDatabase = "config"

func isInternal(database string) bool {
	return database == configDatabase || database == "admin" || database == "local"
}

// A view describes the cluster as one collection of the config database does.
// It may leave out documents that the filter, if there is one, cannot match.
type view func(s *Server, filter bson.Raw) []object

var views = map[string]view{
	"version": versionView, "shards": shardsView, "databases": databasesView, "collections": collectionsView,
	"chunks": chunksView, "tags": tagsView, "settings": settingsView, "mongos": mongosView,
	"changelog": changelogView, "actionlog": actionlogView,
	"locks": func(*Server, bson.Raw) []object { return nil }, // no command holds one when it has answered
}

// readable returns a user's collection, or a snapshot of a view. Those of admin and local are empty.
func (r *request) readable(ns cluster.Namespace, filter bson.Raw) (*cluster.Collection, error) {
	switch {
	case !isInternal(r.database):
		return r.router.Collection(string(ns)), nil
	case r.database != configDatabase:
		return snapshot(nil)
	case views[ns.Collection()] == nil:
		return nil, mongoerr.Unsupported("the collection %s", ns)
	}
	if err := r.cluster.Reach(cluster.ConfigServer, r.secondaryOK); err != nil {
		return nil, err
	}
	return snapshot(views[ns.Collection()](r.Server, filter))
}

// snapshot puts documents in a collection of a throwaway cluster, where they are read and written like any others.
func snapshot(objects []object) (*cluster.Collection, error) {
	scratch, err := cluster.New(cluster.Options{Shards: 1})
	if err != nil {
		return nil, err
	}
	docs := make([]bson.Raw, len(objects))
	for i, o := range objects {
		docs[i] = o.raw()
	}
	col := scratch.Collection("view.snapshot")
	_, err = col.InsertMany(docs)
	return col, err
}

// uuid gives a number the form in which MongoDB names collections.
func uuid(n uint64) bson.RawValue {
	const length, version4, variant = 16, 0x40, 0x80
	value := []byte{length, 0, 0, 0, bson.TypeBinaryUUID, 0, 0, 0, 0, 0, 0, version4, 0}
	return bson.RawValue{Type: bson.TypeBinary, Value: binary.BigEndian.AppendUint64(value, variant<<56|n)}
}

func objectID(n uint64) (id bson.ObjectID) {
	binary.BigEndian.PutUint64(id[4:], n)
	return id
}

// rangeID names a chunk or a zone range by where it begins, so that it keeps its _id when it moves.
func rangeID(ns cluster.Namespace, lower shardkey.Key) (id bson.ObjectID) {
	h := fnv.New128a()
	h.Write([]byte(string(ns) + "\x00" + lower.Ordered()))
	return bson.ObjectID(h.Sum(nil)[4:])
}

func versionView(s *Server, _ bson.Raw) []object {
	return []object{object{}.count("_id", 1).objectID("clusterId", objectID(s.cluster.Options().Seed))}
}

func shardsView(s *Server, _ bson.Raw) (docs []object) {
	for _, shard := range s.cluster.Shards() {
		o := object{}.text("_id", string(shard.Name)).text("host", shardHost(shard.Name)).count("state", 1)
		if shard.Draining {
			o = o.flag("draining", true)
		}
		if shard.Zones != nil {
			o = o.texts("tags", shard.Zones)
		}
		docs = append(docs, o)
	}
	return docs
}

func databasesView(s *Server, _ bson.Raw) (docs []object) {
	for _, db := range s.cluster.Databases() {
		o := object{}.text("_id", db.Name).text("primary", string(db.Primary))
		if s.cluster.Options().Version == cluster.MongoDB50 {
			o = o.flag("partitioned", db.ShardingEnabled)
		}
		docs = append(docs, o)
	}
	return docs
}

func (s *Server) shardedCollections() []cluster.CollectionInfo {
	return slices.DeleteFunc(s.cluster.Collections(), func(info cluster.CollectionInfo) bool { return info.Key.IsZero() })
}

func collectionsView(s *Server, _ bson.Raw) (docs []object) {
	for _, info := range s.shardedCollections() {
		o := object{}.text("_id", string(info.Namespace)).objectID("lastmodEpoch", objectID(info.Epoch)).date("lastmod", info.Created).
			timestamp("timestamp", uint32(info.Created.Unix()), uint32(info.Epoch)).value("uuid", uuid(info.ID)).
			document("key", info.Key.Document()).flag("unique", info.Unique).flag("noBalance", info.Settings.NoBalance)
		if info.Settings.ChunkSize != 0 {
			o = o.long("maxChunkSizeBytes", info.Settings.ChunkSize)
		}
		if info.Settings.NoAutoMerge {
			o = o.flag("enableAutoMerge", false)
		}
		docs = append(docs, o)
	}
	return docs
}

func chunksView(s *Server, filter bson.Raw) (docs []object) {
	var wanted bson.RawValue
	if filter != nil {
		wanted = rawbson.Lookup(filter, "uuid")
	}
	for _, info := range s.shardedCollections() {
		id := uuid(info.ID)
		if wanted.Type == bson.TypeBinary && !wanted.Equal(id) {
			continue
		}
		for _, ch := range s.cluster.Collection(string(info.Namespace)).Chunks() {
			o := object{}.objectID("_id", rangeID(info.Namespace, ch.Min)).value("uuid", id).
				document("min", ch.Min.Document()).document("max", ch.Max.Document()).
				text("shard", string(ch.Shard)).timestamp("lastmod", ch.Version.Major, ch.Version.Minor)
			if ch.Jumbo {
				o = o.flag("jumbo", true)
			}
			docs = append(docs, o)
		}
	}
	return docs
}

func tagsView(s *Server, _ bson.Raw) (docs []object) {
	ranges := s.cluster.ZoneRanges()
	for _, ns := range slices.Sorted(maps.Keys(ranges)) {
		for _, zone := range ranges[ns] {
			docs = append(docs, object{}.objectID("_id", rangeID(ns, zone.Min)).text("ns", string(ns)).
				document("min", zone.Min.Document()).document("max", zone.Max.Document()).text("tag", zone.Name))
		}
	}
	return docs
}

func mongosView(s *Server, _ bson.Raw) []object {
	now, start := s.cluster.Now(), s.cluster.Options().Start
	return []object{object{}.text("_id", fmt.Sprintf("%s:%d", hostName, routerPort)).date("created", start).
		text("mongoVersion", s.release.String()).date("ping", now).long("up", now.Unix()-start.Unix()).flag("waiting", true)}
}
