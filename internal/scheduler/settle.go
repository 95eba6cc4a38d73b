package scheduler

import (
	"context"
	"fmt"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/shardkey"
)

// Settle advances the clock until the balancer rests and no migration, range deletion or election is left.
// It fails if the balancer goes in circles, if its migrations keep failing, or if a replica set is down.
func (s *Scheduler) Settle(ctx context.Context) error {
	s.attempts = map[attempt]int{}
	s.circling = nil
	defer func() { s.attempts = nil }()
	s.Clock.RunWhile(func() bool { return s.circling == nil && ctx.Err() == nil && s.busy() })
	if err := ctx.Err(); err != nil {
		return err
	}
	if s.circling != nil || !s.Config.Settings().Balancer {
		return s.circling
	}
	if err := s.Shards.Outage(); err != nil {
		return fmt.Errorf("the balancer cannot run: %w", err)
	}
	for _, col := range s.Config.Collections() {
		if s.mayMove(col) && s.state(col.Namespace).failures >= maxFailures {
			return fmt.Errorf("the balancer keeps failing on %s: %w", col.Namespace, s.state(col.Namespace).lastError)
		}
	}
	return nil
}

func (s *Scheduler) busy() bool {
	return s.rounds.scheduled || s.topChunkMoves > 0 || !s.Migrations.Idle() || s.Shards.Deleting() || s.Shards.Electing()
}

// An attempt names the place in a collection at which the balancer moved or split.
type attempt struct {
	ns  chunk.Namespace
	key string
}

// noteAttempt records that the round had work, and finds circles. On its way to rest, the balancer
// has no cause to handle one place more often than a few times for each shard.
func (s *Scheduler) noteAttempt(col *configserver.Collection, key shardkey.Key) {
	s.rounds.hadWork = true
	if s.attempts == nil {
		return
	}
	place := attempt{col.Namespace, key.Ordered()}
	s.attempts[place]++
	if s.attempts[place] > 4*len(s.Config.Shards())+10*maxFailures {
		s.circling = mongoerr.New(mongoerr.OperationFailed,
			"the balancer goes in circles: it has tried the chunk of %s at %s %d times", col.Namespace, key, s.attempts[place])
	}
}
