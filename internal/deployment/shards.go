package deployment

import (
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// AddShard adds an empty shard, unless it is there already.
func (d *Deployment) AddShard(id chunk.ShardID) error {
	added, err := d.Config.AddShard(id)
	if added {
		d.Shards.Add(id)
	}
	return err
}

// RemoveShard takes a drained shard out of the cluster.
func (d *Deployment) RemoveShard(id chunk.ShardID) {
	d.Scheduler.CountIdleRounds()
	if m := d.Migrations.Of(id); m != nil {
		d.Migrations.Abort(m, mongoerr.New(mongoerr.ShardNotFound, "%s was removed", id))
	}
	d.Shards.Remove(id)
	d.Config.RemoveShard(id)
	d.Transactions.PrimariesChanged()
}
