package router

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/definition"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const codeCappedSizeChange mongoerr.Code = 10003

var plainCollection definition.Options

// collectionOptions returns those of the operation's collection. They must not be changed.
func (q *request) collectionOptions() *definition.Options {
	if t := q.transaction(); t != nil && t.Created(q.op.Namespace) != nil {
		return &t.Created(q.op.Namespace).Options
	}
	if col := q.router.deployment.Config.Collection(q.op.Namespace); col != nil {
		return &col.Options
	}
	return &plainCollection
}

// collator returns the operation's own collation, or else its collection's or view's.
func (q *request) collator() (*collation.Collator, error) {
	if q.op.Collation != nil && len(rawbson.Body(q.op.Collation)) > 0 {
		return collation.Parse(q.op.Collation)
	}
	if view := q.router.deployment.Config.View(q.op.Namespace); view != nil {
		return view.Collator, nil
	}
	return q.collectionOptions().Collator, nil
}

// namesID reports whether the filter has an equality on _id that is meant to find one document:
// for a string, one under the collation by which _ids are unique.
func (q *request) namesID() bool {
	if fixesID(q.filter) {
		return true
	}
	if q.env.Collator == nil || !q.env.Collator.Equal(q.collectionOptions().Collator) {
		return false
	}
	for path := range q.filter.Equalities() {
		if path == "_id" {
			return true
		}
	}
	return false
}

// admitWrite refuses a write that the collection takes none of. It returns what checks each document, or nil.
func (q *request) admitWrite(deletes bool) (check definition.Check, err error) {
	d := q.router.deployment
	if err := d.Config.RefuseView(q.op.Namespace); err != nil {
		return nil, err
	}
	options := q.collectionOptions()
	if !q.call.BypassValidation {
		check = options.Validation.Check(q.env.Now)
	}
	switch {
	case options.Cap.IsSet() && q.call.Transaction != nil:
		return nil, notInTransaction("a capped collection for a write")
	case !options.Cap.IsSet() || !d.Release.CappedIsRigid:
		return check, nil
	case deletes:
		return nil, mongoerr.New(mongoerr.IllegalOperation,
			"on MongoDB %s, nothing can be deleted from a capped collection", d.Release.Name)
	}
	return keepingSize(check), nil
}

// admit is admitWrite for a batch, in which each document has its own refusal.
func (b *batch) admit() {
	var refusal error
	b.validator, refusal = b.admitWrite(false)
	for i := 0; refusal != nil && i < len(b.entries); i++ {
		b.entries[i].err = refusal
	}
}

// keepingSize adds to a check, which may be nil, that an update leaves a document's size as it is.
func keepingSize(check definition.Check) definition.Check {
	return func(before, after bson.Raw) error {
		if before != nil && len(before) != len(after) {
			return mongoerr.New(codeCappedSizeChange, "a document of a capped collection must stay at its %d bytes", len(before))
		}
		return check.Run(before, after)
	}
}
