package deployment

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/replicaset"
	"github.com/shardarium/shardarium/internal/shard"
)

// Placement asks the config server where a collection lives. With create, a missing one is made.
func (d *Deployment) Placement(ns chunk.Namespace, create bool) (configserver.Placement, error) {
	if err := d.Config.Readable(); err != nil {
		return configserver.Placement{}, err
	}
	if d.Config.Collection(ns) == nil && !create {
		return configserver.Placement{Home: d.primaryOf(ns.Database())}, configserver.CheckNamespace(ns)
	}
	col, err := d.create(ns)
	if err != nil {
		return configserver.Placement{}, err
	}
	return col.Placement(), nil
}

// Connect reaches one shard's part of a collection. It fails with [shard.ErrStale] if the shard is not at the version believed.
func (d *Deployment) Connect(id chunk.ShardID, ns chunk.Namespace, believed configserver.ShardVersion, need replicaset.Need) (*shard.Collection, error) {
	// With every config member down, even a router with a warm cache stops serving.
	if err := d.Config.Readable(); err != nil {
		return nil, err
	}
	return d.Shards.Connect(id, ns, believed, need)
}

// Wrote follows a statement that changed a part's documents. If those are the config database's, it may refuse them.
func (d *Deployment) Wrote(ns chunk.Namespace, part *shard.Collection) error {
	if part.Shard() != configserver.Name {
		d.Scheduler.Changed(ns)
		part.Reclaim()
		return nil
	}
	var docs []bson.Raw
	for _, doc := range part.Store().All() {
		docs = append(docs, doc)
	}
	d.Scheduler.CountIdleRounds()
	return d.Config.Edit(ns.Collection(), docs)
}
