package transaction

import (
	"time"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

const (
	phaseTime = time.Millisecond
	// CommitTime is how long a two-phase commit takes while every shard has a primary.
	CommitTime = 3 * phaseTime
)

// StartCommit commits an open transaction or, if that takes two phases, begins to. It may be called again.
func (mg *Manager) StartCommit(t *Transaction) error {
	mg.Expire()
	if t.Phase == Aborted {
		return t.CheckOpen()
	}
	if t.Phase != Open {
		return nil
	}
	t.Kind = t.commitKind(mg.parts.Config.Release().PreparesOneWriter)
	mg.counts.Initiated[t.Kind]++
	if t.Kind == TwoPhase && len(t.creations) > 0 {
		mg.Abort(t, mongoerr.New(mongoerr.OperationNotSupportedInTransaction,
			"a transaction that commits in two phases cannot create %s; create it first", t.creations[0].Namespace))
		return t.Err
	}
	if t.Kind == TwoPhase {
		t.enter(Preparing)
		mg.parts.Clock.After(phaseTime, PhaseEnd{t.ID})
		return nil
	}
	if err := mg.prepare(t); err != nil {
		mg.Abort(t, err)
		return err
	}
	mg.apply(t)
	mg.finish(t)
	return t.Err
}

// prepare makes the collections that the transaction has created, and sees that its writes will fit.
func (mg *Manager) prepare(t *Transaction) error {
	for _, c := range t.creations {
		db, _ := mg.parts.Config.Database(c.Namespace.Database())
		taken := mg.parts.Config.Collection(c.Namespace) != nil || mg.parts.Config.View(c.Namespace) != nil
		if taken || db.Primary != c.Part.Shard() {
			return mongoerr.New(mongoerr.WriteConflict,
				"another operation has created %s, or dropped or moved its database; run the transaction again", c.Namespace)
		}
		if err := mg.parts.Config.Writable(); err != nil {
			return err
		}
	}
	for _, c := range t.creations {
		c.Install()
	}
	return t.snapshot.Prepare()
}

// apply makes the writes on all shards in one instant. A participant that is down serves
// nobody until it has its share, so no reader could tell if it got that later.
func (mg *Manager) apply(t *Transaction) {
	log := mg.parts.Shards.Oplog
	log.SetWall(mg.parts.DocumentTime())
	log.AsOneCommit(t.Session, t.Number, func() {
		written, err := mg.letGo(t).Apply()
		t.Err = err
		for _, part := range written {
			mg.parts.Wrote(part)
		}
	})
}

func (mg *Manager) finish(t *Transaction) {
	mg.counts.Committed++
	mg.counts.Successful[t.Kind]++
	mg.end(t, Committed)
}

// A PhaseEnd is the task that completes the present phase of a two-phase commit.
type PhaseEnd struct{ id uint64 }

// Run does the task. If a primary that it needs is missing, the next election queues it again.
func (e PhaseEnd) Run(mg *Manager) {
	t := mg.ByID(e.id)
	if t == nil {
		return // it has aborted
	}
	if t.Phase == Preparing {
		if err := mg.prepare(t); err != nil {
			mg.Abort(t, err)
			return
		}
	}
	if t.Phase == Committing && t.Holds() && mg.Obstacle(t) == nil {
		mg.apply(t)
	}
	switch {
	case mg.Obstacle(t) != nil:
		t.stalled = true
	case t.Phase == Committing:
		mg.finish(t)
	default:
		t.enter(t.Phase + 1)
		mg.parts.Clock.After(phaseTime, e)
	}
}

// Obstacle returns the error of the shard that a commit is waiting for: the coordinator
// until it has sent its decision, and then any participant that has not acknowledged it.
func (mg *Manager) Obstacle(t *Transaction) error {
	switch {
	case t.Phase == Open || t.Ended():
		return nil
	case t.Holds():
		return mg.reachable(t.Participants[:1])
	}
	return mg.reachable(t.Participants)
}
