package deployment

import (
	"errors"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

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
