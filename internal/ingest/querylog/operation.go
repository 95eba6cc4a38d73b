package querylog

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// A Kind is what an operation does, as far as routing is concerned.
type Kind string

// Every read is a Find, whichever command made it.
const (
	Insert Kind = "insert"
	Find   Kind = "find"
	Update Kind = "update"
	Delete Kind = "delete"
)

// An Operation is one statement that a capture records. workload.Operation describes the fields.
type Operation struct {
	Kind               Kind
	Command, Namespace string

	Document, Filter, Update bson.Raw
	Pipeline                 []bson.Raw
	Sort, Collation, Let     bson.Raw
	Skip, Limit              int64
	Multi, Upsert            bool
	Placeholders             bool

	Weight float64
	Line   int

	isJoin bool  // a stage of an aggregation on another collection makes it
	phase  phase // of a write without the shard key
}

func scale(ops []Operation, weight float64) {
	for i := range ops {
		ops[i].Weight *= weight
	}
}

// detached returns the operation with bytes of its own, which keep no log entry in memory.
func (o Operation) detached() Operation {
	o.Pipeline = slices.Clone(o.Pipeline)
	for i, stage := range o.Pipeline {
		o.Pipeline[i] = slices.Clone(stage)
	}
	for _, doc := range []*bson.Raw{&o.Document, &o.Filter, &o.Update, &o.Sort, &o.Collation, &o.Let} {
		*doc = slices.Clone(*doc)
	}
	return o
}

func (o Operation) size() int {
	n := len(o.Document) + len(o.Filter) + len(o.Update) + len(o.Sort) + len(o.Collation) + len(o.Let)
	for _, stage := range o.Pipeline {
		n += len(stage)
	}
	return n
}
