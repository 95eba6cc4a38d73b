package deployment

import (
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/migration"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/shardkey"
)

// SplitAt cuts a chunk at a bound.
func (d *Deployment) SplitAt(col *configserver.Collection, middle any) error {
	key, err := configserver.Bound(col.Key(), middle)
	if err != nil {
		return err
	}
	if err := configserver.CheckCut(col.Key(), key); err != nil {
		return err
	}
	return d.Migrations.Split(col, col.Table.Find(key), []shardkey.Key{key}, configserver.ByHand)
}

// SplitAtMedian cuts a chunk at its median document. It is named as for [configserver.Collection.FindChunk].
func (d *Deployment) SplitAtMedian(col *configserver.Collection, which any) error {
	ch, err := col.FindChunk(which, configserver.SplitCodes)
	if err != nil {
		return err
	}
	if err := d.Shards.Writable(ch.Shard); err != nil {
		return err
	}
	part := d.Shards.On(ch.Shard, col.Namespace)
	median, ok := chunk.Median(part.Data(), ch.Range)
	switch {
	case part.Held().Documents == 0:
		return invalid("%s holds no document of %s to find a median among; split at a key", ch.Shard, col.Namespace)
	case part.Data().Count(ch.Range, 1) == 0:
		return mongoerr.New(mongoerr.OperationFailed, "%s is empty, so it has no median; split at a key", ch.Range)
	case !ok:
		return mongoerr.New(mongoerr.CannotSplit, "%s has no median to cut at, since one key value fills it", ch.Range)
	}
	return d.Migrations.Split(col, ch, []shardkey.Key{median}, configserver.ByHand)
}

// MergeChunks joins the chunks between two bounds.
func (d *Deployment) MergeChunks(col *configserver.Collection, bounds configserver.Bounds) error {
	r, err := bounds.Range(col.Key())
	if err != nil {
		return err
	}
	return d.Migrations.Merge(col, r, configserver.ByHand)
}

// MergeAllChunksOn merges each run of a shard's neighbouring chunks that have lain there for five minutes.
func (d *Deployment) MergeAllChunksOn(ns chunk.Namespace, id chunk.ShardID) error {
	if err := d.Release.CheckCommand("mergeAllChunksOnShard"); err != nil {
		return err
	}
	if _, err := d.Config.Shard(id); err != nil {
		return err
	}
	col := d.Config.Collection(ns)
	if col == nil || !col.IsSharded() {
		return mongoerr.New(mongoerr.ConflictingOperationInProgress, "%q is not a sharded collection, so it has no chunks to merge", ns)
	}
	if err := d.Shards.Writable(id); err != nil {
		return err
	}
	if settledBy := d.Clock.Now().Add(-migration.MergeGrace); !col.Created.After(settledBy) {
		d.Migrations.MergeRuns(col, id, settledBy, configserver.ByHand)
	}
	return nil
}
