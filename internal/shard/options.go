package shard

import (
	"slices"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/definition"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/shardkey"
)

// Collate gives a part that NewCollection has just returned its default collation.
func (c *Collection) Collate(collator *collation.Collator) {
	if c.Store() != nil && collator != nil {
		c.data = stored{store.NewCollated(collator)}
	}
}

// Trim follows inserts into a capped collection, and deletes its oldest documents until
// it fits. The newest always stays.
func (c *Collection) Trim(limit definition.Cap) {
	for limit.IsSet() && c.Held().Documents > 1 {
		held := c.Held()
		if held.Bytes <= limit.Bytes && (limit.Documents == 0 || held.Documents <= limit.Documents) {
			return
		}
		_ = c.delete(c.Store().Oldest()) // no transaction writes to a capped collection, so none is in the way
	}
}

// PlanIndexChange returns an index as it is, and as collMod would leave it.
// Unless protected is the zero Pattern, one that supports that key must stay visible.
func (c *Collection) PlanIndexChange(
	change *definition.IndexChange, protected shardkey.Pattern,
) (before, after store.IndexSpec, err error) {
	i, err := c.findIndex(IndexChoice{Name: change.Name, Key: change.Key})
	if err != nil {
		return before, after, err
	}
	before = c.data.Indexes()[i]
	after = before
	if change.Hidden != nil {
		after.Hidden = *change.Hidden
	}
	if change.ExpireAfterSeconds != nil {
		after.ExpireAfterSeconds = change.ExpireAfterSeconds
	}
	switch {
	case before.ExpireAfterSeconds == nil && after.ExpireAfterSeconds != nil && !c.mayGainTTL(after):
		err = mongoerr.New(mongoerr.InvalidOptions, "the index %s cannot become a TTL index", before.Name)
	case after.Hidden && i == 0:
		err = mongoerr.New(mongoerr.BadValue, "the index on _id cannot be hidden")
	case after.Hidden && c.isLastToSupport(i, protected):
		err = mongoerr.NeedsUnsharded.New(mongoerr.InvalidOptions,
			"%s is the only index that supports the shard key, so it cannot be hidden", before.Name)
	}
	return before, after, err
}

func (c *Collection) mayGainTTL(index store.IndexSpec) bool {
	_, err := store.NewIndexSpec(index)
	return err == nil && c.set.config.Release().IndexesGainTTL
}

// Rename puts each shard's part of a collection under a name that is free. Open cursors end.
func (set *Set) Rename(from, to chunk.Namespace) {
	if model := set.models[from]; model != nil {
		set.models[to] = model
	}
	for _, c := range set.Holders(from) {
		c.PreservePlacement() // as for a drop
		set.uninstall(c)
		renamed := &Collection{
			Activity: c.Activity, set: set, shard: c.shard, ns: to, data: c.data,
			unowned: c.unowned, orphans: slices.Clone(c.orphans), generation: c.generation,
		}
		set.Replace(renamed)
		for _, o := range renamed.orphans {
			renamed.deleteAfter(max(o.due.Sub(set.clock.Now()), 0))
		}
	}
	set.Drop(from)
}
