package command

import (
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

func (r *request) scale() int64 { return int64(max(r.Size("scale"), 1)) }

// holdings is what the shards have of a collection. One that does not exist is empty, on its database's primary.
func (r *request) holdings(ns cluster.Namespace) ([]deployment.Holding, error) {
	if err := r.deployment.Config.RefuseView(ns); err != nil {
		return nil, err
	}
	db, exists := r.deployment.Config.Database(ns.Database())
	if exists && r.deployment.Config.Collection(ns) == nil {
		return []deployment.Holding{{Shard: db.Primary}}, nil
	}
	return r.deployment.Holdings(ns)
}

func collStats(r *request) action {
	ns := r.namespace()
	scale := r.scale()
	return r.locked(func() (object, error) {
		holdings, err := r.holdings(ns)
		if err != nil {
			return nil, err
		}
		var shards object
		chunks := 0
		for _, h := range holdings {
			stats := append(object{}.Text("ns", string(ns)), r.deployment.StorageStats(scale, h)...)
			shards = shards.Object(string(h.Shard), stats.Double("ok", 1))
			chunks += h.Chunks
		}
		reply, first, size := object{}.Flag("sharded", chunks > 0), holdings[0], deployment.Stored(holdings...)
		if db, _ := r.deployment.Config.Database(ns.Database()); chunks == 0 {
			reply = reply.Text("primary", string(db.Primary))
		}
		if len(first.Indexes) > 0 {
			reply = append(reply, first.Cap.Stats(scale)...)
		}
		if rawbson.Lookup(reply.Raw(), "maxSize").IsZero() {
			reply = reply.Long("maxSize", 0)
		}
		return reply.Text("ns", string(ns)).Number("count", size.Documents).Number("size", size.Bytes/scale).
			Number("storageSize", size.Bytes/scale).Count("totalIndexSize", 0).Number("totalSize", size.Bytes/scale).
			Object("indexSizes", deployment.IndexSizes(first)).Double("avgObjSize", meanSize(size)).
			Count("nindexes", len(first.Indexes)).Number("scaleFactor", scale).Count("nchunks", max(chunks, 1)).
			Object("shards", shards), nil
	})
}

func meanSize(size chunk.Size) float64 { return float64(size.Bytes) / float64(max(size.Documents, 1)) }

// databaseStats counts what a shard has of a database, or all shards together.
type databaseStats struct {
	collections, views, indexes int64
	size                        chunk.Size
}

func (s databaseStats) with(h deployment.Holding) databaseStats {
	return databaseStats{s.collections + 1, s.views, s.indexes + int64(len(h.Indexes)), s.size.Add(deployment.Stored(h))}
}

// describe writes the counts by the method given, since their type differs between a shard and the router, and between versions.
func (s databaseStats) describe(database string, scale int64, count func(object, string, int64) object) object {
	bytes := float64(s.size.Bytes) / float64(scale)
	o := count(count(object{}.Text("db", database), "collections", s.collections+min(s.views, 1)), "views", s.views) // system.views is a collection
	o = count(o, "objects", s.size.Documents).Double("avgObjSize", meanSize(s.size)).Double("dataSize", bytes).Double("storageSize", bytes)
	o = count(o, "indexes", s.indexes).Double("indexSize", 0).Double("totalSize", bytes)
	return count(o, "scaleFactor", scale).Double("fsUsedSize", 0).Double("fsTotalSize", 0)
}

func dbStats(r *request) action {
	scale := r.scale()
	r.RefuseIfSet("freeStorage")
	return r.locked(func() (object, error) {
		db, _ := r.deployment.Config.Database(r.database)
		total := databaseStats{views: int64(len(r.deployment.Config.ViewsOf(r.database)))}
		byShard := map[cluster.ShardID]databaseStats{db.Primary: total}
		for _, col := range r.deployment.Config.CollectionsOf(r.database) {
			holdings, err := r.deployment.Holdings(col.Namespace)
			if err != nil {
				return nil, err
			}
			for _, h := range holdings {
				total, byShard[h.Shard] = total.with(h), byShard[h.Shard].with(h)
			}
		}
		shardCount := object.Long
		if r.release.OldForms {
			shardCount = object.Number
		}
		var raw object
		for _, shard := range r.deployment.Config.Shards() {
			raw = raw.Object(configserver.ShardHost(shard.Name), byShard[shard.Name].describe(r.database, scale, shardCount).Double("ok", 1))
		}
		return append(object{}.Object("raw", raw), total.describe(r.database, scale, object.Number)...), nil
	})
}

func dataSize(r *request) action {
	col := r.cluster.Collection(r.subject())
	bounds := cluster.Bounds{Min: r.Optional("min"), Max: r.Optional("max")}
	var key shardkey.Pattern
	if r.Has("keyPattern") {
		key = readKey(&r.Reader, "keyPattern")
	}
	r.Ignore("estimate") // the exact figure is as cheap
	if (bounds.Min == nil) != (bounds.Max == nil) {
		r.Failf(mongoerr.BadValue, "dataSize takes both of min and max, or neither")
	}
	reply := func(size chunk.Size) object {
		if r.release.OldForms {
			return object{}.Double("size", float64(size.Bytes)).Double("numObjects", float64(size.Documents)).Count("millis", 0)
		}
		return object{}.Long("size", size.Bytes).Long("numObjects", size.Documents).Long("millis", 0)
	}
	if bounds.Min == nil {
		return r.locked(func() (object, error) {
			holdings, err := r.deployment.Holdings(col.Namespace())
			return reply(deployment.Stored(holdings...)), err
		})
	}
	return func() (object, error) {
		if !key.IsZero() && !key.Equal(col.Key()) {
			return nil, mongoerr.Unsupported("dataSize over %s, which is not the shard key,", key)
		}
		size, err := col.DataSize(bounds)
		return reply(size), err
	}
}
