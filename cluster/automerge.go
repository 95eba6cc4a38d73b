package cluster

import (
	"time"

	"github.com/shardarium/shardarium/chunk"
)

const (
	mergeInterval = time.Hour
	// A chunk that moved more recently than this is left, since snapshot reads may need its history.
	mergeGrace = 5 * time.Minute
)

// scheduleMerge books the auto-merger's next hourly run.
func (c *Cluster) scheduleMerge() {
	if c.balancing.mergeScheduled || !c.settings.AutoMerge || !c.settings.Balancer {
		return
	}
	c.balancing.mergeScheduled = true
	c.clock.after(mergeInterval-c.clock.now.Sub(c.options.Start)%mergeInterval, autoMerge{})
}

type autoMerge struct{}

func (autoMerge) run(c *Cluster) {
	c.balancing.mergeScheduled = false
	if !c.settings.AutoMerge || !c.settings.Balancer || c.outage() != nil {
		return // whatever ends this books another run
	}
	for _, col := range c.sortedCollections() {
		if col.table == nil || col.settings.NoAutoMerge || col.settings.NoBalance {
			continue
		}
		for _, r := range col.withinZones(col.table.Mergeable(c.clock.now.Add(-mergeGrace))) {
			// A run that is migrating stays, and the migration's commit books another try.
			_ = col.merge(r, "neighbours on one shard")
		}
		if c.clock.now.Sub(col.table.LastMove()) < mergeGrace {
			c.scheduleMerge()
		}
	}
}

// withinZones cuts runs of chunks at zone bounds, where the balancer would only split them again.
func (col *collection) withinZones(runs []chunk.Range) (pieces []chunk.Range) {
	bounds := map[string]bool{}
	for zone := range col.cluster.zones[col.ns].All() {
		bounds[zone.Min.Ordered()], bounds[zone.Max.Ordered()] = true, true
	}
	for _, run := range runs {
		for ch := range col.table.Overlapping(run) {
			if ch.Min.Compare(run.Min) == 0 || bounds[ch.Min.Ordered()] {
				pieces = append(pieces, ch.Range)
			}
			pieces[len(pieces)-1].Max = ch.Max
		}
	}
	return pieces
}
