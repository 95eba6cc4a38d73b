package router

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/transaction"
)

// observers are functions to tell of something. They are pointers so that one can be found again.
type observers[T any] []*func(T)

func (list *observers[T]) add(notice func(T)) (stop func()) {
	*list = append(*list, &notice)
	return func() { *list = slices.DeleteFunc(*list, func(o *func(T)) bool { return o == &notice }) }
}

func (list *observers[T]) tell(what T) {
	for _, notice := range *list {
		(*notice)(what)
	}
}

// Observe has notice told of each operation that any router of the cluster serves or refuses, until stop is
// called. It runs under the lock, so it must not call the cluster, and it must clone what it keeps.
func (r *Router) Observe(notice func(*Operation)) (stop func()) {
	return r.shared.observers.add(notice)
}

// ObserveTransactions has notice told of each transaction of the cluster that commits or
// aborts. It is like [Router.Observe].
func (r *Router) ObserveTransactions(notice func(TransactionStatus)) (stop func()) {
	r.deployment.Transactions.OnEnd = func(t *transaction.Transaction) { r.shared.endObservers.tell(statusOf(t)) }
	return r.shared.endObservers.add(notice)
}

func (q *request) report(err error) {
	if q.isInternal() {
		return
	}
	op := q.op
	op.Err = err
	op.compiled = q.filter
	if col := q.router.deployment.Config.Collection(op.Namespace); col != nil {
		op.Key = col.Key()
	}
	q.router.shared.observers.tell(&op)
}

// noteDocuments gives observers the documents that a write worked on.
func (q *request) noteDocuments(docs ...bson.Raw) {
	if len(q.router.shared.observers) == 0 {
		return
	}
	for _, doc := range docs {
		if doc != nil {
			q.op.Documents = append(q.op.Documents, doc)
		}
	}
}

func (b *batch) noteEntries() {
	if len(b.router.shared.observers) == 0 {
		return
	}
	for _, e := range b.attempted() {
		if e.owner != "" || e.badKey { // otherwise it may not even be valid BSON
			b.op.Documents = append(b.op.Documents, e.doc)
		}
	}
}
