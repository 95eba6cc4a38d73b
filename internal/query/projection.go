package query

import (
	"cmp"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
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
	named     pathTree[bool]
	computed  pathTree[expression]
	inclusion bool // fields that are not named are dropped
	decided   bool // a field other than _id has settled inclusion
}

// CompileProjection checks the projection of a find or a $project. An empty one gives nil.
func CompileProjection(spec bson.Raw) (*Projection, error) {
	if isEmpty(spec) {
		return nil, nil
	}
	p := &Projection{}
	id := missing
	err := flatten(spec, "", func(path string, v value) error {
		if path == "_id" && isFlag(v) {
			id = v
			return nil
		}
		return p.add(path, v)
	})
	if err != nil {
		return nil, err
	}
	// _id is kept unless it is excluded by name, which even an inclusion may do.
	keepID := isMissing(id) || isTruthy(id)
	if !p.decided {
		p.inclusion = keepID
	}
	switch {
	case p.named.children["_id"] != nil && !isMissing(id):
		return nil, p.name("_id", true)
	case p.named.children["_id"] == nil && keepID == p.inclusion:
		return p, p.name("_id", true)
	}
	return p, nil
}

func isFlag(v value) bool { return v.IsNumber() || v.Type == bson.TypeBoolean }

// flatten visits {a: {b: 1}} as "a.b".
func flatten(spec []byte, prefix string, visit func(path string, v value) error) error {
	for name, v := range rawbson.Elements(spec) {
		path := prefix + string(name)
		if strings.HasSuffix(path, ".$") {
			return mongoerr.Unsupported("the positional projection %q", path)
		}
		err := checkFieldPath(path)
		switch {
		case err != nil:
		case isDocument(v) && !isEmpty(v.Value) && !holdsOperators(v):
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

func (p *Projection) add(path string, v value) error {
	includes := !isFlag(v) || isTruthy(v)
	switch {
	case isDocument(v) && isEmpty(v.Value):
		return mongoerr.New(codeEmptySubprojection, "the projection of %q is an empty document; use 1, 0 or $literal", path)
	case !isFlag(v):
		err := p.compute(path, v)
		if mongoerr.CodeOf(err) == mongoerr.InvalidPipelineOperator {
			return mongoerr.New(codeUnknownInProjection, "the projection of %q uses an unknown operator: %s", path, rawbson.Format(v))
		}
		if err != nil {
			return err
		}
	}
	if err := p.name(path, isFlag(v)); err != nil {
		return err
	}
	if p.decided && includes != p.inclusion {
		return mongoerr.New(mixtureCode(v), "a projection cannot both include and exclude fields other than _id, as it does at %q", path)
	}
	p.inclusion, p.decided = includes, true
	return nil
}

func mixtureCode(v value) mongoerr.Code {
	switch {
	case isDocument(v):
		return codeComputedInExclusion
	case !isFlag(v):
		return codeLiteralInExclusion
	case isTruthy(v):
		return codeIncludedInExclusion
	}
	return codeExcludedInInclusion
}

func (p *Projection) name(path string, isFlag bool) error {
	if p.named.insert(path, isFlag) {
		return p.named.checkSize()
	}
	code, t := codePathCollision, &p.named
	for name := range strings.SplitSeq(path, ".") {
		if t = t.children[name]; t == nil {
			code = codePathWithinPath
			break
		}
	}
	return mongoerr.New(code, "the projection names %q twice, or with a field above or below it", path)
}

func (p *Projection) compute(path string, spec value) error {
	e, err := compileExpression(spec)
	p.computed.insert(path, e) // a collision shows in p.named too
	return err
}

// compileAddFields is a projection that drops nothing, and in which numbers are values.
func compileAddFields(spec bson.Raw) (*Projection, error) {
	p := &Projection{}
	var named pathTree[bool]
	return p, flatten(spec, "", func(path string, v value) error {
		if !named.insert(path, false) {
			return mongoerr.New(codeAddedFieldCollision, "the stage sets %q twice, or with a field above or below it", path)
		}
		return cmp.Or(p.compute(path, v), named.checkSize())
	})
}

// Apply returns the projected document. A nil Projection returns doc itself.
func (p *Projection) Apply(doc bson.Raw) (bson.Raw, error) {
	if p == nil {
		return doc, nil
	}
	root := documentValue(doc)
	projected, err := p.prune(&p.named, &p.computed, root)
	if err != nil || len(p.computed.names) == 0 {
		return projected.Value, err
	}
	if projected, err = addComputed(&p.computed, projected, root, rawbson.MaxSize); err != nil {
		return nil, err
	}
	return projected.Value, rawbson.Validate(projected.Value) // computing can deepen a document
}

// prune keeps or drops the parts of v that t names. It treats each element of an array alike.
func (p *Projection) prune(t *pathTree[bool], computed *pathTree[expression], v value) (value, error) {
	if t != nil && t.leaf == nil && (isDocument(v) || isArray(v)) {
		return transform(v, rawbson.MaxSize, func(name string, part value, _ int) (value, error) {
			if isArray(v) {
				return p.prune(t, computed, part)
			}
			return p.prune(t.child(name), computed.child(name), part)
		})
	}
	named := t != nil && t.leaf != nil && *t.leaf
	holdsPlace := computed != nil && computed.leaf == nil // for the document of computed fields that will replace it
	if named == p.inclusion || holdsPlace {
		return v, nil
	}
	return missing, nil
}

// addComputed sets t's fields in v, or in each element if v is an array. A scalar gives way to a document.
func addComputed(t *pathTree[expression], v, root value, room int) (value, error) {
	switch {
	case t.leaf != nil:
		return (*t.leaf)(root, room)
	case isArray(v):
		return transform(v, room, func(_ string, element value, room int) (value, error) {
			return addComputed(t, element, root, room)
		})
	case !isDocument(v):
		v = emptyDocument
	}
	return t.applyTo(v, room, func(child *pathTree[expression], old value, room int) (value, error) {
		return addComputed(child, old, root, room)
	})
}
