package project

import (
	"math"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// This file holds the three ways in which a find cuts an array: $slice, $elemMatch and "path.$".

const (
	codeElemMatchAfterPositional mongoerr.Code = 31255
	codePositionalAfterElemMatch mongoerr.Code = 31256
	codePositionalWithDocument   mongoerr.Code = 31271
	codeElemMatchOperand         mongoerr.Code = 31274
	codeElemMatchNested          mongoerr.Code = 31275
	codeSecondPositional         mongoerr.Code = 31276
	codePositionalWithLiteral    mongoerr.Code = 31308
	codePositionalInPipeline     mongoerr.Code = 31324
	codePositionalInMiddle       mongoerr.Code = 31394
	codePositionalExcluded       mongoerr.Code = 31395
	codeNoPosition               mongoerr.Code = 51246
	codePositionOutOfRange       mongoerr.Code = 51247
)

// FindOperators lists what a find's projection may use besides flags and expressions.
func FindOperators() []string { return []string{"$", "$elemMatch", "$slice"} }

// addFindOperator reports whether v is a find's $slice or $elemMatch, and if so takes it.
func (c *compiler) addFindOperator(path string, v bson.RawValue) (handled bool, err error) {
	if c.filter == nil || !value.IsDocument(v) || value.FieldCount(v.Value) != 1 {
		return false, nil
	}
	name, operand := value.FirstField(v.Value)
	if name == "$elemMatch" {
		return true, c.addElemMatch(path, v, operand)
	}
	s, ok := parseSlice(operand)
	if name != "$slice" || !ok || !c.named.Insert(path, false) { // any other $slice is the expression of that name
		return false, nil
	}
	c.sliced.Insert(path, s)
	c.slicedPaths = append(c.slicedPaths, path)
	return true, c.named.CheckSize()
}

// keepSlicedPaths waits until the kind of projection is known, since $slice can stand in either.
func (c *compiler) keepSlicedPaths() {
	for _, path := range c.slicedPaths {
		*c.named.At(path).Leaf = c.inclusion
	}
}

// A slice is the part of an array to keep. A negative skip counts from the end.
type slice struct{ skip, limit int }

func parseSlice(operand bson.RawValue) (slice, bool) {
	if n, ok := clampedInt(operand); ok && n < 0 {
		return slice{skip: n, limit: -n}, true
	} else if ok {
		return slice{limit: n}, true
	}
	if !value.IsArray(operand) || value.FieldCount(operand.Value) != 2 {
		return slice{}, false
	}
	pair := value.ElementsOf(operand)
	skip, skipOK := clampedInt(pair[0])
	limit, limitOK := clampedInt(pair[1])
	return slice{skip, limit}, skipOK && limitOK && limit > 0
}

func clampedInt(v bson.RawValue) (int, bool) {
	n, ok := number.Of(v)
	if !ok || n.IsNaN() {
		return 0, ok
	}
	return int(min(max(n.Float64(), -math.MaxInt32), math.MaxInt32)), true
}

func (s slice) of(array bson.RawValue) (bson.RawValue, error) {
	elements := value.ElementsOf(array)
	start := min(s.skip, len(elements))
	if s.skip < 0 {
		start = max(len(elements)+s.skip, 0)
	}
	elements = elements[start:]
	return value.StorableArray(elements[:min(s.limit, len(elements))])
}

// applySlices cuts the arrays at t's paths, which go into the documents of any array on the way.
func applySlices(t *fieldpath.Tree[slice], v bson.RawValue) (bson.RawValue, error) {
	switch {
	case t != nil && t.Leaf != nil && value.IsArray(v):
		return t.Leaf.of(v)
	case t == nil || t.Leaf != nil || !value.IsDocument(v) && !value.IsArray(v):
		return v, nil
	}
	return value.Transform(v, rawbson.MaxSize, func(name string, part bson.RawValue, _ int) (bson.RawValue, error) {
		switch {
		case value.IsDocument(v):
			return applySlices(t.Child(name), part)
		case value.IsDocument(part):
			return applySlices(t, part)
		}
		return part, nil
	})
}

// An elemMatch keeps the first element of a top-level array that meets a condition.
type elemMatch struct {
	field  string
	filter *match.Filter
}

func (c *compiler) addElemMatch(path string, condition, operand bson.RawValue) error {
	switch {
	case !value.IsDocument(operand):
		return mongoerr.New(codeElemMatchOperand, "$elemMatch takes a document, not %s", operand.Type)
	case strings.Contains(path, "."):
		return mongoerr.New(codeElemMatchNested, "$elemMatch projects only a top-level field, not %q", path)
	case c.positional != nil:
		return mongoerr.New(codeElemMatchAfterPositional,
			"a projection cannot use both $elemMatch and the positional $")
	}
	filter, err := match.Compile(value.DocumentWith(path, condition), c.env)
	if err != nil {
		return err
	}
	c.hasElemMatch = true
	c.computed.Insert(path, elemMatch{path, filter}.firstMatch)
	return c.name(path, false)
}

func (e elemMatch) firstMatch(root bson.Raw) (bson.RawValue, error) {
	position, err := e.filter.Position(root)
	if position < 0 || err != nil {
		return value.Missing, err
	}
	return onlyElement(rawbson.Lookup(root, e.field), position)
}

func onlyElement(array bson.RawValue, position int) (bson.RawValue, error) {
	element := rawbson.Lookup(array.Value, strconv.Itoa(position))
	if value.IsMissing(element) {
		return element, mongoerr.New(codePositionOutOfRange,
			"the filter matched element %d, which the array that $ projects does not have", position)
	}
	return value.Array(element)
}

// A positional keeps, of the first array on its path, the element at the position where the filter matched.
type positional struct {
	path   string
	filter *match.Filter
}

func isPositional(path string) bool {
	return strings.HasSuffix(path, ".$") || strings.Contains(path, ".$.")
}

func (c *compiler) addPositional(written string, v bson.RawValue) error {
	path, _ := strings.CutSuffix(written, ".$")
	switch {
	case strings.Contains(written, ".$."):
		return mongoerr.New(codePositionalInMiddle, "the $ in the projection of %q must come last", written)
	case value.IsDocument(v):
		return mongoerr.New(codePositionalWithDocument, "project %q with 1, not with a document", written)
	case !value.IsFlag(v):
		return mongoerr.New(codePositionalWithLiteral, "project %q with 1, not with a value", written)
	case !expr.Truthy(v):
		return mongoerr.New(codePositionalExcluded, "%q can be included, but not excluded", written)
	case c.filter == nil:
		return mongoerr.New(codePositionalInPipeline, "only a find can project %q; in a pipeline, use $filter", written)
	case c.positional != nil:
		return mongoerr.New(codeSecondPositional, "a projection can use the positional $ only once")
	case c.hasElemMatch:
		return mongoerr.New(codePositionalAfterElemMatch,
			"a projection cannot use both $elemMatch and the positional $")
	}
	if err := fieldpath.CheckStrict(path); err != nil {
		return err
	}
	c.positional = &positional{path, c.filter}
	if err := c.name(path, true); err != nil {
		return err
	}
	return c.decide(path, v)
}

func (p *positional) apply(projected bson.RawValue, original bson.Raw) (bson.RawValue, error) {
	position, err := p.filter.Position(original)
	if err != nil {
		return value.Missing, err
	}
	v, end := projected, 0
	for name := range strings.SplitSeq(p.path, ".") {
		if !value.IsDocument(v) {
			break
		}
		v = rawbson.Lookup(v.Value, name)
		end += len(name) + len(".")
	}
	if !value.IsArray(v) {
		return projected, nil
	}
	if position < 0 {
		return value.Missing, mongoerr.New(codeNoPosition,
			"to project \"%s.$\", the filter needs a condition on that array", p.path)
	}
	cut, err := onlyElement(v, position)
	if err != nil {
		return value.Missing, err
	}
	return fieldpath.WithField(projected, p.path[:end-1], cut)
}
