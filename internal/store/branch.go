package store

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// A branch is what makes a Collection a snapshot of another, its trunk. It reads the trunk's tables
// of records and _ids, and keeps for itself only what either side has changed since.
type branch struct {
	trunk     *Collection
	inherited int // the records that the trunk had when it branched
	length    int
	own       map[RecordID]record
}

// Branch returns a snapshot that can be read and written while the collection goes on changing. Neither it nor a
// write to either side takes time that depends on the number of documents. The two must not be used concurrently.
// Until it is released, each write to the collection also leaves the old record with the branch.
// A branch cannot be cloned, branched or repacked.
func (c *Collection) Branch() *Collection {
	wasShared := c.shared
	b := c.Clone()
	c.shared = wasShared
	b.shared = false
	b.records = nil
	b.ids = idTable{}
	b.branch = &branch{trunk: c, inherited: len(c.records), length: len(c.records), own: map[RecordID]record{}}
	c.branches = append(c.branches, b)
	return b
}

// Release ends a branch, which must not be used afterwards.
func (c *Collection) Release() {
	trunk := c.branch.trunk
	trunk.branches = slices.DeleteFunc(trunk.branches, func(b *Collection) bool { return b == c })
}

// length counts the records, dead ones included.
func (c *Collection) length() int {
	if c.branch != nil {
		return c.branch.length
	}
	return len(c.records)
}

func (c *Collection) record(id RecordID) record {
	if c.branch != nil {
		return c.branch.record(id)
	}
	return c.records[id]
}

func (b *branch) record(id RecordID) record {
	if r, changed := b.own[id]; changed {
		return r
	}
	return b.trunk.records[id]
}

func (c *Collection) appendRecord(r record) {
	if b := c.branch; b != nil {
		b.own[RecordID(b.length)] = r
		b.length++
		return
	}
	c.records = append(c.records, r)
}

func (c *Collection) setRecord(id RecordID, r record) {
	if c.branch != nil {
		c.branch.own[id] = r
		return
	}
	for _, b := range c.branches {
		if _, kept := b.branch.own[id]; !kept && int(id) < b.branch.inherited {
			b.branch.own[id] = c.records[id]
		}
	}
	c.records[id] = r
}

// removeID takes a deleted record out of the _id table.
func (c *Collection) removeID(cell idCell) {
	if c.branch != nil && int(cell.record) < c.branch.inherited {
		return // the cell is the trunk's, and a look-up passes over a dead record
	}
	for _, b := range c.branches {
		if int(cell.record) < b.branch.inherited {
			b.ids.add(cell)
		}
	}
	c.ids.remove(cell)
}

// leaveBranches gives the branches the present tables for good, before the collection takes new ones.
func (c *Collection) leaveBranches() {
	old := &Collection{records: c.records, ids: c.ids}
	for _, b := range c.branches {
		b.branch.trunk = old
	}
	c.branches = nil
}

// orderTrunkByID spares later branches the building of the tree that this one needs.
func (b *branch) orderTrunkByID() {
	if len(b.trunk.indexes) > 0 {
		b.trunk.ordered(b.trunk.indexes[0])
	}
}

// UniqueKeys returns what a document takes for itself alone: its _id first, then its keys in each unique index.
// Two documents can both be stored only if they have none in common.
func (c *Collection) UniqueKeys(doc bson.Raw) []string {
	c.hashID(idOf(doc))
	keys := []string{"\x00" + string(c.scratch.id)}
	for _, ix := range c.indexes[1:] {
		if !ix.spec.Unique {
			continue
		}
		ix.recall(doc) // a document that the index refuses is refused when it is stored
		for i := range ix.stale.len() {
			keys = append(keys, ix.spec.Name+"\x00"+string(ix.stale.at(i)))
		}
	}
	return keys
}
