package expr

import (
	"slices"
	"strings"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr/val"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// fail returns an error with one of MongoDB's codes.
func fail(code mongoerr.Code, format string, args ...any) error {
	return mongoerr.New(code, format, args...)
}

// A compiler turns one expression into a tree of evaluators.
type compiler struct {
	env     Env
	locals  []string // the variables in scope, each at its slot in a frame
	foldErr error    // the first failure in computing a constant; a mistake in the syntax is reported before it
}

func newCompiler(env *Env) *compiler {
	if env == nil {
		return &compiler{}
	}
	return &compiler{env: *env}
}

func constant(v value) *Expr {
	return &Expr{isConstant: true, constant: v, eval: func(*frame) (value, error) { return v, nil }}
}

func (c *compiler) compile(spec value) (*Expr, error) {
	switch {
	case val.IsString(spec) && strings.HasPrefix(val.Text(spec), "$"):
		return c.reference(val.Text(spec))
	case val.IsArray(spec):
		return c.array(spec)
	case !val.IsDocument(spec):
		return constant(spec), nil
	}
	for key, operand := range rawbson.Elements(spec.Value) {
		if name := val.View(key); strings.HasPrefix(name, "$") {
			if val.Len(spec) > 1 {
				return nil, fail(15983, "%s must be the only field of its document", name)
			}
			return c.call(name, operand)
		}
		break
	}
	return c.document(spec)
}

func (c *compiler) compileEach(specs []value) ([]*Expr, error) {
	compiled := make([]*Expr, len(specs))
	for i, spec := range specs {
		var err error
		if compiled[i], err = c.compile(spec); err != nil {
			return nil, err
		}
	}
	return compiled, nil
}

func (c *compiler) array(spec value) (*Expr, error) {
	elements, err := c.compileEach(val.Elements(spec))
	if err != nil {
		return nil, err
	}
	build := func(_ *call, values []value) (value, error) { return val.Array(values...) }
	return c.fold(&Expr{args: elements, eval: (&call{args: elements}).eager(build)}), nil
}

func (c *compiler) document(spec value) (*Expr, error) {
	var names []string
	var fields []*Expr
	seen := map[string]bool{}
	for key, operand := range rawbson.Elements(spec.Value) {
		name := val.View(key)
		if err := checkFieldName(name); err != nil {
			return nil, err
		}
		if seen[name] {
			return nil, fail(16406, "the computed field %q appears twice", name)
		}
		seen[name] = true
		field, err := c.compile(operand)
		if err != nil {
			return nil, err
		}
		names = append(names, name)
		fields = append(fields, field)
	}
	build := func(_ *call, values []value) (value, error) {
		var b val.Builder
		for i, v := range values {
			b.Field(names[i], v)
		}
		return b.Document()
	}
	return c.fold(&Expr{args: fields, eval: (&call{args: fields}).eager(build)}), nil
}

func varies(e *Expr) bool { return e != nil && !e.isConstant }

// fold computes an expression now if its arguments are all constants.
// Like MongoDB, it thereby fails for a wrong constant even if no document would reach it.
func (c *compiler) fold(e *Expr) *Expr {
	if c.foldErr != nil || slices.ContainsFunc(e.args, varies) {
		return e
	}
	v, err := e.Eval(nil)
	if err != nil {
		c.foldErr = err
		return e
	}
	return constant(v)
}
