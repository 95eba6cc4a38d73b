package cluster

// loads holds each shard's bytes over all collections, to choose a new database's primary by.
// Only collections that have changed are weighed again, so the choice does not slow with their number.
type loads struct {
	bytes    map[ShardID]int64
	outdated map[Namespace]bool
}

func (l *loads) outdate(col *collection) {
	if col.outdated {
		return
	}
	if l.outdated == nil {
		l.bytes, l.outdated = map[ShardID]int64{}, map[Namespace]bool{}
	}
	col.outdated, l.outdated[col.ns] = true, true
}

// forget takes a collection out of the loads.
func (l *loads) forget(col *collection) {
	for id, bytes := range col.weighed {
		l.bytes[id] -= bytes
	}
	col.outdated = false
	delete(l.outdated, col.ns)
}

func (c *Cluster) weighShards() map[ShardID]int64 {
	for ns := range c.loads.outdated {
		col := c.collections[ns]
		c.loads.forget(col)
		col.weighed = make(map[ShardID]int64, len(col.parts))
		for id, p := range col.parts {
			col.weighed[id] = p.owned().Bytes
			c.loads.bytes[id] += p.owned().Bytes
		}
	}
	return c.loads.bytes
}
