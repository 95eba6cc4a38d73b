package wire

import (
	"maps"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/store"
)

func create(r *request) action {
	r.simpleCollation()
	r.refuseIfSet("capped")
	r.ignore("idIndex") // mongorestore repeats the index that every collection has
	return quietly(r.collection().Create)
}

func (r *request) refuseInternal() {
	if isInternal(r.database) {
		r.fail(mongoerr.Unsupported("%s in the %s database", r.owner, r.database))
	}
}

func drop(r *request) action {
	r.refuseInternal()
	return quietly(r.collection().Drop)
}

func dropDatabase(r *request) action {
	r.refuseInternal()
	return quietly(func() error { return r.cluster.DropDatabase(r.database) })
}

func createIndexes(r *request) action {
	col := r.collection()
	r.ignore("commitQuorum", "ignoreUnknownIndexOptions")
	var models []cluster.IndexModel
	specs := r.documents("indexes")
	if len(specs) == 0 {
		r.failf(mongoerr.BadValue, "createIndexes needs at least one index in indexes")
	}
	for _, spec := range specs {
		r.within("an index", spec, func(f *fields) {
			f.require("key")
			f.ignore("v", "ns", "background")
			f.simpleCollation()
			f.refuseIfSet("hidden")
			models = append(models, cluster.IndexModel{Keys: f.optional("key"), IndexOptions: cluster.IndexOptions{
				Name: f.text("name"), Unique: f.flag("unique"), Sparse: f.flag("sparse"), PartialFilter: f.optional("partialFilterExpression"),
			}})
		})
	}
	return quietly(func() error {
		_, err := col.CreateIndexes(models...)
		return err
	})
}

func dropIndexes(r *request) action {
	col := r.collection()
	r.require("index")
	var which any
	if v, _ := r.take("index"); v.Type == bson.TypeString {
		which = v.StringValue()
	} else if v.Type == bson.TypeArray {
		r.fail(mongoerr.Unsupported("dropping a list of indexes in one command"))
	} else {
		which = r.document("index")
	}
	return quietly(func() error { return col.DropIndex(which) })
}

func listIndexes(r *request) action {
	col, b := r.collection(), r.cursorOption()
	return func() (object, error) {
		indexes, err := col.Indexes()
		if r.database == configDatabase && views[col.Namespace().Collection()] != nil {
			indexes, err = []cluster.Index{store.IDIndex}, nil
		}
		if err != nil {
			return nil, err
		}
		c := &cursor{ns: col.FullName()}
		for _, index := range indexes {
			c.rest = append(c.rest, index.Document())
		}
		return r.cursors.open(c, b)
	}
}

func listCollections(r *request) action {
	filter, nameOnly, b := r.document("filter"), r.flag("nameOnly"), r.cursorOption()
	r.ignore("authorizedCollections")
	describe := func(name string, info object) bson.Raw {
		o := object{}.text("name", name).text("type", "collection")
		if !nameOnly {
			o = o.object("options", nil).object("info", info).document("idIndex", store.IDIndex.Document())
		}
		return o.raw()
	}
	all := func() (docs []bson.Raw, err error) {
		if r.database == configDatabase {
			for _, name := range slices.Sorted(maps.Keys(views)) {
				docs = append(docs, describe(name, object{}.flag("readOnly", false)))
			}
		}
		for _, info := range r.cluster.Collections() {
			if info.Namespace.Database() == r.database {
				docs = append(docs, describe(info.Namespace.Collection(), object{}.flag("readOnly", false).value("uuid", uuid(info.ID))))
			}
		}
		return docs, r.cluster.Reach(cluster.ConfigServer, true)
	}
	return func() (object, error) {
		docs, err := matching(all, filter)
		if err != nil {
			return nil, err
		}
		return r.cursors.open(&cursor{ns: r.database + ".$cmd.listCollections", rest: docs}, b)
	}
}

func listDatabases(r *request) action {
	filter, nameOnly := r.document("filter"), r.flag("nameOnly")
	r.ignore("authorizedDatabases")
	return func() (object, error) {
		docs, err := matching(r.databaseSizes, filter)
		var total int64
		for i, doc := range docs {
			if total += doc.Lookup("sizeOnDisk").Int64(); nameOnly {
				docs[i] = object{}.value("name", doc.Lookup("name")).raw()
			}
		}
		reply := object{}.documents("databases", docs)
		if !nameOnly {
			reply = reply.long("totalSize", total).long("totalSizeMb", total>>20)
		}
		return reply, err
	}
}

// databaseSizes lists, as MongoDB does, the databases that have a collection.
func (r *request) databaseSizes() (docs []bson.Raw, err error) {
	held := map[string]map[cluster.ShardID]int64{"admin": {}, configDatabase: {}}
	all, err := r.measure(r.cluster.Collections())
	if err != nil {
		return nil, err
	}
	for _, col := range all {
		database := col.ns.Database()
		if held[database] == nil {
			held[database] = map[cluster.ShardID]int64{}
		}
		for _, h := range col.holdings {
			held[database][h.Name] += stored(h).Bytes
		}
	}
	for _, name := range slices.Sorted(maps.Keys(held)) {
		var shards object
		var size int64
		for _, shard := range slices.Sorted(maps.Keys(held[name])) {
			shards, size = shards.long(string(shard), held[name][shard]), size+held[name][shard]
		}
		docs = append(docs, object{}.text("name", name).long("sizeOnDisk", size).flag("empty", false).object("shards", shards).raw())
	}
	return docs, r.cluster.Reach(cluster.ConfigServer, true)
}
