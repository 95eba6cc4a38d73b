package command

import (
	"maps"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/definition"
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
	err = r.underLock(func() (err error) {
		if err := r.deployment.Config.Readable(); err != nil {
			return err
		}
		docs, err = list()
		return err
	})
	if err != nil {
		return nil, err
	}
	return compiled.Select(docs)
}

// A catalogEntry is a collection or a view, as listCollections shows it.
type catalogEntry struct {
	definition.Definition
	name string
	id   configserver.Epoch // 0 for a view, and for MongoDB's own collections
}

func (e catalogEntry) document(nameOnly bool) bson.Raw {
	kind := "collection"
	if e.View != nil {
		kind = "view"
	}
	o := object{}.Text("name", e.name).Text("type", kind)
	if nameOnly {
		return o.Raw()
	}
	info := object{}.Flag("readOnly", e.View != nil)
	if e.id != 0 {
		info = info.Value("uuid", configserver.UUID(e.id).Value())
	}
	o = o.Document("options", e.Document()).Object("info", info)
	if e.View != nil {
		return o.Raw()
	}
	idIndex := store.IDIndex
	idIndex.Collation = e.Options.Collator.Spec()
	return o.Document("idIndex", idIndex.Document()).Raw()
}

func (r *request) catalogEntries() (entries []catalogEntry) {
	if r.database == "config" {
		for _, name := range deployment.ConfigCollections {
			entries = append(entries, catalogEntry{name: name})
		}
	}
	config := r.deployment.Config
	for _, col := range config.CollectionsOf(r.database) {
		entries = append(entries,
			catalogEntry{definition.Definition{Options: col.Options}, col.Namespace.Collection(), col.ID})
	}
	views := config.ViewsOf(r.database)
	if len(views) > 0 {
		entries = append(entries, catalogEntry{name: configserver.ViewsCollection})
	}
	for _, ns := range views {
		entries = append(entries,
			catalogEntry{Definition: definition.Definition{View: config.View(ns)}, name: ns.Collection()})
	}
	return entries
}

func listCollections(r *request) action {
	filter := r.Document("filter")
	nameOnly := r.Flag("nameOnly")
	b := r.cursorOption()
	r.Ignore("authorizedCollections")
	all := func() (docs []bson.Raw, _ error) {
		for _, entry := range r.catalogEntries() {
			docs = append(docs, entry.document(nameOnly))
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
