package expr

import (
	"github.com/shardarium/shardarium/hash"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr/val"
)

// A call is one use of an operator.
type call struct {
	args []*Expr
}

// A function computes an operator from the values of its arguments. It must not keep the slice.
type function func(c *call, args []value) (value, error)

// eager returns an evaluator that computes every argument and then applies the function.
func (c *call) eager(apply function) evaluator {
	return func(f *frame) (value, error) { return f.call(c, apply) }
}

func (c *compiler) call(name string, operand value) (*Expr, error) {
	specs := []value{operand}
	var apply function
	switch name {
	case "$literal", "$const":
		return constant(operand), nil
	case "$toHashedIndexKey":
		apply = func(_ *call, args []value) (value, error) { return val.Int64(hash.Raw(val.OrNull(args[0]))), nil }
	case "$ifNull":
		if !val.IsArray(operand) || val.Len(operand) < 2 {
			return nil, fail(1257300, "$ifNull takes an array of at least two expressions")
		}
		specs = val.Elements(operand)
		apply = func(_ *call, args []value) (value, error) {
			for val.IsNullish(args[0]) && len(args) > 1 {
				args = args[1:]
			}
			return args[0], nil
		}
	default:
		return nil, mongoerr.Unsupported("the expression operator %s", name)
	}
	args, err := c.compileEach(specs)
	if err != nil {
		return nil, err
	}
	return c.fold(&Expr{operator: name, args: args, eval: (&call{args: args}).eager(apply)}), nil
}
