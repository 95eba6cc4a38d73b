package shard

import (
	"slices"

	"github.com/shardarium/shardarium/chunk"
)

// Install puts a new part on a shard that has none of its collection.
func (set *Set) Install(c *Collection) {
	if set.holders[c.ns] == nil {
		set.holders[c.ns] = map[chunk.ShardID]*Collection{}
	}
	if c.shard.collections == nil {
		c.shard.collections = map[chunk.Namespace]*Collection{}
	}
	set.holders[c.ns][c.Shard()] = c
	c.shard.collections[c.ns] = c
	c.installed = true
	c.reweigh()
}

// Replace installs a part whose documents were copied or carried from other parts, in place of any on its shard.
// It lacks their earlier versions, even if it is empty, so the snapshots that exist cannot read it.
func (set *Set) Replace(c *Collection) {
	if old := set.On(c.Shard(), c.ns); old != nil {
		c.Activity = old.Activity
		set.uninstall(old)
	}
	set.Install(c)
	c.noteArrival()
}

func (set *Set) uninstall(c *Collection) {
	if c.ns == set.watch.ns {
		set.WatchSizes("")
	}
	c.installed = false
	c.shard.bytes -= c.weighed
	c.weighed = 0
	delete(c.shard.collections, c.ns)
	delete(set.holders[c.ns], c.Shard())
}

// Drop removes a collection from every shard.
func (set *Set) Drop(ns chunk.Namespace) {
	for _, c := range set.holders[ns] {
		c.PreservePlacement() // so that a snapshot is refused, and does not find the collection empty
		set.uninstall(c)
	}
	delete(set.holders, ns)
	delete(set.models, ns)
}

// Transfer carries an unsharded collection to another shard, whole. Its open cursors end.
func (set *Set) Transfer(c *Collection, to chunk.ShardID) {
	set.uninstall(c)
	set.Replace(&Collection{set: set, shard: set.shards[to], ns: c.ns, data: c.data, Activity: c.Activity})
}

// Gather makes a part that NewCollection returned the only one of its collection.
func (set *Set) Gather(whole *Collection) {
	for _, c := range set.holders[whole.ns] {
		set.uninstall(c)
	}
	set.Replace(whole)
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
