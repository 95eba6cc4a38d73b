package cluster

import (
	"bytes"
	"cmp"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/option"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/shardkey"
)

// MaxIndexes is MongoDB's limit for one collection.
const MaxIndexes = 64

// An Index describes one index: its Name, Key, and whether it is Unique, Sparse or has a PartialFilter.
type Index = store.IndexSpec

// IndexOptions apply to CreateIndex.
type IndexOptions struct {
	// Name defaults to MongoDB's, such as "origin_1_date_1".
	Name           string
	Unique, Sparse bool
	PartialFilter  any
}

// An IndexModel is an index to create. Keys is a shardkey.Pattern, or a document whose values are 1, -1 or "hashed".
type IndexModel struct {
	Keys any
	IndexOptions
}

// CreateIndex builds an index on every shard, unless it exists, and returns its name.
// Keys is a shardkey.Pattern, or a document whose values are 1, -1 or "hashed".
func (h *Collection) CreateIndex(keys any, options ...IndexOptions) (string, error) {
	o, err := option.One(options)
	if err != nil {
		return "", err
	}
	names, err := h.CreateIndexes(IndexModel{keys, o})
	if err != nil {
		return "", err
	}
	return names[0], nil
}

// CreateIndexes builds several indexes, or none if one is refused.
func (h *Collection) CreateIndexes(models ...IndexModel) (names []string, err error) {
	specs := make([]Index, len(models))
	for i, m := range models {
		if specs[i], err = m.spec(); err != nil {
			return nil, err
		}
	}
	c := h.cluster
	defer c.lock()()
	col, err := c.draft(h.Namespace())
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(col.reachable(), col.holdsDocuments()); err != nil {
		return nil, err
	}
	had := len(col.indexes)
	for _, spec := range specs {
		if err := col.addIndex(spec); err != nil {
			for len(col.indexes) > had {
				col.dropIndex(had)
			}
			return nil, err
		}
		names = append(names, spec.Name)
	}
	c.keep(col)
	return names, nil
}

func (m IndexModel) spec() (Index, error) {
	key, err := indexKey(m.Keys)
	if err != nil {
		return Index{}, err
	}
	spec := Index{Name: m.Name, Key: key, Unique: m.Unique, Sparse: m.Sparse}
	if m.PartialFilter != nil {
		if spec.PartialFilter, err = rawbson.From(m.PartialFilter); err != nil {
			return Index{}, err
		}
	}
	return store.NewIndexSpec(spec)
}

func indexKey(keys any) (bson.Raw, error) {
	if err := rawbson.CheckOrdered(keys, "an index"); err != nil {
		return nil, err
	}
	return rawbson.From(keys)
}

func (col *collection) addIndex(spec Index) error {
	for i, index := range col.indexes {
		renamed := spec
		renamed.Name = index.Name
		switch {
		case index.Equal(spec), i == 0 && index.Equal(renamed):
			return nil
		case index.Name == spec.Name:
			return mongoerr.New(mongoerr.IndexKeySpecsConflict, "%s has another index named %q; drop it or choose another name", col.ns, spec.Name)
		case index.Equal(renamed):
			return mongoerr.New(mongoerr.IndexOptionsConflict, "%s has this index already, under the name %q", col.ns, index.Name)
		}
	}
	if len(col.indexes) == MaxIndexes {
		return mongoerr.New(mongoerr.CannotCreateIndex, "%s has reached the limit of %d indexes", col.ns, MaxIndexes)
	}
	if col.table != nil && !spec.UniqueAllows(col.table.Pattern()) {
		return mongoerr.New(mongoerr.CannotCreateIndex, "a shard sees only its own documents, so unique index %s must begin with the shard key %s", spec.Name, col.table.Pattern())
	}
	col.cluster.abortMigrationsOf(col, "an index was created")
	parts := col.sortedParts()
	for i, p := range parts {
		if err := p.docs.CreateIndex(spec); err != nil {
			for _, built := range parts[:i] {
				built.docs.DropIndex(spec.Name)
			}
			return err
		}
	}
	col.indexes = append(slices.Clip(col.indexes), spec)
	return nil
}

func (col *collection) dropIndex(i int) {
	col.cluster.abortMigrationsOf(col, "an index was dropped")
	for _, p := range col.parts {
		p.docs.DropIndex(col.indexes[i].Name)
	}
	col.indexes = slices.Delete(slices.Clone(col.indexes), i, i+1)
}

// supports reports whether an index can serve a shard key: it begins with the key,
// has an entry for every document, and has only one.
func (col *collection) supports(index Index, key shardkey.Pattern) bool {
	for _, p := range col.parts {
		if p.docs.Multikey(index.Name) {
			return false
		}
	}
	return index.Supports(key)
}

// guarded reports whether an index serves a shard key that must keep one.
func (col *collection) guarded(index Index) bool {
	return col.cluster.rules.guardsKeyIndex && col.table != nil && col.table.Pattern().HashedField() < 0 && col.supports(index, col.table.Pattern())
}

// Indexes lists the indexes, the one on _id first.
func (h *Collection) Indexes() ([]Index, error) {
	defer h.cluster.lock()()
	col, err := h.cluster.existing(h.Namespace())
	if err != nil {
		return nil, err
	}
	indexes := slices.Clone(col.indexes)
	for i, index := range indexes {
		indexes[i].Key, indexes[i].PartialFilter = bytes.Clone(index.Key), bytes.Clone(index.PartialFilter)
	}
	return indexes, nil
}

// DropIndex removes an index, given its name or its key. The name "*" removes
// all but the one on _id and those that support a ranged shard key.
func (h *Collection) DropIndex(nameOrKey any) error {
	defer h.cluster.lock()()
	col, err := h.cluster.existing(h.Namespace())
	if err != nil {
		return err
	}
	if err := col.reachable(); err != nil {
		return err
	}
	if name, _ := nameOrKey.(string); name == "*" {
		for i := len(col.indexes) - 1; i > 0; i-- {
			if !col.guarded(col.indexes[i]) {
				col.dropIndex(i)
			}
		}
		return nil
	}
	i, err := col.findIndex(nameOrKey)
	if err != nil {
		return err
	}
	doomed := col.indexes[i]
	if i == 0 {
		return badOption("the index on _id cannot be dropped")
	}
	if col.guarded(doomed) && !slices.ContainsFunc(col.indexes, func(other Index) bool { return other.Name != doomed.Name && col.guarded(other) }) {
		return mongoerr.New(mongoerr.CannotDropShardKeyIndex, "%s is the only index that supports the shard key; create another first", doomed.Name)
	}
	col.dropIndex(i)
	return nil
}

func (col *collection) findIndex(nameOrKey any) (int, error) {
	name, byName := nameOrKey.(string)
	matches := func(index Index) bool { return index.Name == name }
	if !byName {
		key, err := indexKey(nameOrKey)
		if err != nil {
			return 0, err
		}
		name, matches = rawbson.FormatDocument(key), func(index Index) bool { return index.SameKey(key) }
	}
	if i := slices.IndexFunc(col.indexes, matches); i >= 0 {
		return i, nil
	}
	return 0, mongoerr.New(mongoerr.IndexNotFound, "%s has no index %s", col.ns, name)
}
