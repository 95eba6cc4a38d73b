package cluster

import (
	"cmp"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/shardkey"
)

// RefineCollectionShardKey adds fields to the end of a key. No data moves, but chunks of
// one old value can then be split, so jumbo flags are cleared. The new key needs an index.
func (c *Cluster) RefineCollectionShardKey(ns string, key shardkey.Pattern) error {
	return c.changeSharded(ns, func(col *collection) error {
		old := col.table.Pattern()
		if key.Equal(old) {
			return nil
		}
		if !key.HasPrefix(old) {
			return badOption("a refined key must begin with the present one, and %s does not begin with %s", key, old)
		}
		indexed, err := col.checkIndexes(key, col.unique)
		if !indexed {
			err = cmp.Or(err, col.needsIndex(key))
		}
		if err = cmp.Or(err, col.reachable(), col.holdsDocuments()); err != nil {
			return err
		}
		c.abortMigrationsOf(col, "the shard key was refined")
		if err := col.orderBy(key); err != nil {
			return cmp.Or(col.orderBy(old), err)
		}
		for _, p := range col.parts {
			for i, o := range p.orphans {
				p.orphans[i].Range = chunk.Range{Min: key.Extend(o.Min), Max: key.Extend(o.Max)}
			}
		}
		if zones := c.zones[col.ns]; zones != nil {
			c.zones[col.ns] = zones.Refine(key)
		}
		c.installTable(col, col.table.Refine(key), Event{Kind: KeyRefined})
		return nil
	})
}
