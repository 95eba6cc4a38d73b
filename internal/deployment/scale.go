package deployment

import (
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/sample"
	"github.com/shardarium/shardarium/internal/shard"
)

// sampled is a sample as the model of a collection.
type sampled struct{ *sample.Model }

func (s sampled) Fork() shard.Model { return sampled{s.Clone()} }

// StandFor makes an empty sharded collection stand for one of totalBytes, of which docs is a valid sample in order
// of arrival. It had filled bytes when it was sharded, and Grow lets the rest arrive. The balancer, splits and zones
// work on it range by range, but it holds no documents. StandFor takes the lock.
func (d *Deployment) StandFor(
	ns chunk.Namespace, docs []bson.Raw, totalBytes int64, o sample.Options, filled int64,
) (model *sample.Model, err error) {
	size := chunk.Size{Documents: int64(len(docs))}
	for _, doc := range docs {
		size.Bytes += int64(len(doc))
	}
	err = d.ChangeMetadata(func() error {
		col, err := d.Config.Sharded(ns)
		if err != nil {
			return err
		}
		o.Movable = d.Release.MovableDocuments(size, d.Config.ChunkSize(col))
		if model, err = sample.New(col.Key(), docs, totalBytes, o); err != nil {
			return err
		}
		if err := d.Shards.UseModel(ns, sampled{model}); err != nil || filled <= 0 {
			return err
		}
		return d.fill(col, model, filled)
	})
	return model, err
}

// fill puts data on the primary shard, and lays out the chunks as sharding it then would have.
func (d *Deployment) fill(col *configserver.Collection, model *sample.Model, filled int64) error {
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
	d.Config.ShardCollection(col, table, col.Unique, home.Held())
	d.Shards.Refresh(col.Namespace)
	return nil
}

// Grow takes the lock, and inserts about so many more bytes of what a collection stands for.
// Like any insert it takes no time.
func (d *Deployment) Grow(ns chunk.Namespace, bytes int64) error {
	d.LockToChange()
	defer d.Unlock()
	col, err := d.Config.Sharded(ns)
	if err != nil {
		return err
	}
	model, ok := d.Shards.Model(ns).(sampled)
	if !ok {
		return mongoerr.New(mongoerr.IllegalOperation, "%s stands for no sample; call StandFor first", ns)
	}
	if err := d.checkExclusive(col); err != nil {
		return err
	}
	autoSplits, maySplit := d.Config.Settings().AutoSplit, false
	room := func(ch chunk.Chunk) int64 {
		maySplit = autoSplits && !model.HoldsOneValue(ch.Range)
		if !maySplit {
			return math.MaxInt64
		}
		return d.Scheduler.UntilSplitCheck(col, ch)
	}
	model.Arrive(bytes, col.Table, room, func(ch chunk.Chunk, size chunk.Size) {
		part := d.Shards.On(ch.Shard, ns)
		part.Resize(size)
		part.Activity.Inserts += size.Documents
		if maySplit {
			d.Scheduler.ChunkGrew(col, ch, size.Bytes)
		}
	})
	model.Expire(col.Table, func(ch chunk.Chunk, size chunk.Size) {
		d.Shards.On(ch.Shard, ns).Resize(chunk.Size{}.Sub(size))
	})
	if d.Scheduler.WeighsBytes() { // or else only a split matters, and the scheduler sees that itself
		d.Scheduler.Changed(ns)
	}
	return nil
}

// ReadTable takes the lock, and shows read the routing table of a collection that is sharded. read must not keep it.
// A clone would cost nothing at first, but the table's next changes would then have to copy most of it.
func (d *Deployment) ReadTable(ns chunk.Namespace, read func(*chunk.Table)) {
	d.LockToRead()
	defer d.Unlock()
	if col, err := d.Config.Sharded(ns); err == nil {
		read(col.Table)
	}
}
