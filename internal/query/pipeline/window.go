package pipeline

import (
	"bytes"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/project"
	"github.com/shardarium/shardarium/internal/query/sorting"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const codeWindowsConflict mongoerr.Code = 6307900

// partitionField holds a computed partitionBy while the documents are sorted by it.
const partitionField = "__partition"

// A windowStage is $setWindowFields, after the $sort that it needs. It holds one partition at a time.
type windowStage struct {
	written
	partitionBy expression
	outputs     []windowOutput
	env         *expr.Env
	inputs      fieldSet
}

type windowOutput struct {
	path     string
	function windowFunction
}

// A windowFunction starts on the documents of a partition. What it returns is called for each row in turn,
// and its result is valid until the next call.
type windowFunction func(rows []bson.Raw, run *execution) (func(row int) (bson.RawValue, error), error)

func (c compiler) setWindowFields(operand bson.RawValue) ([]stage, error) {
	options, err := c.options(operand, codeUnknownOption, "partitionBy", "sortBy", "output")
	partitionBy, sortBy, output := value.OrNull(options["partitionBy"]), options["sortBy"], options["output"]
	switch {
	case err != nil:
		return nil, err
	case !value.IsNullish(output) && !value.IsDocument(output) || !value.IsNullish(sortBy) && !value.IsDocument(sortBy):
		return nil, mongoerr.New(mongoerr.TypeMismatch, "the sortBy and output of %s must be documents", c.name)
	case value.IsNullish(output):
		return nil, mongoerr.New(codeMissingOption, "%s needs output", c.name)
	}
	by, err := sorting.Compile(sortBy.Value, c.env)
	if err != nil {
		return nil, err
	}
	s := &windowStage{env: c.env, inputs: fieldsReadBy(operand)}
	s.raw = single("$_internalSetWindowFields", operand).Value
	var paths fieldpath.Tree[bool]
	for name, spec := range rawbson.Elements(output.Value) {
		path := value.View(name)
		if err := expr.CheckFieldPath(path); err != nil {
			return nil, err
		}
		if !paths.Insert(path, true) {
			return nil, mongoerr.New(codeWindowsConflict,
				"%s sets %q twice, or with a field above or below it", c.name, path)
		}
		function, err := c.windowFunction(spec, by)
		if err != nil {
			return nil, err
		}
		s.outputs = append(s.outputs, windowOutput{path, function})
	}
	return c.partitioned(s, partitionBy, sortBy)
}

// partitioned returns a window stage among those that put each partition's documents together and in order.
func (c compiler) partitioned(s *windowStage, partitionBy, sortBy bson.RawValue) ([]stage, error) {
	key, err := expr.Compile(partitionBy, c.env)
	if err != nil {
		return nil, err
	}
	var before, after []bson.Raw
	var pattern []field
	path, isPath := key.FieldPath()
	if v, isConstant := key.Constant(); value.IsArray(v) {
		return nil, errArrayPartition
	} else if !isConstant && !isPath {
		path, isPath = partitionField, true
		before = append(before, single("$set", single(path, partitionBy)).Value)
		after = append(after, single("$unset", value.String(path)).Value)
		partitionBy = value.String("$" + path)
		s.inputs = s.inputs.union(fieldsOf(path))
	}
	if isPath {
		pattern = append(pattern, field{path, value.Int32(1)})
	}
	for name, direction := range rawbson.Elements(sortBy.Value) {
		if value.View(name) != path {
			pattern = append(pattern, field{value.View(name), direction})
		}
	}
	if len(pattern) > 0 {
		before = append(before, single("$sort", documentOf(pattern...)).Value)
	}
	if s.partitionBy, err = c.expression(partitionBy); err != nil {
		return nil, err
	}
	early, err := c.stages(before)
	if err != nil {
		return nil, err
	}
	late, err := c.stages(after)
	return slices.Concat(early, []stage{s}, late), err
}

var errArrayPartition = mongoerr.New(mongoerr.TypeMismatch, "the value of partitionBy cannot be an array")

func (s *windowStage) reads(wanted fieldSet) fieldSet { return wanted.union(s.inputs) }

func (s *windowStage) open(in Source, run *execution, _ fieldSet) Source {
	partitions := &partitions{in: in, key: func(dst []byte, doc bson.Raw) ([]byte, error) {
		v, err := s.partitionBy(doc)
		if value.IsArray(v) {
			err = errArrayPartition
		}
		return s.env.Collator.Append(dst, v), err
	}}
	var rows []bson.Raw
	var row int
	columns := make([]func(int) (bson.RawValue, error), len(s.outputs))
	return run.watched(SourceFunc(func() (doc bson.Raw, err error) {
		if row == len(rows) {
			row = 0
			if rows, err = partitions.next(); len(rows) == 0 || err != nil {
				return nil, err
			}
			for i, output := range s.outputs {
				if columns[i], err = output.function(rows, run); err != nil {
					return nil, err
				}
			}
		}
		doc = rows[row]
		for i, column := range columns {
			v, err := column(row)
			if err != nil {
				return nil, err
			}
			if doc, err = s.set(doc, s.outputs[i].path, value.OrNull(v)); err != nil {
				return nil, err
			}
		}
		row++
		return doc, nil
	}))
}

// set is $set, which unlike [withField] goes into each element of an array on the path.
func (s *windowStage) set(doc bson.Raw, path string, v bson.RawValue) (bson.Raw, error) {
	if path == topField(path) {
		return withField(doc, path, v), nil
	}
	projection, err := project.CompileAddFields(single(path, single("$literal", v)).Value, s.env)
	if err != nil {
		return nil, err
	}
	return projection.Apply(doc)
}

// partitions cuts a sorted source wherever a key changes.
type partitions struct {
	in    Source
	key   func(dst []byte, doc bson.Raw) ([]byte, error)
	ahead bson.Raw // the first document of the next partition, if it has been read
}

// next returns the documents of the next partition, or none at the end.
func (p *partitions) next() (rows []bson.Raw, err error) {
	memory := budget{stage: "a partition"}
	var first, key []byte
	for {
		doc := p.ahead
		if p.ahead = nil; doc == nil {
			if doc, err = p.in.Next(); doc == nil || err != nil {
				return rows, err
			}
		}
		if key, err = p.key(key[:0], doc); err != nil {
			return nil, err
		}
		if len(rows) == 0 {
			first = bytes.Clone(key)
		} else if !bytes.Equal(key, first) {
			p.ahead = doc
			return rows, nil
		}
		rows = append(rows, doc)
		if err := memory.hold(len(doc) + itemOverhead); err != nil {
			return nil, err
		}
	}
}
