// Package project compiles projections, which keep, drop and compute the fields of a document.
package project

import (
	"cmp"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/interim"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeUnsetOperand        mongoerr.Code = 31002
	codeUnsetEmpty          mongoerr.Code = 31119
	codeUnsetElement        mongoerr.Code = 31120
	codePathWithinPath      mongoerr.Code = 31249
	codePathCollision       mongoerr.Code = 31250
	codeComputedInExclusion mongoerr.Code = 31252
	codeIncludedInExclusion mongoerr.Code = 31253
	codeExcludedInInclusion mongoerr.Code = 31254
	codeLiteralInExclusion  mongoerr.Code = 31310
	codeUnknownInProjection mongoerr.Code = 31325
	codeAddedFieldCollision mongoerr.Code = 40176
	codeEmptySubprojection  mongoerr.Code = 51270
)

// A Projection reshapes documents in two steps: it keeps or drops fields, then computes others.
type Projection struct {
	// named holds every path given: true for one that is kept or dropped, false for a computed one.
	named     fieldpath.Tree[bool]
	computed  fieldpath.Tree[interim.Expression]
	inclusion bool // fields that are not named are dropped
	decided   bool // a field other than _id has settled inclusion
}

// Compile checks the projection of a find or a $project. An empty one gives nil.
func Compile(spec bson.Raw, env *expr.Env) (*Projection, error) {
	if value.IsEmpty(spec) {
		return nil, nil
	}
	p := &Projection{}
	id := value.Missing
	err := flatten(spec, "", func(path string, v bson.RawValue) error {
		if path == "_id" && value.IsFlag(v) {
			id = v
			return nil
		}
		return p.add(path, v)
	})
	if err != nil {
		return nil, err
	}
	// _id is kept unless it is excluded by name, which even an inclusion may do.
	keepID := value.IsMissing(id) || value.IsTruthy(id)
	if !p.decided {
		p.inclusion = keepID
	}
	switch {
	case p.named.Children["_id"] != nil && !value.IsMissing(id):
		return nil, p.name("_id", true)
	case p.named.Children["_id"] == nil && keepID == p.inclusion:
		return p, p.name("_id", true)
	}
	return p, nil
}

// flatten visits {a: {b: 1}} as "a.b".
func flatten(spec []byte, prefix string, visit func(path string, v bson.RawValue) error) error {
	for name, v := range rawbson.Elements(spec) {
		path := prefix + string(name)
		if strings.HasSuffix(path, ".$") {
			return mongoerr.Unsupported("the positional projection %q", path)
		}
		err := fieldpath.CheckStrict(path)
		switch {
		case err != nil:
		case value.IsDocument(v) && !value.IsEmpty(v.Value) && !value.HoldsOperators(v):
			err = flatten(v.Value, path+".", visit)
		default:
			err = visit(path, v)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Projection) add(path string, v bson.RawValue) error {
	includes := !value.IsFlag(v) || value.IsTruthy(v)
	switch {
	case value.IsDocument(v) && value.IsEmpty(v.Value):
		return mongoerr.New(codeEmptySubprojection, "the projection of %q is an empty document; use 1, 0 or $literal", path)
	case !value.IsFlag(v):
		err := p.compute(path, v)
		if mongoerr.CodeOf(err) == mongoerr.InvalidPipelineOperator {
			return mongoerr.New(codeUnknownInProjection, "the projection of %q uses an unknown operator: %s", path, rawbson.Format(v))
		}
		if err != nil {
			return err
		}
	}
	if err := p.name(path, value.IsFlag(v)); err != nil {
		return err
	}
	if p.decided && includes != p.inclusion {
		return mongoerr.New(mixtureCode(v), "a projection cannot both include and exclude fields other than _id, as it does at %q", path)
	}
	p.inclusion, p.decided = includes, true
	return nil
}

func mixtureCode(v bson.RawValue) mongoerr.Code {
	switch {
	case value.IsDocument(v):
		return codeComputedInExclusion
	case !value.IsFlag(v):
		return codeLiteralInExclusion
	case value.IsTruthy(v):
		return codeIncludedInExclusion
	}
	return codeExcludedInInclusion
}

func (p *Projection) name(path string, isFlag bool) error {
	if p.named.Insert(path, isFlag) {
		return p.named.CheckSize()
	}
	code, t := codePathCollision, &p.named
	for name := range strings.SplitSeq(path, ".") {
		if t = t.Children[name]; t == nil {
			code = codePathWithinPath
			break
		}
	}
	return mongoerr.New(code, "the projection names %q twice, or with a field above or below it", path)
}

func (p *Projection) compute(path string, spec bson.RawValue) error {
	e, err := interim.CompileExpression(spec)
	p.computed.Insert(path, e) // a collision shows in p.named too
	return err
}

// CompileAddFields is a projection that drops nothing, and in which numbers are values.
func CompileAddFields(spec bson.Raw, env *expr.Env) (*Projection, error) {
	p := &Projection{}
	var named fieldpath.Tree[bool]
	return p, flatten(spec, "", func(path string, v bson.RawValue) error {
		if !named.Insert(path, false) {
			return mongoerr.New(codeAddedFieldCollision, "the stage sets %q twice, or with a field above or below it", path)
		}
		return cmp.Or(p.compute(path, v), named.CheckSize())
	})
}

// Apply returns the projected document. A nil Projection returns doc itself.
func (p *Projection) Apply(doc bson.Raw) (bson.Raw, error) {
	if p == nil {
		return doc, nil
	}
	root := value.Document(doc)
	projected, err := p.prune(&p.named, &p.computed, root)
	if err != nil || len(p.computed.Names) == 0 {
		return projected.Value, err
	}
	if projected, err = addComputed(&p.computed, projected, root, rawbson.MaxSize); err != nil {
		return nil, err
	}
	return projected.Value, rawbson.Validate(projected.Value) // computing can deepen a document
}

// prune keeps or drops the parts of v that t names. It treats each element of an array alike.
func (p *Projection) prune(t *fieldpath.Tree[bool], computed *fieldpath.Tree[interim.Expression], v bson.RawValue) (bson.RawValue, error) {
	if t != nil && t.Leaf == nil && (value.IsDocument(v) || value.IsArray(v)) {
		return value.Transform(v, rawbson.MaxSize, func(name string, part bson.RawValue, _ int) (bson.RawValue, error) {
			if value.IsArray(v) {
				return p.prune(t, computed, part)
			}
			return p.prune(t.Child(name), computed.Child(name), part)
		})
	}
	named := t != nil && t.Leaf != nil && *t.Leaf
	holdsPlace := computed != nil && computed.Leaf == nil // for the document of computed fields that will replace it
	if named == p.inclusion || holdsPlace {
		return v, nil
	}
	return value.Missing, nil
}

// addComputed sets t's fields in v, or in each element if v is an array. A scalar gives way to a document.
func addComputed(t *fieldpath.Tree[interim.Expression], v, root bson.RawValue, room int) (bson.RawValue, error) {
	switch {
	case t.Leaf != nil:
		return (*t.Leaf)(root, room)
	case value.IsArray(v):
		return value.Transform(v, room, func(_ string, element bson.RawValue, room int) (bson.RawValue, error) {
			return addComputed(t, element, root, room)
		})
	case !value.IsDocument(v):
		v = value.EmptyDocument
	}
	return t.ApplyTo(v, room, func(child *fieldpath.Tree[interim.Expression], old bson.RawValue, room int) (bson.RawValue, error) {
		return addComputed(child, old, root, room)
	})
}

// CompileFind is Compile for a find, whose filter gives the position for "a.$".
func CompileFind(spec bson.Raw, filter *match.Filter, env *expr.Env) (*Projection, error) {
	return Compile(spec, env)
}

// CompileUnset checks the operand of an $unset stage.
func CompileUnset(operand bson.RawValue, env *expr.Env) (*Projection, error) {
	paths := []bson.RawValue{operand}
	switch {
	case value.IsArray(operand) && value.IsEmpty(operand.Value):
		return nil, mongoerr.New(codeUnsetEmpty, "$unset needs at least one field")
	case value.IsArray(operand):
		paths = value.ElementsOf(operand)
	case operand.Type != bson.TypeString:
		return nil, mongoerr.New(codeUnsetOperand, "$unset takes a field name or an array of them, not %s", operand.Type)
	}
	p := &Projection{}
	for _, v := range paths {
		path, ok := v.StringValueOK()
		if !ok {
			return nil, mongoerr.New(codeUnsetElement, "$unset takes field names, not %s", v.Type)
		}
		if err := fieldpath.CheckStrict(path); err != nil {
			return nil, err
		}
		if err := p.name(path, true); err != nil {
			return nil, err
		}
	}
	return p, nil
}
