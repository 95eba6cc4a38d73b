package command

import (
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/shardkey"
)

func (r *request) scale() int64 { return int64(max(r.Size("scale"), 1)) }

func collStats(r *request) action {
	ns := r.namespace()
	scale := r.scale()
	return r.looking(func() (object, error) {
		holdings, err := r.deployment.Holdings(ns)
		if err != nil {
			return nil, err
		}
		var shards object
		chunks := 0
		for _, h := range holdings {
			shards = shards.Object(string(h.Shard), deployment.StorageStats(scale, h))
			chunks += h.Chunks
		}
		reply := deployment.StorageStats(scale, holdings...).Text("ns", string(ns))
		return reply.Flag("sharded", chunks > 0).Count("nchunks", max(chunks, 1)).Object("shards", shards), nil
	})
}

func dbStats(r *request) action {
	scale := r.scale()
	r.RefuseIfSet("freeStorage")
	return r.looking(func() (object, error) {
		collections := r.deployment.Config.CollectionsOf(r.database)
		views := len(r.deployment.Config.ViewsOf(r.database))
		var size chunk.Size
		indexes := 0
		for _, col := range collections {
			holdings, err := r.deployment.Holdings(col.Namespace)
			if err != nil {
				return nil, err
			}
			size = size.Add(deployment.Stored(holdings...))
			indexes += len(holdings[0].Indexes)
		}
		return object{}.
			Text("db", r.database).
			Count("collections", len(collections)+min(views, 1)). // system.views is one
			Count("views", views).
			Number("objects", size.Documents).
			Number("avgObjSize", size.Bytes/max(size.Documents, 1)).
			Number("dataSize", size.Bytes/scale).
			Number("storageSize", size.Bytes/scale).
			Count("indexes", indexes).
			Count("indexSize", 0).
			Number("totalSize", size.Bytes/scale).
			Number("scaleFactor", scale), nil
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
		return object{}.Number("size", size.Bytes).Number("numObjects", size.Documents).Count("millis", 0)
	}
	if bounds.Min == nil {
		return r.looking(func() (object, error) {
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
