package deployment

import (
	"context"
	"errors"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/definition"
	"github.com/shardarium/shardarium/internal/migration"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/internal/transaction"
	"github.com/shardarium/shardarium/shardkey"
)

func (d *Deployment) transactionParts() transaction.Parts {
	return transaction.Parts{
		Config: d.Config, Shards: d.Shards, Clock: d.Clock, DocumentTime: d.DocumentTime,
		Freed: d.Scheduler.Changed,
		Wrote: func(part *shard.Collection) {
			_ = d.Wrote(part.Namespace(), part) // only the config database can refuse, and no transaction writes there
		},
	}
}

// checkExclusive returns what keeps a command from having a collection to itself: an owner
// with no primary, or a transaction that is using it. [Deployment.Change] waits for either.
func (d *Deployment) checkExclusive(col *configserver.Collection) error {
	if err := d.OwnersWritable(col); err != nil {
		return err
	}
	return d.checkUnused(col.Namespace)
}

// ExpireTransactions aborts those that have outlived their time, unless a policy is looking at the cluster.
func (d *Deployment) ExpireTransactions() {
	if !d.lock.inPolicy {
		d.Transactions.Expire()
	}
}

// checkUnused returns a [*shard.Busy] error if an open transaction has read or written a collection.
func (d *Deployment) checkUnused(ns chunk.Namespace) error {
	d.ExpireTransactions()
	if d.Transactions.Idle() {
		return nil
	}
	return d.Shards.InUse(ns)
}

// AwaitTransaction waits until a transaction is out of the way, or the context ends.
//
// Only its application can end an open one, so that wait is in real time and without the lock. It lasts at most
// for the rest of the transaction's lifetime. One that is committing needs only virtual time, as an election does.
func (d *Deployment) AwaitTransaction(ctx context.Context, busy *shard.Busy) error {
	t := d.Transactions.ByID(busy.Transaction)
	if t == nil {
		return nil
	}
	if d.lock.inPolicy {
		return busy.Unwrap()
	}
	if t.Phase != transaction.Open {
		if d.Clock.Await(d.Clock.Now().Add(d.PrimaryWait), func() bool { return !t.Holds() }) {
			return nil
		}
		return mongoerr.New(mongoerr.ExceededTimeLimit, "transaction %d has prepared to write %s, and cannot finish: %v",
			t.ID, busy.Namespace, d.Transactions.Obstacle(t))
	}
	if busy.Exclusive {
		defer d.Shards.Reserve(busy.Namespace)()
	}
	lifetime := time.NewTimer(t.Deadline.Sub(d.DocumentTime()))
	defer lifetime.Stop()
	d.Unlock()
	select {
	case <-t.Closed():
	case <-lifetime.C:
	case <-ctx.Done():
	}
	d.LockToChange()
	if err := ctx.Err(); err != nil {
		return mongoerr.Interruption(err)
	}
	if t.Phase == transaction.Open {
		d.Transactions.Abort(t, transaction.ErrExpired)
	}
	return nil
}

// HoldOffTransactions comes before a migration that is run to its end under the lock, during which no application
// could commit. If a live one is at work, it gives the collection's transactions the moment that MongoDB's
// donor would wait for them, and keeps new ones out until release is called. Both take the lock themselves.
func (d *Deployment) HoldOffTransactions(ns chunk.Namespace) (release func()) {
	if _, live := d.ApplicationTime(); !live {
		return func() {}
	}
	d.LockToChange()
	defer d.Unlock()
	unreserve := d.Shards.Reserve(ns)
	ctx, cancel := context.WithTimeout(context.Background(), migration.TransactionWait)
	defer cancel()
	for {
		busy, inUse := errors.AsType[*shard.Busy](d.checkUnused(ns))
		if !inUse || d.AwaitTransaction(ctx, busy) != nil {
			break
		}
	}
	return func() {
		d.LockToRead()
		defer d.Unlock()
		unreserve()
	}
}

// CreateIn makes a collection inside a transaction, unless it exists there or for all.
func (d *Deployment) CreateIn(t *transaction.Transaction, ns chunk.Namespace, options definition.Options) error {
	if err := t.CheckOpen(); err != nil || t.Created(ns) != nil {
		return err
	}
	if err := d.createByRule(ns); err != nil { // outside the transaction, which cannot shard a collection
		return err
	}
	dr, err := d.draft(ns)
	if err != nil || dr.record != nil {
		return err
	}
	dr.options = options
	dr.home.Collate(options.Collator)
	d.Config.CreateDatabase(ns.Database(), dr.home.Shard()) // the router does so, outside the transaction
	install := func() {
		d.commit(ns, dr)
		d.watchExpiry(ns)
	}
	return t.Create(transaction.Creation{Namespace: ns, Options: options, Part: dr.home, Install: install})
}

// DefineIn is the create command inside a transaction, where a name that is taken is always an error.
func (d *Deployment) DefineIn(t *transaction.Transaction, ns chunk.Namespace, wanted definition.Definition) error {
	if wanted.View != nil || wanted.Options.Cap.IsSet() {
		return mongoerr.New(mongoerr.OperationNotSupportedInTransaction,
			"a transaction cannot create a view or a capped collection")
	}
	if _, taken := d.Definition(ns); taken || t.Created(ns) != nil {
		return mongoerr.New(mongoerr.NamespaceExists, "%s exists", ns)
	}
	return d.CreateIn(t, ns, wanted.Options)
}

// CreateIndexesIn builds indexes inside a transaction. Only a collection
// that the transaction has made, and has not written yet, can gain one.
func (d *Deployment) CreateIndexesIn(t *transaction.Transaction, ns chunk.Namespace, specs []store.IndexSpec) (IndexChanges, error) {
	isNew := d.Config.Collection(ns) == nil && t.Created(ns) == nil
	if err := d.CreateIn(t, ns, definition.Options{}); err != nil {
		return IndexChanges{}, err
	}
	var part *shard.Collection
	var options definition.Options
	if created := t.Created(ns); created != nil {
		part, options = created.Part, created.Options
	} else {
		options = d.Config.Collection(ns).Options
	}
	specs, err := d.completeIndexes(specs, options)
	if err != nil {
		return IndexChanges{}, err
	}
	if part != nil && !t.Snapshot().HasWritten(part) {
		t.Snapshot().Forget(part)
		change := changeIndexesOn(part, func(part *shard.Collection) error {
			return part.CreateIndexes(specs, shardkey.Pattern{})
		})
		return IndexChanges{Shards: []IndexChange{change}, Created: isNew}, change.Err
	}
	if part == nil {
		part = d.Shards.On(d.Config.Collection(ns).FirstOwner(), ns)
	}
	if !hasIndexes(part, specs) {
		return IndexChanges{}, mongoerr.New(mongoerr.OperationNotSupportedInTransaction,
			"a transaction can build an index only on an empty collection that it has created, which %s is not", ns)
	}
	n := len(part.Data().Indexes())
	return IndexChanges{Shards: []IndexChange{{Shard: part.Shard(), Before: n, After: n}}}, nil
}
