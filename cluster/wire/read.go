package wire

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
)

// An operation is a read or a write that can also be explained.
type operation struct {
	ns      string
	command router.Command
	filter  bson.Raw
	sorted  bool
	stages  []bson.Raw // an aggregation's
	run     func(col *cluster.Collection, explain bool) (outcome, error)
	// sourced stands in for run if the documents come from no collection.
	sourced action
}

// An outcome holds what an operation's reply needs or, if it was explained, its plan.
type outcome struct {
	reply    object
	route    router.Route
	returned int
}

// reading makes a command of a read, which may be of a view of the config server.
func reading(parse func(*request) operation) command {
	return func(r *request) action {
		op := parse(r)
		switch {
		case op.command == router.Aggregate && r.flag("explain"):
			return r.explaining(op, false)
		case op.sourced != nil:
			return op.sourced
		}
		return func() (object, error) {
			col, err := r.readable(cluster.Namespace(op.ns), op.filter)
			if err != nil {
				return nil, err
			}
			out, err := op.run(col, false)
			return out.reply, err
		}
	}
}

func find(r *request) operation {
	op := operation{ns: r.namespace(), command: router.Find, filter: r.document("filter"), sorted: !isEmpty(r.document("sort"))}
	o := cluster.FindOptions{
		Projection: r.optional("projection"), Sort: r.optional("sort"), Hint: r.hint(),
		Skip: r.integer("skip"), Limit: r.integer("limit"), AllowPartialResults: r.flag("allowPartialResults"),
	}
	b := batching{size: r.firstBatchSize(), single: r.flag("singleBatch"), patient: r.flag("noCursorTimeout")}
	r.simpleCollation()
	r.ignore("allowDiskUse")
	r.refuseIfSet("tailable", "awaitData", "returnKey", "showRecordId")
	op.run = func(col *cluster.Collection, explain bool) (outcome, error) {
		o.Explain = explain
		found, err := col.Find(op.filter, o)
		return r.throughCursor(op.ns, found, b, explain, err)
	}
	return op
}

func (r *request) throughCursor(ns string, found router.FindResult, b batching, explain bool, err error) (outcome, error) {
	out := outcome{route: found.Route, returned: len(found.Docs)}
	if err == nil && !explain {
		out.reply, err = r.cursors.open(&cursor{ns: ns, rest: found.Docs, partial: found.Partial}, b)
	}
	return out, err
}

func count(r *request) operation {
	op := operation{ns: r.namespace(), command: router.Count, filter: r.document("query")}
	limit := r.integer("limit") // whose sign MongoDB drops
	o := cluster.CountOptions{Skip: r.integer("skip"), Limit: max(limit, -limit), Hint: r.hint()}
	r.simpleCollation()
	op.run = func(col *cluster.Collection, explain bool) (outcome, error) {
		o.Explain = explain
		result, err := col.Count(op.filter, o)
		return outcome{reply: object{}.number("n", result.N), route: result.Route}, err
	}
	return op
}

func distinct(r *request) operation {
	op := operation{ns: r.namespace(), command: router.Distinct, filter: r.document("query")}
	r.require("key")
	path, hint := r.text("key"), r.hint()
	r.simpleCollation()
	op.run = func(col *cluster.Collection, explain bool) (outcome, error) {
		result, err := col.Distinct(path, op.filter, cluster.ReadOptions{Hint: hint, Explain: explain})
		return outcome{reply: appendArray(nil, "values", result.Values, object.value), route: result.Route, returned: len(result.Values)}, err
	}
	return op
}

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
			docs, err := runPipeline(source, op.stages[1:])
			if err != nil {
				return nil, err
			}
			return r.cursors.open(&cursor{ns: op.ns, rest: docs}, b)
		}
		return op
	}
	if !onCollection {
		_, err := query.CompilePipeline(op.stages)
		r.fail(err) // names a stage such as $changeStream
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
		s, isDocument = func() ([]bson.Raw, error) { return query.EvalDocuments(operand) }, true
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
	pipeline, err := query.CompilePipeline(stages)
	if err != nil {
		return nil, err
	}
	docs, err := matching(s, pipeline.Filter())
	if err != nil {
		return nil, err
	}
	return pipeline.Run(docs)
}

// matching returns the source's documents that match a filter, compiled or not.
func matching(s source, filter any) (matches []bson.Raw, err error) {
	compiled, err := query.FilterOf(filter)
	if err != nil {
		return nil, err
	}
	docs, err := s()
	for _, doc := range docs {
		if compiled.Matches(doc) {
			matches = append(matches, doc)
		}
	}
	return matches, err
}
