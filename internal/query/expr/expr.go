// Package expr evaluates MongoDB's aggregation expressions, such as {$multiply: ["$price", "$count"]}, on raw BSON.
//
// An expression is compiled once for each operation, with that operation's [Env]. So $$NOW and the variables
// of a let are constants, and whatever depends only on constants is computed at once. That is what lets a router
// find a shard key's value in {$expr: {$eq: ["$key", "$$wanted"]}}.
//
// Each operator is one row of a table, which says what arguments it takes and which function computes it.
// A wrong argument gets the code that MongoDB gives it. Most such codes have no name and are raised in
// one place, so they stand there as numbers. As in text/template, a failure unwinds by a panic that
// [Compile] and [Expr.Eval] turn into an error, which keeps each operator as short as its rule.
//
// An expression nests at most 200 deep, and so does a value that $reduce builds. A computed value has at most
// 64 MB. One evaluation makes at most 100 million passes through $map, $filter, $reduce and $range, where
// each 256 bytes that a pass yields count as another.
//
// Refused by name are JavaScript, $meta, $$USER_ROLES, trigonometry on decimals, a power of a decimal that needs
// rounding, and a date as text in an uncommon form without a format.
package expr

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/value"
)

var (
	missing = value.Missing
	null    = value.Null
)

// An evaluator computes a value from the document and the variables of a frame. It fails by raise.
type evaluator func(f *frame) bson.RawValue

// An Expr is a compiled expression. It is safe for concurrent use if its Env's Random is.
type Expr struct {
	eval evaluator

	isConstant bool
	constant   bson.RawValue

	readsRoot bool   // it is a field path or $$ROOT
	path      string // empty for $$ROOT

	operator string
	args     []*Expr // of an operator, or the values of a document or an array; nil for one left out
}

// Compile reads an expression. It keeps spec's bytes, but no pointer to env, which may be nil.
func Compile(spec bson.RawValue, env *Env) (_ *Expr, err error) {
	defer catch(&err)
	c := newCompiler(env)
	e := c.compile(spec)
	check(c.foldErr)
	return e, nil
}

// Eval computes the expression for a document, where nil is the empty one. The zero result means missing.
// The result may share bytes with root or with the expression, and must not be changed.
func (e *Expr) Eval(root bson.Raw) (_ bson.RawValue, err error) {
	if e.isConstant {
		return e.constant, nil
	}
	if root == nil {
		root = value.EmptyDocument.Value
	}
	defer catch(&err)
	if e.readsRoot {
		return follow(value.Document(root), e.path), nil
	}
	f := newFrame(root)
	defer f.release()
	return e.eval(f), nil
}

// Constant returns the expression's value, if that is the same for every document. It may be missing.
func (e *Expr) Constant() (bson.RawValue, bool) { return e.constant, e.isConstant }

// FieldPath returns "a.b" if the expression is "$a.b", "$$ROOT.a.b" or "$$CURRENT.a.b".
func (e *Expr) FieldPath() (string, bool) { return e.path, e.readsRoot && e.path != "" }

// Call returns the operator, such as "$eq", and its arguments. The operator is empty if the expression is no call.
// An optional argument that was left out is nil.
func (e *Expr) Call() (operator string, args []*Expr) {
	if e.operator == "" {
		return "", nil
	}
	return e.operator, e.args
}

// Truthy reports whether a value counts as true. All do but false, zero, null, undefined and a missing one.
func Truthy(v bson.RawValue) bool {
	if v.Type == bson.TypeBoolean {
		return v.Value[0] != 0
	}
	if n, ok := number.Of(v); ok {
		return !n.IsZero()
	}
	return !value.IsNullish(v)
}

// Compare orders two values. Unlike a filter, an expression puts a missing value below null, with undefined.
func Compare(c *collation.Collator, a, b bson.RawValue) int {
	return c.Compare(orUndefined(a), orUndefined(b))
}

// appendKey appends bytes that are the same for two values exactly when Compare finds them equal.
func appendKey(c *collation.Collator, dst []byte, v bson.RawValue) []byte {
	return c.Append(dst, orUndefined(v))
}

func orUndefined(v bson.RawValue) bson.RawValue {
	if value.IsMissing(v) {
		v.Type = bson.TypeUndefined
	}
	return v
}
