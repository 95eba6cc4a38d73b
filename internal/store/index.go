package store

import (
	"bytes"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

type index struct {
	spec     IndexSpec
	fields   []field
	holds    *match.Filter // the documents that a sparse or partial index has; nil = all
	internal bool          // kept only for the shard key's order: queries do not see it
	dropped  bool          // scans that are under way must end
	multikey fieldSet      // the fields in which some document has had an array
	tree     *tree         // nil in the _id index, until a query wants it, and in the kinds that hold no keys

	uses    int64                    // by queries, for $indexStats
	keyless bool                     // it is of such a kind
	check   func(doc bson.Raw) error // if set, refuses the documents that it could not hold

	staged, stale keyList // the keys of the document being written, and of the one being removed
	probe         []byte
}

// A fieldSet has a bit for each of an index's fields.
type fieldSet uint64

func (s fieldSet) has(i int) bool { return s>>i&1 == 1 }

// usable says whether a query may read the index.
func (ix *index) usable() bool { return !ix.internal && !ix.keyless && !ix.spec.Hidden }

func (ix *index) collator() *collation.Collator { return ix.fields[0].collator }

// admits checks a document against an index that holds no keys.
func (ix *index) admits(doc bson.Raw) error {
	if ix.check == nil {
		return nil
	}
	if ix.holds != nil {
		if held, err := ix.holds.Matches(doc); !held {
			return err
		}
	}
	return ix.check(doc)
}

func (ix *index) clone() *index {
	clone := &index{spec: ix.spec, fields: ix.fields, holds: ix.holds, internal: ix.internal, multikey: ix.multikey}
	clone.keyless = ix.keyless
	clone.check = ix.check
	clone.uses = ix.uses
	if ix.tree != nil {
		clone.tree = ix.tree.clone()
	}
	return clone
}

// collision returns a staged key that a record other than id has, or nil.
func (ix *index) collision(id RecordID) []byte {
	for i := range ix.staged.len() {
		key := ix.staged.at(i)
		ix.probe = append(append(ix.probe[:0], key...), 0)
		for r := range ix.tree.ascend(key, ix.probe) {
			if slices.ContainsFunc(r.slots(), func(s slot) bool { return s.record != id }) {
				return key
			}
		}
	}
	return nil
}

// A DuplicateKey is the refusal of a document by a unique index.
type DuplicateKey struct {
	Index IndexSpec
	// Key holds the values that another document has, under the index's paths.
	Key bson.Raw
}

func (e *DuplicateKey) Error() string {
	return fmt.Sprintf("the unique index %s already holds %s", e.Index.Name, rawbson.FormatDocument(e.Key))
}

// Unwrap returns the code.
func (e *DuplicateKey) Unwrap() error { return mongoerr.DuplicateKey }

// duplicate refuses a document for one of its keys. Of a field's several values, it names the one in that key.
func (ix *index) duplicate(doc bson.Raw, key []byte) error {
	var values rawbson.Object
	for _, f := range ix.fields {
		candidates, _ := fieldpath.IndexValues(doc, f.path)
		chosen := candidates[0]
		for _, v := range candidates {
			if rest, found := bytes.CutPrefix(key, f.appendValue(nil, v)); found {
				chosen = v
				key = rest
				break
			}
		}
		values = values.Value(f.path, chosen)
	}
	return &DuplicateKey{Index: ix.spec, Key: values.Raw()}
}

func (ix *index) insertStaged(id RecordID) {
	if ix.tree == nil {
		return
	}
	ix.multikey |= ix.staged.multikey
	for i := range ix.staged.len() {
		ix.tree.insert(ix.staged.at(i), id)
	}
}

// recall puts the keys of a stored document in ix.stale.
func (ix *index) recall(doc bson.Raw) {
	_ = ix.keysOf(&ix.stale, doc) // it succeeded when the document was stored
}

func (ix *index) removeStale(id RecordID) {
	for i := range ix.stale.len() {
		ix.tree.remove(ix.stale.at(i), id)
	}
}

func (ix *index) remove(doc bson.Raw, id RecordID) {
	if ix.tree != nil {
		ix.recall(doc)
		ix.removeStale(id)
	}
}

func (ix *index) replaceWithStaged(old bson.Raw, id RecordID) {
	if ix.tree == nil {
		return
	}
	if ix.recall(old); !ix.stale.equal(&ix.staged) {
		ix.removeStale(id)
		ix.insertStaged(id)
	}
}

// build gives the index a tree of the collection's documents.
func (c *Collection) build(ix *index) error {
	if !ix.keyless {
		ix.tree = newTree()
	}
	for id, doc := range c.All() {
		if err := c.stageIn(ix, doc, nil, id); err != nil {
			return err
		}
		ix.insertStaged(id)
	}
	return nil
}

// ordered returns the tree of the _id index or of the shard key's, which it builds at first need.
func (c *Collection) ordered(ix *index) *tree {
	if ix.tree == nil {
		_ = c.build(ix) // every stored document is known to have such a key
		if c.branch != nil {
			c.branch.orderTrunkByID()
		}
	}
	return ix.tree
}

func (c *Collection) indexNamed(name string) *index {
	for _, ix := range c.indexes {
		if !ix.internal && ix.spec.Name == name {
			return ix
		}
	}
	return nil
}

// CreateIndex builds an index from a spec that [NewIndexSpec] returned. It does nothing if the index
// exists, and an error changes nothing.
func (c *Collection) CreateIndex(spec IndexSpec) error {
	if existing := c.indexNamed(spec.Name); existing != nil {
		if existing.spec.Equal(spec) {
			return nil
		}
		return mongoerr.New(mongoerr.IndexKeySpecsConflict, "a different index is named %s: drop it or choose another name", spec.Name)
	}
	holds, err := spec.membership()
	if err != nil {
		return err
	}
	ix := &index{spec: spec, fields: spec.fields(), holds: holds}
	ix.keyless = !spec.Kind().holdsKeys()
	ix.check = spec.documentCheck()
	if err := c.build(ix); err != nil {
		return err
	}
	c.indexes = append(c.indexes, ix)
	if c.byKey != nil && c.byKey.internal && ix.orders(c.pattern) {
		c.orderBy(ix)
	}
	return nil
}

// AlterIndex gives the index of a spec's name that spec's Hidden and ExpireAfterSeconds.
func (c *Collection) AlterIndex(spec IndexSpec) {
	if ix := c.indexNamed(spec.Name); ix != nil {
		ix.spec.Hidden = spec.Hidden
		ix.spec.ExpireAfterSeconds = spec.ExpireAfterSeconds
	}
}

// DropIndex removes an index, unless it is _id's or there is none of that name.
func (c *Collection) DropIndex(name string) {
	switch ix := c.indexNamed(name); ix {
	case nil, c.indexes[0]:
	case c.byKey:
		ix.dropped = true
		ix.internal, ix.spec = true, IndexSpec{Key: ix.spec.Key}
	default:
		c.discard(ix)
	}
}

func (c *Collection) discard(ix *index) {
	ix.dropped = true
	c.indexes = slices.DeleteFunc(c.indexes, func(other *index) bool { return other == ix })
}

// Multikey says whether the index has ever met an array.
func (c *Collection) Multikey(name string) bool {
	ix := c.indexNamed(name)
	return ix != nil && ix.multikey != 0
}

// SetShardKey keeps the documents in order of p from now on: in an index on exactly that key whenever
// there is one, and otherwise in an internal one. It fails, changing nothing, if a document has no such key.
func (c *Collection) SetShardKey(p shardkey.Pattern) error {
	if p.IsZero() {
		c.pattern = p
		c.orderBy(nil)
		return nil
	}
	var key []byte
	for _, doc := range c.All() {
		var err error
		if key, err = p.AppendKey(key[:0], doc); err != nil {
			return err
		}
	}
	i := slices.IndexFunc(c.indexes, func(ix *index) bool { return ix.orders(p) })
	if i < 0 {
		i = len(c.indexes)
		c.indexes = append(c.indexes,
			&index{spec: IndexSpec{Key: p.Document()}, fields: fieldsOf(p.Document()), internal: true})
	}
	c.pattern = p
	c.ordered(c.indexes[i])
	c.orderBy(c.indexes[i])
	return nil
}

// orders says whether the index's keys are exactly the shard keys of all documents.
func (ix *index) orders(p shardkey.Pattern) bool {
	return len(ix.fields) == len(p.Fields()) && ix.spec.Supports(p)
}

func (c *Collection) orderBy(ix *index) {
	if c.byKey != nil && c.byKey != ix && c.byKey.internal {
		c.discard(c.byKey)
	}
	c.byKey = ix
}

// Indexes lists the indexes, the one on _id first.
func (c *Collection) Indexes() []IndexSpec {
	var specs []IndexSpec
	for _, ix := range c.indexes {
		if !ix.internal {
			specs = append(specs, ix.spec)
		}
	}
	return specs
}

// TakesRisingIDsFrom reports whether Insert is sure to take a document, and any after it whose _ids rise, given
// valid shard keys. It may say no where Insert would take them: it trusts only indexes that take any value.
func (c *Collection) TakesRisingIDsFrom(first bson.Raw) bool {
	for _, ix := range c.indexes[1:] {
		takesAnything := ix == c.byKey || len(ix.fields) == 1 && !ix.fields[0].hashed && ix.check == nil
		if ix.spec.Unique || !takesAnything {
			return false
		}
	}
	return c.collator == nil && bytes.Compare(order.Append(nil, idOf(first)), c.highestID) > 0
}
