package router

import (
	"bytes"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// ModifyOptions apply to the methods that change one document and return it.
type ModifyOptions struct {
	// Sort chooses among several matches, over all shards.
	Sort, Projection any
	// These are as in [UpdateOptions].
	Upsert               bool
	ArrayFilters         any
	Hint, Collation, Let any
	// ReturnNew returns the document as it is afterwards.
	ReturnNew bool
	// NotRetryable sends it as a plain write, which cannot change the shard key.
	NotRetryable bool
	// Explain routes it and finds the document, but changes nothing.
	Explain bool
}

// A ModifyResult holds the document, or nil if there is none to return.
type ModifyResult struct {
	Doc bson.Raw
	WriteResult
}

// FindOneAndUpdate applies update operators or a pipeline to one match, and returns it.
func (c *Collection) FindOneAndUpdate(filter, update any, o ModifyOptions) (ModifyResult, error) {
	return c.findAndModify(Write{Filter: filter, Update: update}, operators, o)
}

// FindOneAndReplace replaces one match, and returns it.
func (c *Collection) FindOneAndReplace(filter, doc any, o ModifyOptions) (ModifyResult, error) {
	return c.findAndModify(Write{Filter: filter, Update: doc}, replacement, o)
}

// FindOneAndDelete deletes one match, and returns it.
func (c *Collection) FindOneAndDelete(filter any, o ModifyOptions) (ModifyResult, error) {
	return c.findAndModify(Write{Filter: filter, Delete: true}, eitherForm, o)
}

// FindAndModify is MongoDB's command: update holds operators, a pipeline or a replacement.
func (c *Collection) FindAndModify(filter, update any, o ModifyOptions) (ModifyResult, error) {
	return c.findAndModify(Write{Filter: filter, Update: update}, eitherForm, o)
}

func (c *Collection) findAndModify(w Write, form updateForm, o ModifyOptions) (ModifyResult, error) {
	if w.Delete && o.ReturnNew {
		return ModifyResult{}, malformed("a deleted document has no new version to return")
	}
	w.Upsert = o.Upsert
	w.ArrayFilters = o.ArrayFilters
	w.Hint = o.Hint
	w.Collation = o.Collation
	s, err := c.newStatement(FindAndModify, w, writeOptions{
		retryable: !o.NotRetryable, dryRun: o.Explain, form: form, let: o.Let, sort: o.Sort, projection: o.Projection,
	})
	if err != nil {
		return ModifyResult{}, err
	}
	var doc bson.Raw
	err = s.serve(func() (err error) {
		if err := s.run(); err != nil {
			return err
		}
		doc = s.before
		if o.ReturnNew {
			doc = s.after
		}
		if doc != nil {
			doc, err = s.projection.Apply(doc)
		}
		return err
	})
	return ModifyResult{Doc: bytes.Clone(doc), WriteResult: s.finish()}, err
}
