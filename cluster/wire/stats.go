package wire

import (
	"cmp"
	"errors"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/shardkey"
)

// stored counts orphans too, as MongoDB's storage statistics do.
func stored(shares ...cluster.ShardShare) (size chunk.Size) {
	for _, s := range shares {
		size = size.Add(chunk.Size{Documents: s.Documents, Bytes: s.Bytes}).Add(s.Orphans)
	}
	return size
}

func (f *fields) scale() int64 { return int64(cmp.Or(f.size("scale"), 1)) }

// storageStats has no compression to tell of, and gives indexes no size.
func storageStats(indexes []cluster.Index, scale int64, shares ...cluster.ShardShare) object {
	size, orphans := stored(shares...), int64(0)
	for _, s := range shares {
		orphans += s.Orphans.Documents
	}
	var indexSizes object
	for _, index := range indexes {
		indexSizes = indexSizes.count(index.Name, 0)
	}
	return object{}.number("size", size.Bytes/scale).number("count", size.Documents).number("avgObjSize", size.Bytes/max(size.Documents, 1)).
		number("numOrphanDocs", orphans).number("storageSize", size.Bytes/scale).flag("capped", false).count("nindexes", len(indexes)).
		count("totalIndexSize", 0).object("indexSizes", indexSizes).number("totalSize", size.Bytes/scale).number("scaleFactor", scale)
}

func holdingsAndIndexes(col *cluster.Collection) ([]cluster.ShardShare, []cluster.Index, error) {
	holdings, err := col.Holdings()
	if err != nil {
		return nil, nil, err
	}
	indexes, err := col.Indexes()
	return holdings, indexes, err
}

type measurement struct {
	ns       cluster.Namespace
	holdings []cluster.ShardShare
	indexes  []cluster.Index
}

// measure leaves out a collection that another client has dropped since it was listed.
func (r *request) measure(listed []cluster.CollectionInfo) (all []measurement, err error) {
	for _, info := range listed {
		switch holdings, indexes, err := holdingsAndIndexes(r.router.Collection(string(info.Namespace))); {
		case err == nil:
			all = append(all, measurement{info.Namespace, holdings, indexes})
		case !errors.Is(err, mongoerr.NamespaceNotFound):
			return nil, err
		}
	}
	return all, nil
}

func collStats(r *request) action {
	col, scale := r.collection(), r.scale()
	return func() (object, error) {
		holdings, indexes, err := holdingsAndIndexes(col)
		var shards object
		chunks := 0
		for _, h := range holdings {
			shards, chunks = shards.object(string(h.Name), storageStats(indexes, scale, h)), chunks+h.Chunks
		}
		return storageStats(indexes, scale, holdings...).text("ns", col.FullName()).
			flag("sharded", chunks > 0).count("nchunks", max(chunks, 1)).object("shards", shards), err
	}
}

func (r *request) collStatsStage(ns string, options bson.Raw) source {
	var scale int64 // zero unless storageStats is asked for
	var counts bool
	r.within("$collStats", options, func(f *fields) {
		f.within("storageStats", f.document("storageStats"), func(f *fields) { scale = f.scale() })
		f.within("count", f.document("count"), func(*fields) { counts = true })
	})
	return func() (docs []bson.Raw, err error) {
		holdings, indexes, err := holdingsAndIndexes(r.router.Collection(ns))
		for _, h := range holdings {
			o := object{}.text("ns", ns).text("shard", string(h.Name)).text("host", shardHost(h.Name)).date("localTime", r.cluster.Now())
			if scale > 0 {
				o = o.object("storageStats", storageStats(indexes, scale, h))
			}
			if counts {
				o = o.number("count", stored(h).Documents)
			}
			docs = append(docs, o.raw())
		}
		return docs, err
	}
}

func (r *request) shardedDataDistribution() (docs []bson.Raw, err error) {
	all, err := r.measure(r.shardedCollections())
	for _, col := range all {
		var shards []object
		for _, h := range col.holdings {
			shards = append(shards, object{}.text("shardName", string(h.Name)).number("numOrphanedDocs", h.Orphans.Documents).
				number("numOwnedDocuments", h.Documents).number("ownedSizeBytes", h.Bytes).number("orphanedSizeBytes", h.Orphans.Bytes))
		}
		docs = append(docs, object{}.text("ns", string(col.ns)).objects("shards", shards).raw())
	}
	return docs, err
}

func dbStats(r *request) action {
	scale := r.scale()
	r.refuseIfSet("freeStorage")
	return func() (object, error) {
		elsewhere := func(info cluster.CollectionInfo) bool { return info.Namespace.Database() != r.database }
		all, err := r.measure(slices.DeleteFunc(r.cluster.Collections(), elsewhere))
		if err != nil {
			return nil, err
		}
		var size chunk.Size
		var indexCount int
		for _, col := range all {
			size, indexCount = size.Add(stored(col.holdings...)), indexCount+len(col.indexes)
		}
		return object{}.text("db", r.database).count("collections", len(all)).count("views", 0).number("objects", size.Documents).
			number("avgObjSize", size.Bytes/max(size.Documents, 1)).number("dataSize", size.Bytes/scale).number("storageSize", size.Bytes/scale).
			count("indexes", indexCount).count("indexSize", 0).number("totalSize", size.Bytes/scale).number("scaleFactor", scale), nil
	}
}

func dataSize(r *request) action {
	col, bounds := r.router.Collection(r.subject()), cluster.Bounds{Min: r.optional("min"), Max: r.optional("max")}
	var key shardkey.Pattern
	if r.has("keyPattern") {
		key = r.key("keyPattern")
	}
	r.ignore("estimate") // the exact figure is as cheap
	if (bounds.Min == nil) != (bounds.Max == nil) {
		r.failf(mongoerr.BadValue, "dataSize takes both of min and max, or neither")
	}
	measure := func() (chunk.Size, error) {
		if bounds.Min == nil {
			holdings, err := col.Holdings()
			return stored(holdings...), err
		}
		if !key.IsZero() && !key.Equal(col.Key()) {
			return chunk.Size{}, mongoerr.Unsupported("dataSize over %s, which is not the shard key,", key)
		}
		return col.DataSize(bounds)
	}
	return func() (object, error) {
		size, err := measure()
		return object{}.number("size", size.Bytes).number("numObjects", size.Documents).count("millis", 0), err
	}
}
