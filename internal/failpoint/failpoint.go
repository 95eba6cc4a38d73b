// Package failpoint holds the switches that MongoDB's configureFailPoint command sets.
//
// A test turns a point on, with data that says what it applies to and what goes wrong. The server asks
// the point whenever it passes by, and the mode decides whether this is one of the times that it fires.
package failpoint

import (
	"math"
	"math/rand/v2"
	"sync"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// A Mode says which of the occasions that a point applies to it fires on. The zero Mode is off.
type Mode struct {
	skip, times int
	probability float64
}

// ReadMode reads a command's mode: "off", "alwaysOn", {times: n}, {skip: n} or {activationProbability: p}.
func ReadMode(command *fields.Reader) Mode {
	mode := Mode{times: math.MaxInt, probability: 1}
	v, given := command.Take("mode", bson.TypeString, bson.TypeEmbeddedDocument)
	name, _ := v.StringValueOK()
	options, _ := v.DocumentOK()
	f := fields.Reader{Owner: "mode", Doc: options}
	switch {
	case !given:
		f.Failf(mongoerr.IllegalOperation, "a fail point needs a mode")
	case name == "off":
		return Mode{}
	case name == "alwaysOn":
	case options == nil:
		f.Failf(mongoerr.BadValue, "the mode of a fail point is off, alwaysOn or a document, not %q", name)
	case f.Has("times"):
		mode.times = f.Size("times")
	case f.Has("skip"):
		mode.skip = f.Size("skip")
	case f.Has("activationProbability"):
		if p, ok := f.Take("activationProbability", bson.TypeDouble, bson.TypeInt32, bson.TypeInt64); ok {
			mode.probability = p.AsFloat64()
		}
		if !(mode.probability >= 0 && mode.probability <= 1) {
			f.Failf(mongoerr.BadValue, "activationProbability is from 0 to 1, not %v", mode.probability)
		}
	default:
		f.Failf(mongoerr.BadValue, "the mode of a fail point needs times, skip or activationProbability")
	}
	command.Fail(f.Err)
	return mode
}

// A Point is one switch, with data of type T. It is safe for concurrent use, and the zero value is off.
type Point[T any] struct {
	mu     sync.Mutex
	mode   Mode
	data   *T
	fired  int64
	random *rand.Rand
}

// Set replaces the mode and the data, and returns how often the point has ever fired.
// The seed decides the occasions of a mode with a probability.
func (p *Point[T]) Set(mode Mode, data *T, seed uint64) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.mode = mode
	p.data = data
	p.random = rand.New(rand.NewPCG(seed, uint64(p.fired)))
	return p.fired
}

// Fire returns the data if the point fires, and otherwise nil. An occasion counts only if applies accepts the data.
func (p *Point[T]) Fire(applies func(*T) bool) *T {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.mode.times == 0 || !applies(p.data) || p.random.Float64() >= p.mode.probability {
		return nil
	}
	if p.mode.skip > 0 {
		p.mode.skip--
		return nil
	}
	p.mode.times--
	p.fired++
	return p.data
}
