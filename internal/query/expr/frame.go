package expr

import (
	"sync"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/expr/val"
)

// A frame is the state of one evaluation. Frames are reused, so that passing arguments allocates nothing.
type frame struct {
	root   value
	locals []value // the variables of $let, $map and the like, in the slots that the compiler gave them
	stack  []value // the arguments of the calls under way
}

var frames = sync.Pool{New: func() any { return new(frame) }}

func newFrame(root bson.Raw) *frame {
	f := frames.Get().(*frame)
	f.root = val.Document(root)
	return f
}

func (f *frame) release() {
	clear(f.locals)
	*f = frame{locals: f.locals, stack: f.stack}
	frames.Put(f)
}

// call evaluates the arguments in order and passes them to apply. One that was left out is missing.
func (f *frame) call(c *call, apply function) (value, error) {
	base := len(f.stack)
	defer f.pop(base)
	for _, arg := range c.args {
		v, err := f.optional(arg)
		if err != nil {
			return missing, err
		}
		f.stack = append(f.stack, v)
	}
	return apply(c, f.stack[base:])
}

func (f *frame) pop(base int) {
	clear(f.stack[base:])
	f.stack = f.stack[:base]
}

// optional evaluates an argument that may have been left out.
func (f *frame) optional(e *Expr) (value, error) {
	if e == nil {
		return missing, nil
	}
	return e.eval(f)
}
