package router

import (
	"bytes"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/option"
	"github.com/shardarium/shardarium/internal/query/project"
)

// ModifyOptions apply to the methods that change one document and return it.
type ModifyOptions struct {
	// Sort chooses among several matches, over all shards.
	Sort, Projection, Hint any
	Upsert                 bool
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

// FindOneAndUpdate applies update operators to one match, and returns it.
func (c *Collection) FindOneAndUpdate(filter, update any, options ...ModifyOptions) (ModifyResult, error) {
	return c.findAndModify(Write{Filter: filter, Update: update}, operators, options)
}

// FindOneAndReplace replaces one match, and returns it.
func (c *Collection) FindOneAndReplace(filter, doc any, options ...ModifyOptions) (ModifyResult, error) {
	return c.findAndModify(Write{Filter: filter, Update: doc}, replacement, options)
}

// FindOneAndDelete deletes one match, and returns it.
func (c *Collection) FindOneAndDelete(filter any, options ...ModifyOptions) (ModifyResult, error) {
	return c.findAndModify(Write{Filter: filter, Delete: true}, eitherForm, options)
}

// FindAndModify is MongoDB's command: update holds operators or a replacement.
func (c *Collection) FindAndModify(filter, update any, options ...ModifyOptions) (ModifyResult, error) {
	return c.findAndModify(Write{Filter: filter, Update: update}, eitherForm, options)
}

func (c *Collection) findAndModify(w Write, form updateForm, options []ModifyOptions) (ModifyResult, error) {
	o, err := option.One(options)
	if err != nil {
		return ModifyResult{}, err
	}
	if w.Delete && o.ReturnNew {
		return ModifyResult{}, malformed("a deleted document has no new version to return")
	}
	projection, err := compileOptional(o.Projection, project.Compile)
	if err != nil {
		return ModifyResult{}, err
	}
	w.Upsert, w.Hint = o.Upsert, o.Hint
	s, err := c.compileStatement(w, o.Sort, manner{retryable: !o.NotRetryable, explain: o.Explain, findAndModify: true, form: form})
	if err != nil {
		return ModifyResult{}, err
	}
	s.command = FindAndModify
	err = s.run()
	result, doc := ModifyResult{WriteResult: s.result}, s.before
	if o.ReturnNew {
		doc = s.after
	}
	if err != nil || doc == nil {
		return result, err
	}
	doc, err = projection.Apply(doc)
	result.Doc = bytes.Clone(doc)
	return result, err
}
