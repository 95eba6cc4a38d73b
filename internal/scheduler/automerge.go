package scheduler

import (
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
)

const (
	mergeInterval = time.Hour
	// A chunk that moved more recently than this is left, since snapshot reads may need its history.
	mergeGrace = 5 * time.Minute
)

func (s *Scheduler) mergerRuns() bool {
	settings := s.Config.Settings()
	return settings.AutoMerge && settings.Balancer
}

// scheduleMerge queues the auto-merger's next hourly run.
func (s *Scheduler) scheduleMerge() {
	if s.mergeScheduled || !s.mergerRuns() {
		return
	}
	s.mergeScheduled = true
	s.Clock.After(mergeInterval-s.Clock.Now().Sub(s.start)%mergeInterval, autoMerge{})
}

type autoMerge struct{}

func (autoMerge) Run(s *Scheduler) {
	s.mergeScheduled = false
	if !s.mergerRuns() || s.Shards.Outage() != nil {
		return // whatever ends this queues another run
	}
	now := s.Clock.Now()
	for _, col := range s.Config.Collections() {
		if !s.mayMove(col) || col.Settings.NoAutoMerge {
			continue
		}
		for _, r := range s.withinZones(col, col.Table.Mergeable(now.Add(-mergeGrace))) {
			// A run that is migrating stays, and the migration's commit queues another try.
			_ = s.Migrations.Merge(col, r, "neighbours on one shard")
		}
		if now.Sub(col.Table.LastMove()) < mergeGrace {
			s.scheduleMerge()
		}
	}
}

// withinZones cuts runs of chunks at zone bounds, where the balancer would only split them again.
func (s *Scheduler) withinZones(col *configserver.Collection, runs []chunk.Range) (pieces []chunk.Range) {
	bounds := map[string]bool{}
	for zone := range s.Config.Zones(col.Namespace).All() {
		bounds[zone.Min.Ordered()] = true
		bounds[zone.Max.Ordered()] = true
	}
	for _, run := range runs {
		for ch := range col.Table.Overlapping(run) {
			if ch.Min.Compare(run.Min) == 0 || bounds[ch.Min.Ordered()] {
				pieces = append(pieces, ch.Range)
			}
			pieces[len(pieces)-1].Max = ch.Max
		}
	}
	return pieces
}
