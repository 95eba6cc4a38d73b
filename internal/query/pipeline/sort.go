package pipeline

import (
	"bytes"
	"cmp"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/sorting"
	"github.com/shardarium/shardarium/internal/query/value"
)

const codeEmptySortStage mongoerr.Code = 15976

// A sortStage is $sort.
type sortStage struct {
	written
	by   *sorting.Sort
	keep int64 // how many of the first documents later stages read, or 0 for all
}

func (c compiler) sort(operand bson.RawValue) ([]stage, error) {
	s, err := c.newSort(operand)
	return []stage{s}, err
}

func (c compiler) newSort(pattern bson.RawValue) (*sortStage, error) {
	if value.IsEmpty(pattern.Value) {
		return nil, mongoerr.New(codeEmptySortStage, "$sort needs at least one field")
	}
	by, err := sorting.Compile(pattern.Value, c.env)
	return &sortStage{written: written{single("$sort", pattern).Value}, by: by}, err
}

func (s *sortStage) keeping(n int64) *sortStage {
	return &sortStage{written: s.written, by: s.by, keep: n}
}

func (s *sortStage) reads(wanted fieldSet) fieldSet { return wanted.union(sortFields(s.by)) }

func sortFields(by *sorting.Sort) fieldSet {
	var paths []string
	for _, f := range by.Fields() {
		paths = append(paths, f.Path)
	}
	return fieldsOf(paths...)
}

func (s *sortStage) divide() (shards, merger []stage, order *sorting.Sort) {
	return []stage{s}, nil, s.by
}

func (s *sortStage) open(in Source, run *execution, _ fieldSet) Source {
	return Deferred(func() (Source, error) {
		ranked := ranking{keep: s.keep}
		memory := budget{stage: "$sort"}
		var key []byte
		err := each(in, func(doc bson.Raw) (err error) {
			if key, err = s.by.AppendKey(key[:0], run.visible(doc)); err != nil {
				return err
			}
			return memory.hold(ranked.add(key, value.Document(doc)))
		})
		if err != nil {
			return nil, err
		}
		return run.watched(ranked.documents()), nil
	})
}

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
	slices.SortFunc(r.entries, func(a, b rankedValue) int {
		if c := bytes.Compare(a.key, b.key); c != 0 {
			return c
		}
		return cmp.Compare(a.place, b.place)
	})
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
