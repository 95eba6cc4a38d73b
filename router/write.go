package router

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// A Write is one statement of a BulkWrite.
type Write struct {
	// Insert is a document to store. Such a statement has no other field.
	Insert any

	Filter any
	// Update holds update operators, a replacement, or a slice of pipeline stages. A statement has this or Delete.
	Update any
	Delete bool
	// Multi acts on every match, and Upsert inserts a document if there is none.
	Multi, Upsert bool
	// ArrayFilters is a slice of filters, which choose the elements that each $[identifier] stands for.
	ArrayFilters    any
	Hint, Collation any
	// Sort chooses the match of an update of one document, from MongoDB 8.0 on. As there,
	// it has no effect if the filter reaches several shards.
	Sort any
}

// BulkOptions apply to BulkWrite.
type BulkOptions struct {
	// Unordered goes on after a refused statement. Otherwise the batch stops there.
	Unordered bool
	// Retryable sends the batch as a retryable write. Only such a write may change
	// a document's shard key, and it cannot hold a Multi statement.
	Retryable bool
	// Let defines variables for every statement's expressions.
	Let any
	// Explain routes each statement and finds its documents, but changes nothing.
	Explain bool
}

// UpdateOptions apply to UpdateOne, UpdateMany and ReplaceOne. See [Write] and [BulkOptions].
type UpdateOptions struct {
	Upsert               bool
	ArrayFilters, Sort   any
	Hint, Collation, Let any
}

// DeleteOptions apply to DeleteOne and DeleteMany. See [Write] and [BulkOptions].
type DeleteOptions struct {
	Hint, Collation, Let any
}

// A WriteResult says what one statement did.
type WriteResult struct {
	Inserted, Matched, Modified, Deleted int64
	// UpsertedID is the _id of the document that an upsert inserted, or the zero value.
	UpsertedID bson.RawValue
	// Retried is set if an earlier try under the same [WriteID] did this, so that it was not done again.
	Retried bool
	Route   Route
}

// UpdateOne applies update operators or a pipeline to one match, as a retryable write.
func (c *Collection) UpdateOne(filter, update any, o UpdateOptions) (WriteResult, error) {
	return c.update(Write{Filter: filter, Update: update}, operators, o)
}

// UpdateMany applies update operators or a pipeline to every match.
func (c *Collection) UpdateMany(filter, update any, o UpdateOptions) (WriteResult, error) {
	return c.update(Write{Filter: filter, Update: update, Multi: true}, operators, o)
}

// ReplaceOne replaces all of one match but its _id.
func (c *Collection) ReplaceOne(filter, doc any, o UpdateOptions) (WriteResult, error) {
	return c.update(Write{Filter: filter, Update: doc}, replacement, o)
}

// DeleteOne deletes one match.
func (c *Collection) DeleteOne(filter any, o DeleteOptions) (WriteResult, error) {
	w := Write{Filter: filter, Delete: true, Hint: o.Hint, Collation: o.Collation}
	return c.write(w, writeOptions{retryable: true, let: o.Let})
}

// DeleteMany deletes every match.
func (c *Collection) DeleteMany(filter any, o DeleteOptions) (WriteResult, error) {
	w := Write{Filter: filter, Delete: true, Multi: true, Hint: o.Hint, Collation: o.Collation}
	return c.write(w, writeOptions{let: o.Let})
}

func (c *Collection) update(w Write, form updateForm, o UpdateOptions) (WriteResult, error) {
	w.Upsert = o.Upsert
	w.ArrayFilters = o.ArrayFilters
	w.Sort = o.Sort
	w.Hint = o.Hint
	w.Collation = o.Collation
	return c.write(w, writeOptions{retryable: !w.Multi, form: form, let: o.Let})
}

func (c *Collection) write(w Write, o writeOptions) (WriteResult, error) {
	if w.Insert != nil {
		return c.insertStatement(w, o)
	}
	command := Update
	if w.Delete {
		command = Delete
	}
	if w.Sort != nil {
		if err := c.router.deployment.Release.CheckOption(string(command), "sort"); err != nil {
			return WriteResult{}, err
		}
		if w.Multi || w.Delete {
			return WriteResult{}, malformed("only an update of one document takes a sort")
		}
		o.sort = w.Sort
	}
	s, err := c.newStatement(command, w, o)
	if err != nil {
		return WriteResult{}, err
	}
	err = s.serve(s.run)
	return s.finish(), err
}

// An updateForm is the kind of update that a method takes, so that a forgotten $set wipes no document.
type updateForm int

const (
	eitherForm updateForm = iota
	operators
	replacement
)

func (f updateForm) check(replaces bool) error {
	switch {
	case f == operators && replaces:
		return malformed("the update has no operator such as $set; to replace a document, call ReplaceOne")
	case f == replacement && !replaces:
		return malformed("a replacement cannot hold update operators; to apply them, call UpdateOne")
	}
	return nil
}

func malformed(problem string) error { return mongoerr.New(mongoerr.FailedToParse, "%s", problem) }
