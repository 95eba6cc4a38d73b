package deployment

import (
	"errors"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/shard"
)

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

// indexStats gives a document for each index on each shard that owns some of a collection.
func (d *Deployment) indexStats(ns chunk.Namespace, spec bson.RawValue) (docs []bson.Raw, err error) {
	const codeNotEmpty mongoerr.Code = 28803
	if options, ok := spec.DocumentOK(); !ok || len(rawbson.Body(options)) > 0 {
		return nil, mongoerr.New(codeNotEmpty, "$indexStats takes an empty document")
	}
	if ns.Collection() == "" {
		return nil, mongoerr.New(mongoerr.InvalidNamespace, "$indexStats runs on a collection")
	}
	col, err := d.Config.Existing(ns)
	if errors.Is(err, mongoerr.NamespaceNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, id := range col.Owners() {
		if err := d.Shards.Writable(id); err != nil {
			return nil, err
		}
		part := d.Shards.On(id, ns)
		for _, index := range part.Data().Indexes() {
			var uses int64
			if stored := part.Store(); stored != nil {
				uses = stored.IndexUses(index.Name)
			}
			docs = append(docs, rawbson.Object{}.Text("name", index.Name).Document("key", index.Key).
				Text("host", configserver.ShardHost(id)).
				Object("accesses", rawbson.Object{}.Long("ops", uses).Date("since", d.options.Start)).
				Text("shard", string(id)).Document("spec", index.Document()).Raw())
		}
	}
	return docs, nil
}
