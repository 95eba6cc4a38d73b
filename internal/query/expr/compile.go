package expr

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A compiler turns one expression into a tree of evaluators.
type compiler struct {
	env     Env
	locals  []string // the variables in scope, each at its slot in a frame
	depth   int
	foldErr error // the first failure in computing a constant; a mistake in the syntax is reported before it
}

func newCompiler(env *Env) *compiler {
	c := new(compiler)
	if env != nil {
		c.env = *env
	}
	if c.env.Version == 0 {
		c.env.Version = newestVersion
	}
	return c
}

func constant(v bson.RawValue) *Expr {
	return &Expr{isConstant: true, constant: v, eval: func(*frame) bson.RawValue { return v }}
}

// compile reads an expression. One that was left out gives nil.
func (c *compiler) compile(spec bson.RawValue) *Expr {
	switch {
	case value.IsMissing(spec) && c.depth > 0:
		return nil
	case value.IsString(spec) && strings.HasPrefix(value.Text(spec), "$"):
		return c.reference(value.Text(spec))
	case !value.IsArray(spec) && !value.IsDocument(spec):
		return constant(spec)
	}
	if c.depth++; c.depth > rawbson.MaxCommandDepth {
		raise(mongoerr.Overflow, "an expression can nest at most %d deep", rawbson.MaxCommandDepth)
	}
	defer func() { c.depth-- }()
	if value.IsArray(spec) {
		return c.array(spec)
	}
	if name, operand, ok := operatorOf(spec); ok {
		if value.FieldCount(spec.Value) > 1 {
			raise(15983, "%s must be the only field of its document", name)
		}
		return c.call(name, operand)
	}
	return c.document(spec)
}

// operatorOf returns the first field of a document, and whether its name begins with $.
func operatorOf(doc bson.RawValue) (name string, operand bson.RawValue, ok bool) {
	name, operand = value.FirstField(doc.Value)
	return name, operand, strings.HasPrefix(name, "$")
}

func (c *compiler) compileEach(specs []bson.RawValue) []*Expr {
	compiled := make([]*Expr, len(specs))
	for i, spec := range specs {
		compiled[i] = c.compile(spec)
	}
	return compiled
}

// compileWith reads an expression that sees more variables.
func (c *compiler) compileWith(spec bson.RawValue, variables ...string) *Expr {
	outer := len(c.locals)
	c.locals = append(c.locals, variables...)
	e := c.compile(spec)
	c.locals = c.locals[:outer]
	return e
}

func (c *compiler) array(spec bson.RawValue) *Expr {
	items := c.compileEach(value.ElementsOf(spec))
	return c.fold(&Expr{args: items, eval: func(f *frame) bson.RawValue {
		var b value.Builder
		for _, item := range items {
			b.Push(item.eval(f))
		}
		return must(b.Array())
	}})
}

func (c *compiler) document(spec bson.RawValue) *Expr {
	var names []string
	var fields []*Expr
	seen := map[string]bool{}
	for key, operand := range rawbson.Elements(spec.Value) {
		name := value.View(key)
		check(checkFieldName(name))
		if seen[name] {
			raise(16406, "the computed field %q appears twice", name)
		}
		seen[name] = true
		names = append(names, name)
		fields = append(fields, c.compile(operand))
	}
	return c.fold(&Expr{args: fields, eval: func(f *frame) bson.RawValue {
		var b value.Builder
		for i, field := range fields {
			b.Field(names[i], field.eval(f))
		}
		return must(b.Document())
	}})
}

func (c *compiler) call(name string, operand bson.RawValue) *Expr {
	op, known := operators[name]
	if slices.Contains(unsupportedOperators, name) {
		check(mongoerr.Unsupported("the expression operator %s", name))
	}
	if !known {
		raise(mongoerr.InvalidPipelineOperator, "%s is not an expression operator; check its spelling", name)
	}
	if op.since > c.env.Version {
		raise(mongoerr.InvalidPipelineOperator, "MongoDB %d.0 does not have the operator %s", c.env.Version, name)
	}
	s := &site{name: name, collator: c.env.Collator, version: c.env.Version, apply: op.apply}
	op.syntax(c, s, operand)
	if s.replacement != nil {
		return s.replacement
	}
	switch name {
	case "$rand":
		return s.expr()
	case "$let", "$map", "$filter", "$reduce", "$zip", "$sortArray", "$regexMatch", "$regexFind", "$regexFindAll":
		// MongoDB does not compute these early, so they fail only if a document reaches them.
		defer c.forgive()()
	}
	return c.fold(s.expr())
}

// forgive returns a function that forgets the failures in computing constants since forgive was called.
func (c *compiler) forgive() func() {
	before := c.foldErr
	return func() { c.foldErr = before }
}

func varies(e *Expr) bool { return e != nil && !e.isConstant }

// fold computes an expression now if its arguments are all constants.
// Like MongoDB, it thereby fails for a wrong constant even if no document would reach it.
func (c *compiler) fold(e *Expr) *Expr {
	if !slices.ContainsFunc(e.args, varies) {
		c.precompute(func() { e = constant(e.eval(new(frame))) })
	}
	return e
}

// precompute does work on constants, and holds its failure back until all of the syntax has been read.
func (c *compiler) precompute(work func()) {
	if c.foldErr == nil {
		defer catch(&c.foldErr)
		work()
	}
}
