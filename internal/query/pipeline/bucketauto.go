package pipeline

import (
	"bytes"
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A bucketAutoStage is $bucketAuto.
type bucketAutoStage struct {
	written
	groupBy  expression
	buckets  int
	series   *series // the round numbers that boundaries are taken from, if any
	fields   []groupField
	collator *collation.Collator
	inputs   fieldSet
}

func (c compiler) bucketAuto(operand bson.RawValue) ([]stage, error) {
	options, err := c.options(operand, 40245, "groupBy", "buckets", "output", "granularity")
	groupBy, output := options["groupBy"], options["output"]
	buckets, whole := number.WholeOf(options["buckets"])
	switch {
	case err != nil:
		return nil, err
	case !value.IsMissing(groupBy) && !isPathOrOperator(groupBy):
		return nil, mongoerr.New(40239, `the groupBy of $bucketAuto takes a path, such as "$age", or an operator`)
	case value.IsMissing(groupBy) || value.IsMissing(options["buckets"]):
		return nil, mongoerr.New(40246, "$bucketAuto needs groupBy and buckets")
	case !options["buckets"].IsNumber():
		return nil, mongoerr.New(40241, "the buckets of $bucketAuto must be a number")
	case !whole || buckets > math.MaxInt32 || buckets < math.MinInt32:
		return nil, mongoerr.New(40242, "the buckets of $bucketAuto must be a whole number that fits 32 bits")
	case !value.IsMissing(output) && !value.IsDocument(output):
		return nil, mongoerr.New(40244, "the output of $bucketAuto must be a document of accumulators")
	case buckets < 1:
		return nil, mongoerr.New(40243, "$bucketAuto needs at least one bucket")
	case value.IsEmpty(output.Value):
		output = defaultBucketOutput
	}
	s := &bucketAutoStage{
		written:  c.written(operand),
		buckets:  int(buckets),
		collator: c.env.Collator,
		inputs:   fieldsReadBy(operand),
	}
	if s.series, err = seriesNamed(options["granularity"]); err != nil {
		return nil, err
	}
	for name, v := range rawbson.Elements(output.Value) {
		f, err := c.groupField(value.View(name), v)
		if err != nil {
			return nil, err
		}
		s.fields = append(s.fields, f)
	}
	s.groupBy, err = c.expression(groupBy)
	return []stage{s}, err
}

func (s *bucketAutoStage) reads(fieldSet) fieldSet { return s.inputs }

func (s *bucketAutoStage) open(in Source, run *execution, _ fieldSet) Source {
	return Deferred(func() (Source, error) {
		memory := budget{stage: "$bucketAuto"}
		sorted, err := s.sort(in, &memory)
		if err != nil {
			return nil, err
		}
		share := max(1, int(math.Round(float64(len(sorted))/float64(s.buckets))))
		var made int
		var lower bson.RawValue
		return SourceFunc(func() (bson.Raw, error) {
			if len(sorted) == 0 {
				return nil, nil
			}
			if made == 0 {
				lower = s.series.below(s.valueOf(sorted[0]))
			}
			if made++; made == s.buckets {
				share = len(sorted)
			}
			size, upper := s.cut(sorted, min(share, len(sorted)))
			bucket, err := s.fill(sorted[:size], documentOf(field{"min", lower}, field{"max", upper}), run, &memory)
			sorted, lower = sorted[size:], upper
			return bucket, err
		}), nil
	})
}

// sort returns the documents in the order of groupBy, each as a pair {v: its value, d: the document}.
func (s *bucketAutoStage) sort(in Source, memory *budget) ([]rankedValue, error) {
	var ranked ranking
	var key []byte
	err := each(in, func(doc bson.Raw) error {
		v, err := s.groupBy(doc)
		if err != nil {
			return err
		}
		if err := s.series.check(v); err != nil {
			return err
		}
		key = s.collator.Append(key[:0], v)
		pair := documentOf(field{"v", value.OrNull(v)}, field{"d", value.Document(s.inputs.trim(doc))})
		return memory.hold(ranked.add(key, pair))
	})
	return ranked.sorted(), err
}

func (s *bucketAutoStage) valueOf(entry rankedValue) bson.RawValue {
	return rawbson.Lookup(entry.value.Value, "v")
}

// cut ends a bucket after at least size entries, without parting equal values. It returns the size and the boundary.
func (s *bucketAutoStage) cut(sorted []rankedValue, size int) (int, bson.RawValue) {
	highest := s.valueOf(sorted[size-1])
	if s.series == nil {
		for size < len(sorted) && bytes.Equal(sorted[size].key, sorted[size-1].key) {
			size++
		}
		if size == len(sorted) {
			return size, highest
		}
		return size, s.valueOf(sorted[size])
	}
	upper := s.series.above(highest)
	isZero := !expr.Truthy(upper) // zero has no round number above it
	for ; size < len(sorted); size++ {
		if next := s.valueOf(sorted[size]); s.collator.Compare(next, upper) >= 0 && expr.Truthy(next) {
			break
		}
	}
	if isZero && size < len(sorted) {
		upper = s.series.below(s.valueOf(sorted[size]))
	}
	return size, upper
}

func (s *bucketAutoStage) fill(
	entries []rankedValue, id bson.RawValue, run *execution, memory *budget,
) (bson.Raw, error) {
	g, err := newGroup(value.Missing, s.fields)
	if err != nil {
		return nil, err
	}
	g.key = id
	for _, entry := range entries {
		if err := run.step(); err != nil {
			return nil, err
		}
		if err := g.accumulate(rawbson.Lookup(entry.value.Value, "d").Value, s.fields, memory); err != nil {
			return nil, err
		}
	}
	return g.appendDocument(nil, s.fields, false), nil
}
