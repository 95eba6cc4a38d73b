package store

import (
	"bytes"
	"hash/maphash"
	"math/bits"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/rawbson"
)

// An idTable finds records by _id: open addressing with linear probing, and no pointers.
// The order of its cells, which a random seed decides, reaches no result.
type idTable struct {
	cells []idCell // a power of two of them, at most three quarters in use
	used  int
}

type idCell struct {
	hash   uint32 // never zero in a cell that is in use
	record RecordID
}

var idSeed = maphash.MakeSeed()

func idOf(doc bson.Raw) bson.RawValue { return rawbson.Lookup(doc, "_id") }

// hashID hashes the ordered form, in which equal numbers of different types are the same.
func (c *Collection) hashID(id bson.RawValue) uint32 {
	c.scratch.id = c.collator.Append(c.scratch.id[:0], id)
	return max(1, uint32(maphash.Bytes(idSeed, c.scratch.id)))
}

// isNewHighest reports whether the _id that was last hashed is above all before it, and so needs no look-up.
// ObjectIds and counters nearly always are.
func (c *Collection) isNewHighest() bool {
	if bytes.Compare(c.scratch.id, c.highestID) <= 0 {
		return false
	}
	c.highestID = append(c.highestID[:0], c.scratch.id...)
	return true
}

func (c *Collection) findID(id bson.RawValue, hash uint32) (RecordID, bool) {
	found, ok := c.findAmong(&c.ids, c.length(), id, hash)
	if b := c.branch; !ok && b != nil {
		return c.findAmong(&b.trunk.ids, b.inherited, id, hash)
	}
	return found, ok
}

// findAmong searches a table, of which only the first so many records are the collection's.
func (c *Collection) findAmong(table *idTable, records int, id bson.RawValue, hash uint32) (RecordID, bool) {
	cells := table.cells
	if len(cells) == 0 {
		return 0, false
	}
	mask := uint32(len(cells) - 1)
	for i := hash & mask; cells[i].hash != 0; i = (i + 1) & mask {
		cell := cells[i]
		if cell.hash != hash || int(cell.record) >= records {
			continue
		}
		if r := c.record(cell.record); r.live() && c.collator.Compare(id, idOf(r.document())) == 0 {
			return cell.record, true
		}
	}
	return 0, false
}

// ByID returns the document whose _id equals id.
func (c *Collection) ByID(id bson.RawValue) (RecordID, bson.Raw, bool) {
	found, ok := c.findID(id, c.hashID(id))
	if !ok {
		return 0, nil, false
	}
	return found, c.Document(found), true
}

func (t *idTable) add(cell idCell) {
	if t.used++; t.used > len(t.cells)/4*3 {
		old := t.cells
		t.cells = make([]idCell, max(8, 2*len(old)))
		for _, moved := range old {
			if moved.hash != 0 {
				t.place(moved)
			}
		}
	}
	t.place(cell)
}

func (t *idTable) place(cell idCell) {
	mask := uint32(len(t.cells) - 1)
	i := cell.hash & mask
	for t.cells[i].hash != 0 {
		i = (i + 1) & mask
	}
	t.cells[i] = cell
}

// remove takes out a cell that the table holds, and pulls back those that had to probe past it.
func (t *idTable) remove(cell idCell) {
	mask := uint32(len(t.cells) - 1)
	hole := cell.hash & mask
	for t.cells[hole] != cell {
		hole = (hole + 1) & mask
	}
	for i := (hole + 1) & mask; t.cells[i].hash != 0; i = (i + 1) & mask {
		if (i-t.cells[i].hash)&mask >= (i-hole)&mask {
			t.cells[hole], hole = t.cells[i], i
		}
	}
	t.cells[hole] = idCell{}
	t.used--
}

func (t *idTable) renumbered(numbers []RecordID) idTable {
	// Cells arrive here in the order of their hashes, which would pile up in a table that had to grow.
	fresh := idTable{cells: make([]idCell, 1<<bits.Len(uint(t.used+t.used/3+7))), used: t.used}
	for _, cell := range t.cells {
		if cell.hash != 0 {
			fresh.place(idCell{cell.hash, numbers[cell.record]})
		}
	}
	return fresh
}
