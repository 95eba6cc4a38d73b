package deployment

import (
	"cmp"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/shardkey"
)

// MoveCollection carries an unsharded collection to a shard, where it stays when its database moves.
// It advances the clock by as long as that takes.
func (d *Deployment) MoveCollection(ns chunk.Namespace, to chunk.ShardID) error {
	if err := d.Release.CheckCommand("moveCollection"); err != nil {
		return err
	}
	col, err := d.Config.Existing(ns)
	switch {
	case err != nil:
		return err
	case col.IsSharded():
		return mongoerr.New(mongoerr.NamespaceNotFound, "%s is sharded; move its ranges, or unshard it", ns)
	case col.Tracked && col.Home == to:
		return nil
	}
	if err := d.waitForRewrite(col, to); err != nil {
		return err
	}
	part := d.Shards.On(col.Home, ns)
	d.Shards.Transfer(part, to)
	d.Config.Place(col, to, part.Held())
	return nil
}

// UnshardCollection gathers a sharded collection on a shard, or on the emptiest if none is named.
// It advances the clock by as long as that takes.
func (d *Deployment) UnshardCollection(ns chunk.Namespace, to chunk.ShardID) error {
	if err := d.Release.CheckCommand("unshardCollection"); err != nil {
		return err
	}
	col := d.Config.Collection(ns)
	switch {
	case col == nil || col.FollowsDatabase():
		return mongoerr.New(mongoerr.NamespaceNotFound, "%q is not a sharded collection", ns)
	case !col.IsSharded():
		return nil
	case configserver.IsReserved(ns):
		return mongoerr.New(mongoerr.IllegalOperation, "%s is MongoDB's own, and stays sharded", ns)
	}
	to = cmp.Or(to, d.emptiestShard())
	if err := d.waitForRewrite(col, to); err != nil {
		return err
	}
	whole, err := d.gather(col, to)
	if err != nil {
		return err
	}
	d.Shards.Gather(whole)
	if whole.Store() == nil {
		whole.Resize(d.Shards.Model(ns).SizeOf(chunk.Range{Min: col.Key().Min(), Max: col.Key().Max()}))
	}
	d.Config.Place(col, to, whole.Held())
	return nil
}

// waitForRewrite lets the time pass in which a shard copies all of a collection.
func (d *Deployment) waitForRewrite(col *configserver.Collection, to chunk.ShardID) error {
	if err := d.checkUnused(col.Namespace); err != nil {
		return err
	}
	if err := d.Config.CheckRecipient(to); err != nil {
		return err
	}
	if err := d.Shards.Writable(append(col.Owners(), to)...); err != nil {
		return err
	}
	d.Migrations.AbortAll(col.Namespace, mongoerr.ConflictingOperationInProgress, "the collection is being moved to one shard")
	d.Scheduler.PauseFor(col.Namespace, d.Migrations.RewriteTime(d.Shards.Owned(col.Namespace).Bytes))
	return d.Shards.Writable(append(col.Owners(), to)...)
}

// gather copies the indexes and any documents of a sharded collection into one part, which is on no shard yet.
func (d *Deployment) gather(col *configserver.Collection, to chunk.ShardID) (*shard.Collection, error) {
	whole := d.Shards.NewCollection(to, col.Namespace)
	indexes := d.Shards.On(col.FirstOwner(), col.Namespace).Data().Indexes()
	if err := whole.CreateIndexes(indexes, shardkey.Pattern{}); err != nil || whole.Store() == nil {
		return whole, err
	}
	for ch := range col.Table.All() {
		for _, doc := range d.Shards.On(ch.Shard, col.Namespace).Store().InRange(ch.Range) {
			if _, err := whole.Store().Insert(doc, nil); err != nil {
				return nil, err // as when two shards hold the same _id
			}
		}
	}
	return whole, nil
}
