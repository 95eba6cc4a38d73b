package chunk

import (
	"maps"
	"slices"
)

// A roster numbers every shard that has owned a chunk of the table. Clones
// share it until either gains a shard.
type roster struct {
	slots map[ShardID]int
	ids   []ShardID // by slot
	order []int     // slots, in the order of CompareShards
}

// A holding is what one shard has of the table.
type holding struct {
	chunks  int
	jumbo   int     // how many of them are flagged
	version Version // of its newest chunk
}

func newRoster(chunks []Chunk) *roster {
	r := &roster{slots: map[ShardID]int{}}
	for _, c := range chunks {
		if _, known := r.slots[c.Shard]; !known {
			r.enrol(c.Shard)
		}
	}
	return r
}

func (r *roster) enrol(id ShardID) {
	at, _ := slices.BinarySearchFunc(r.order, id, func(slot int, id ShardID) int { return CompareShards(r.ids[slot], id) })
	r.slots[id] = len(r.ids)
	r.order = slices.Insert(r.order, at, len(r.ids))
	r.ids = append(r.ids, id)
}

func (r *roster) clone() *roster {
	return &roster{maps.Clone(r.slots), slices.Clone(r.ids), slices.Clone(r.order)}
}

// list returns the shards whose slots pass the test, in order. There are n of them.
func (r *roster) list(n int, include func(slot int) bool) []ShardID {
	ids := make([]ShardID, 0, n)
	for _, slot := range r.order {
		if include(slot) {
			ids = append(ids, r.ids[slot])
		}
	}
	return ids
}
