package chunk

import (
	"fmt"
	"iter"

	"github.com/google/btree"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/shardkey"
)

// A Zone ties a range of keys to the shards that carry its name.
type Zone struct {
	Range
	Name string `json:"name"`
}

// String prints the range and the name of its zone.
func (z Zone) String() string { return fmt.Sprintf("%s in zone %s", z.Range, z.Name) }

// Zones holds a collection's zone ranges, which never overlap. The zero value is
// empty and ready to use, and a nil *Zones reads as empty.
type Zones struct {
	// Each change puts a new tree here, so the pointer identifies the contents.
	tree *btree.BTreeG[Zone]
}

func (z *Zones) ranges() *btree.BTreeG[Zone] {
	if z == nil {
		return nil
	}
	return z.tree
}

// Add records a zone range. Adding the same one again changes nothing; any other overlap is refused.
func (z *Zones) Add(zone Zone) error {
	if zone.IsEmpty() {
		return errEmpty(zone.Range)
	}
	if zone.Name == "" {
		return mongoerr.New(mongoerr.BadValue, "the zone of %s needs a name", zone.Range)
	}
	if other, overlaps := z.overlapping(zone.Range); overlaps {
		if other.Equal(zone.Range) && other.Name == zone.Name {
			return nil
		}
		return mongoerr.New(mongoerr.RangeOverlapConflict, "%s overlaps %s: remove that range first", zone, other)
	}
	z.edit().ReplaceOrInsert(zone)
	return nil
}

// Remove drops the range with exactly these bounds, and reports whether there was one.
func (z *Zones) Remove(r Range) bool {
	zone, found := z.overlapping(r)
	if !found || !zone.Equal(r) {
		return false
	}
	z.edit().Delete(zone)
	return true
}

func (z *Zones) edit() *btree.BTreeG[Zone] {
	if z.tree == nil {
		z.tree = newTree(func(a, b Zone) bool { return a.Max.Compare(b.Max) < 0 })
	} else {
		z.tree = cloneTree(z.tree)
	}
	return z.tree
}

// overlapping returns the lowest zone range that shares a key with r.
func (z *Zones) overlapping(r Range) (zone Zone, found bool) {
	if tree := z.ranges(); tree != nil {
		tree.AscendGreaterOrEqual(Zone{Range: Range{Max: r.Min}}, func(next Zone) bool {
			zone, found = next, next.Overlaps(r)
			return next.Max.Compare(r.Min) == 0
		})
	}
	return zone, found
}

// All yields the zone ranges in key order.
func (z *Zones) All() iter.Seq[Zone] {
	return func(yield func(Zone) bool) {
		if tree := z.ranges(); tree != nil {
			tree.Ascend(yield)
		}
	}
}

// Len returns the number of ranges.
func (z *Zones) Len() int {
	if tree := z.ranges(); tree != nil {
		return tree.Len()
	}
	return 0
}

// Of returns the name of the zone whose range covers all of r, or "".
func (z *Zones) Of(r Range) string {
	if zone, found := z.overlapping(r); found && zone.Covers(r) {
		return zone.Name
	}
	return ""
}

// Uses reports whether any range belongs to the named zone.
func (z *Zones) Uses(name string) bool {
	for zone := range z.All() {
		if zone.Name == name {
			return true
		}
	}
	return false
}

// Clone returns an independent copy in constant time.
func (z *Zones) Clone() *Zones { return &Zones{z.ranges()} }

// Refine returns the zones with their bounds padded for p, a key that begins with the present one.
func (z *Zones) Refine(p shardkey.Pattern) *Zones {
	refined := &Zones{}
	tree := refined.edit()
	for zone := range z.All() {
		tree.ReplaceOrInsert(Zone{zone.refine(p), zone.Name})
	}
	return refined
}
