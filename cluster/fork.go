package cluster

import (
	"maps"
	"slices"

	"github.com/shardarium/shardarium/chunk"
)

// Fork returns an independent cluster in the same state, with its clock, scheduled faults and migrations
// under way. The two share documents' bytes, and copy their trees on write. Given the same calls, they
// have the same future. Get the fork's collections from the fork: old handles and routers stay with the original.
func (c *Cluster) Fork() *Cluster {
	defer c.lock()()
	f := &Cluster{
		options: c.options, rules: c.rules, random: c.random, clock: c.clock, events: c.events,
		configSet: c.configSet, shardsAdded: c.shardsAdded, lastEpoch: c.lastEpoch,
		settings: c.settings, balancing: c.balancing, lastMoveID: c.lastMoveID,
		databases:   maps.Clone(c.databases),
		shardByID:   make(map[ShardID]*shard, len(c.shards)),
		collections: make(map[Namespace]*collection, len(c.collections)),
		zones:       make(map[Namespace]*chunk.Zones, len(c.zones)),
		migrations:  make(map[int]*migration, len(c.migrations)),
	}
	f.loads = loads{maps.Clone(c.loads.bytes), maps.Clone(c.loads.outdated)}
	f.clock.queue = c.clock.queue.Clone()
	f.events.kept = slices.Clip(c.events.kept)
	f.balancing.awake = slices.Clone(c.balancing.awake)
	f.router = &Router{f, c.router.mongos.Clone((*backend)(f))}
	for _, s := range c.shards {
		twin := *s
		f.shards, f.shardByID[s.name] = append(f.shards, &twin), &twin
	}
	for ns, zones := range c.zones {
		f.zones[ns] = zones.Clone()
	}
	for id, m := range c.migrations {
		f.migrations[id] = m.fork()
	}
	for ns, col := range c.collections {
		f.collections[ns] = col.fork(f)
	}
	return f
}

func (m migration) fork() *migration {
	m.changed = maps.Clone(m.changed)
	return &m
}

func (col collection) fork(c *Cluster) *collection {
	col.cluster, col.written = c, maps.Clone(col.written)
	if col.table != nil {
		col.table = col.table.Clone()
	}
	if col.sample != nil {
		col.sample = col.sample.Clone()
	}
	parts := make(map[ShardID]*part, len(col.parts))
	for id, p := range col.parts {
		twin := *p
		twin.col, twin.shard, twin.docs, twin.matches = &col, c.shardByID[id], p.docs.Clone(), nil
		twin.orphans = slices.Clone(p.orphans)
		for i, o := range twin.orphans {
			twin.orphans[i].cause = o.cause.fork()
		}
		parts[id] = &twin
	}
	col.parts = parts
	return &col
}
