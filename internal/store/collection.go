// Package store holds one shard's part of one collection: its documents and their indexes.
//
// Documents are immutable bytes. A table of records points at them in insertion order, so a clone, a
// migration or a reader takes a reference and copies nothing. An index is a B-tree of pages of
// pointer-free entries, whose keys are bytes that sort as BSON does.
//
// The _id index is a hash table, which is all that uniqueness and look-ups need. It gains a B-tree the
// first time that a query wants _ids in order.
//
// A Collection is not safe for concurrent use, not even by readers, which share its buffers and may build
// that tree. Different Collections are independent, clones included.
package store

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/shardkey"
)

// A Collection is one shard's documents of one collection, orphans included.
type Collection struct {
	records   []record
	firstLive int // no record before this one is live, so that draining from the front stays linear
	ids       idTable
	shared    bool // a clone has the same records and ids: copy them before a write
	slab      slab
	size      chunk.Size

	branch   *branch       // nil unless it is a snapshot of another
	branches []*Collection // its own snapshots

	collator  *collation.Collator // of the _id index
	highestID []byte              // of all _ids ever offered, as ordered bytes

	indexes []*index // _id first, then in order of creation
	pattern shardkey.Pattern
	byKey   *index // the one of indexes that is in the shard key's order; nil if unsharded

	scratch struct{ id, shardKey, point []byte }
}

// New returns an empty collection with its _id index.
func New() *Collection { return NewCollated(nil) }

// NewCollated is New for a collection with a default collation, under which its _ids must differ.
func NewCollated(collator *collation.Collator) *Collection {
	spec := IDIndex
	spec.Collation = collator.Spec()
	return &Collection{collator: collator, indexes: []*index{{spec: spec, fields: spec.fields()}}}
}

// Clone returns an independent copy, in time that does not depend on the number of documents.
// The first write to either side then copies about 25 bytes a document.
func (c *Collection) Clone() *Collection {
	c.shared = true
	clone := &Collection{
		records: c.records, firstLive: c.firstLive, ids: c.ids, shared: true, slab: slab{allocated: c.slab.allocated},
		size: c.size, indexes: make([]*index, len(c.indexes)), pattern: c.pattern, highestID: slices.Clone(c.highestID),
		collator: c.collator,
	}
	for i, ix := range c.indexes {
		clone.indexes[i] = ix.clone()
		if ix == c.byKey {
			clone.byKey = clone.indexes[i]
		}
	}
	return clone
}

func (c *Collection) unshare() {
	if c.shared {
		c.records, c.ids.cells, c.shared = slices.Clone(c.records), slices.Clone(c.ids.cells), false
	}
}

// Size returns the number of documents and their bytes.
func (c *Collection) Size() chunk.Size { return c.size }

// Insert stores a copy of a valid document that has an _id. shardKey is the document's key as ordered
// bytes, or nil to have it worked out. An error changes nothing.
func (c *Collection) Insert(doc bson.Raw, shardKey []byte) (RecordID, error) {
	id, err := c.add(doc, shardKey)
	if err == nil {
		c.setRecord(id, recordOf(c.slab.copyIn(doc)))
	}
	return id, err
}

// Adopt inserts a document that another Collection handed out, without copying it.
func (c *Collection) Adopt(doc bson.Raw) error {
	_, err := c.add(doc, nil)
	return err
}

func (c *Collection) add(doc bson.Raw, shardKey []byte) (RecordID, error) {
	id, value := RecordID(c.length()), idOf(doc)
	hash := c.hashID(value)
	if !c.isNewHighest() {
		if _, taken := c.findID(value, hash); taken {
			return 0, c.indexes[0].duplicate(doc, nil)
		}
	}
	if err := c.stage(doc, shardKey, id); err != nil {
		return 0, err
	}
	c.unshare()
	c.appendRecord(recordOf(doc))
	c.ids.add(idCell{hash, id})
	c.size.Documents++
	c.size.Bytes += int64(len(doc))
	for _, ix := range c.indexes {
		ix.insertStaged(id)
	}
	return id, nil
}

// stage works out the keys that doc will have in each index, and checks that all will take them.
func (c *Collection) stage(doc bson.Raw, shardKey []byte, id RecordID) error {
	for _, ix := range c.indexes {
		if ix.tree == nil && !ix.keyless {
			continue
		}
		if err := c.stageIn(ix, doc, shardKey, id); err != nil {
			return err
		}
	}
	return nil
}

func (c *Collection) stageIn(ix *index, doc bson.Raw, shardKey []byte, id RecordID) (err error) {
	if ix.keyless {
		return ix.admits(doc)
	}
	if ix != c.byKey {
		err = ix.keysOf(&ix.staged, doc)
	} else {
		if shardKey == nil {
			shardKey, err = c.shardKeyOf(doc)
		}
		ix.staged.setOnly(shardKey)
	}
	if err != nil || !ix.spec.Unique {
		return err
	}
	if key := ix.collision(id); key != nil {
		return ix.duplicate(doc, key)
	}
	return nil
}

// shardKeyOf returns bytes that are valid until the next call.
func (c *Collection) shardKeyOf(doc bson.Raw) ([]byte, error) {
	key, err := c.pattern.AppendKey(c.scratch.shardKey[:0], doc)
	c.scratch.shardKey = key
	return key, err
}

// Replace puts a copy of doc, which must have the same _id, in place of a stored document.
// An error changes nothing.
func (c *Collection) Replace(id RecordID, doc bson.Raw) error {
	old := c.Document(id)
	if order.Compare(idOf(old), idOf(doc)) != 0 {
		return mongoerr.New(mongoerr.ImmutableField, "a document's _id cannot change: delete it and insert another")
	}
	if err := c.stage(doc, nil, id); err != nil {
		return err
	}
	c.unshare()
	for _, ix := range c.indexes {
		ix.replaceWithStaged(old, id)
	}
	c.setRecord(id, recordOf(c.slab.copyIn(doc)))
	c.size.Bytes += int64(len(doc) - len(old))
	return nil
}

// Delete removes a document, unless it is gone already.
func (c *Collection) Delete(id RecordID) {
	if c.record(id).live() {
		c.forget(id, nil)
	}
}

// forget removes a document from everything but the index that the caller sees to.
func (c *Collection) forget(id RecordID, except *index) {
	c.unshare()
	doc := c.Document(id)
	for _, ix := range c.indexes {
		if ix != except {
			ix.remove(doc, id)
		}
	}
	c.removeID(idCell{c.hashID(idOf(doc)), id})
	c.setRecord(id, record{})
	for c.firstLive < c.length() && !c.record(RecordID(c.firstLive)).live() {
		c.firstLive++
	}
	c.size.Documents--
	c.size.Bytes -= int64(len(doc))
}

// Allocated returns the bytes of documents that the last Repack and all writes since have copied in.
// Some may be dead, or live on in a Collection that adopted them.
func (c *Collection) Allocated() int64 { return c.slab.allocated }

// Wasteful says whether the record table or an index is so empty that it is time for Repack.
func (c *Collection) Wasteful() bool {
	const tolerated = 1024 // dead records, in a collection of any size
	return int64(len(c.records)) > 2*c.size.Documents+tolerated ||
		slices.ContainsFunc(c.indexes, func(ix *index) bool { return ix.tree != nil && ix.tree.wasteful() })
}

// Repack copies the live documents afresh, so that the memory around them can be freed.
// It keeps their order and gives them new RecordIDs.
func (c *Collection) Repack() {
	c.leaveBranches()
	numbers := make([]RecordID, len(c.records))
	records := make([]record, 0, c.size.Documents)
	c.slab = slab{}
	for id, doc := range c.All() {
		numbers[id] = RecordID(len(records))
		records = append(records, recordOf(c.slab.copyIn(doc)))
	}
	c.records = records
	c.firstLive = 0
	c.ids = c.ids.renumbered(numbers)
	c.shared = false
	for _, ix := range c.indexes {
		if ix.tree != nil {
			ix.tree = ix.tree.renumbered(numbers)
		}
	}
}
