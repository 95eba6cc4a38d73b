package deployment

import (
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// AddShard adds an empty shard, unless it is there already. Without a name, it takes the next that is free.
func (d *Deployment) AddShard(name ...chunk.ShardID) (id chunk.ShardID, err error) {
	if len(name) == 0 {
		id = d.Config.NextShardName()
	} else {
		id = name[0]
	}
	added, err := d.Config.AddShard(id)
	if err != nil {
		return "", err
	}
	if added {
		d.Shards.Add(id)
	}
	return id, nil
}

// A DrainState is how far the removal of a shard has come, in removeShard's word.
type DrainState string

// The states of a drain, in order.
const (
	DrainStarted   DrainState = "started"
	DrainOngoing   DrainState = "ongoing"
	DrainCompleted DrainState = "completed"
)

// RemoveShard starts to drain a shard, and tells what is left on it. The call that finds it empty removes it.
func (d *Deployment) RemoveShard(id chunk.ShardID) (DrainState, configserver.Remaining, error) {
	record, err := d.Config.Shard(id)
	if err != nil {
		return "", configserver.Remaining{}, err
	}
	left := d.Config.RemainingOn(id)
	if !record.Draining {
		return DrainStarted, left, d.Config.StartDrain(record)
	}
	if left.Chunks+len(left.Databases)+len(left.Collections) > 0 {
		return DrainOngoing, left, nil
	}
	d.Scheduler.CountIdleRounds()
	if m := d.Migrations.Of(id); m != nil {
		d.Migrations.Abort(m, mongoerr.New(mongoerr.ShardNotFound, "%s was removed", id))
	}
	d.Shards.Remove(id)
	d.Config.RemoveShard(id)
	d.Transactions.PrimariesChanged()
	return DrainCompleted, left, nil
}
