package scheduler

import (
	"time"

	"github.com/shardarium/shardarium/internal/migration"
)

const mergeInterval = time.Hour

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
	if wait := s.Config.Settings().Window.Wait(now); wait > 0 {
		s.mergeScheduled = true
		s.Clock.After(wait, autoMerge{})
		return
	}
	for _, col := range s.Config.Collections() {
		if !s.mayMove(col) || col.Settings.NoAutoMerge {
			continue
		}
		// A run that is migrating stays, and the migration's commit queues another try.
		s.Migrations.MergeRuns(col, "", now.Add(-migration.MergeGrace), "neighbours on one shard")
		if now.Sub(col.Table.LastMove()) < migration.MergeGrace {
			s.scheduleMerge()
		}
	}
}
