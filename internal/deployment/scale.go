package deployment

import (
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/sample"
	"github.com/shardarium/shardarium/internal/shard"
)

// sampled is a sample as the model of a collection.
type sampled struct{ *sample.Model }

func (s sampled) Fork() shard.Model { return sampled{s.Clone()} }

// Sample returns the sample that a collection stands for, or nil.
func (d *Deployment) Sample(ns chunk.Namespace) *sample.Model {
	model, _ := d.Shards.Model(ns).(sampled)
	return model.Model
}

// StandFor makes an empty sharded collection stand for a sample. It had filled bytes when it was sharded.
func (d *Deployment) StandFor(col *configserver.Collection, model *sample.Model, filled int64) error {
	if err := d.Shards.UseModel(col.Namespace, sampled{model}); err != nil || filled <= 0 {
		return err
	}
	key := col.Key()
	home, err := d.Shards.Prepare(d.primaryOf(col.Namespace.Database()), d.Shards.On(col.FirstOwner(), col.Namespace), key, true)
	if err != nil {
		return err
	}
	table, err := tableOn(home.Shard(), key, nil)
	if err != nil {
		return err
	}
	ignore := func(chunk.Chunk, chunk.Size) {}
	model.Arrive(filled, table, nil, ignore)
	model.Expire(table, ignore)
	home.Resize(model.Held())
	if table, err = d.tableOfFilled(home, key, d.Config.ChunkSize(col)); err != nil {
		return err
	}
	d.Config.ShardCollection(col, table, col.Unique)
	d.Shards.Refresh(col.Namespace)
	return nil
}

// Grow inserts about so many more bytes of what a collection stands for, and returns what is still to come.
func (d *Deployment) Grow(ns chunk.Namespace, bytes int64) (remaining chunk.Size, err error) {
	col, err := d.Config.Sharded(ns)
	if err != nil {
		return remaining, err
	}
	model := d.Sample(ns)
	if model == nil {
		return remaining, mongoerr.New(mongoerr.IllegalOperation, "%s stands for no sample; call StandFor first", ns)
	}
	if err := d.OwnersWritable(col); err != nil {
		return remaining, err
	}
	autoSplits := d.Config.Settings().AutoSplit
	var room func(chunk.Chunk) int64
	if autoSplits {
		room = func(ch chunk.Chunk) int64 { return d.Scheduler.UntilSplitCheck(col, ch) }
	}
	model.Arrive(bytes, col.Table, room, func(ch chunk.Chunk, size chunk.Size) {
		part := d.Shards.On(ch.Shard, ns)
		part.Resize(size)
		part.Activity.Inserts += size.Documents
		if autoSplits {
			d.Scheduler.ChunkGrew(col, ch, size.Bytes)
		}
	})
	model.Expire(col.Table, func(ch chunk.Chunk, size chunk.Size) {
		d.Shards.On(ch.Shard, ns).Resize(chunk.Size{}.Sub(size))
	})
	if d.Scheduler.WeighsBytes() { // or else only a split matters, and the scheduler sees that itself
		d.Scheduler.Changed(ns)
	}
	return model.Total().Sub(model.Arrived()), nil
}
