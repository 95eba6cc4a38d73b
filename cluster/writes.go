package cluster

import (
	"github.com/shardarium/shardarium/router"
)

// InsertOne stores a copy of a document on the shard that owns its key. A missing _id is generated.
func (h *Collection) InsertOne(doc any) (router.InsertOneResult, error) {
	return h.routed.InsertOne(doc)
}

// InsertMany stores a slice of documents. If some are refused, the error is a [*BatchError],
// and the result counts the others.
func (h *Collection) InsertMany(docs any, options ...InsertOptions) (router.InsertManyResult, error) {
	return withOptions(options, func(o InsertOptions) (router.InsertManyResult, error) { return h.routed.InsertMany(docs, o) })
}

// UpdateOne applies update operators, or a slice of pipeline stages, to one match. Like a driver's, it is a
// retryable write, so it may change the shard key and move the document.
func (h *Collection) UpdateOne(filter, update any, options ...UpdateOptions) (WriteResult, error) {
	return withOptions(options, func(o UpdateOptions) (WriteResult, error) { return h.routed.UpdateOne(filter, update, o) })
}

// UpdateMany applies an update to every match. It cannot change the shard key.
func (h *Collection) UpdateMany(filter, update any, options ...UpdateOptions) (WriteResult, error) {
	return withOptions(options, func(o UpdateOptions) (WriteResult, error) { return h.routed.UpdateMany(filter, update, o) })
}

// ReplaceOne replaces all of one match but its _id.
func (h *Collection) ReplaceOne(filter, doc any, options ...UpdateOptions) (WriteResult, error) {
	return withOptions(options, func(o UpdateOptions) (WriteResult, error) { return h.routed.ReplaceOne(filter, doc, o) })
}

// DeleteOne deletes one match.
func (h *Collection) DeleteOne(filter any, options ...DeleteOptions) (WriteResult, error) {
	return withOptions(options, func(o DeleteOptions) (WriteResult, error) { return h.routed.DeleteOne(filter, o) })
}

// DeleteMany deletes every match.
func (h *Collection) DeleteMany(filter any, options ...DeleteOptions) (WriteResult, error) {
	return withOptions(options, func(o DeleteOptions) (WriteResult, error) { return h.routed.DeleteMany(filter, o) })
}

// BulkWrite runs inserts, updates and deletes in turn, and returns a result for each that it reached.
// If some are refused, the error is a [*BatchError].
func (h *Collection) BulkWrite(writes []Write, options ...BulkOptions) ([]WriteResult, error) {
	return withOptions(options, func(o BulkOptions) ([]WriteResult, error) { return h.routed.BulkWrite(writes, o) })
}

// BulkWrite is [Collection.BulkWrite] over any collections, as MongoDB 8.0's command of that name.
// Earlier versions refuse it. For a transaction or a time limit, see [Router.BulkWrite].
func (c *Cluster) BulkWrite(writes []NamespaceWrite, options ...BulkOptions) ([]WriteResult, error) {
	return c.router.BulkWrite(CallOptions{}, writes, options...)
}

// BulkWrite is [Cluster.BulkWrite] through this router, with options for each of its statements.
func (r *Router) BulkWrite(call CallOptions, writes []NamespaceWrite, options ...BulkOptions) ([]WriteResult, error) {
	return withOptions(options, func(o BulkOptions) ([]WriteResult, error) { return r.mongos.BulkWrite(call, writes, o) })
}

// FindOneAndUpdate applies an update to one match, and returns it.
func (h *Collection) FindOneAndUpdate(filter, update any, options ...ModifyOptions) (ModifyResult, error) {
	return withOptions(options, func(o ModifyOptions) (ModifyResult, error) { return h.routed.FindOneAndUpdate(filter, update, o) })
}

// FindOneAndReplace replaces one match, and returns it.
func (h *Collection) FindOneAndReplace(filter, doc any, options ...ModifyOptions) (ModifyResult, error) {
	return withOptions(options, func(o ModifyOptions) (ModifyResult, error) { return h.routed.FindOneAndReplace(filter, doc, o) })
}

// FindOneAndDelete deletes one match, and returns it.
func (h *Collection) FindOneAndDelete(filter any, options ...ModifyOptions) (ModifyResult, error) {
	return withOptions(options, func(o ModifyOptions) (ModifyResult, error) { return h.routed.FindOneAndDelete(filter, o) })
}

// FindAndModify is MongoDB's command: update holds operators, a pipeline or a replacement.
func (h *Collection) FindAndModify(filter, update any, options ...ModifyOptions) (ModifyResult, error) {
	return withOptions(options, func(o ModifyOptions) (ModifyResult, error) { return h.routed.FindAndModify(filter, update, o) })
}
