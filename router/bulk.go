package router

import (
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// A NamespaceWrite is a Write to the collection that it names.
type NamespaceWrite struct {
	Namespace Namespace
	Write
}

// BulkWrite runs statements in turn, and returns a result for each that it reached.
// If some are refused, the error is a [*BatchError].
func (c *Collection) BulkWrite(writes []Write, o BulkOptions) ([]WriteResult, error) {
	return runInTurn(len(writes), o, func(i int) (*Collection, Write) { return c, writes[i] })
}

// BulkWrite is MongoDB 8.0's command of that name: [Collection.BulkWrite], over any collections.
func (r *Router) BulkWrite(call CallOptions, writes []NamespaceWrite, o BulkOptions) ([]WriteResult, error) {
	if err := r.deployment.Release.CheckCommand("bulkWrite"); err != nil {
		return nil, err
	}
	for _, w := range writes {
		if w.Namespace.Collection() == "" {
			return nil, mongoerr.New(mongoerr.InvalidNamespace, "%q names no collection", w.Namespace)
		}
	}
	return runInTurn(len(writes), o, func(i int) (*Collection, Write) {
		return r.Collection(writes[i].Namespace, call), writes[i].Write
	})
}

func runInTurn(n int, o BulkOptions, statement func(i int) (*Collection, Write)) ([]WriteResult, error) {
	results := make([]WriteResult, 0, n)
	how := writeOptions{retryable: o.Retryable, dryRun: o.Explain, inBatch: n > 1, let: o.Let}
	var failures BatchError
	for i := range n {
		c, w := statement(i)
		how.position = i
		result, err := c.write(w, how)
		results = append(results, result)
		if mongoerr.LabelsOf(err) != nil {
			return results, err // the whole transaction is to be run again
		}
		failures.add(i, err)
		if err != nil && (!o.Unordered || c.call.Transaction != nil || c.call.Context.Err() != nil) {
			break
		}
	}
	return results, failures.orNil()
}

// insertStatement runs a Write that inserts.
func (c *Collection) insertStatement(w Write, o writeOptions) (WriteResult, error) {
	if w.Update != nil || w.Delete || w.Filter != nil || o.dryRun {
		return WriteResult{}, malformed("an insert takes no filter, update or delete, and cannot be explained")
	}
	at := *c
	if c.call.Retry != nil {
		id := *c.call.Retry
		id.Statement += o.position
		at.call.Retry = &id
	}
	done, err := at.insert([]entry{entryOf(w.Insert)}, true)
	return WriteResult{Inserted: int64(done.Inserted), Retried: done.Retried != nil, Route: done.Route}, soleFailure(err)
}
