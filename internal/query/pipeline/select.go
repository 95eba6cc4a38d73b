package pipeline

import (
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/sorting"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeLimitNotPositive mongoerr.Code = 15958
	codeInvalidSkip      mongoerr.Code = 5107200
	codeInvalidLimit     mongoerr.Code = 5107201
)

// A matchStage is $match.
type matchStage struct {
	condition bson.Raw
	filter    *match.Filter
}

func (c compiler) match(operand bson.RawValue) ([]stage, error) {
	s, err := newMatch(operand.Value, c.env)
	return []stage{s}, err
}

func newMatch(condition bson.Raw, env *expr.Env) (*matchStage, error) {
	filter, err := match.Compile(condition, env)
	return &matchStage{condition: condition, filter: filter}, err
}

func (s *matchStage) spec() bson.Raw { return single("$match", value.Document(s.condition)).Value }

func (s *matchStage) reads(wanted fieldSet) fieldSet {
	if wanted.all {
		return wanted
	}
	paths, whole := appendPathsTested(nil, s.condition)
	if whole {
		return allFields
	}
	return wanted.union(fieldsOf(paths...))
}

// appendPathsTested appends the paths in a filter, and reports whether it may test more.
func appendPathsTested(paths []string, filter bson.Raw) (_ []string, whole bool) {
	for key, v := range rawbson.Elements(filter) {
		switch name := value.View(key); name {
		case "$and", "$or", "$nor":
			for _, part := range rawbson.Elements(v.Value) {
				if paths, whole = appendPathsTested(paths, part.Value); whole {
					break
				}
			}
		case "$expr":
			paths, whole = appendPathsRead(paths, v)
		default:
			paths, whole = append(paths, name), strings.HasPrefix(name, "$")
		}
		if whole {
			break
		}
	}
	return paths, whole
}

func (s *matchStage) open(in Source, run *execution, _ fieldSet) Source {
	return mapped(in, func(doc bson.Raw) (bson.Raw, error) {
		if ok, err := s.filter.Matches(run.visible(doc)); !ok {
			return nil, err
		}
		return doc, nil
	})
}

// A skipStage is $skip.
type skipStage int64

func (c compiler) skip(operand bson.RawValue) ([]stage, error) {
	n, err := c.howMany(operand, codeInvalidSkip)
	return []stage{skipStage(n)}, err
}

func (c compiler) howMany(operand bson.RawValue, code mongoerr.Code) (int64, error) {
	n, ok := number.WholeOf(operand)
	if !ok || n < 0 {
		return 0, mongoerr.New(code, "%s takes a whole number that is not negative, not %s",
			c.name, rawbson.Format(operand))
	}
	return n, nil
}

func (s skipStage) spec() bson.Raw                 { return single("$skip", value.Int64(int64(s))).Value }
func (s skipStage) reads(wanted fieldSet) fieldSet { return wanted }

func (s skipStage) open(in Source, _ *execution, _ fieldSet) Source {
	return mapped(in, func(doc bson.Raw) (bson.Raw, error) {
		if s > 0 {
			s--
			return nil, nil
		}
		return doc, nil
	})
}

// A limitStage is $limit.
type limitStage int64

func (c compiler) limit(operand bson.RawValue) ([]stage, error) {
	n, err := c.howMany(operand, codeInvalidLimit)
	if err == nil && n == 0 {
		err = mongoerr.New(codeLimitNotPositive, "$limit must be at least 1; for no limit, leave the stage out")
	}
	return []stage{limitStage(n)}, err
}

func (s limitStage) spec() bson.Raw                 { return single("$limit", value.Int64(int64(s))).Value }
func (s limitStage) reads(wanted fieldSet) fieldSet { return wanted }

func (s limitStage) divide() (shards, merger []stage, order *sorting.Sort) {
	return []stage{s}, []stage{s}, nil
}

func (s limitStage) open(in Source, _ *execution, _ fieldSet) Source {
	return SourceFunc(func() (bson.Raw, error) {
		if s == 0 {
			return nil, nil
		}
		s--
		return in.Next()
	})
}
