package deployment

import (
	"cmp"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/migration"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/oplog"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/shardkey"
)

// Refine adds fields to the end of a collection's key.
func (d *Deployment) Refine(col *configserver.Collection, key shardkey.Pattern) error {
	old := col.Key()
	if key.Equal(old) {
		return nil
	}
	if !key.HasPrefix(old) {
		return invalid("a refined key must begin with the present one, and %s does not begin with %s", key, old)
	}
	for _, part := range d.owners(col) {
		indexed, err := part.CheckKey(key, col.Unique)
		if err != nil {
			return err
		}
		if !indexed {
			return errNeedsIndex(col.Namespace, key)
		}
		if _, err := part.Documents(); err != nil && !d.hasSizesOnly(col) {
			return err
		}
	}
	if err := d.checkExclusive(col); err != nil {
		return err
	}
	d.Migrations.AbortAll(col.Namespace, mongoerr.ConflictingOperationInProgress, "the shard key was refined")
	if d.hasSizesOnly(col) {
		d.refineSizes(col, key)
	}
	holders := d.Shards.Holders(col.Namespace)
	for i, part := range holders {
		if err := part.SetShardKey(key); err != nil {
			for _, changed := range holders[:i] {
				_ = changed.SetShardKey(old) // its documents had that key a moment ago
			}
			return err
		}
	}
	for _, part := range holders {
		part.RefineOrphans(key)
	}
	d.Config.Refine(col, key)
	d.LogChange(oplog.RefineShardKey, shard.SubjectOf(col), describeKeyChange(old, key))
	d.Shards.Refresh(col.Namespace)
	return nil
}

// A ZoneRange is a zone's bounds as a command gives them.
type ZoneRange struct {
	Zone string
	configserver.Bounds
}

// ReshardOptions apply to Reshard.
type ReshardOptions struct {
	InitialChunks int
	Zones         []ZoneRange // nil if none were given
	Force         bool
	// Sample tells how the key divides a collection that has sizes and no documents.
	Sample []bson.Raw
}

// Reshard rewrites a collection under another key, and advances the clock by as long as that takes.
// It returns nil if there was nothing to do.
func (d *Deployment) Reshard(ns chunk.Namespace, key shardkey.Pattern, o ReshardOptions) (*migration.Resharding, error) {
	col := d.Config.Collection(ns)
	switch {
	case col == nil || !col.IsSharded():
		return nil, mongoerr.New(d.Release.NotShardedCode, "%q is not a sharded collection; shard it first", ns)
	case key.IsZero():
		return nil, mongoerr.New(mongoerr.BadValue, "the new shard key is empty")
	case key.Equal(col.Key()) && !o.Force:
		return nil, nil
	}
	if err := d.checkUnused(ns); err != nil {
		return nil, err
	}
	target, err := d.reshardTarget(col, key, o)
	if err != nil {
		return nil, err
	}
	resharding, err := d.Migrations.Reshard(col, target)
	if err != nil {
		return nil, err
	}
	d.Migrations.AbortAll(ns, mongoerr.ConflictingOperationInProgress, "the collection is being resharded")
	defer d.suspendExpiry(ns)()
	d.Scheduler.PauseFor(ns, resharding.Took)
	if err := d.Shards.Outage(); err != nil {
		return nil, err
	}
	d.LogChange(oplog.ReshardCollection, shard.SubjectOf(col), describeKeyChange(col.Key(), key))
	d.Migrations.CommitResharding(resharding)
	return resharding, nil
}

func (d *Deployment) reshardTarget(col *configserver.Collection, key shardkey.Pattern, o ReshardOptions) (target migration.Target, err error) {
	if err := d.checkInitialChunks(o.InitialChunks); err != nil {
		return target, err
	}
	if err := d.Shards.Outage(); err != nil {
		return target, err
	}
	target = migration.Target{Key: key, Chunks: cmp.Or(o.InitialChunks, d.Release.ReshardChunks, col.Table.Len())}
	if target.Zones, err = d.reshardZones(col.Namespace, key, o.Zones); err != nil {
		return target, err
	}
	if target.Model, err = d.modelUnder(col, key, o.Sample); err != nil {
		return target, err
	}
	target.Indexes, err = d.reshardIndexes(col, key)
	return target, err
}

// reshardIndexes returns the collection's indexes, with one on the new key if none supports it.
func (d *Deployment) reshardIndexes(col *configserver.Collection, key shardkey.Pattern) ([]store.IndexSpec, error) {
	first := d.Shards.On(col.FirstOwner(), col.Namespace)
	indexed, err := first.CheckKey(key, false)
	if err != nil || indexed {
		return first.Data().Indexes(), err
	}
	trial := d.Shards.NewCollection(first.Shard(), col.Namespace)
	if err := trial.CreateIndexes(first.Data().Indexes(), shardkey.Pattern{}); err != nil {
		return nil, err
	}
	err = createKeyIndex(trial, key, false)
	return trial.Data().Indexes(), err
}

func (d *Deployment) reshardZones(ns chunk.Namespace, key shardkey.Pattern, ranges []ZoneRange) (*chunk.Zones, error) {
	if ranges == nil && d.Config.Zones(ns).Len() > 0 {
		return nil, mongoerr.New(mongoerr.BadValue, "%s has zone ranges, so resharding needs ranges under the new key, or an empty list", ns)
	}
	zones := &chunk.Zones{}
	for _, given := range ranges {
		r, err := given.ZoneRange(key)
		if err != nil {
			return nil, err
		}
		if err := d.Config.CheckZone(given.Zone); err != nil {
			return nil, err
		}
		if err := zones.Add(chunk.Zone{Range: r, Name: given.Zone}); err != nil {
			return nil, err
		}
	}
	return zones, nil
}

func describeKeyChange(old, key shardkey.Pattern) rawbson.Object {
	return rawbson.Object{}.Document("shardKey", key.Document()).Document("oldShardKey", old.Document())
}
