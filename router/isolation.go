package router

import (
	"context"
	"errors"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/replicaset"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/transaction"
)

// A request in a transaction, or at a cluster time, is routed like any other.
// It then works on a snapshot's branch of each shard's part, in place of the part itself.

// KeepSnapshot returns the cluster time, and keeps the data as it is now for reads with
// CallOptions.AtClusterTime. It lasts for five minutes. It takes the lock.
func (r *Router) KeepSnapshot() bson.Timestamp {
	defer r.lockToChange()()
	return r.deployment.Transactions.KeepSnapshot()
}

// transaction returns the one that the request is in, or nil.
func (q *request) transaction() *transaction.Transaction {
	if q.call.Transaction == nil {
		return nil
	}
	return q.call.Transaction.state
}

func (q *request) isIsolated() bool {
	return q.call.Transaction != nil || !q.call.AtClusterTime.IsZero()
}

// checkIsolation refuses what cannot be done in a transaction or at a cluster time.
func (q *request) checkIsolation() error {
	t := q.transaction()
	switch {
	case !q.call.AtClusterTime.IsZero() && (t != nil || q.writes):
		return mongoerr.New(mongoerr.InvalidOptions, "only a read outside a transaction can be at a cluster time")
	case t == nil:
		return nil
	case q.call.Retry != nil:
		return mongoerr.New(mongoerr.InvalidOptions, "a write in a transaction is not retried alone")
	case q.explain:
		return notInTransaction("explain")
	case q.isInternal():
		return notInTransaction("the database " + q.op.Namespace.Database())
	case q.writes && q.op.Command == Aggregate:
		return notInTransaction("a pipeline that ends in $merge or $out")
	case q.need != replicaset.Primary:
		return mongoerr.New(mongoerr.InvalidOptions, "a transaction reads from primaries, not by %s", q.call.ReadPreference)
	}
	q.op.Transaction = t.ID
	return t.CheckOpen()
}

func notInTransaction(what string) error {
	return mongoerr.New(mongoerr.OperationNotSupportedInTransaction, "a transaction cannot use %s", what)
}

// abortOn ends the request's transaction after an error, if it is in one. A failure that is
// worth running the transaction again for is the whole batch's, and has its label.
func (q *request) abortOn(err error) error {
	t := q.transaction()
	if t == nil || err == nil {
		return err
	}
	if t.Phase == transaction.Open {
		q.router.deployment.Transactions.Abort(t, soleFailure(err))
	}
	if labelled := mongoerr.InTransaction(soleFailure(err), false); mongoerr.LabelsOf(labelled) != nil {
		return labelled
	}
	return err
}

func (q *request) snapshot() (*shard.Snapshot, error) {
	if t := q.transaction(); t != nil {
		return t.Snapshot(), t.CheckOpen()
	}
	return q.router.deployment.Transactions.SnapshotAt(q.call.AtClusterTime)
}

// connectIsolated is connectFresh for a request that works on a snapshot.
func (q *request) connectIsolated(create bool, choose func() error) error {
	snapshot, err := q.snapshot()
	if err != nil {
		return err
	}
	if err := q.connectAsOf(snapshot, create, choose); err != nil || q.unreachable() != nil {
		return q.failAll(err)
	}
	branchOf := snapshot.Branch
	if t := q.transaction(); t != nil {
		branchOf = t.Join
	}
	for i := range q.conns {
		if q.conns[i].part, err = branchOf(q.conns[i].part, q.placement); err != nil {
			return err
		}
	}
	return nil
}

// failAll makes the error of one shard that is out of reach that of all, so that none is used without its branch.
func (q *request) failAll(err error) error {
	down := q.unreachable()
	for i := range q.conns {
		q.conns[i] = shardConn{err: down}
	}
	return err
}

// connectAsOf routes by what the snapshot knows of the collection, if that is not what the cluster does.
func (q *request) connectAsOf(snapshot *shard.Snapshot, create bool, choose func() error) error {
	t, ns := q.transaction(), q.op.Namespace
	if create {
		if err := q.router.deployment.CreateIn(t, ns, plainCollection); err != nil {
			return err
		}
	}
	if t != nil && t.Created(ns) != nil {
		q.startRoute(configserver.Placement{Home: t.Created(ns).Part.Shard()})
		q.conns = append(q.conns, shardConn{part: t.Created(ns).Part})
		return choose()
	}
	placement, hasMoved := snapshot.Placement(ns)
	if !hasMoved {
		return q.connectCurrent(false, choose)
	}
	q.startRoute(placement)
	if err := choose(); err != nil {
		return err
	}
	for _, id := range q.op.Route.Shards {
		part, err := snapshot.Connect(id, ns, q.need)
		q.conns = append(q.conns, shardConn{part, err})
	}
	return nil
}

// blockedBy returns the transaction that is in the way of a write, if that is what the error says.
func blockedBy(err error) *shard.Busy {
	if err == nil {
		return nil
	}
	busy, _ := errors.AsType[*shard.Busy](err)
	return busy
}

// waitingContext limits a wait for a transaction, which is in real time.
func (q *request) waitingContext() (context.Context, context.CancelFunc) {
	if q.call.MaxTime > 0 {
		return context.WithTimeout(q.call.Context, q.call.MaxTime)
	}
	return context.WithCancel(q.call.Context)
}

// awaitTransaction waits, without the lock, until a transaction has ended. The request must then be routed again.
func (q *request) awaitTransaction(busy *shard.Busy) error {
	ctx, cancel := q.waitingContext()
	defer cancel()
	d := q.router.deployment
	err := d.AwaitTransaction(ctx, busy)
	d.Shards.Oplog.SetWall(d.DocumentTime())
	q.startWaiting()
	return err
}
