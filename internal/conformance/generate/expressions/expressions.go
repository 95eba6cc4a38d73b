// Package expressions writes random aggregation expressions, each with a document to evaluate it on.
//
// Every operator has a signature that says what kinds of argument make sense. Most arguments follow it, so that
// most cases compute something. The others are null, missing or of a wrong type, and a few calls are malformed.
// An argument may be a constant, a field of the document or another call, since MongoDB treats these differently.
package expressions

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// A Case is an expression and the document whose fields it reads.
type Case struct {
	Expression bson.D
	Document   bson.D
}

// Next draws a case. Its outermost operator is any, with equal chance.
func Next(r *rand.Rand) Case {
	g := &generator{Rand: r, document: bson.D{}}
	expression := g.call(pick(g, signatures), 0)
	return Case{expression, g.document}
}

const maxDepth = 2

type generator struct {
	*rand.Rand
	document  bson.D
	variables []string // those in scope
}

func pick[T any](g *generator, choices []T) T { return choices[g.IntN(len(choices))] }

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) call(s signature, depth int) bson.D {
	name := pick(g, strings.Fields(s.operators))
	var operand any
	if strings.Contains(s.params, ":") {
		operand = g.named(s.params, depth)
	} else {
		operand = g.positional(s.params, depth)
	}
	if g.chance(1) {
		operand = g.argument("any", maxDepth)
	}
	return bson.D{{Key: name, Value: operand}}
}

func (g *generator) positional(params string, depth int) any {
	args := bson.A{}
	for param := range strings.FieldsSeq(params) {
		kind, isOptional := strings.CutSuffix(param, "?")
		if isOptional && g.chance(40) || g.chance(1) {
			break
		}
		args = append(args, g.argument(kind, depth))
	}
	if len(args) == 1 && g.chance(50) {
		return args[0]
	}
	return args
}

func (g *generator) named(params string, depth int) bson.D {
	outer := g.variables
	defer func() { g.variables = outer }()
	args := bson.D{}
	for param := range strings.FieldsSeq(params) {
		if strings.HasPrefix(param, "$$") {
			g.variables = append(slices.Clip(g.variables), param)
			continue
		}
		name, kind, _ := strings.Cut(param, ":")
		kind, isOptional := strings.CutSuffix(kind, "?")
		if isOptional && g.chance(50) || g.chance(1) {
			continue
		}
		args = append(args, bson.E{Key: name, Value: g.argument(kind, depth)})
	}
	if g.chance(1) {
		args = append(args, bson.E{Key: "unknown", Value: 1})
	}
	return args
}

// argument returns an expression that mostly yields a value of the kind.
func (g *generator) argument(kind string, depth int) any {
	if kind == "bound" {
		return g.hold(g.value("small")) // never a large one: MongoDB 5.0 builds any $range, until its memory runs out
	}
	if part, ok := g.syntax(kind, depth); ok && !g.chance(3) {
		return part
	}
	if len(g.variables) > 0 && g.chance(45) {
		return pick(g, g.variables)
	}
	if nested := yielding(kind); len(nested) > 0 && depth < maxDepth && g.chance(15+30*min(1, len(g.variables))) {
		return g.call(pick(g, nested), depth+1)
	}
	switch n := g.IntN(100); {
	case n < 2:
		return "$absent"
	case n < 5:
		return g.hold(nil)
	case n < 11:
		return g.hold(g.value("any"))
	}
	return g.hold(g.value(kind))
}

// hold puts a value in the expression, or in a field of the document.
func (g *generator) hold(v any) any {
	if g.chance(35) {
		switch v.(type) {
		case bson.D, bson.A, string:
			return bson.D{{Key: "$literal", Value: v}}
		}
		return v
	}
	name := "f" + strconv.Itoa(len(g.document))
	g.document = append(g.document, bson.E{Key: name, Value: v})
	return "$" + name
}

// syntax returns an argument that is not simply an expression.
func (g *generator) syntax(kind string, depth int) (any, bool) {
	switch kind {
	case "branches":
		return g.several(func() any { return g.named("case:bool then:any", depth) }), true
	case "arrays":
		return g.several(func() any { return g.argument("array", depth) }), true
	case "values":
		return g.several(func() any { return g.argument("any", depth) }), true
	case "vars":
		return g.named("x:number y:any", depth), true
	case "path":
		name := "f" + strconv.Itoa(len(g.document))
		g.document = append(g.document, bson.E{Key: name, Value: g.value(pick(g, []string{"object", "objects"}))})
		return "$" + name + pick(g, []string{".a", ".b", ".a.b", ".a.0", ".0", ".b.a.c"}), true
	}
	if kind, ok := strings.CutPrefix(kind, "="); ok {
		return g.value(kind), true
	}
	return nil, false
}

func (g *generator) several(next func() any) bson.A {
	items := bson.A{}
	for range 1 + g.IntN(3) {
		items = append(items, next())
	}
	return items
}
