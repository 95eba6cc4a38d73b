package shard

import (
	"bytes"
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/definition"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/sorting"
	"github.com/shardarium/shardarium/internal/query/update"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/shardkey"
)

// A Write is an update or a delete, as one shard gets it.
type Write struct {
	// Query finds the documents. With a Limit of 1, the first in its Sort is written.
	Query store.Query
	// Update is nil for a delete.
	Update *update.Update
	// KeyChange, if set, is the refusal of an update that changes a shard key.
	KeyChange func() error
	// Check, if set, may refuse what an update makes of a document.
	Check definition.Check
	// TouchOrphans writes the orphans that match too, as a broadcast does on 5.0.
	TouchOrphans bool
	// Passed, if set, lists the documents that the write has dealt with. It
	// leaves those alone when it is sent again, after it has waited for a transaction.
	Passed map[string]bool
	// DryRun finds the documents and changes nothing. Explain adds the plan to the result.
	DryRun, Explain bool
}

// Written says what a Write did.
type Written struct {
	Matched, Modified, Deleted int64
	// Before and After are the last document that was reached.
	Before, After bson.Raw
	// Moves is set if After belongs on another shard. The shard has then written nothing: the router must move it.
	Moves bool

	Work store.Work
	Plan *Plan
}

// Write finds documents and changes them. As on MongoDB, it keeps what it has done when it meets an error.
func (c *Collection) Write(w *Write) (Written, error) {
	var done Written
	// All matches are found first, so that a document which moves within an index is not met twice.
	matches, err := c.findToWrite(w, &done)
	if err != nil {
		return done, err
	}
	if w.DryRun {
		if len(matches) > 0 {
			done.Before = matches[0].Doc
		}
		return done, nil
	}
	for i, m := range matches {
		if i%256 == 255 && w.Query.Interrupt != nil {
			if err := w.Query.Interrupt.Interrupted(); err != nil {
				return done, err
			}
		}
		if err := c.writeUnlessPassed(w, m, &done); err != nil {
			return done, err
		}
	}
	return done, nil
}

func (c *Collection) writeUnlessPassed(w *Write, m store.Match, done *Written) error {
	if w.Passed == nil {
		return c.writeOne(w, m, done)
	}
	name := order.Append(nil, rawbson.Lookup(m.Doc, "_id"))
	if table := c.placement.Table; table != nil { // two shards may hold the same _id
		name, _ = table.Pattern().AppendKey(name, m.Doc)
	}
	if w.Passed[string(name)] && c.orphanRangeOf(m.Doc) == nil {
		return nil
	}
	err := c.writeOne(w, m, done)
	if err == nil && c.orphanRangeOf(m.Doc) == nil {
		w.Passed[string(name)] = true
	}
	return err
}

func (c *Collection) findToWrite(w *Write, done *Written) ([]store.Match, error) {
	docs, err := c.Documents()
	if err != nil {
		return nil, err
	}
	q := w.Query
	if c.mayHoldOrphans() {
		q.Owns = c.ownership(c.placement.Table, c.keyChanges)
	}
	if owns := q.Owns; owns != nil && w.TouchOrphans {
		q.Owns = func(doc bson.Raw, key []byte) bool { return owns(doc, key) || c.orphanRangeOf(doc) != nil }
	}
	var scan store.Scan
	if err := scan.Start(docs, &q); err != nil {
		return nil, err
	}
	matches, err := scan.Next(nil, math.MaxInt)
	done.Work = scan.Work()
	if err == nil && q.Sort != nil && !done.Work.Sorted {
		matches, err = lowest(matches, q.Sort)
	}
	if w.Explain {
		done.Plan = c.planOfWrite(&scan, w, len(matches))
	}
	return matches, err
}

// lowest keeps the match that sorts first.
func lowest(matches []store.Match, sort *sorting.Sort) ([]store.Match, error) {
	var best, key []byte
	for i, m := range matches {
		var err error
		if key, err = sort.AppendKey(key[:0], m.Doc); err != nil {
			return nil, err
		}
		if i == 0 || bytes.Compare(key, best) < 0 {
			matches[0] = m
			best, key = key, best
		}
	}
	return matches[:min(len(matches), 1)], nil
}

func (c *Collection) writeOne(w *Write, m store.Match, done *Written) (err error) {
	done.Before = m.Doc
	if w.Update == nil {
		if err := c.delete(m); err != nil {
			return err
		}
		done.Deleted++
		return nil
	}
	if done.After, err = w.Update.Apply(m.Doc, w.Query.Filter); err != nil {
		return err
	}
	if w.Update.Modifies(m.Doc, done.After) {
		if err := w.Check.Run(m.Doc, done.After); err != nil {
			return err
		}
		if done.Moves, err = c.leavesShard(w, m.Doc, done.After); err != nil {
			return err
		}
		if done.Moves {
			_, err := c.admit(m.Doc, nil) // so that the delete cannot fail once another shard has the document
			return err
		}
		if err := c.replace(m, done.After, w.Update); err != nil {
			return err
		}
		done.Modified++
	}
	done.Matched++
	return nil
}

// leavesShard checks a change of a document's shard key, and reports whether another shard owns the new one.
func (c *Collection) leavesShard(w *Write, old, doc bson.Raw) (bool, error) {
	table := c.placement.Table
	if table == nil {
		return false, nil
	}
	pattern := table.Pattern()
	if !slices.ContainsFunc(pattern.Fields(), func(f shardkey.Field) bool { return differ(old, doc, f.Path) }) {
		return false, nil
	}
	was, err := pattern.KeyOf(old)
	if err != nil {
		return false, err
	}
	now, err := pattern.KeyOf(doc)
	if err != nil {
		return false, ArrayInKey(pattern)
	}
	if bytes.Equal(was.Document(), now.Document()) {
		return false, nil
	}
	if w.KeyChange != nil {
		if err := w.KeyChange(); err != nil {
			return false, err
		}
	}
	return table.Find(now).Shard != c.Shard(), nil
}

// differ reports whether two documents hold other bytes at a path.
func differ(a, b bson.Raw, path string) bool {
	was, _ := fieldpath.IndexValues(a, path)
	now, array := fieldpath.IndexValues(b, path)
	return array || !slices.EqualFunc(was, now, bson.RawValue.Equal)
}

// ArrayInKey refuses an update that would leave a document with no single shard key.
func ArrayInKey(pattern shardkey.Pattern) error {
	return mongoerr.BadKeyValue.New(mongoerr.NotSingleValueField, "the update would put an array in the shard key %s", pattern)
}

// Insert stores a copy of a valid document that begins with its _id. shardKey is its key as
// ordered bytes, or nil if the collection is not sharded.
func (c *Collection) Insert(doc bson.Raw, shardKey []byte) error {
	err := c.InsertUnlogged(doc, shardKey)
	if err == nil {
		c.LogInsert(doc)
	}
	return err
}

// TakesRisingIDsFrom reports whether Insert is sure to take a document, and any after it whose _ids rise.
func (c *Collection) TakesRisingIDsFrom(first bson.Raw) bool {
	return c.Store() != nil && c.Store().TakesRisingIDsFrom(first)
}

// Delete removes a document that the shard holds.
func (c *Collection) Delete(doc bson.Raw) error {
	if id, stored, found := c.Store().ByID(rawbson.Lookup(doc, "_id")); found {
		return c.delete(store.Match{ID: id, Doc: stored})
	}
	return nil
}

func (c *Collection) delete(m store.Match) error {
	keys, err := c.admit(m.Doc, nil)
	if err != nil {
		return err
	}
	c.Store().Delete(m.ID)
	c.noteWrite(keys, pendingWrite{before: m.Doc})
	if c.committed(m.Doc, nil, nil) {
		c.log(m.Doc, nil, nil)
	}
	return nil
}

// replace stores a document's new version. change is the update that made it, or nil for a replacement.
func (c *Collection) replace(m store.Match, doc bson.Raw, change *update.Update) error {
	keys, err := c.admit(m.Doc, doc)
	if err != nil {
		return err
	}
	if err := c.Store().Replace(m.ID, doc); err != nil {
		return c.describeDuplicate(err)
	}
	c.noteWrite(keys, pendingWrite{before: m.Doc, after: doc, change: change})
	if c.committed(m.Doc, doc, nil) && !bytes.Equal(m.Doc, doc) {
		c.log(m.Doc, c.Store().Document(m.ID), change)
	}
	return nil
}

// committed is the one point that every write of a user's passes. Before is nil for an insert, and
// after for a delete. shardKey is after's, if it is at hand. It reports whether the shard owns the document.
func (c *Collection) committed(before, after bson.Raw, shardKey []byte) (owned bool) {
	if c.branch != nil {
		return false // it passes again if its transaction commits
	}
	c.discarded += int64(len(before))
	if before != nil && c.resizeOrphans(before, after) {
		return false
	}
	c.reweigh()
	if c.outgoing != nil && after != nil {
		c.outgoing.add(after)
	} else if c.outgoing != nil {
		c.outgoing.add(before)
	}
	if table := c.placement.Table; table != nil && after != nil && c.set.OnGrowth != nil {
		if shardKey == nil {
			shardKey, _ = table.Pattern().AppendKey(nil, after) // a stored document has one
		}
		c.set.OnGrowth(c.ns, shardKey, int64(len(after)))
	}
	return true
}

// resizeOrphans keeps the counts right if the document that was written is an orphan, and reports whether it is.
func (c *Collection) resizeOrphans(before, after bson.Raw) bool {
	o := c.orphanRangeOf(before)
	if o == nil {
		return false
	}
	change := chunk.Size{}.Sub(sizeOf(before))
	if after != nil {
		change = change.Add(sizeOf(after))
	}
	o.size = o.size.Add(change)
	c.unowned = c.unowned.Add(change)
	return true
}

func (c *Collection) orphanRangeOf(doc bson.Raw) *orphanRange {
	if len(c.orphans) == 0 {
		return nil
	}
	var room [64]byte
	key, _ := c.placement.Table.Pattern().AppendKey(room[:0], doc) // a stored document has one
	if c.placement.Table.Owner(key) == c.Shard() {
		return nil
	}
	for i, o := range c.orphans {
		if o.Min.Ordered() <= string(key) && string(key) < o.Max.Ordered() {
			return &c.orphans[i]
		}
	}
	return nil
}

// Trim follows inserts into a capped collection, and deletes its oldest documents until
// it fits. The newest always stays.
func (c *Collection) Trim(limit definition.Cap) {
	for limit.IsSet() && c.Held().Documents > 1 {
		held := c.Held()
		if held.Bytes <= limit.Bytes && (limit.Documents == 0 || held.Documents <= limit.Documents) {
			return
		}
		_ = c.delete(c.Store().Oldest()) // no transaction writes to a capped collection, so none is in the way
	}
}

// InsertUnlogged is Insert, but leaves the oplog alone until LogInsert is called, once for each document
// that went in. Shards can then take a batch side by side, and the log still has the batch's order.
func (c *Collection) InsertUnlogged(doc bson.Raw, shardKey []byte) error {
	docs, err := c.Documents()
	if err != nil {
		return err
	}
	keys, err := c.admit(nil, doc)
	if err != nil {
		return err
	}
	if _, err := docs.Insert(doc, shardKey); err != nil {
		return c.describeDuplicate(err)
	}
	c.noteWrite(keys, pendingWrite{after: doc})
	c.committed(nil, doc, shardKey)
	return nil
}

// LogInsert follows InsertUnlogged.
func (c *Collection) LogInsert(doc bson.Raw) { c.log(nil, slices.Clone(doc), nil) }
