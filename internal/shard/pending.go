package shard

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/update"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/store"
)

// MaxTransactionBytes bounds what an open transaction has written: each version of each
// document, and bytesPerWrite for keeping track of it.
const (
	MaxTransactionBytes = 256 << 20
	bytesPerWrite       = 256
)

// A pendingWrite is one that a transaction has made in its branch, and will repeat on the shard if it commits.
type pendingWrite struct {
	part          *Collection
	before, after bson.Raw
	change        *update.Update
}

func (s *Snapshot) addWrite(b *Collection, w pendingWrite) {
	w.part = b.branch.trunk
	if w.after != nil {
		_, w.after, _ = b.Store().ByID(rawbson.Lookup(w.after, "_id")) // the caller's bytes do not last
	}
	s.writes = append(s.writes, w)
	s.bytes += len(w.after) + bytesPerWrite
}

// HasWritten reports whether the snapshot holds a write to a part.
func (s *Snapshot) HasWritten(part *Collection) bool {
	return s.branches[part] != nil && len(s.branches[part].branch.claimed) > 0
}

// Writers lists the shards for which the snapshot holds writes, in order.
func (s *Snapshot) Writers() (ids []chunk.ShardID) {
	for part := range s.branches {
		if s.HasWritten(part) {
			ids = append(ids, part.Shard())
		}
	}
	slices.SortFunc(ids, chunk.CompareShards)
	return slices.Compact(ids)
}

// Prepare returns an error unless Apply is sure to succeed.
func (s *Snapshot) Prepare() error {
	for part, b := range s.branches {
		if s.HasWritten(part) && (!part.installed || !b.agreesWithTrunk()) {
			return mongoerr.New(mongoerr.WriteConflict, "a collection that the transaction wrote has been dropped or altered")
		}
	}
	return nil
}

// Apply releases a prepared snapshot, and makes its writes on the shards, in their order.
// It returns the parts that it wrote.
func (s *Snapshot) Apply() (written []*Collection, err error) {
	s.Release()
	writes := s.writes
	s.writes = nil
	for _, w := range writes {
		c := w.part
		if !c.installed {
			continue // it has gone with its documents
		}
		if c.placement.Epoch == 0 {
			c.loadPlacement()
		}
		if !slices.Contains(written, c) {
			written = append(written, c)
		}
		if err := w.apply(); err != nil {
			return written, mongoerr.New(mongoerr.InternalError,
				"a prepared write to %s failed; please report it: %v", c.ns, err)
		}
	}
	return written, nil
}

func (w pendingWrite) apply() error {
	c := w.part
	if w.before == nil {
		return c.Insert(w.after, nil)
	}
	id, doc, found := c.Store().ByID(rawbson.Lookup(w.before, "_id"))
	switch {
	case !found:
		return mongoerr.New(mongoerr.NoSuchKey, "its document is gone")
	case w.after == nil:
		return c.delete(store.Match{ID: id, Doc: doc})
	}
	return c.replace(store.Match{ID: id, Doc: doc}, w.after, w.change)
}
