package command

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/replicaset"
	"github.com/shardarium/shardarium/internal/running"
)

// perform runs a command that has been read. Meanwhile currentOp lists it, and killOp or maxTimeMS can end it.
func (r *request) perform(act action) (object, error) {
	op := &running.Operation{
		Router: r.Service, Connection: r.connection.ID, Application: r.connection.application,
		Name: r.name, Namespace: r.target(), Command: r.Doc, Started: time.Now(),
	}
	r.call.Context = r.deployment.Running.Add(r.call.Context, op)
	defer r.deployment.Running.Remove(op)
	r.statistics.noteSession(r.Doc, op.Started)
	if r.call.MaxTime > 0 {
		var cancel context.CancelFunc
		r.call.Context, cancel = context.WithTimeout(r.call.Context, r.call.MaxTime)
		defer cancel()
		act = r.withinMaxTime(act)
	}
	reply, err := r.failing(act)
	r.statistics.count(r, err)
	return reply, err
}

// needNoMaxTimeGuard lists the reads and writes, which the router holds to maxTimeMS itself,
// and the commands that never wait for the cluster's lock.
var needNoMaxTimeGuard = []string{
	"find", "count", "distinct", "aggregate", "getMore", "insert", "update", "delete", "findAndModify", "bulkWrite",
	"explain", "hello", "isMaster", "ping", "buildInfo", "currentOp", "killOp", "configureFailPoint",
}

// withinMaxTime holds an administrative command to maxTimeMS while it waits for its turn or for a primary.
// One that has begun runs to its end, as a migration does on MongoDB.
func (r *request) withinMaxTime(act action) action {
	if slices.Contains(needNoMaxTimeGuard, r.name) {
		return act
	}
	return func() (object, error) {
		if err := r.deployment.LockWithin(r.call.Context, false); err != nil {
			return nil, mongoerr.Interruption(err)
		}
		r.deployment.Unlock()
		reply, err := act()
		if down, ok := errors.AsType[*replicaset.Unavailable](err); ok && r.call.MaxTime < r.deployment.PrimaryWait {
			return nil, mongoerr.New(mongoerr.MaxTimeMSExpired, "the time ran out while waiting: %v", down)
		}
		return reply, err
	}
}
