// Package pipeline runs MongoDB's aggregation pipelines.
//
// [Compile] checks the stages and reorders them as MongoDB does. [Pipeline.Open] chains them into a [Source] that
// is read one document at a time: asking the last stage for a document makes it ask the stage before. Most stages
// hold one document. The blocking ones, such as $sort and $group, read all their input first, up to [MemoryLimit].
//
// All that the package knows of sharding is how a pipeline comes apart:
//
//	$match, $unwind, $group, $sort     the pipeline; its Filter picks the shards
//	$match, $unwind, partial $group    Split.Shards, which each shard runs; its scan does the Pushdown
//	merging $group, $sort              Split.Merger, which reads what Split.Merge makes of the shards' streams
//
// Other collections are reached through a [Runtime], so that the caller routes those reads and writes.
package pipeline

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/sorting"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A Pipeline is a compiled aggregation. It never changes, so it can be opened many times, on any goroutines.
type Pipeline struct {
	stages []stage
	env    *expr.Env
	// wanted is what the reader uses of each result. Stages are free to leave out the other fields.
	wanted fieldSet
	// narrow, if set, cuts each document down as it comes in. See needed.go.
	narrow func(bson.Raw) (bson.Raw, error)
	// inner is set if the results go on to other stages, which unlike a client take documents of over 16 MB.
	inner bool
}

// A stage is one step of a pipeline. It holds no state of a run.
type stage interface {
	// open returns the stage's output. Later stages use only the wanted fields of it.
	open(in Source, run *execution, wanted fieldSet) Source
	// reads returns the fields of its input that the stage needs, to give the wanted fields of its output.
	reads(wanted fieldSet) fieldSet
	// spec returns the stage as explain shows it.
	spec() bson.Raw
}

// written gives a stage the spec that it was compiled from.
type written struct{ raw bson.Raw }

func (w written) spec() bson.Raw { return w.raw }

// Compile checks an aggregation's stages. The result points into them. The env may be nil.
func Compile(stages []bson.Raw, env *expr.Env) (*Pipeline, error) {
	if env == nil {
		env = &expr.Env{}
	}
	compiled, err := compiler{env: env}.stages(stages)
	if err != nil {
		return nil, err
	}
	p := &Pipeline{env: env, wanted: allFields}
	return p.optimized(compiled)
}

// Behind returns the pipeline with other stages in front of it: those of a view that it reads.
func (p *Pipeline) Behind(stages []bson.Raw) (*Pipeline, error) {
	front, err := compiler{env: p.env}.stages(stages)
	if err != nil {
		return nil, err
	}
	return p.optimized(append(front, p.stages...))
}

// with returns a pipeline like p, but of other stages.
func (p *Pipeline) with(stages []stage) *Pipeline {
	changed := *p
	changed.stages, changed.narrow = stages, nil
	return &changed
}

// first returns the first stage, if it is of that type.
func first[S stage](stages []stage) (s S, ok bool) {
	if len(stages) > 0 {
		s, ok = stages[0].(S)
	}
	return s, ok
}

// last returns the last stage, if it is of that type.
func last[S stage](stages []stage) (S, bool) { return first[S](stages[max(0, len(stages)-1):]) }

// Env returns what the pipeline was compiled with.
func (p *Pipeline) Env() *expr.Env { return p.env }

// Filter returns the leading $match, which decides the route. Without one, it is the empty filter.
func (p *Pipeline) Filter() *match.Filter {
	if leading, ok := first[*matchStage](p.stages); ok {
		return leading.filter
	}
	everything, _ := match.Compile(nil, p.env)
	return everything
}

// Stages returns the stages as they will run, for explain.
func (p *Pipeline) Stages() []bson.Raw {
	specs := []bson.Raw{}
	for _, s := range p.stages {
		specs = append(specs, s.spec())
	}
	return specs
}

// A Pushdown is the start of a pipeline that a scan can do itself, in the order of these fields.
type Pushdown struct {
	Filter      *match.Filter // never nil
	Sort        *sorting.Sort // nil for none
	Skip, Limit int64         // 0 for none
	// Rest is to be opened on what the scan gives.
	Rest *Pipeline
	// CountOnly says that Rest reads no field, so that it can be opened on [Counted] instead.
	CountOnly bool
}

// Pushdown divides the pipeline between a scan of a collection and the stages after it.
func (p *Pipeline) Pushdown() Pushdown {
	down := Pushdown{Filter: p.Filter()}
	rest := p.stages
	if _, ok := first[*matchStage](rest); ok {
		rest = rest[1:]
	}
	if s, ok := first[*sortStage](rest); ok {
		down.Sort = s.by
		rest = rest[1:]
	}
	if s, ok := first[skipStage](rest); ok {
		down.Skip = int64(s)
		rest = rest[1:]
	}
	if s, ok := first[limitStage](rest); ok {
		down.Limit = int64(s)
		rest = rest[1:]
	}
	down.Rest = p.with(p.afterScan(rest)).onNeededPaths()
	down.CountOnly = down.Rest.reads().isEmpty()
	return down
}

// reads returns the fields of its input that the pipeline needs.
func (p *Pipeline) reads() fieldSet {
	wanted := p.wanted
	for _, s := range slices.Backward(p.stages) {
		wanted = s.reads(wanted)
	}
	return wanted
}

// Open returns the pipeline's results on the documents of source. No work is done until they are read.
func (p *Pipeline) Open(source Source, rt Runtime) Source {
	if len(p.stages) == 0 {
		return source
	}
	wanted := make([]fieldSet, len(p.stages))
	wanted[len(wanted)-1] = p.wanted
	for i := len(wanted) - 1; i > 0; i-- {
		wanted[i-1] = p.stages[i].reads(wanted[i])
	}
	run := &execution{Runtime: rt}
	_, isCount := source.(*counted)
	if _, groupsFirst := first[*groupStage](p.stages); !isCount || !groupsFirst { // a group must see that it is a count
		source = run.watched(source)
	}
	if p.narrow != nil {
		source = mapped(source, p.narrow)
	}
	runs := p.refills()
	current := run
	for i, s := range p.stages {
		if sort, ok := s.(*sortStage); ok {
			s = sort.keeping(mostRead(p.stages[i+1:]))
		}
		if len(runs) > 0 && runs[0].from == i {
			current = &execution{Runtime: rt, gap: value.Hole}
		}
		source = s.open(source, current, wanted[i])
		if len(runs) > 0 && runs[0].to == i+1 {
			source = withoutHoles(source)
			current, runs = run, runs[1:]
		}
	}
	if p.inner {
		return source
	}
	return mapped(source, func(doc bson.Raw) (bson.Raw, error) { return doc, checkResult(doc) })
}

// checkResult refuses a result that is too large or too deeply nested to hand to a client.
func checkResult(doc bson.Raw) error {
	const tooSmallToBreakALimit = 700 // a level of nesting takes 7 bytes, and 100 levels are allowed
	if len(doc) < tooSmallToBreakALimit {
		return nil
	}
	return rawbson.Validate(doc)
}
