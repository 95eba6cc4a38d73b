package definition

import (
	"bytes"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/pipeline"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/release"
)

// A View is a pipeline with a name. It holds nothing, and what it reads need not exist.
type View struct {
	// On is a collection or a view of the same database.
	On       string
	Pipeline []bson.Raw
	// Collator is the view's own. It does not take that of what it reads, and no operation can choose another.
	Collator *collation.Collator
}

// readView returns "" and nil for what was not given.
func readView(f *fields.Reader) (on string, stages []bson.Raw) {
	on = f.Text("viewOn")
	if on == "" && f.Has("viewOn") {
		f.Failf(mongoerr.BadValue, "viewOn must name a collection or a view")
	}
	if f.Has("pipeline") {
		stages = []bson.Raw{}
	}
	for _, stage := range f.Documents("pipeline") {
		stages = append(stages, bytes.Clone(stage))
	}
	return on, stages
}

// Reads checks the view's pipeline, and returns the names of all that it reads.
func (v *View) Reads(r *release.Release) ([]string, error) {
	p, err := pipeline.Compile(v.Pipeline, &expr.Env{Collator: v.Collator, Version: r.Major})
	if err != nil {
		return nil, err
	}
	if name, _ := p.Origin(); name == "$changeStream" {
		return nil, mongoerr.New(mongoerr.OptionNotSupportedOnView, "a view cannot be a change stream")
	}
	names := []string{v.On}
	for _, use := range p.Uses() {
		if use.Stage == "$out" || use.Stage == "$merge" {
			return nil, mongoerr.New(mongoerr.OptionNotSupportedOnView, "a view only reads, so it cannot have %s", use.Stage)
		}
		names = append(names, use.Collection)
	}
	return names, nil
}

// Record returns the view as system.views holds it.
func (v *View) Record(ns chunk.Namespace) bson.Raw {
	return v.appendTo(rawbson.Object{}.Text("_id", string(ns))).Raw()
}

func (v *View) appendTo(doc rawbson.Object) rawbson.Object {
	return appendCollation(doc.Text("viewOn", v.On).Documents("pipeline", v.Pipeline), v.Collator)
}
