package deployment

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/oplog"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/shardkey"
)

// Overwrite makes some valid documents, each with its _id first, all that an unsharded collection holds, and returns
// its shard. The collection keeps its indexes, or is created. If a document is refused, nothing has changed.
func (d *Deployment) Overwrite(ns chunk.Namespace, docs []bson.Raw) (chunk.ShardID, error) {
	dr, err := d.draft(ns)
	if err != nil {
		return "", err
	}
	home := dr.home.Shard()
	if dr.record != nil && dr.record.IsSharded() {
		return "", mongoerr.New(mongoerr.IllegalOperation, "%s was sharded while it was being replaced", ns)
	}
	if dr.options.Cap.IsSet() {
		const codeCapped mongoerr.Code = 17152
		return "", mongoerr.New(codeCapped, "$out cannot replace %s, which is capped", ns)
	}
	if err := d.Shards.Writable(home); err != nil {
		return "", err
	}
	if err := d.checkUnused(ns); err != nil {
		return "", err
	}
	filled := d.Shards.NewCollection(home, ns)
	if err := filled.CreateIndexes(dr.home.Data().Indexes(), shardkey.Pattern{}); err != nil {
		return "", err
	}
	for _, doc := range docs {
		if err := filled.InsertUnlogged(doc, nil); err != nil {
			return "", err
		}
	}
	// MongoDB fills another collection and renames it. So a change stream sees no inserts here, and it ends.
	renamed := shard.SubjectOf(d.commit(ns, dr))
	renamed.Namespace = chunk.Namespace(ns.Database() + ".tmp.agg_out")
	renamed.RenamedTo = ns
	d.LogChange(oplog.Rename, renamed, nil)
	d.Shards.Replace(filled)
	return home, nil
}
