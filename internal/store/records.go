package store

import (
	"encoding/binary"
	"iter"
	"unsafe"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// A RecordID names a stored document until the next [Collection.Repack]. They rise in insertion order.
type RecordID uint32

// A record points at a document's first byte, or is nil once the document is deleted. BSON begins with
// its own length, so a slice would take three times the room to say the same.
type record struct{ first *byte }

func recordOf(doc bson.Raw) record { return record{&doc[0]} }

func (r record) live() bool { return r.first != nil }

func (r record) size() int { return int(binary.LittleEndian.Uint32(unsafe.Slice(r.first, 4))) }

func (r record) document() bson.Raw { return unsafe.Slice(r.first, r.size()) }

// Document returns a living record's bytes, which never change.
func (c *Collection) Document(id RecordID) bson.Raw { return c.record(id).document() }

// All returns the documents in insertion order.
func (c *Collection) All() iter.Seq2[RecordID, bson.Raw] {
	return func(yield func(RecordID, bson.Raw) bool) {
		for id := range RecordID(c.length()) {
			if r := c.record(id); r.live() && !yield(id, r.document()) {
				return
			}
		}
	}
}

// Oldest returns the first document of a collection that has some.
func (c *Collection) Oldest() Match {
	id := RecordID(c.firstLive)
	return Match{id, c.Document(id)}
}

const (
	smallestSlab = 256
	largestSlab  = 256 << 10
)

// A slab is the block that documents are being copied into. Bytes once written never change, and the
// garbage collector frees a block when no record or reader, on any shard, points into it.
type slab struct {
	block     []byte
	allocated int64
}

func (s *slab) copyIn(doc bson.Raw) bson.Raw {
	s.allocated += int64(len(doc))
	if len(doc) > largestSlab/16 { // would waste too much at the end of a block
		return append(make(bson.Raw, 0, len(doc)), doc...)
	}
	if len(doc) > cap(s.block)-len(s.block) {
		s.block = make([]byte, 0, max(len(doc), smallestSlab, min(2*cap(s.block), largestSlab)))
	}
	start := len(s.block)
	s.block = append(s.block, doc...)
	return s.block[start:]
}
