package cluster

import (
	"github.com/shardarium/shardarium/router"
)

// Find returns the documents that match a filter, merged across shards, with the route that it took.
func (h *Collection) Find(filter any, options ...FindOptions) (FindResult, error) {
	return withOptions(options, func(o FindOptions) (FindResult, error) { return h.routed.Find(filter, o) })
}

// FindOne is Find with a limit of one. Docs is empty if nothing matches.
func (h *Collection) FindOne(filter any, options ...FindOptions) (FindResult, error) {
	return withOptions(options, func(o FindOptions) (FindResult, error) {
		o.Limit = 1
		return h.routed.Find(filter, o)
	})
}

// FindCursor is Find for a result that is read in batches, with the cursor's Next. Close the cursor.
func (h *Collection) FindCursor(filter any, options ...FindOptions) (*router.Cursor, error) {
	return withOptions(options, func(o FindOptions) (*router.Cursor, error) {
		cursor, _, err := h.routed.FindCursor(filter, o, 0)
		return cursor, err
	})
}

// Aggregate runs a pipeline, which is a slice of stages. Its leading $match decides the route.
// Each shard runs what it can of the pipeline, and the rest runs on their merged results.
func (h *Collection) Aggregate(pipeline any, options ...ReadOptions) (FindResult, error) {
	return withOptions(options, func(o ReadOptions) (FindResult, error) { return h.routed.Aggregate(pipeline, o) })
}

// AggregateCursor is Aggregate for a result that is read in batches. Close the cursor.
func (h *Collection) AggregateCursor(pipeline any, options ...ReadOptions) (*router.Cursor, error) {
	return withOptions(options, func(o ReadOptions) (*router.Cursor, error) {
		cursor, _, err := h.routed.AggregateCursor(pipeline, o, 0)
		return cursor, err
	})
}

// CountDocuments counts the documents that match a filter. It never counts orphans.
func (h *Collection) CountDocuments(filter any, options ...CountOptions) (int64, error) {
	return withOptions(options, func(o CountOptions) (int64, error) {
		result, err := h.routed.CountDocuments(filter, o)
		return result.N, err
	})
}

// EstimatedDocumentCount adds up what the shards store, orphans included.
func (h *Collection) EstimatedDocumentCount() (int64, error) {
	result, err := h.Count(nil)
	return result.N, err
}

// Count is MongoDB's count command: exact with a filter, and the estimate without one.
func (h *Collection) Count(filter any, options ...CountOptions) (router.CountResult, error) {
	return withOptions(options, func(o CountOptions) (router.CountResult, error) { return h.routed.Count(filter, o) })
}

// Distinct returns the different values of a field among the documents that match.
func (h *Collection) Distinct(path string, filter any, options ...ReadOptions) (router.DistinctResult, error) {
	return withOptions(options, func(o ReadOptions) (router.DistinctResult, error) { return h.routed.Distinct(path, filter, o) })
}

// Target returns the route that a read with this filter would take, and reads nothing.
func (h *Collection) Target(filter any) (Route, error) { return h.routed.Target(filter) }

// Route is Target for any read, update or delete. The error is the one with which the
// cluster's version would refuse to send it, as 7.0 does a single write without the shard key.
func (h *Collection) Route(op Operation) (Route, error) { return h.routed.Route(op) }
