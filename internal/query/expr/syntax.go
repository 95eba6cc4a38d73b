package expr

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A syntax reads an operator's operand into the arguments of a site.
type syntax func(c *compiler, s *site, operand bson.RawValue)

// list takes an array of any number of arguments, or a lone argument without the array.
func list(c *compiler, s *site, operand bson.RawValue) {
	if value.IsArray(operand) {
		s.args = c.compileEach(value.ElementsOf(operand))
	} else {
		bare(c, s, operand)
	}
}

// bare takes one argument, even if that is an array.
func bare(c *compiler, s *site, operand bson.RawValue) { s.args = []*Expr{c.compile(operand)} }

func exactly(count int) syntax {
	return func(c *compiler, s *site, operand bson.RawValue) {
		if list(c, s, operand); len(s.args) != count {
			raise(16020, "the number of arguments of %s must be %d, not %d", s.name, count, len(s.args))
		}
	}
}

func between(least, most int) syntax {
	return func(c *compiler, s *site, operand bson.RawValue) {
		if list(c, s, operand); len(s.args) < least || len(s.args) > most {
			raise(28667, "%s takes %d to %d arguments, not %d", s.name, least, most, len(s.args))
		}
	}
}

func twoOrMore(code mongoerr.Code) syntax {
	return func(c *compiler, s *site, operand bson.RawValue) {
		if list(c, s, operand); len(s.args) < 2 {
			raise(code, "%s takes an array of at least two arguments", s.name)
		}
	}
}

func lone(code mongoerr.Code) syntax {
	return func(c *compiler, s *site, operand bson.RawValue) {
		if list(c, s, operand); len(s.args) != 1 {
			raise(code, "%s takes one argument, not %d", s.name, len(s.args))
		}
	}
}

// commutative is list for an operator whose arguments MongoDB regroups: it opens nested calls of the same
// operator, and combines the constants into a last argument. That shows in rounding, and in which of two equal
// values is kept.
func commutative(c *compiler, s *site, operand bson.RawValue) {
	if list(c, s, operand); len(s.args) < 2 || s.collator != nil || !slices.ContainsFunc(s.args, varies) {
		return
	}
	var variables []*Expr
	constants := *s
	constants.args = nil
	for _, arg := range s.args {
		opened := []*Expr{arg}
		if arg.operator == s.name && len(arg.args) > 1 {
			opened = arg.args
		}
		for _, part := range opened {
			if part.isConstant {
				constants.args = append(constants.args, part)
			} else {
				variables = append(variables, part)
			}
		}
	}
	if len(constants.args) > 1 {
		s.args = append(variables, c.fold(constants.expr()))
	} else {
		s.args = append(variables, constants.args...)
	}
}

func parenthesis(c *compiler, s *site, operand bson.RawValue) { s.replacement = c.compile(operand) }

func literal(_ *compiler, s *site, operand bson.RawValue) { s.replacement = constant(operand) }

// A form describes an operand that is a document of named arguments.
type form struct {
	notDocument mongoerr.Code
	unknown     mongoerr.Code
	params      []param
}

// A param is a named argument, with the code for leaving it out.
type param struct {
	name   string
	absent mongoerr.Code
}

// optional is the code of a param that may be left out.
const optional mongoerr.Code = 0

// read returns the arguments in the order of the params, not yet compiled.
func (f form) read(s *site, operand bson.RawValue) []bson.RawValue {
	specs := make([]bson.RawValue, len(f.params))
	for key, spec := range rawbson.Elements(s.document(operand, f.notDocument, "operand").Value) {
		i := slices.IndexFunc(f.params, func(p param) bool { return p.name == string(key) })
		if i < 0 {
			raise(f.unknown, "%s has no argument named %q", s.name, key)
		}
		specs[i] = spec
	}
	for i, p := range f.params {
		if p.absent != optional && value.IsMissing(specs[i]) {
			raise(p.absent, "%s needs the argument %q", s.name, p.name)
		}
	}
	return specs
}

// named is the syntax of a form whose arguments are all plain expressions.
func (f form) named(c *compiler, s *site, operand bson.RawValue) {
	s.args = c.compileEach(f.read(s, operand))
}
