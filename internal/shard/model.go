package shard

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/store"
)

// A Model knows how much each range of a whole collection holds, without its documents:
// from a sample that stands for terabytes, or from a real cluster's sizes.
type Model interface {
	chunk.Contents
	SizeOf(chunk.Range) chunk.Size
	// Fork returns a model that changes independently.
	Fork() Model
}

// modelled is data as one shard's share of a model.
type modelled struct {
	Model
	held    chunk.Size
	indexes []store.IndexSpec // never changed in place
}

func (m *modelled) Size() chunk.Size           { return m.held }
func (m *modelled) Indexes() []store.IndexSpec { return m.indexes }
func (m *modelled) Multikey(string) bool       { return false }

func (m *modelled) CreateIndex(spec store.IndexSpec) error {
	m.indexes = append(slices.Clip(m.indexes), spec)
	return nil
}

func (m *modelled) AlterIndex(spec store.IndexSpec) {
	m.indexes = slices.Clone(m.indexes)
	for i, index := range m.indexes {
		if index.Name == spec.Name {
			m.indexes[i] = spec
		}
	}
}

func (m *modelled) DropIndex(name string) {
	m.indexes = slices.DeleteFunc(slices.Clone(m.indexes), func(spec store.IndexSpec) bool { return spec.Name == name })
}

func (m *modelled) clone(model Model) Data { return &modelled{model, m.held, m.indexes} }

func (m *modelled) deleteRange(_ chunk.Range, size chunk.Size) { m.held = m.held.Sub(size) }

func (m *modelled) copyRange(donor Data, r chunk.Range) (chunk.Size, error) {
	return m.catchUp(donor, r, chunk.Size{}, nil)
}

func (m *modelled) catchUp(_ Data, r chunk.Range, copied chunk.Size, _ []bson.RawValue) (chunk.Size, error) {
	now := m.SizeOf(r)
	m.held = m.held.Sub(copied).Add(now)
	return now, nil
}

// UseModel makes a sharded collection that holds nothing into the shards' shares of a model, all empty at first.
func (set *Set) UseModel(ns chunk.Namespace, model Model) error {
	inUse := set.models[ns] != nil
	for _, c := range set.holders[ns] {
		inUse = inUse || c.Held().Documents > 0
	}
	if inUse {
		return mongoerr.New(mongoerr.IllegalOperation, "only an empty collection can stand for a sample, and %s is in use", ns)
	}
	set.models[ns] = model
	for _, c := range set.holders[ns] {
		c.data = &modelled{Model: model, indexes: c.data.Indexes()}
	}
	return nil
}

// Model returns the model of a collection, or nil if it holds documents.
func (set *Set) Model(ns chunk.Namespace) Model { return set.models[ns] }

// Resize records that the model has gained so much in the shard's chunks, or lost it if the size is negative.
func (c *Collection) Resize(change chunk.Size) {
	data := c.data.(*modelled)
	data.held = data.held.Add(change)
	c.reweigh()
}

// InstallModel makes a collection into the shards' shares of a model, in place of all that they had of it.
func (set *Set) InstallModel(ns chunk.Namespace, model Model, indexes []store.IndexSpec, owned map[chunk.ShardID]chunk.Size) {
	set.Drop(ns)
	set.models[ns] = model
	for id, size := range owned {
		set.Install(&Collection{set: set, shard: set.shards[id], ns: ns, data: &modelled{model, size, indexes}})
	}
}
