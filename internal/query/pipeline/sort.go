package pipeline

import (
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
