package command

import (
	"maps"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/store"
)

// matching has the deployment list documents, under its lock, and returns those that match a filter.
func (r *request) matching(filter bson.Raw, list func() ([]bson.Raw, error)) ([]bson.Raw, error) {
	compiled, err := match.Compile(filter, nil)
	if err != nil {
		return nil, err
	}
	var docs []bson.Raw
	_, err = r.looking(func() (_ object, err error) {
		if err := r.deployment.Config.Readable(); err != nil {
			return nil, err
		}
		docs, err = list()
		return nil, err
	})()
	if err != nil {
		return nil, err
	}
	return compiled.Select(docs)
}

func listCollections(r *request) action {
	filter := r.Document("filter")
	nameOnly := r.Flag("nameOnly")
	b := r.cursorOption()
	r.Ignore("authorizedCollections")
	describe := func(name string, info object) bson.Raw {
		o := object{}.Text("name", name).Text("type", "collection")
		if !nameOnly {
			o = o.Object("options", nil).Object("info", info).Document("idIndex", store.IDIndex.Document())
		}
		return o.Raw()
	}
	all := func() (docs []bson.Raw, _ error) {
		if r.database == "config" {
			for _, name := range deployment.ConfigCollections {
				docs = append(docs, describe(name, object{}.Flag("readOnly", false)))
			}
		}
		for _, col := range r.deployment.Config.CollectionsOf(r.database) {
			info := object{}.Flag("readOnly", false).Value("uuid", configserver.UUID(col.ID).Value())
			docs = append(docs, describe(col.Namespace.Collection(), info))
		}
		return docs, nil
	}
	return func() (object, error) {
		docs, err := r.matching(filter, all)
		if err != nil {
			return nil, err
		}
		return r.listing(cluster.Namespace(r.database+".$cmd.listCollections"), b, docs)
	}
}

func listDatabases(r *request) action {
	filter := r.Document("filter")
	nameOnly := r.Flag("nameOnly")
	r.Ignore("authorizedDatabases")
	return func() (object, error) {
		docs, err := r.matching(filter, r.databaseSizes)
		var total int64
		for i, doc := range docs {
			total += doc.Lookup("sizeOnDisk").Int64()
			if nameOnly {
				docs[i] = object{}.Value("name", doc.Lookup("name")).Raw()
			}
		}
		reply := object{}.Documents("databases", docs)
		if !nameOnly {
			reply = reply.Long("totalSize", total).Long("totalSizeMb", total>>20)
		}
		return reply, err
	}
}

// databaseSizes lists, as MongoDB does, the databases that have a collection.
func (r *request) databaseSizes() (docs []bson.Raw, _ error) {
	held := map[string]map[cluster.ShardID]int64{"admin": {}, "config": {}}
	for _, col := range r.deployment.Config.Collections() {
		holdings, err := r.deployment.Holdings(col.Namespace)
		if err != nil {
			return nil, err
		}
		database := col.Namespace.Database()
		if held[database] == nil {
			held[database] = map[cluster.ShardID]int64{}
		}
		for _, h := range holdings {
			held[database][h.Shard] += deployment.Stored(h).Bytes
		}
	}
	for _, name := range slices.Sorted(maps.Keys(held)) {
		var shards object
		var size int64
		for _, id := range slices.Sorted(maps.Keys(held[name])) {
			shards = shards.Long(string(id), held[name][id])
			size += held[name][id]
		}
		docs = append(docs, object{}.Text("name", name).Long("sizeOnDisk", size).Flag("empty", false).Object("shards", shards).Raw())
	}
	return docs, nil
}
