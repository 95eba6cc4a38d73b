package project

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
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
	codeOperatorNotAlone    mongoerr.Code = 40181
	codeEmptySubprojection  mongoerr.Code = 51270
)

// A compiler builds a Projection, one path at a time.
type compiler struct {
	*Projection
	env     *expr.Env
	decided bool // a field other than _id has settled whether this is an inclusion

	filter       *match.Filter // of a find; nil in a pipeline
	slicedPaths  []string
	hasElemMatch bool
}

// Compile checks the operand of a $project. An empty one gives nil.
func Compile(spec bson.Raw, env *expr.Env) (*Projection, error) {
	// A later stage may shrink a document that is too large for a client.
	c := compiler{Projection: &Projection{maxSize: value.MaxSize}, env: env}
	return c.compile(spec)
}

// CompileFind is [Compile] for a find or a findAndModify, which may also cut arrays with $slice,
// $elemMatch and "path.$". The filter, which may be nil, gives the position for the last.
func CompileFind(spec bson.Raw, filter *match.Filter, env *expr.Env) (*Projection, error) {
	if value.IsEmpty(spec) {
		return nil, nil
	}
	if filter == nil {
		filter, _ = match.Compile(nil, env)
	}
	c := compiler{Projection: &Projection{maxSize: rawbson.MaxSize}, env: env, filter: filter}
	return c.compile(spec)
}

func (c *compiler) compile(spec bson.Raw) (*Projection, error) {
	if value.IsEmpty(spec) {
		return nil, nil
	}
	id := value.Missing
	err := flatten(spec, "", func(path string, v bson.RawValue) error {
		if path == "_id" && value.IsFlag(v) {
			id = v
			return nil
		}
		return c.add(path, v)
	})
	if err != nil {
		return nil, err
	}
	// _id is kept unless it is excluded by name, which even an inclusion may do.
	keepID := value.IsMissing(id) || expr.Truthy(id)
	if !c.decided {
		c.inclusion = expr.Truthy(id) || len(c.slicedPaths) == 0 && (keepID || c.hasElemMatch)
	}
	c.keepSlicedPaths()
	isNamed := c.named.Child("_id") != nil
	if isNamed && !value.IsMissing(id) || !isNamed && keepID == c.inclusion {
		if err := c.name("_id", true); err != nil {
			return nil, err
		}
	}
	if c.inclusion && c.Computes() && !c.hasElemMatch {
		c.computed = *inOrderNamed(&c.named, &c.computed)
	}
	return c.Projection, nil
}

// flatten visits {a: {b: 1}} as "a.b".
func flatten(spec []byte, prefix string, visit func(path string, v bson.RawValue) error) error {
	for name, v := range rawbson.Elements(spec) {
		path := prefix + string(name)
		var err error
		if value.IsDocument(v) && !value.IsEmpty(v.Value) && !value.HoldsOperators(v) && !isPositional(path) {
			err = flatten(v.Value, path+".", visit)
		} else {
			err = visit(path, v)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *compiler) add(path string, v bson.RawValue) error {
	if isPositional(path) {
		return c.addPositional(path, v)
	}
	if err := fieldpath.CheckStrict(path); err != nil {
		return err
	}
	if handled, err := c.addFindOperator(path, v); handled {
		return err
	}
	switch {
	case value.IsDocument(v) && value.IsEmpty(v.Value):
		return mongoerr.New(codeEmptySubprojection,
			"the projection of %q is an empty document; use 1, 0 or $literal", path)
	case !value.IsFlag(v):
		err := c.compute(path, v)
		if mongoerr.CodeOf(err) == mongoerr.InvalidPipelineOperator && isUnknownAtTop(v) {
			return mongoerr.New(codeUnknownInProjection,
				"the projection of %q uses an unknown operator: %s", path, rawbson.Format(v))
		}
		if err != nil {
			return err
		}
	}
	if err := c.name(path, value.IsFlag(v)); err != nil {
		return err
	}
	return c.decide(path, v)
}

// isUnknownAtTop tells a field whose own operator is unknown from one with such an operator further in.
func isUnknownAtTop(spec bson.RawValue) bool {
	if !value.HoldsOperators(spec) {
		return false
	}
	name, _ := value.FirstField(spec.Value)
	_, known := expr.Operators()[name]
	return !known && name != "$elemMatch"
}

// decide makes the projection an inclusion or an exclusion, as the value given for a path asks.
func (c *compiler) decide(path string, v bson.RawValue) error {
	includes := !value.IsFlag(v) || expr.Truthy(v)
	if c.decided && includes != c.inclusion {
		return mongoerr.New(mixtureCode(v),
			"a projection cannot both include and exclude fields other than _id, as it does at %q", path)
	}
	c.inclusion = includes
	c.decided = true
	return nil
}

func mixtureCode(v bson.RawValue) mongoerr.Code {
	switch {
	case value.IsDocument(v):
		return codeComputedInExclusion
	case !value.IsFlag(v):
		return codeLiteralInExclusion
	case expr.Truthy(v):
		return codeIncludedInExclusion
	}
	return codeExcludedInInclusion
}

func (c *compiler) name(path string, isKeptOrDropped bool) error {
	if c.named.Insert(path, isKeptOrDropped) {
		return c.named.CheckSize()
	}
	code := codePathCollision
	if c.named.At(path) == nil {
		code = codePathWithinPath
	}
	return mongoerr.New(code, "the projection names %q twice, or with a field above or below it", path)
}

func (c *compiler) compute(path string, spec bson.RawValue) error {
	e, err := expr.Compile(spec, c.env)
	if err != nil {
		return err
	}
	c.computed.Insert(path, e.Eval) // the caller checks for a collision
	return c.computed.CheckSize()
}

// CompileAddFields checks the operand of $addFields or $set, in which a number is a value and not a flag.
func CompileAddFields(spec bson.Raw, env *expr.Env) (*Projection, error) {
	c := compiler{Projection: &Projection{maxSize: value.MaxSize}, env: env}
	var named fieldpath.Tree[bool]
	return c.Projection, flatten(spec, "", func(path string, v bson.RawValue) error {
		if err := fieldpath.CheckStrict(path); err != nil {
			return err
		}
		if value.HoldsOperators(v) && value.FieldCount(v.Value) > 1 {
			return mongoerr.New(codeOperatorNotAlone, "the operator that sets %q must be the only field of its document", path)
		}
		if !named.Insert(path, false) {
			return mongoerr.New(codeAddedFieldCollision,
				"the stage sets %q twice, or with a field above or below it", path)
		}
		return c.compute(path, v)
	})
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
		return nil, mongoerr.New(codeUnsetOperand,
			"$unset takes a field name or an array of them, not %s", operand.Type)
	}
	c := compiler{Projection: &Projection{maxSize: value.MaxSize}, env: env}
	for _, v := range paths {
		path, ok := v.StringValueOK()
		if !ok {
			return nil, mongoerr.New(codeUnsetElement, "$unset takes field names, not %s", v.Type)
		}
		if err := fieldpath.CheckStrict(path); err != nil {
			return nil, err
		}
		if err := c.name(path, true); err != nil {
			return nil, err
		}
	}
	return c.Projection, nil
}
