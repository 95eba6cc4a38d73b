package shard

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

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
			return c.describe(err)
		}
	}
	return nil
}

func (c *Collection) createIndex(spec store.IndexSpec, key shardkey.Pattern) error {
	indexes := c.data.Indexes()
	for i, index := range indexes {
		renamed := spec
		renamed.Name = index.Name
		switch {
		case index.Equal(spec), i == 0 && index.Equal(renamed):
			return nil
		case index.Name == spec.Name:
			return mongoerr.New(mongoerr.IndexKeySpecsConflict, "%s has another index named %q; drop it or choose another name", c.ns, spec.Name)
		case index.Equal(renamed):
			return mongoerr.New(mongoerr.IndexOptionsConflict, "%s has this index already, under the name %q", c.ns, index.Name)
		}
	}
	if len(indexes) == MaxIndexes {
		return mongoerr.New(mongoerr.CannotCreateIndex, "%s has reached the limit of %d indexes", c.ns, MaxIndexes)
	}
	if !key.IsZero() && !spec.UniqueAllows(key) {
		return mongoerr.New(mongoerr.CannotCreateIndex,
			"a shard sees only its own documents, so unique index %s must begin with the shard key %s", spec.Name, key)
	}
	return c.data.CreateIndex(spec)
}

// An IndexChoice names an index by its Name or by its Key. The name "*" stands for all that can be dropped.
type IndexChoice struct {
	Name string
	Key  bson.Raw
}

// DropIndex removes an index. Unless protected is the zero Pattern, one that supports that key must stay.
func (c *Collection) DropIndex(choice IndexChoice, protected shardkey.Pattern) error {
	indexes := c.data.Indexes()
	needed := func(index store.IndexSpec) bool { return !protected.IsZero() && c.supports(index, protected) }
	if choice.Name == "*" {
		for _, index := range indexes[1:] {
			if !needed(index) {
				c.data.DropIndex(index.Name)
			}
		}
		return nil
	}
	i := slices.IndexFunc(indexes, func(index store.IndexSpec) bool {
		return choice.Key == nil && index.Name == choice.Name || choice.Key != nil && index.SameKey(choice.Key)
	})
	switch {
	case i < 0 && choice.Key != nil:
		return mongoerr.New(mongoerr.IndexNotFound, "%s has no index %s", c.ns, rawbson.FormatDocument(choice.Key))
	case i < 0:
		return mongoerr.New(mongoerr.IndexNotFound, "%s has no index %s", c.ns, choice.Name)
	case i == 0:
		return mongoerr.New(mongoerr.InvalidOptions, "the index on _id cannot be dropped")
	case needed(indexes[i]) && !slices.ContainsFunc(slices.Concat(indexes[:i], indexes[i+1:]), needed):
		return mongoerr.New(mongoerr.CannotDropShardKeyIndex, "%s is the only index that supports the shard key; create another first", indexes[i].Name)
	}
	c.data.DropIndex(indexes[i].Name)
	return nil
}

// supports reports whether an index can serve a shard key: it begins with the key,
// has an entry for every document, and has only one.
func (c *Collection) supports(index store.IndexSpec, key shardkey.Pattern) bool {
	return index.Supports(key) && !c.data.Multikey(index.Name)
}

// CheckKey refuses a shard key that one of the shard's indexes rules out, and reports whether one supports it.
func (c *Collection) CheckKey(key shardkey.Pattern, unique bool) (supported bool, err error) {
	enforced := false
	for i, index := range c.data.Indexes() {
		if !index.UniqueAllows(key) {
			return false, mongoerr.New(mongoerr.InvalidOptions,
				"unique index %s does not begin with %s, so shards could not enforce it; drop it or choose another key", index.Name, key)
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
