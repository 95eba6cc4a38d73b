package cluster

import (
	"errors"
	"fmt"

	"github.com/shardarium/shardarium/chunk"
)

// Check tests every invariant, and reports all that fail: chunks tile the key space and lie on known shards;
// indexes agree with documents; each stored document is in a chunk of its shard, or is
// accounted for as an orphan or as part of a migration. It reads every document.
func (c *Cluster) Check() error {
	defer c.lock()()
	var faults []error
	for _, db := range c.sortedDatabases() {
		if c.shardByID[db.Primary] == nil {
			faults = append(faults, fmt.Errorf("database %s: its primary %s is not in the cluster", db.Name, db.Primary))
		}
	}
	for _, col := range c.sortedCollections() {
		if err := col.check(); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", col.ns, err))
		}
	}
	return errors.Join(faults...)
}

func (col *collection) check() error {
	var faults []error
	if col.table != nil {
		faults = append(faults, col.table.Check())
	}
	for _, id := range col.owners() {
		if col.cluster.shardByID[id] == nil {
			faults = append(faults, fmt.Errorf("%s owns data and is not in the cluster", id))
		}
	}
	for _, p := range col.sortedParts() {
		if err := errors.Join(p.docs.Check(), p.checkOwnership()); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", p.shard.name, err))
		}
	}
	return errors.Join(faults...)
}

func (p *part) checkOwnership() error {
	col := p.col
	if col.table == nil {
		if p.shard.name != col.primary() && p.held().Documents > 0 {
			return errors.New("it holds an unsharded collection and is not the primary shard")
		}
		return nil
	}
	var inChunks, elsewhere chunk.Size
	for ch := range col.table.On(p.shard.name) {
		inChunks = inChunks.Add(p.contents().SizeOf(ch.Range))
	}
	for _, o := range p.orphans {
		elsewhere = elsewhere.Add(p.docs.SizeOf(o.Range))
		for ch := range col.table.Overlapping(o.Range) {
			if ch.Shard == p.shard.name {
				return fmt.Errorf("it is to delete %s, and owns %s", o.Range, ch.Range)
			}
		}
	}
	if m := col.cluster.migrations[p.shard.migration]; m != nil && m.Namespace == col.ns && m.Recipient == p.shard.name {
		elsewhere = elsewhere.Add(p.docs.SizeOf(m.Range))
	}
	if inChunks != p.owned() || elsewhere != p.unowned {
		return fmt.Errorf("it counts %+v as its own and %+v as orphans, but its chunks hold %+v and its orphaned ranges %+v", p.owned(), p.unowned, inChunks, elsewhere)
	}
	return nil
}
