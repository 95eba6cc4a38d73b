package deployment

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/definition"
	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/shard"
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

// latencyStats counts a part's operations, which take no time.
func (d *Deployment) latencyStats(activity shard.Activity, histograms bool) (stats rawbson.Object) {
	for i, kind := range []string{"reads", "writes", "commands", "transactions"} {
		var o rawbson.Object
		if histograms {
			o = o.Objects("histogram", nil)
		}
		o = o.Long("latency", 0).Long("ops", []int64{activity.Reads, activity.Inserts + activity.Writes, 0, 0}[i])
		if !d.Release.OldForms {
			o = o.Long("queryableEncryptionLatencyMicros", 0)
		}
		stats = stats.Object(kind, o)
	}
	return stats
}

// DataSize measures the documents in a range of the shard key, without orphans.
func (d *Deployment) DataSize(col *configserver.Collection, r chunk.Range) (size chunk.Size, err error) {
	if r.IsEmpty() {
		return size, nil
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

// StageDocuments returns the documents of a first stage that tells about the cluster. A pipeline
// on a whole database has a namespace with no collection.
func (d *Deployment) StageDocuments(name string, spec bson.RawValue, ns chunk.Namespace) ([]bson.Raw, error) {
	if err := d.Release.CheckStage(name); err != nil {
		return nil, err
	}
	if name == "$indexStats" {
		return d.indexStats(ns, spec)
	}
	if name != "$collStats" && name != "$shardedDataDistribution" {
		return nil, mongoerr.Unsupported("the pipeline stage %s", name)
	}
	options, isDocument := spec.DocumentOK()
	switch onCollection := ns.Collection() != ""; {
	case !isDocument:
		return nil, mongoerr.New(mongoerr.FailedToParse, "%s takes a document", name)
	case onCollection != (name == "$collStats"):
		return nil, mongoerr.New(mongoerr.InvalidNamespace, "$collStats runs on a collection, and $shardedDataDistribution on a database")
	case onCollection:
		return d.collStats(ns, options)
	}
	if err := fields.Read(name, options, func(*fields.Reader) {}); err != nil {
		return nil, err
	}
	return d.shardedDataDistribution()
}

func (d *Deployment) collStats(ns chunk.Namespace, options bson.Raw) (docs []bson.Raw, err error) {
	var scale int64 // zero unless storageStats is asked for
	var counts, latencies, histograms bool
	err = fields.Read("$collStats", options, func(f *fields.Reader) {
		f.Within("storageStats", f.Document("storageStats"), func(f *fields.Reader) { scale = int64(max(f.Size("scale"), 1)) })
		f.Within("count", f.Document("count"), func(*fields.Reader) { counts = true })
		f.Within("latencyStats", f.Document("latencyStats"), func(f *fields.Reader) { latencies, histograms = true, f.Flag("histograms") })
	})
	if err != nil {
		return nil, err
	}
	holdings, err := d.Holdings(ns)
	for _, h := range holdings {
		o := rawbson.Object{}.Text("ns", string(ns)).Text("shard", string(h.Shard)).
			Text("host", configserver.ShardHost(h.Shard)).Date("localTime", d.DocumentTime())
		if latencies {
			o = o.Object("latencyStats", d.latencyStats(d.Shards.On(h.Shard, ns).Activity, histograms))
		}
		if scale > 0 {
			o = o.Object("storageStats", d.StorageStats(scale, h))
		}
		if counts {
			o = o.Number("count", Stored(h).Documents)
		}
		docs = append(docs, o.Raw())
	}
	return docs, err
}

func (d *Deployment) shardedDataDistribution() (docs []bson.Raw, err error) {
	for _, col := range d.Config.Collections() {
		if !col.IsSharded() {
			continue
		}
		holdings, err := d.Holdings(col.Namespace)
		if err != nil {
			return nil, err
		}
		var shards []rawbson.Object
		for _, h := range holdings {
			shards = append(shards, rawbson.Object{}.
				Text("shardName", string(h.Shard)).
				Number("numOrphanedDocs", h.Orphans.Documents).
				Number("numOwnedDocuments", h.Owned.Documents).
				Number("ownedSizeBytes", h.Owned.Bytes).
				Number("orphanedSizeBytes", h.Orphans.Bytes))
		}
		docs = append(docs, rawbson.Object{}.Text("ns", string(col.Namespace)).Objects("shards", shards).Raw())
	}
	return docs, nil
}
