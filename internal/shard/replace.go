package shard

import (
	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/store"
)

// InstallModel makes a collection into the shards' shares of a model, in place of all that they had of it.
func (set *Set) InstallModel(ns chunk.Namespace, model Model, indexes []store.IndexSpec, owned map[chunk.ShardID]chunk.Size) {
	set.Drop(ns)
	set.models[ns] = model
	for id, size := range owned {
		set.Install(&Collection{set: set, shard: set.shards[id], ns: ns, data: &modelled{model, size, indexes}})
	}
}

// Gather makes a part that NewCollection returned the only one of its collection.
func (set *Set) Gather(whole *Collection) {
	for _, c := range set.holders[whole.ns] {
		set.uninstall(c)
	}
	set.Replace(whole)
}
