package shard

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/store"
)

// Data is what one shard holds of one collection, orphans included.
type Data interface {
	chunk.Contents
	// SizeOf measures a range that the shard owns.
	SizeOf(chunk.Range) chunk.Size
	Size() chunk.Size

	Indexes() []store.IndexSpec
	CreateIndex(store.IndexSpec) error
	AlterIndex(store.IndexSpec)
	DropIndex(name string)
	// Multikey reports whether an index has ever met an array.
	Multikey(name string) bool

	// copyRange takes in the donor's documents of a range. It returns how much it took, also with an error.
	copyRange(donor Data, r chunk.Range) (chunk.Size, error)
	// catchUp makes a copy of this size equal to the donor's range again, and returns its new size.
	// Changed lists the _ids that the donor has written since.
	catchUp(donor Data, r chunk.Range, copied chunk.Size, changed []bson.RawValue) (chunk.Size, error)
	// deleteRange removes the shard's copy of a range, which has this size.
	deleteRange(r chunk.Range, size chunk.Size)
	clone(Model) Data
}

// stored is data as real documents.
type stored struct{ *store.Collection }

func sizeOf(doc bson.Raw) chunk.Size { return chunk.Size{Documents: 1, Bytes: int64(len(doc))} }

func (s stored) clone(Model) Data { return stored{s.Clone()} }

func (s stored) deleteRange(r chunk.Range, _ chunk.Size) { s.DeleteRange(r) }

func (s stored) copyRange(donor Data, r chunk.Range) (copied chunk.Size, err error) {
	for _, doc := range donor.(stored).InRange(r) {
		if err := s.Adopt(doc); err != nil {
			return copied, err
		}
		copied = copied.Add(sizeOf(doc))
	}
	return copied, nil
}

// catchUp removes all old copies before it adds any new one, so that documents which swapped a unique value do not clash.
func (s stored) catchUp(donor Data, r chunk.Range, copied chunk.Size, changed []bson.RawValue) (chunk.Size, error) {
	for _, id := range changed {
		if old, found := s.ByIDInRange(id, r); found {
			s.Delete(old.ID)
			copied = copied.Sub(sizeOf(old.Doc))
		}
	}
	for _, id := range changed {
		current, found := donor.(stored).ByIDInRange(id, r)
		// Under a default collation, the _id may have come back in another spelling, which is listed too.
		if !found || order.Compare(id, rawbson.Lookup(current.Doc, "_id")) != 0 {
			continue
		}
		if err := s.Adopt(current.Doc); err != nil {
			return copied, err
		}
		copied = copied.Add(sizeOf(current.Doc))
	}
	return copied, nil
}
