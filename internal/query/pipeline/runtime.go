package pipeline

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/value"
)

// A Namespace names a collection that a stage reads or writes. An empty DB is the aggregation's own database.
type Namespace struct{ DB, Collection string }

// A Use is a stage's reading or writing of another collection.
type Use struct {
	Stage string // such as "$lookup" or "$out"
	Namespace
}

// Uses lists the other collections that the pipeline, or one inside it, reads or writes.
func (p *Pipeline) Uses() (uses []Use) {
	for _, s := range p.stages {
		var other Namespace
		switch s := s.(type) {
		case *joinStage:
			other = s.from
			if l, ok := s.finder.(*lookup); ok {
				uses = append(uses, l.compiled.Uses()...)
			}
		case *unionStage:
			other = s.from
			uses = append(uses, s.other.Uses()...)
		case *facetStage:
			for _, f := range s.facets {
				uses = append(uses, f.pipeline.Uses()...)
			}
		case *mergeStage:
			other = s.into
		case *outStage:
			other = s.into
		}
		if other.Collection != "" {
			name, _ := value.FirstField(s.spec())
			uses = append(uses, Use{name, other})
		}
	}
	return uses
}

// A Runtime is what a running pipeline needs from the cluster.
type Runtime interface {
	// Interrupted returns an error if the operation must stop. Long loops call it now and then.
	Interrupted() error
	// Aggregate routes and runs a pipeline on another collection or view. A missing collection is empty.
	// The source may be left unfinished: the Runtime closes it when the operation ends.
	Aggregate(from Namespace, p *Pipeline) (Source, error)
	// Output returns the collection that $merge or $out writes to.
	Output(to Namespace) (Output, error)
}

// An Output is a collection that a pipeline writes to.
type Output interface {
	// UniqueKey returns the fields by which $merge finds a document: on, if a unique index has just those,
	// or for nil, _id and the shard key.
	UniqueKey(on []string) ([]string, error)
	// Insert inserts a document, giving it an _id if it has none.
	Insert(doc bson.Raw) error
	// Update updates one document by operators or by a replacement, and reports whether the filter matched.
	Update(filter, update bson.Raw, upsert bool) (matched bool, err error)
	// Overwrite replaces all the collection's documents and keeps its indexes. If it fails, nothing has changed.
	Overwrite(docs []bson.Raw) error
}

// Isolated is the Runtime of a pipeline that has no cluster. It is never interrupted, and has no collections.
type Isolated struct{}

// Interrupted returns nil.
func (Isolated) Interrupted() error { return nil }

// Aggregate refuses.
func (Isolated) Aggregate(from Namespace, _ *Pipeline) (Source, error) {
	return nil, mongoerr.Unsupported("reading the collection %q from this pipeline", from.Collection)
}

// Output refuses.
func (Isolated) Output(to Namespace) (Output, error) {
	return nil, mongoerr.Unsupported("writing to the collection %q from this pipeline", to.Collection)
}

// An execution is one run of a pipeline, on one goroutine.
type execution struct {
	Runtime
	steps int
	// gap is what stages put in place of a field that they remove: nothing, or a hole. See places.go.
	gap bson.RawValue
}

// step counts a small piece of work, and now and then asks whether to stop.
func (e *execution) step() error {
	const stepsBetweenChecks = 128
	e.steps++
	if e.steps%stepsBetweenChecks != 0 {
		return nil
	}
	return e.Interrupted()
}

// watched counts each document of a source as a step.
func (e *execution) watched(source Source) Source {
	return SourceFunc(func() (bson.Raw, error) {
		if err := e.step(); err != nil {
			return nil, err
		}
		return source.Next()
	})
}

// aggregate runs a pipeline on a collection or, if it begins with $documents, on none.
func (e *execution) aggregate(from Namespace, p *Pipeline) (Source, error) {
	if err := e.Interrupted(); err != nil {
		return nil, err
	}
	if _, ok := first[*documentsStage](p.stages); ok {
		return p.Open(nil, e.Runtime), nil
	}
	source, err := e.Aggregate(from, p)
	return e.watched(source), err
}

const (
	// MemoryLimit is the most bytes that a blocking stage may hold. MongoDB moves to disk at 100 MB, and goes on.
	MemoryLimit = 1 << 30
	// valueLimit is MongoDB's own limit on what a stage gathers into one document, which cannot move to disk.
	valueLimit = 100 << 20
	// itemOverhead is charged for each document or value held, so that tiny ones count too.
	itemOverhead = 32
)

// A budget counts the bytes that a blocking stage holds.
type budget struct {
	stage string
	held  int
}

func (b *budget) hold(bytes int) error {
	b.held += bytes
	if b.held > MemoryLimit {
		return mongoerr.New(mongoerr.ExceededMemoryLimit,
			"%s would hold more than %d MB, which is Shardarium's limit; drop fields or documents before it",
			b.stage, MemoryLimit>>20)
	}
	return nil
}
