package pipeline

import (
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeUnwindOperand       mongoerr.Code = 15981
	codeUnwindPathType      mongoerr.Code = 28808
	codeUnwindPreserveType  mongoerr.Code = 28809
	codeUnwindIndexName     mongoerr.Code = 28810
	codeUnwindUnknownOption mongoerr.Code = 28811
	codeUnwindNoPath        mongoerr.Code = 28812
	codeUnwindPathPrefix    mongoerr.Code = 28818
	codeUnwindIndexPrefix   mongoerr.Code = 28822
)

// An unwindStage turns a document into one for each element of its array.
type unwindStage struct {
	written
	path      string
	indexPath string // where to record the element's position, if anywhere
	preserve  bool   // keep documents that have no element
}

func (c compiler) unwind(operand bson.RawValue) ([]stage, error) {
	if operand.Type == bson.TypeString {
		operand = single("path", operand)
	}
	if !value.IsDocument(operand) {
		return nil, mongoerr.New(codeUnwindOperand,
			"$unwind takes a path or a document of options, not %s", operand.Type)
	}
	s := &unwindStage{written: c.written(operand)}
	for name, v := range rawbson.Elements(operand.Value) {
		if err := s.setOption(value.View(name), v); err != nil {
			return nil, err
		}
	}
	if s.path == "" {
		return nil, mongoerr.New(codeUnwindNoPath, "$unwind needs a path")
	}
	var prefixed bool
	if s.path, prefixed = strings.CutPrefix(s.path, "$"); !prefixed {
		return nil, mongoerr.New(codeUnwindPathPrefix, `write the path of $unwind with a $: "$%s"`, s.path)
	}
	return []stage{s}, expr.CheckFieldPath(s.path)
}

func (s *unwindStage) setOption(name string, v bson.RawValue) error {
	var ok bool
	switch name {
	case "path":
		if s.path, ok = v.StringValueOK(); !ok {
			return mongoerr.New(codeUnwindPathType, "the path of $unwind must be a string, not %s", v.Type)
		}
	case "preserveNullAndEmptyArrays":
		if s.preserve, ok = v.BooleanOK(); !ok {
			return mongoerr.New(codeUnwindPreserveType, "%s must be true or false", name)
		}
	case "includeArrayIndex":
		if s.indexPath, _ = v.StringValueOK(); s.indexPath == "" {
			return mongoerr.New(codeUnwindIndexName, "%s takes a field name", name)
		}
		if strings.HasPrefix(s.indexPath, "$") {
			return mongoerr.New(codeUnwindIndexPrefix, "%s takes a field name without a $", name)
		}
		return expr.CheckFieldPath(s.indexPath)
	default:
		return mongoerr.New(codeUnwindUnknownOption, "$unwind has no option %q", name)
	}
	return nil
}

func (s *unwindStage) reads(wanted fieldSet) fieldSet { return wanted.union(fieldsOf(s.path)) }

func (s *unwindStage) inputPath(path string) (string, bool) {
	return path, !overlaps(path, s.path) && !overlaps(path, s.indexPath)
}

// indexed records an element's position in the document made of it, if the stage asks for that.
func (s *unwindStage) indexed(doc bson.Raw, position int64) bson.Raw {
	switch {
	case s.indexPath == "":
		return doc
	case position == noPosition:
		return withField(doc, s.indexPath, value.Null)
	}
	return withField(doc, s.indexPath, value.Int64(position))
}

// emptied returns the document that is open at the stage's path, for when there is no element to put there.
func (s *unwindStage) emptied(opened *slot, gap bson.RawValue) bson.Raw {
	if strings.HasPrefix(s.indexPath+".", s.path+".") { // the index takes the place
		return s.indexed(opened.fill(value.Null), noPosition)
	}
	return s.indexed(opened.fill(gap), noPosition)
}

// noPosition stands for a value that was not in an array.
const noPosition = -1

// open treats a scalar as an array of one. It does not look for the path inside arrays.
func (s *unwindStage) open(in Source, run *execution, wanted fieldSet) Source {
	steps := strings.Split(s.path, ".")
	var opened slot
	var elements []byte // those of the current array that are still to come
	var position int64
	return SourceFunc(func() (bson.Raw, error) {
		for len(elements) == 0 {
			doc, err := in.Next()
			if doc == nil || err != nil {
				return nil, err
			}
			switch v := rawbson.Follow(doc, steps); {
			case value.IsArray(v) && !value.IsEmpty(v.Value):
				opened.cut(doc, s.path, wanted)
				elements, position = rawbson.Body(v.Value), noPosition
			case value.IsArray(v) && s.preserve:
				opened.cut(doc, s.path, wanted)
				return s.emptied(&opened, run.gap), nil
			case !value.IsArray(v) && (s.preserve || !value.IsNullish(v) && !value.IsHole(v)):
				return s.indexed(doc, noPosition), nil
			}
		}
		if err := run.step(); err != nil {
			return nil, err
		}
		var element bson.RawValue
		_, element, elements = rawbson.Next(elements)
		position++
		return s.indexed(opened.fill(element), position), nil
	})
}
