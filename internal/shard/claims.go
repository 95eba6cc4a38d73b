package shard

import (
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// The first writer wins. A transaction claims the _id of each document that it writes, and each key that it
// adds to a unique index or takes from one. It cannot claim what another has claimed, or what has been written
// since its snapshot. So when it commits, its writes fit the shard's data as they fitted its branch.

// Busy says that an open transaction is in the way. Nothing was changed, and the caller may wait and try again.
type Busy struct {
	Transaction uint64
	Namespace   chunk.Namespace
	// Exclusive is set if the caller needs the whole collection, and not one document.
	Exclusive bool
}

func (b *Busy) Error() string { return b.Unwrap().Error() }

// Unwrap returns what a caller that does not wait reports.
func (b *Busy) Unwrap() error {
	return mongoerr.New(mongoerr.LockTimeout,
		"transaction %d is using %s; commit or abort it", b.Transaction, b.Namespace)
}

// InUse returns a [*Busy] error if an open transaction has read or written the part.
func (c *Collection) InUse() error {
	for _, s := range c.shard.snapshots {
		if b := s.branches[c]; b != nil && b.branch.used && s.transaction != 0 {
			return &Busy{Transaction: s.transaction, Namespace: c.ns, Exclusive: true}
		}
	}
	return nil
}

// InUse returns a [*Busy] error if an open transaction has read or written the collection on any shard.
func (set *Set) InUse(ns chunk.Namespace) error {
	for _, c := range set.Holders(ns) {
		if err := c.InUse(); err != nil {
			return err
		}
	}
	return nil
}

// Reserve keeps further transactions out of a collection, so that a command that waits for it has its turn.
func (set *Set) Reserve(ns chunk.Namespace) (release func()) {
	set.reserved[ns]++
	return func() {
		if set.reserved[ns]--; set.reserved[ns] == 0 {
			delete(set.reserved, ns)
		}
	}
}

// admit comes before each write of a document. It returns the keys that the write touches, if any snapshot could mind.
func (c *Collection) admit(before, after bson.Raw) (keys []string, err error) {
	if len(c.shard.snapshots) == 0 || !c.installed {
		return nil, nil
	}
	keys = c.touchedKeys(before, after)
	if c.branch != nil {
		return keys, c.admitToBranch(keys, before, after)
	}
	for _, key := range keys {
		if holder := c.claims[key]; holder != nil {
			return nil, &Busy{Transaction: holder.transaction, Namespace: c.ns}
		}
	}
	c.preserve()
	return keys, nil
}

func (c *Collection) touchedKeys(before, after bson.Raw) []string {
	switch {
	case before == nil:
		return c.Store().UniqueKeys(after)
	case after == nil:
		return c.Store().UniqueKeys(before)
	}
	old, fresh := c.Store().UniqueKeys(before), c.Store().UniqueKeys(after)
	both := slices.Concat(old[1:], fresh[1:])
	slices.Sort(both)
	keys := []string{old[0]}
	for i, key := range both {
		kept := i > 0 && both[i-1] == key || i+1 < len(both) && both[i+1] == key
		if !kept {
			keys = append(keys, key)
		}
	}
	return keys
}

func (c *Collection) admitToBranch(keys []string, before, after bson.Raw) error {
	s, trunk := c.branch.snapshot, c.branch.trunk
	if s.bytes+len(after) > MaxTransactionBytes {
		return mongoerr.New(mongoerr.TransactionTooLargeForCache,
			"a transaction may write %d MB; split the work into several", MaxTransactionBytes>>20)
	}
	if err := c.checkStillOwned(before, after); err != nil {
		return err
	}
	for _, key := range keys {
		if holder := trunk.claims[key]; holder != nil && holder != s {
			return c.conflict(before, after, fmt.Sprintf("transaction %d is writing", holder.transaction))
		}
		if c.branch.overtaken[key] {
			return c.conflict(before, after, "since this transaction's snapshot, another operation has written")
		}
	}
	return nil
}

// checkStillOwned refuses a write that was routed by the table of the snapshot's time,
// to where its chunk no longer is.
func (c *Collection) checkStillOwned(before, after bson.Raw) error {
	s := c.branch.snapshot
	if _, moved := s.placements[c.ns]; !moved {
		return nil
	}
	owns := c.ownership(c.set.placementOf(c.ns).Table, c.keyChanges)
	switch {
	case before != nil && !owns(before, nil):
		return c.conflict(before, after, "since this transaction's snapshot, a migration has taken")
	case after != nil && !owns(after, nil), c.branch.trunk.arrival > s.began:
		return migrationConflict(c)
	}
	return nil
}

func (c *Collection) conflict(before, after bson.Raw, who string) error {
	doc := before
	if doc == nil {
		doc = after
	}
	return mongoerr.New(mongoerr.WriteConflict,
		"%s the document of %s with _id %s, or one of its unique keys; run the transaction again",
		who, c.ns, rawbson.Format(rawbson.Lookup(doc, "_id")))
}

// noteWrite follows a write that admit let in.
func (c *Collection) noteWrite(keys []string, w pendingWrite) {
	if c.branch != nil {
		c.claim(keys)
		c.branch.snapshot.addWrite(c, w)
		return
	}
	for _, s := range c.shard.snapshots {
		if s.transaction == 0 {
			continue
		}
		for _, key := range keys {
			s.branches[c].branch.overtaken[key] = true
		}
	}
}

func (c *Collection) claim(keys []string) {
	trunk := c.branch.trunk
	if trunk.claims == nil {
		trunk.claims = map[string]*Snapshot{}
	}
	for _, key := range keys {
		if trunk.claims[key] == nil {
			trunk.claims[key] = c.branch.snapshot
			c.branch.claimed = append(c.branch.claimed, key)
		}
	}
}

// admitCopy is admit and noteWrite, for a document that a migration is about to bring.
func (c *Collection) admitCopy(doc bson.Raw) error {
	keys, err := c.admit(nil, doc)
	if err == nil {
		c.noteWrite(keys, pendingWrite{})
	}
	return err
}

// admitRange admits the donor's documents of a range.
func (c *Collection) admitRange(donor *Collection, r chunk.Range) error {
	if len(c.shard.snapshots) == 0 || c.Store() == nil {
		return nil
	}
	for _, doc := range donor.Store().InRange(r) {
		if err := c.admitCopy(doc); err != nil {
			return err
		}
	}
	return nil
}

// admitChanged admits those of them that have these _ids.
func (c *Collection) admitChanged(donor *Collection, r chunk.Range, ids []bson.RawValue) error {
	for _, id := range ids {
		if m, found := donor.Store().ByIDInRange(id, r); found {
			if err := c.admitCopy(m.Doc); err != nil {
				return err
			}
		}
	}
	return nil
}
