package pipeline

import (
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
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

// An unwind turns a document into one for each element of its array.
type unwind struct {
	path      string
	indexPath string // where to record the element's position, if anywhere
	preserve  bool   // keep documents that have no element
}

func compileUnwind(operand bson.RawValue) (stage, error) {
	var u unwind
	if operand.Type == bson.TypeString {
		operand = value.Document(value.DocumentWith("path", operand))
	}
	if !value.IsDocument(operand) {
		return nil, mongoerr.New(codeUnwindOperand, "$unwind takes a path or a document of options, not %s", operand.Type)
	}
	for name, v := range rawbson.Elements(operand.Value) {
		if err := u.setOption(value.View(name), v); err != nil {
			return nil, err
		}
	}
	if u.path == "" {
		return nil, mongoerr.New(codeUnwindNoPath, "$unwind needs a path")
	}
	var prefixed bool
	if u.path, prefixed = strings.CutPrefix(u.path, "$"); !prefixed {
		return nil, mongoerr.New(codeUnwindPathPrefix, `write the path of $unwind with a $: "$%s"`, u.path)
	}
	return u.run, fieldpath.CheckStrict(u.path)
}

func (u *unwind) setOption(name string, v bson.RawValue) error {
	var ok bool
	switch name {
	case "path":
		if u.path, ok = v.StringValueOK(); !ok {
			return mongoerr.New(codeUnwindPathType, "the path of $unwind must be a string, not %s", v.Type)
		}
	case "preserveNullAndEmptyArrays":
		if u.preserve, ok = v.BooleanOK(); !ok {
			return mongoerr.New(codeUnwindPreserveType, "%s must be true or false", name)
		}
	case "includeArrayIndex":
		if u.indexPath, _ = v.StringValueOK(); u.indexPath == "" {
			return mongoerr.New(codeUnwindIndexName, "%s takes a field name", name)
		}
		if strings.HasPrefix(u.indexPath, "$") {
			return mongoerr.New(codeUnwindIndexPrefix, "%s takes a field name without a $", name)
		}
		return fieldpath.CheckStrict(u.indexPath)
	default:
		return mongoerr.New(codeUnwindUnknownOption, "$unwind has no option %q", name)
	}
	return nil
}

func (u *unwind) run(docs []bson.Raw, memory *allowance) ([]bson.Raw, error) {
	var out []bson.Raw
	for _, doc := range docs {
		err := u.expand(value.Document(doc), func(unwound, index bson.RawValue) (err error) {
			if u.indexPath != "" {
				if unwound, err = fieldpath.WithField(unwound, u.indexPath, index); err != nil {
					return err
				}
			}
			out = append(out, unwound.Value)
			return memory.spend(len(unwound.Value) + itemOverhead)
		})
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

// expand treats a scalar as an array of one. It does not look for the path inside arrays.
func (u *unwind) expand(doc bson.RawValue, emit func(unwound, index bson.RawValue) error) error {
	v, reached := fieldpath.Descend(doc, u.path)
	hasNone := !reached || value.IsNullish(v) || value.IsArray(v) && value.IsEmpty(v.Value)
	switch {
	case hasNone && !u.preserve:
		return nil
	case !reached || !value.IsArray(v):
		return emit(doc, value.Null)
	}
	elements := value.ElementsOf(v)
	if hasNone {
		elements = []bson.RawValue{value.Missing}
	}
	for i, element := range elements {
		unwound, err := fieldpath.WithField(doc, u.path, element)
		if err != nil {
			return err
		}
		index := value.Null
		if !hasNone {
			index = value.Int64(int64(i))
		}
		if err := emit(unwound, index); err != nil {
			return err
		}
	}
	return nil
}
