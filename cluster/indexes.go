package cluster

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/store"
)

// An Index describes one index, as listIndexes does.
type Index struct {
	Name               string
	Key                bson.Raw
	Unique, Sparse     bool
	PartialFilter      bson.Raw
	Hidden             bool
	ExpireAfterSeconds *int32
	// Collation is written out in full, and is nil for the simple one.
	Collation bson.Raw
	Options   bson.Raw
}

// IndexOptions apply to CreateIndex.
type IndexOptions struct {
	// Name defaults to MongoDB's, such as "origin_1_date_1".
	Name           string
	Unique, Sparse bool
	PartialFilter  any
	// Hidden keeps queries from using the index. It is still unique, and still expires documents.
	Hidden bool
	// ExpireAfterSeconds makes it a TTL index, which deletes a document so long after the date in its field.
	ExpireAfterSeconds *int32
	// Collation defaults to the collection's.
	Collation any
	// Options is a document of any others, under MongoDB's names, such as weights or wildcardProjection.
	Options any
}

// An IndexModel is an index to create. Keys is a shardkey.Pattern, or a document
// whose values are 1, -1, "hashed", "text", "2d" or "2dsphere".
type IndexModel struct {
	Keys any
	IndexOptions
}

// CreateIndex builds an index, unless it exists, and returns its name. See [Collection.CreateIndexes].
func (h *Collection) CreateIndex(keys any, options ...IndexOptions) (string, error) {
	return withOptions(options, func(o IndexOptions) (string, error) {
		names, err := h.CreateIndexes(IndexModel{keys, o})
		if err != nil {
			return "", err
		}
		return names[0], nil
	})
}

// CreateIndexes builds indexes on each shard that owns some of the collection. Each shard builds all or none.
// As on MongoDB, what one shard refuses, such as a unique index over duplicates, stays on the others until it is dropped.
func (h *Collection) CreateIndexes(models ...IndexModel) (names []string, err error) {
	specs := make([]store.IndexSpec, len(models))
	for i, m := range models {
		if specs[i], err = m.spec(); err != nil {
			return nil, err
		}
		names = append(names, specs[i].Name)
	}
	err = h.changeIndexes(func() (deployment.IndexChanges, error) { return h.d.CreateIndexes(h.Namespace(), specs) })
	if err != nil {
		return nil, err
	}
	return names, nil
}

func (h *Collection) changeIndexes(alter func() (deployment.IndexChanges, error)) error {
	return h.d.Change(func() error {
		changes, err := alter()
		if err != nil {
			return err
		}
		return changes.Err()
	})
}

func (m IndexModel) spec() (spec store.IndexSpec, err error) {
	spec = store.IndexSpec{
		Name: m.Name, Unique: m.Unique, Sparse: m.Sparse, Hidden: m.Hidden, ExpireAfterSeconds: m.ExpireAfterSeconds,
	}
	if spec.Key, err = indexKey(m.Keys); err != nil {
		return spec, err
	}
	var docs documents
	spec.PartialFilter = docs.optional(m.PartialFilter)
	spec.Collation = docs.optional(m.Collation)
	spec.Options = docs.optional(m.Options)
	if docs.err != nil {
		return spec, docs.err
	}
	return store.NewIndexSpec(spec)
}

// documents turns a caller's values into BSON, and keeps the first error.
type documents struct{ err error }

func (d *documents) optional(value any) (doc bson.Raw) {
	if value != nil && d.err == nil {
		doc, d.err = rawbson.From(value)
	}
	return doc
}

func indexKey(keys any) (bson.Raw, error) {
	if err := rawbson.CheckOrdered(keys, "an index"); err != nil {
		return nil, err
	}
	return rawbson.From(keys)
}

// Indexes lists the indexes, the one on _id first. As on MongoDB, they are those of the shard with the lowest chunk.
func (h *Collection) Indexes() ([]Index, error) {
	defer h.Cluster().lockToRead()()
	specs, err := h.d.Indexes(h.Namespace())
	return convertEach(specs, func(spec store.IndexSpec) Index { return Index(spec.Clone()) }), err
}

// DropIndex removes an index, given its name or its key. The name "*" removes all but the one on _id and
// those that support a ranged shard key. If some shard lacks the index, that is an error, and the others lose it.
func (h *Collection) DropIndex(nameOrKey any) (err error) {
	var choice shard.IndexChoice
	if name, byName := nameOrKey.(string); byName {
		choice.Name = name
	} else if choice.Key, err = indexKey(nameOrKey); err != nil {
		return err
	}
	return h.changeIndexes(func() (deployment.IndexChanges, error) { return h.d.DropIndexes(h.Namespace(), choice) })
}
