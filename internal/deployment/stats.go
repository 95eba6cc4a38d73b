package deployment

import (
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/definition"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/store"
)

// A Holding is what one shard has of a collection.
type Holding struct {
	Shard          chunk.ShardID
	Owned, Orphans chunk.Size
	Chunks         int
	Indexes        []store.IndexSpec
	Cap            definition.Cap
}

// Holdings asks the shards that own some of a collection, or have orphans of it, for their sizes.
func (d *Deployment) Holdings(ns chunk.Namespace) ([]Holding, error) {
	col, err := d.Config.Existing(ns)
	if err != nil {
		return nil, err
	}
	if err := d.Config.Readable(); err != nil {
		return nil, err
	}
	if err := d.OwnersWritable(col); err != nil {
		return nil, err
	}
	var holdings []Holding
	for _, part := range d.Shards.Holders(ns) {
		h := Holding{Shard: part.Shard(), Owned: part.Owned(), Orphans: part.Orphans(), Indexes: part.Data().Indexes()}
		h.Cap = col.Options.Cap
		if col.IsSharded() {
			h.Chunks = col.Table.CountOn(h.Shard)
		}
		if !col.IsSharded() || h.Chunks > 0 || h.Orphans.Documents > 0 {
			holdings = append(holdings, h)
		}
	}
	return holdings, nil
}

// Stored adds up holdings with their orphans, as MongoDB's storage statistics do.
func Stored(holdings ...Holding) (size chunk.Size) {
	for _, h := range holdings {
		size = size.Add(h.Owned).Add(h.Orphans)
	}
	return size
}

// StorageStats describes one shard's holding as collStats does. There is no compression, and indexes have no size.
func (d *Deployment) StorageStats(scale int64, h Holding) rawbson.Object {
	size := Stored(h)
	o := rawbson.Object{}.Number("size", size.Bytes/scale).Number("count", size.Documents)
	if size.Documents > 0 {
		o = o.Number("avgObjSize", size.Bytes/size.Documents)
	}
	if !d.Release.OldForms {
		o = o.Number("numOrphanDocs", h.Orphans.Documents)
	}
	o = o.Number("storageSize", size.Bytes/scale)
	if len(h.Indexes) > 0 { // or else the collection does not exist
		o = append(o, h.Cap.Stats(scale)...).Count("freeStorageSize", 0).Texts("indexBuilds", nil)
	}
	return o.Count("nindexes", len(h.Indexes)).Count("totalIndexSize", 0).Object("indexSizes", IndexSizes(h)).
		Number("totalSize", size.Bytes/scale).Number("scaleFactor", scale)
}

// IndexSizes gives each index of a holding the size 0.
func IndexSizes(h Holding) (sizes rawbson.Object) {
	for _, index := range h.Indexes {
		sizes = sizes.Count(index.Name, 0)
	}
	return sizes
}

// DataSize measures the documents in a range of the shard key, without orphans.
func (d *Deployment) DataSize(ns chunk.Namespace, bounds configserver.Bounds) (size chunk.Size, err error) {
	col, err := d.Config.Sharded(ns)
	if err != nil {
		return size, err
	}
	r, err := bounds.Range(col.Key())
	if err != nil {
		return size, err
	}
	for ch := range col.Table.Overlapping(r) {
		if err := d.Shards.Writable(ch.Shard); err != nil {
			return chunk.Size{}, err
		}
		if ch.Min.Compare(r.Min) < 0 {
			ch.Min = r.Min
		}
		if ch.Max.Compare(r.Max) > 0 {
			ch.Max = r.Max
		}
		size = size.Add(d.Shards.On(ch.Shard, col.Namespace).Data().SizeOf(ch.Range))
	}
	return size, nil
}
