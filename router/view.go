package router

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/distinct"
	"github.com/shardarium/shardarium/internal/query/pipeline"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// As on MongoDB, any read of a view becomes an aggregation on the collection beneath it, with the
// view's stages in front. So it is routed like one, and observers see it as one.

const codeStageNotFirst mongoerr.Code = 40602

func (q *request) readsViewRecords() bool {
	return q.op.Namespace.Collection() == configserver.ViewsCollection
}

func (q *request) readsView() bool {
	return q.router.deployment.Config.View(q.op.Namespace) != nil || q.readsViewRecords()
}

// viewRecords returns the documents of system.views.
func (q *request) viewRecords() (docs []bson.Raw) {
	config := q.router.deployment.Config
	for _, ns := range config.ViewsOf(q.op.Namespace.Database()) {
		docs = append(docs, config.View(ns).Record(ns))
	}
	return docs
}

// throughViews makes the request one on the collection beneath any views, and puts their stages before a pipeline.
func (q *request) throughViews(p *pipeline.Pipeline) (*pipeline.Pipeline, error) {
	config := q.router.deployment.Config
	view := config.View(q.op.Namespace)
	if view == nil {
		return p, nil
	}
	switch origin, _ := p.Origin(); {
	case origin == "$indexStats":
		return nil, mongoerr.New(codeStageNotFirst, "%s is a view, which has no indexes", q.op.Namespace)
	case origin != "":
		return nil, config.RefuseView(q.op.Namespace)
	case !view.Collator.Equal(q.env.Collator):
		return nil, mongoerr.New(mongoerr.OptionNotSupportedOnView,
			"the view %s is read only under its own collation", q.op.Namespace)
	}
	var stages []bson.Raw
	for ; view != nil; view = config.View(q.op.Namespace) {
		stages = slices.Concat(view.Pipeline, stages)
		q.op.Namespace = Namespace(q.op.Namespace.Database() + "." + view.On)
	}
	p, err := p.Behind(stages)
	if err == nil {
		q.op.Pipeline = slices.Concat(stages, q.op.Pipeline)
		q.op.Filter = p.Filter().Raw()
		q.useFilter(p.Filter())
	}
	return p, err
}

// beneathViews returns the collection that a name stands for, which is itself unless it is a view.
func (rt *pipelineRuntime) beneathViews(ns Namespace) Namespace {
	config := rt.outer.router.deployment.Config
	for view := config.View(ns); view != nil; view = config.View(ns) {
		ns = Namespace(ns.Database() + "." + view.On)
	}
	return ns
}

// becomeAggregation rewrites a find, a count or a distinct as a pipeline, which ends in the stages given.
func (q *request) becomeAggregation(last ...bson.Raw) {
	op := &q.op
	var stages []bson.Raw
	isGiven := func(doc bson.Raw) bool { return doc != nil && len(rawbson.Body(doc)) > 0 }
	if isGiven(op.Filter) {
		stages = append(stages, rawbson.Object{}.Document("$match", op.Filter).Raw())
	}
	if isGiven(op.Sort) && !rawbson.Lookup(op.Sort, "$natural").IsZero() {
		op.Hint = bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: op.Sort}
	} else if isGiven(op.Sort) {
		stages = append(stages, rawbson.Object{}.Document("$sort", op.Sort).Raw())
	}
	if op.Skip != 0 {
		stages = append(stages, rawbson.Object{}.Long("$skip", op.Skip).Raw())
	}
	if op.Limit != 0 {
		stages = append(stages, rawbson.Object{}.Long("$limit", op.Limit).Raw())
	}
	if isGiven(op.Projection) {
		stages = append(stages, rawbson.Object{}.Document("$project", op.Projection).Raw())
	}
	op.Command = Aggregate
	op.Pipeline = append(stages, last...)
	op.Sort, op.Projection = nil, nil
	op.Skip, op.Limit = 0, 0
}

// readWholeView answers a request that has no cursor of its own.
func (q *request) readWholeView(last ...bson.Raw) (docs []bson.Raw, err error) {
	q.becomeAggregation(last...)
	cur := &Cursor{request: *q}
	defer func() {
		cur.close()
		q.op = cur.op
	}()
	if err := cur.openAggregate(false, DefaultFirstBatch); err != nil {
		return nil, err
	}
	return cur.read(everything)
}

// countView counts what is left of a view after the operation's skip and limit.
func (q *request) countView() (int64, error) {
	docs, err := q.readWholeView(rawbson.Object{}.Text("$count", "n").Raw())
	if len(docs) == 0 {
		return 0, err
	}
	return rawbson.Lookup(docs[0], "n").AsInt64(), nil
}

func (q *request) distinctOfView(values *distinct.Set) ([]bson.RawValue, error) {
	docs, err := q.readWholeView()
	for i := 0; err == nil && i < len(docs); i++ {
		err = values.Add(docs[i])
	}
	if err != nil {
		return nil, err
	}
	return values.Sorted(), nil
}
