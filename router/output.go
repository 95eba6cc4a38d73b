package router

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/definition"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/pipeline"
	"github.com/shardarium/shardarium/internal/query/update"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/store"
)

const codeMergeKeyNotUnique mongoerr.Code = 51190

// An output is the collection that a $merge or an $out writes to. Explaining the pipeline writes nothing.
type output struct {
	*pipelineRuntime
	to pipeline.Namespace
	ns Namespace
}

// Output returns the target of a $merge or an $out.
func (rt *pipelineRuntime) Output(to pipeline.Namespace) (pipeline.Output, error) {
	return output{rt, to, rt.namespace(to)}, nil
}

// UniqueKey returns the fields by which $merge finds a document.
func (o output) UniqueKey(on []string) ([]string, error) {
	shardKey := o.shardKey(o.to)
	switch {
	case on == nil && slices.Contains(shardKey, "_id"):
		return shardKey, nil
	case on == nil:
		return slices.Concat([]string{"_id"}, shardKey), nil
	case slices.Equal(on, []string{"_id"}):
		return on, nil
	}
	indexes, _ := o.outer.router.deployment.Indexes(o.ns) // a missing collection has none
	wanted := slices.Sorted(slices.Values(on))
	isUniqueOn := func(index store.IndexSpec) bool {
		fields := slices.Sorted(slices.Values(rawbson.Names(index.Key)))
		return index.Unique && len(index.PartialFilter) == 0 && slices.Equal(fields, wanted) &&
			index.Collator().Equal(o.outer.env.Collator)
	}
	// Under another collation than the index's, two values that it tells apart could both match.
	if !slices.ContainsFunc(indexes, isUniqueOn) {
		return nil, mongoerr.New(codeMergeKeyNotUnique, "$merge needs a unique index of %s on just %q", o.ns, on)
	}
	return on, nil
}

// Insert inserts one document.
func (o output) Insert(doc bson.Raw) error {
	if o.outer.explain {
		return nil
	}
	b := &batch{request: o.newRequest(Operation{Namespace: o.ns, Command: Insert}), entries: []entry{{doc: doc}}}
	b.check(0, 1)
	err := b.run()
	o.note(&b.request)
	return soleFailure(err)
}

// Update updates one document, and reports whether the filter matched.
func (o output) Update(filter, update bson.Raw, upsert bool) (matched bool, err error) {
	if o.outer.explain {
		return true, nil
	}
	if err := rawbson.ValidateCommand(update); err != nil {
		return false, err
	}
	lacks := func(path string) bool { return rawbson.Lookup(filter, path).IsZero() }
	if upsert && !o.outer.router.deployment.Release.SingleWritesNeedKey && slices.ContainsFunc(o.shardKey(o.to), lacks) {
		// The command that finds a document without its shard key exists only on routers, and a shard runs $merge.
		return false, mongoerr.WriteWithoutKey.New(mongoerr.CommandNotFound,
			"$merge cannot match on _id alone in %s, which is sharded on %q; leave out on", o.ns, o.shardKey(o.to))
	}
	op := Operation{Namespace: o.ns, Command: Update, Filter: filter, Update: update, Upsert: upsert}
	s := &statement{request: o.newRequest(op)}
	err = s.run()
	o.note(&s.request)
	return s.result.Matched > 0, err
}

// Overwrite replaces the collection's documents.
func (o output) Overwrite(docs []bson.Raw) error {
	if o.outer.explain {
		return nil
	}
	q := o.newRequest(Operation{Namespace: o.ns, Command: Insert})
	validate, err := q.admitWrite(false)
	if err != nil {
		return err
	}
	for i, doc := range docs {
		if docs[i], err = q.prepare(doc, validate); err != nil {
			return err
		}
		q.router.nextID++
	}
	d := q.router.deployment
	ctx, cancel := q.waitingContext()
	defer cancel()
	return d.Retry(ctx, func() error {
		home, err := d.Overwrite(o.ns, docs)
		if err == nil {
			q.op.Route.Work[q.op.Route.add(home)].Written = len(docs)
			o.note(&q)
		}
		return err
	})
}

// prepare returns a document as it will be stored, or the reason that an insert would refuse it.
func (q *request) prepare(doc bson.Raw, validator definition.Check) (bson.Raw, error) {
	if err := rawbson.Validate(doc); err != nil {
		return nil, err
	}
	if err := checkID(doc); err != nil {
		return nil, err
	}
	stored, err := update.AsStored(doc, q.env, func() bson.RawValue { return objectID(q.env.Now, q.router.nextID) })
	if err != nil {
		return nil, err
	}
	return stored, validator.Run(nil, stored)
}
