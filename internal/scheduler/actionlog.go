package scheduler

import (
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/configserver/configdb"
)

// An action is an entry of config.actionlog: the balancer's start or stop, or a round that failed or had chunks to move.
type action struct {
	serial            uint64
	what              string
	at                time.Time
	took              time.Duration
	candidates, moved int32
	collections       int32 // that had chunks to move
	err               error
}

// keptActions is the log's cap.
const keptActions = 1000

func (s *Scheduler) logAction(a action) {
	if n := len(s.actions); n > 0 {
		a.serial = s.actions[n-1].serial + 1
	}
	s.actions = append(s.actions[max(0, len(s.actions)+1-keptActions):], a)
}

// Actionlog returns the documents of config.actionlog.
func (s *Scheduler) Actionlog() (docs []bson.Raw) {
	s.CountIdleRounds() // they may have failed
	for _, a := range s.actions {
		var details bson.Raw
		if a.what == configdb.BalancerRound {
			details = configdb.Encode(s.describeRound(a))
		}
		docs = append(docs, configserver.LogEntry(a.serial, a.at, configserver.Name, a.what, "", details))
	}
	return docs
}

func (s *Scheduler) describeRound(a action) configdb.Round {
	round := configdb.Round{ExecutionTimeMillis: int32(min(a.took.Milliseconds(), 1<<31-1))}
	if failed := a.err != nil; s.Release.OldForms {
		round.ErrorOccured = &failed // MongoDB's spelling
	} else {
		round.ErrorOccurred = &failed
	}
	if a.err != nil {
		round.Error = a.err.Error()
		return round
	}
	round.CandidateChunks, round.ChunksMoved = &a.candidates, &a.moved
	if !s.Release.OldForms {
		round.ImbalancedCachedCollections = &a.collections
		round.Times = &configdb.RoundTimes{MigrationTimeMillis: a.took.Milliseconds()}
	}
	if s.Release.MovesCollections {
		round.CandidateUnshardedCollections, round.UnshardedCollectionsMoved = new(int32(0)), new(int32(0))
	}
	return round
}
