package wire

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/pipeline"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
)

func aggregate(r *request) operation {
	r.require("pipeline")
	op := operation{ns: r.database + ".$cmd.aggregate", command: router.Aggregate, stages: r.documents("pipeline")}
	onCollection := rawbson.Lookup(r.doc, r.owner).Type == bson.TypeString
	if onCollection {
		op.ns = r.namespace()
	}
	b, hint := r.cursorOption(), r.hint()
	r.simpleCollation()
	r.ignore("allowDiskUse", "bypassDocumentValidation")
	first, operand := firstStage(op.stages)
	if source := r.sourceStage(first, operand, op.ns, onCollection); source != nil {
		op.sourced = func() (object, error) {
			docs, err := runPipeline(source, op.stages)
			if err != nil {
				return nil, err
			}
			return r.cursors.open(&cursor{ns: op.ns, rest: docs}, b)
		}
		return op
	}
	if !onCollection {
		compiled, err := pipeline.Compile(op.stages, nil)
		if r.fail(err); err == nil {
			if name, _ := compiled.Origin(); name != "" {
				r.fail(mongoerr.Unsupported("the pipeline stage %s", name))
			}
		}
		r.failf(mongoerr.InvalidNamespace, "this pipeline needs a collection")
	}
	if first == "$match" {
		op.filter, _ = operand.DocumentOK()
	}
	op.run = func(col *cluster.Collection, explain bool) (outcome, error) {
		found, err := col.Aggregate(op.stages, cluster.ReadOptions{Hint: hint, Explain: explain})
		return r.throughCursor(op.ns, found, b, explain, err)
	}
	return op
}

// firstStage returns no name for a stage that is not one field, which compiling then refuses.
func firstStage(stages []bson.Raw) (name string, operand bson.RawValue) {
	if len(stages) > 0 && !isEmpty(stages[0]) {
		if name, operand, rest := rawbson.Next(rawbson.Body(stages[0])); len(rest) == 0 {
			return string(name), operand
		}
	}
	return "", operand
}

// A source makes documents that no collection holds.
type source func() ([]bson.Raw, error)

// sourceStage returns nil unless the stage is one that begins a pipeline with documents of its own.
func (r *request) sourceStage(name string, operand bson.RawValue, ns string, onCollection bool) (s source) {
	options, isDocument := operand.DocumentOK()
	switch name {
	case "$documents":
		s, isDocument = func() ([]bson.Raw, error) { return nil, nil }, true
	case "$collStats":
		s = r.collStatsStage(ns, options)
	case "$shardedDataDistribution":
		r.within(name, options, func(*fields) {})
		s = r.shardedDataDistribution
	default:
		return nil
	}
	if !isDocument {
		r.failf(mongoerr.FailedToParse, "%s takes a document", name)
	}
	if onCollection != (name == "$collStats") {
		r.failf(mongoerr.InvalidNamespace, "$collStats runs on a collection, and $documents and $shardedDataDistribution on a database")
	}
	return s
}

func runPipeline(s source, stages []bson.Raw) ([]bson.Raw, error) {
	compiled, err := pipeline.Compile(stages, nil)
	if err != nil {
		return nil, err
	}
	docs, err := s()
	if err != nil {
		return nil, err
	}
	return pipeline.ReadAll(compiled.Open(pipeline.Documents(docs), pipeline.Isolated{}))
}

// matching returns the source's documents that match a filter, compiled or not.
func matching(s source, filter any) (matches []bson.Raw, err error) {
	compiled, err := match.FilterOf(filter, nil)
	if err != nil {
		return nil, err
	}
	docs, err := s()
	if err != nil {
		return nil, err
	}
	return compiled.Select(docs)
}
