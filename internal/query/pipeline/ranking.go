package pipeline

import (
	"bytes"
	"cmp"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/keysort"
)

// A ranking puts values in the order of their keys. Values with equal keys stay in the order that they came.
type ranking struct {
	keep    int64 // how many to keep, or 0 for all
	fromEnd bool  // keep the last ones instead of the first
	entries []rankedValue
	added   int
	// cutoff is the key of the worst entry that was kept when others were last dropped.
	cutoff []byte
}

type rankedValue struct {
	key   []byte
	value bson.RawValue
	place int
}

func (r rankedValue) size() int { return len(r.key) + len(r.value.Value) + 2*itemOverhead }

// add copies the key, and returns how many more bytes the ranking holds than before.
func (r *ranking) add(key []byte, v bson.RawValue) (grown int) {
	if r.cutoff != nil && (bytes.Compare(key, r.cutoff) < 0) == r.fromEnd {
		return 0
	}
	entry := rankedValue{key: bytes.Clone(key), value: v, place: r.added}
	r.added++
	r.entries = append(r.entries, entry)
	grown = entry.size()
	// Sorting when twice as many are held as wanted costs as little as a heap would.
	if r.keep > 0 && int64(len(r.entries))/2 >= r.keep {
		grown -= r.settle()
	}
	return grown
}

// settle sorts the entries and drops those that are not to be kept. It returns their size.
func (r *ranking) settle() (freed int) {
	r.sort()
	if r.keep == 0 || int64(len(r.entries)) <= r.keep {
		return 0
	}
	from, to, worst := int(r.keep), len(r.entries), int(r.keep)-1
	if r.fromEnd {
		from, to = 0, to-from
		worst = to
	}
	r.cutoff = r.entries[worst].key
	for _, dropped := range r.entries[from:to] {
		freed += dropped.size()
	}
	r.entries = slices.Delete(r.entries, from, to)
	return freed
}

// From so many entries on, comparing keys misses the cache, and a radix sort is quicker.
const manyRanked = 1 << 10

func (r *ranking) sort() {
	if len(r.entries) < manyRanked {
		slices.SortFunc(r.entries, func(a, b rankedValue) int {
			if c := bytes.Compare(a.key, b.key); c != 0 {
				return c
			}
			return cmp.Compare(a.place, b.place)
		})
		return
	}
	// Copying a key cannot fail. Equal keys keep their order in entries, which is the order that they came.
	byKey, _ := keysort.Sort(len(r.entries), func(dst []byte, i int) ([]byte, error) {
		return append(dst, r.entries[i].key...), nil
	})
	sorted := make([]rankedValue, len(r.entries))
	for place := range sorted {
		sorted[place] = r.entries[byKey.Item(place)]
	}
	r.entries = sorted
}

// sorted returns the entries that are kept, in order.
func (r *ranking) sorted() []rankedValue {
	r.settle()
	return r.entries
}

// documents returns the values in order, letting go of each as it is read.
func (r *ranking) documents() Source {
	entries := r.sorted()
	return SourceFunc(func() (doc bson.Raw, err error) {
		if len(entries) > 0 {
			doc = entries[0].value.Value
			entries[0] = rankedValue{}
			entries = entries[1:]
		}
		return doc, nil
	})
}
