package deployment

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/sample"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/shard/sizes"
	"github.com/shardarium/shardarium/shardkey"
)

// sizesOnly is the model of a collection that was restored from a real cluster's sizes. It never changes.
type sizesOnly struct{ *sizes.Model }

func (s sizesOnly) Fork() shard.Model { return s }

func (d *Deployment) hasSizesOnly(col *configserver.Collection) bool {
	_, is := d.Shards.Model(col.Namespace).(sizesOnly)
	return is
}

// RestoreTopology gives a new deployment another cluster's shards and databases.
func (d *Deployment) RestoreTopology(shards []configserver.Shard, databases []configserver.Database) {
	for _, numbered := range d.Config.Shards() {
		d.Shards.Remove(numbered.Name)
	}
	d.Config.RestoreTopology(shards, databases)
	for _, s := range shards {
		d.Shards.Add(s.Name)
	}
}

// A RestoredCollection is one of another cluster's.
type RestoredCollection struct {
	Record configserver.Collection
	Zones  *chunk.Zones
	// Model has its sizes, and Owned each owner's part of them. Without a model it is an ordinary collection, and empty.
	Model *sizes.Model
	Owned map[chunk.ShardID]chunk.Size
}

// RestoreCollection adds a collection whose shards RestoreTopology has added. Its indexes are on _id and on its key.
func (d *Deployment) RestoreCollection(r RestoredCollection) error {
	col := d.Config.RestoreCollection(r.Record, r.Zones)
	first := d.Shards.NewCollection(col.FirstOwner(), col.Namespace)
	if col.IsSharded() {
		indexed, err := first.CheckKey(col.Key(), col.Unique)
		if err == nil && !indexed {
			err = createKeyIndex(first, col.Key(), col.Unique)
		}
		if err != nil {
			return err
		}
	}
	defer d.Scheduler.Changed(col.Namespace)
	if r.Model != nil {
		d.Shards.InstallModel(col.Namespace, sizesOnly{r.Model}, slices.Clip(first.Data().Indexes()), r.Owned)
		return nil
	}
	d.Shards.Install(first)
	if !col.IsSharded() {
		return nil
	}
	for _, id := range col.Owners() {
		if _, err := d.Shards.Prepare(id, first, col.Key(), true); err != nil {
			return err
		}
	}
	return nil
}

// modelUnder returns what a collection of sizes would be under another key, and nil for any other collection.
// Without a sample, every document is taken to have a key of its own.
func (d *Deployment) modelUnder(col *configserver.Collection, key shardkey.Pattern, docs []bson.Raw) (shard.Model, error) {
	if !d.hasSizesOnly(col) {
		return nil, nil
	}
	total := d.Shards.Owned(col.Namespace)
	if len(docs) == 0 || total.Documents == 0 {
		return sizesOnly{sizes.Uniform(key, total)}, nil
	}
	var sampledBytes int64
	for _, doc := range docs {
		sampledBytes += int64(len(doc))
	}
	if sampledBytes > 2*total.Bytes {
		return nil, invalid("the sample holds %d bytes, and all of %s only %d; is it of another collection?", sampledBytes, col.Namespace, total.Bytes)
	}
	model, err := sample.New(key, docs, total.Bytes, sample.Options{DrawnFrom: total.Documents})
	if err != nil {
		return nil, err
	}
	table, err := tableOn(col.FirstOwner(), key, nil)
	if err != nil {
		return nil, err
	}
	model.Arrive(model.Total().Bytes, table, nil, func(chunk.Chunk, chunk.Size) {})
	return sampled{model}, nil
}

// refineSizes gives a collection of sizes a model under a longer key, whose new fields are taken to divide every chunk.
// Its orphans go at once.
func (d *Deployment) refineSizes(col *configserver.Collection, key shardkey.Pattern) {
	model, owned := d.Shards.Model(col.Namespace), map[chunk.ShardID]chunk.Size{}
	var pieces []sizes.Piece
	for ch := range col.Table.All() {
		size := model.SizeOf(ch.Range)
		pieces = append(pieces, sizes.Piece{Min: key.Extend(ch.Min), Size: size})
		owned[ch.Shard] = owned[ch.Shard].Add(size)
	}
	indexes := d.Shards.On(col.FirstOwner(), col.Namespace).Data().Indexes()
	d.Shards.InstallModel(col.Namespace, sizesOnly{sizes.New(key, pieces)}, indexes, owned)
}
