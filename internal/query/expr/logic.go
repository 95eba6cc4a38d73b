package expr

import (
	"math/rand/v2"
	"slices"
	"sync"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/value"
)

// connective is $and, which a false argument decides, or $or, which a true one decides.
func connective(decisive bool) syntax {
	return func(c *compiler, s *site, operand bson.RawValue) {
		list(c, s, operand)
		decides := func(e *Expr) bool { return e.isConstant && Truthy(e.constant) == decisive }
		if slices.ContainsFunc(s.args, decides) {
			s.replacement = constant(value.Bool(decisive))
		}
		s.apply = func(c call) bson.RawValue {
			for i := range c.args {
				if Truthy(c.arg(i)) == decisive {
					return value.Bool(decisive)
				}
			}
			return value.Bool(!decisive)
		}
	}
}

func not(c call) bson.RawValue { return value.Bool(!Truthy(c.arg(0))) }

func compare(c call) bson.RawValue { return intValue(c.compare(c.arg(0), c.arg(1))) }

func comparison(holds func(order int) bool) function {
	return func(c call) bson.RawValue { return value.Bool(holds(c.compare(c.arg(0), c.arg(1)))) }
}

var condForm = form{unknown: 17083, params: []param{{"if", 17080}, {"then", 17081}, {"else", 17082}}}

func condSyntax(c *compiler, s *site, operand bson.RawValue) {
	if value.IsDocument(operand) {
		condForm.named(c, s, operand)
	} else {
		exactly(3)(c, s, operand)
	}
	switch test := s.args[0]; {
	case test.isConstant && Truthy(test.constant):
		s.replacement = s.args[1]
	case test.isConstant:
		s.replacement = s.args[2]
	}
}

func cond(c call) bson.RawValue {
	if Truthy(c.arg(0)) {
		return c.arg(1)
	}
	return c.arg(2)
}

func ifNull(c call) bson.RawValue {
	last := len(c.args) - 1
	for i := range last {
		if v := c.arg(i); !value.IsNullish(v) {
			return v
		}
	}
	return c.arg(last)
}

var (
	switchForm = form{40060, 40067, []param{{"branches", 40068}, {"default", optional}}}
	branchForm = form{40062, 40063, []param{{"case", 40064}, {"then", 40065}}}
)

// switchSyntax gives each branch's case and result in turn, and then the default.
func switchSyntax(c *compiler, s *site, operand bson.RawValue) {
	specs := switchForm.read(s, operand)
	possible, settled := false, false
	// result compiles a result. A wrong constant in one that can never be chosen is no error.
	result := func(spec bson.RawValue, reachable bool) *Expr {
		if !reachable {
			defer c.forgive()()
		}
		return c.compile(spec)
	}
	for branch := range elements(s.array(specs[0], 40061, "branches")) {
		pair := branchForm.read(s, branch)
		test := result(pair[0], !settled)
		canHold := !test.isConstant || Truthy(test.constant)
		s.args = append(s.args, test, result(pair[1], canHold && !settled))
		possible = possible || canHold
		settled = settled || canHold && test.isConstant
	}
	if len(s.args) == 0 {
		raise(40068, "$switch needs at least one branch")
	}
	s.args = append(s.args, result(specs[1], !settled))
	if !possible && value.IsMissing(specs[1]) {
		c.precompute(func() { raise(40069, "every case of $switch is false, and it has no default") })
	}
}

func firstTrueBranch(c call) bson.RawValue {
	otherwise := len(c.args) - 1
	for i := 0; i < otherwise; i += 2 {
		if Truthy(c.arg(i)) {
			return c.arg(i + 1)
		}
	}
	if !c.has(otherwise) {
		raise(40066, "no case of $switch is true, and it has no default")
	}
	return c.arg(otherwise)
}

func randSyntax(c *compiler, s *site, operand bson.RawValue) {
	if !value.IsDocument(operand) && !value.IsArray(operand) {
		raise(10065, "the operand of $rand must be {}")
	}
	if value.FieldCount(operand.Value) > 0 {
		raise(3040501, "$rand takes no arguments")
	}
	if c.env.Random == nil {
		c.env.Random = fixedSequence()
	}
	random := c.env.Random
	s.apply = func(call) bson.RawValue { return value.Double(random()) }
}

// fixedSequence returns a source of the same random numbers each time, which is safe for concurrent use.
func fixedSequence() func() float64 {
	var mu sync.Mutex
	source := rand.New(rand.NewPCG(1, 1))
	return func() float64 {
		mu.Lock()
		defer mu.Unlock()
		return source.Float64()
	}
}
