package expr

import (
	"sync"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/value"
)

// maxPasses bounds one evaluation's loops, which can be nested to run for ever.
const maxPasses = 100_000_000

// A frame is the state of one evaluation. Frames are reused, so that an evaluation need not allocate.
// BenchmarkEval shows its worth.
type frame struct {
	root   bson.RawValue
	locals []bson.RawValue // the variables of $let, $map and the like, in the slots that the compiler gave them
	passes int
}

var frames = sync.Pool{New: func() any { return new(frame) }}

func newFrame(root bson.Raw) *frame {
	f := frames.Get().(*frame)
	f.root = value.Document(root)
	return f
}

func (f *frame) release() {
	clear(f.locals)
	*f = frame{locals: f.locals}
	frames.Put(f)
}

// bind gives a variable its value.
func (f *frame) bind(slot int, v bson.RawValue) {
	for len(f.locals) <= slot {
		f.locals = append(f.locals, missing)
	}
	f.locals[slot] = v
}

// pass counts one turn of a loop. A turn that yields a large value counts as several.
func (f *frame) pass(yielded bson.RawValue) {
	const bytesPerPass = 256
	if f.passes += 1 + len(yielded.Value)/bytesPerPass; f.passes > maxPasses {
		raise(mongoerr.ExceededMemoryLimit, "the loops of an expression would make over %d passes", maxPasses)
	}
}
