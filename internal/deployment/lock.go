package deployment

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/replicaset"
	"github.com/shardarium/shardarium/internal/shard"
)

// One lock covers the whole cluster, so that a history of calls has one outcome. An operation lets go of it only to
// wait for an open transaction, or while a caller's balancing policy runs, so that the policy can read the cluster.
// Changes wait until the policy has returned.
type lock struct {
	mu          sync.Mutex
	inPolicy    bool
	policyEnded sync.Cond
	clusterTime atomic.Uint64 // as it was when the lock was last let go
}

// LockToRead takes the lock for something that changes no document and no metadata.
func (d *Deployment) LockToRead() {
	d.lock.mu.Lock()
	d.expire()
}

// LockToChange takes the lock for anything else.
func (d *Deployment) LockToChange() {
	d.lock.mu.Lock()
	for d.lock.inPolicy {
		d.lock.policyEnded.Wait()
	}
	d.expire()
}

// Unlock lets go of the lock.
func (d *Deployment) Unlock() {
	d.publishClusterTime()
	d.lock.mu.Unlock()
}

// LockWithin takes the lock, unless the context ends first.
func (d *Deployment) LockWithin(ctx context.Context, toChange bool) error {
	if d.lock.mu.TryLock() {
		if !toChange || !d.lock.inPolicy {
			d.expire()
			return nil
		}
		d.Unlock()
	}
	take := d.LockToRead
	if toChange {
		take = d.LockToChange
	}
	if _, limited := ctx.Deadline(); !limited {
		take() // whoever cancelled is not waiting for the answer
		return nil
	}
	taken := make(chan struct{})
	go func() {
		take()
		select {
		case taken <- struct{}{}:
		case <-ctx.Done():
			d.Unlock()
		}
	}()
	select {
	case <-taken:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Await lets virtual time pass, until the deadline at most, if err says that a replica set cannot serve.
// It reports whether the set now can, so that the operation is worth another try.
func (d *Deployment) Await(err error, deadline time.Time) bool {
	down, ok := errors.AsType[*replicaset.Unavailable](err)
	if !ok || d.lock.inPolicy || !d.Clock.Now().Before(deadline) {
		return false
	}
	return d.Clock.Await(deadline, func() bool {
		set, err := d.ReplicaSet(down.Set)
		return err != nil || set.Reach(down.Need) == nil
	})
}

// Change takes the lock and alters the cluster. While a replica set that this needs has no primary, or a
// transaction is in the way, it waits and tries again, so a refusal must leave nothing behind.
func (d *Deployment) Change(alter func() error) error {
	d.LockToChange()
	defer d.Unlock()
	return d.Retry(context.Background(), alter)
}

// Retry is Change for a caller that holds the lock. The context can end a wait for a transaction.
func (d *Deployment) Retry(ctx context.Context, attempt func() error) error {
	deadline := d.Clock.Now().Add(d.PrimaryWait)
	for {
		err := attempt()
		if busy, inUse := errors.AsType[*shard.Busy](err); inUse {
			if err := d.AwaitTransaction(ctx, busy); err != nil {
				return err
			}
			deadline = d.Clock.Now().Add(d.PrimaryWait)
		} else if !d.Await(err, deadline) {
			return err
		}
	}
}

// ChangeMetadata is Change, for what needs the config server's primary.
func (d *Deployment) ChangeMetadata(alter func() error) error {
	return d.Change(func() error {
		if err := d.Config.Writable(); err != nil {
			return err
		}
		return alter()
	})
}

// ClusterTime returns the cluster time as of the last operation to have ended. It needs no lock.
func (d *Deployment) ClusterTime() bson.Timestamp {
	packed := d.lock.clusterTime.Load()
	return bson.Timestamp{T: max(uint32(packed>>32), 1), I: uint32(packed)}
}

func (d *Deployment) publishClusterTime() {
	now := d.Shards.Oplog.Now()
	d.lock.clusterTime.Store(uint64(now.T)<<32 | uint64(now.I))
}
