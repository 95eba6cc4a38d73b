package shard

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/definition"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/shardkey"
)

// MaxIndexes is MongoDB's limit for one collection.
const MaxIndexes = 64

// CreateIndexes builds those of the indexes that the shard lacks, or none if one is refused.
// Key is the shard key, or the zero Pattern.
func (c *Collection) CreateIndexes(specs []store.IndexSpec, key shardkey.Pattern) error {
	had := len(c.data.Indexes())
	for _, spec := range specs {
		if err := c.createIndex(spec, key); err != nil {
			for _, built := range c.data.Indexes()[had:] {
				c.data.DropIndex(built.Name)
			}
			return c.describeDuplicate(err)
		}
	}
	return nil
}

func (c *Collection) createIndex(spec store.IndexSpec, key shardkey.Pattern) error {
	indexes := c.data.Indexes()
	for _, index := range indexes {
		if exists, err := c.compareIndex(index, spec); exists || err != nil {
			return err
		}
	}
	isText := func(index store.IndexSpec) bool { return index.Kind() == store.TextIndex }
	if isText(spec) && slices.ContainsFunc(indexes, isText) {
		return mongoerr.New(mongoerr.CannotCreateIndex, "%s has a text index already, and can have only one", c.ns)
	}
	if len(indexes) == MaxIndexes {
		return mongoerr.New(mongoerr.CannotCreateIndex, "%s has reached the limit of %d indexes", c.ns, MaxIndexes)
	}
	if !key.IsZero() && !spec.UniqueAllows(key) {
		return mongoerr.UniqueIndex.New(mongoerr.CannotCreateIndex,
			"a shard sees only its own documents, so unique index %s must begin with the shard key %s and have no collation",
			spec.Name, key)
	}
	return c.data.CreateIndex(spec)
}

// compareIndex reports whether an index is the one that is wanted, and refuses one that stands in its way.
func (c *Collection) compareIndex(index, wanted store.IndexSpec) (exists bool, err error) {
	if !c.set.config.Release().HiddenConflicts {
		wanted.Hidden = index.Hidden
	}
	switch {
	case index.Equal(wanted):
		return true, nil
	case index.SameEntries(wanted):
		return false, mongoerr.New(mongoerr.IndexOptionsConflict,
			"%s has this index already, with another name or other options: %s", c.ns, rawbson.FormatDocument(index.Document()))
	case index.Name == wanted.Name:
		return false, mongoerr.New(mongoerr.IndexKeySpecsConflict,
			"%s has another index named %q; drop it or choose another name", c.ns, wanted.Name)
	}
	return false, nil
}

// An IndexChoice names an index by its Name or by its Key. The name "*" stands for all that can be dropped.
type IndexChoice struct {
	Name string
	Key  bson.Raw
}

// findIndex returns the position of the one index that a choice names.
func (c *Collection) findIndex(choice IndexChoice) (int, error) {
	indexes := c.data.Indexes()
	chosen := func(index store.IndexSpec) bool { return index.Name == choice.Name }
	name := choice.Name
	if choice.Key != nil {
		chosen = func(index store.IndexSpec) bool { return index.SameKey(choice.Key) }
		name = rawbson.FormatDocument(choice.Key)
	}
	i := slices.IndexFunc(indexes, chosen)
	switch {
	case i < 0:
		return 0, mongoerr.New(mongoerr.IndexNotFound, "%s has no index %s", c.ns, name)
	case slices.ContainsFunc(indexes[i+1:], chosen):
		return 0, mongoerr.New(mongoerr.AmbiguousIndexKeyPattern, "%s has several indexes on %s; give one's name", c.ns, name)
	}
	return i, nil
}

// DropIndex removes an index. Unless protected is the zero Pattern, one that supports that key must stay.
func (c *Collection) DropIndex(choice IndexChoice, protected shardkey.Pattern) error {
	indexes := c.data.Indexes()
	if choice.Name == "*" {
		for _, index := range indexes[1:] {
			if protected.IsZero() || !c.supports(index, protected) {
				c.data.DropIndex(index.Name)
			}
		}
		return nil
	}
	i, err := c.findIndex(choice)
	switch {
	case err != nil:
		return err
	case i == 0:
		return mongoerr.New(mongoerr.InvalidOptions, "the index on _id cannot be dropped")
	case c.isLastToSupport(i, protected):
		return mongoerr.NeedsUnsharded.New(mongoerr.CannotDropShardKeyIndex, "%s is the only index that supports the shard key; create another first", indexes[i].Name)
	}
	c.data.DropIndex(indexes[i].Name)
	return nil
}

// isLastToSupport reports whether the index at a position is the only one that supports
// a key, which may be the zero Pattern.
func (c *Collection) isLastToSupport(i int, key shardkey.Pattern) bool {
	indexes := c.data.Indexes()
	supports := func(index store.IndexSpec) bool { return !key.IsZero() && c.supports(index, key) }
	return supports(indexes[i]) && !slices.ContainsFunc(slices.Concat(indexes[:i], indexes[i+1:]), supports)
}

// supports reports whether an index can serve a shard key: it begins with the key,
// has an entry for every document, and has only one.
func (c *Collection) supports(index store.IndexSpec, key shardkey.Pattern) bool {
	visible := !index.Hidden || !c.set.config.Release().KeepsKeyIndex
	return visible && index.Supports(key) && !c.data.Multikey(index.Name)
}

// CheckKey refuses a shard key that one of the shard's indexes rules out, and reports whether one supports it.
func (c *Collection) CheckKey(key shardkey.Pattern, unique bool) (supported bool, err error) {
	enforced := false
	for i, index := range c.data.Indexes() {
		if !index.UniqueAllows(key) {
			return false, mongoerr.New(mongoerr.InvalidOptions,
				"unique index %s has a collation or does not begin with %s, so shards could not enforce it; "+
					"drop it or choose another key", index.Name, key)
		}
		if c.supports(index, key) {
			supported = true
			enforced = enforced || index.SameKey(key.Document()) && (index.Unique || i == 0)
		}
	}
	if supported && unique && !enforced {
		return false, mongoerr.New(mongoerr.InvalidOptions, "a unique key needs a unique index on exactly %s", key)
	}
	return supported, nil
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
