package deployment

import (
	"slices"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/definition"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/shardkey"
)

// An IndexChange is what one shard made of a command to create or drop indexes.
type IndexChange struct {
	Shard chunk.ShardID
	// Before and After count its indexes.
	Before, After int
	Err           error
}

// IndexChanges holds an entry for each shard that owns some of the collection. Each acts alone,
// so a unique index that fails on one stays, and is enforced, on the others.
type IndexChanges struct {
	Shards []IndexChange
	// Created is set if the command made the collection.
	Created bool
	Sharded bool
}

// Err returns the first shard's refusal.
func (c IndexChanges) Err() error {
	for _, change := range c.Shards {
		if change.Err != nil {
			return change.Err
		}
	}
	return nil
}

// CreateIndexes builds indexes, and the collection if need be. An error means that no shard was asked.
func (d *Deployment) CreateIndexes(ns chunk.Namespace, specs []store.IndexSpec) (IndexChanges, error) {
	if err := d.createByRule(ns); err != nil {
		return IndexChanges{}, err
	}
	dr, err := d.draft(ns)
	if err != nil {
		return IndexChanges{}, err
	}
	if specs, err = d.completeIndexes(specs, dr.options); err != nil {
		return IndexChanges{}, err
	}
	defer d.watchExpiry(ns)
	if col := dr.record; col != nil {
		if d.checkUnused(ns) != nil && d.allHaveIndexes(col, specs) {
			return d.unchangedIndexes(col), nil // with nothing to build, it does not wait for transactions
		}
		return d.changeIndexes(col, func(part *shard.Collection) error { return part.CreateIndexes(specs, col.Key()) })
	}
	change := changeIndexesOn(dr.home, func(part *shard.Collection) error { return part.CreateIndexes(specs, shardkey.Pattern{}) })
	if change.Err == nil {
		d.logIndexes(d.commit(ns, dr), []store.IndexSpec{store.IDIndex}, dr.home.Data().Indexes())
	}
	return IndexChanges{Shards: []IndexChange{change}, Created: change.Err == nil}, nil
}

func hasIndexes(part *shard.Collection, specs []store.IndexSpec) bool {
	have := part.Data().Indexes()
	return !slices.ContainsFunc(specs, func(spec store.IndexSpec) bool { return !slices.ContainsFunc(have, spec.Equal) })
}

func (d *Deployment) allHaveIndexes(col *configserver.Collection, specs []store.IndexSpec) bool {
	return !slices.ContainsFunc(d.owners(col), func(part *shard.Collection) bool { return !hasIndexes(part, specs) })
}

func (d *Deployment) unchangedIndexes(col *configserver.Collection) IndexChanges {
	changes := IndexChanges{Sharded: col.IsSharded()}
	for _, part := range d.owners(col) {
		changes.Shards = append(changes.Shards, changeIndexesOn(part, func(*shard.Collection) error { return nil }))
	}
	return changes
}

// completeIndexes gives specs the collection's default collation, and refuses those that the release does not have.
func (d *Deployment) completeIndexes(
	specs []store.IndexSpec, o definition.Options,
) (complete []store.IndexSpec, err error) {
	for _, spec := range specs {
		if spec.Kind() == store.WildcardIndex && !d.Release.CompoundWildcards && !spec.IsOneAscendingField() {
			return nil, mongoerr.New(mongoerr.CannotCreateIndex,
				"on MongoDB %s, a wildcard index has one field, which ascends", d.Release.Name)
		}
		if spec.ExpireAfterSeconds != nil && o.Cap.IsSet() && d.Release.CappedRefusesTTL {
			return nil, mongoerr.New(mongoerr.CannotCreateIndex,
				"on MongoDB %s, a capped collection has no TTL index", d.Release.Name)
		}
		if spec, err = spec.InCollection(o.Collator); err != nil {
			return nil, err
		}
		complete = append(complete, spec)
	}
	return complete, nil
}

// DropIndexes removes indexes in turn. An error means that no shard was asked.
func (d *Deployment) DropIndexes(ns chunk.Namespace, choices ...shard.IndexChoice) (IndexChanges, error) {
	col, err := d.Config.Existing(ns)
	if err != nil {
		return IndexChanges{}, err
	}
	return d.changeIndexes(col, func(part *shard.Collection) error {
		for _, choice := range choices {
			if err := part.DropIndex(choice, d.protectedKey(col)); err != nil {
				return err
			}
		}
		return nil
	})
}

// protectedKey returns the shard key if its last index can be neither dropped nor
// hidden, and otherwise the zero Pattern.
func (d *Deployment) protectedKey(col *configserver.Collection) shardkey.Pattern {
	if d.Release.KeepsKeyIndex && col.IsSharded() && col.Key().HashedField() < 0 {
		return col.Key()
	}
	return shardkey.Pattern{}
}

func (d *Deployment) changeIndexes(col *configserver.Collection, alter func(*shard.Collection) error) (IndexChanges, error) {
	if err := d.checkExclusive(col); err != nil {
		return IndexChanges{}, err
	}
	listed := d.Shards.On(col.FirstOwner(), col.Namespace).Data()
	before := listed.Indexes()
	changes := IndexChanges{Sharded: col.IsSharded()}
	for _, part := range d.owners(col) {
		changes.Shards = append(changes.Shards, changeIndexesOn(part, alter))
	}
	d.logIndexes(col, before, listed.Indexes())
	if slices.ContainsFunc(changes.Shards, func(c IndexChange) bool { return c.Before != c.After }) {
		d.Migrations.AbortAll(col.Namespace, mongoerr.Interrupted, "the collection's indexes changed")
		d.Scheduler.Changed(col.Namespace) // a missing index may have held its migrations back
	}
	return changes, nil
}

func changeIndexesOn(part *shard.Collection, alter func(*shard.Collection) error) IndexChange {
	change := IndexChange{Shard: part.Shard(), Before: len(part.Data().Indexes())}
	change.Err = alter(part)
	change.After = len(part.Data().Indexes())
	return change
}

// Indexes lists those of the shard with the collection's lowest chunk, as listIndexes does.
func (d *Deployment) Indexes(ns chunk.Namespace) ([]store.IndexSpec, error) {
	if ns.Collection() == configserver.ViewsCollection && len(d.Config.ViewsOf(ns.Database())) > 0 {
		return []store.IndexSpec{store.IDIndex}, nil
	}
	col, err := d.Config.Existing(ns)
	if err != nil {
		return nil, err
	}
	return d.Shards.On(col.FirstOwner(), ns).Data().Indexes(), nil
}
