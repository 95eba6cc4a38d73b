package router

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/option"
)

// A Write is one update or delete statement of a BulkWrite.
type Write struct {
	Filter any
	// Update holds update operators or a replacement. A statement has this or Delete.
	Update any
	Delete bool
	// Multi acts on every match, and Upsert inserts a document if there is none.
	Multi, Upsert bool
	Hint          any
}

// BulkOptions apply to BulkWrite.
type BulkOptions struct {
	// Unordered goes on after a refused statement. Otherwise the batch stops there.
	Unordered bool
	// Retryable sends the batch as a retryable write. Only such a write may change
	// a document's shard key, and it cannot hold a Multi statement.
	Retryable bool
	// Explain routes each statement and finds its documents, but changes nothing.
	Explain bool
}

// UpdateOptions apply to UpdateOne, UpdateMany and ReplaceOne.
type UpdateOptions struct {
	Upsert bool
	Hint   any
}

// A WriteResult says what one statement did.
type WriteResult struct {
	Matched, Modified, Deleted int64
	// UpsertedID is the _id of the document that an upsert inserted, or the zero value.
	UpsertedID bson.RawValue
	Route      Route
}

// UpdateOne applies update operators to one match. Like a driver's, it is a retryable write,
// so it may change the shard key and move the document.
func (c *Collection) UpdateOne(filter, update any, options ...UpdateOptions) (WriteResult, error) {
	return c.update(Write{Filter: filter, Update: update}, operators, options)
}

// UpdateMany applies update operators to every match. It cannot change the shard key.
func (c *Collection) UpdateMany(filter, update any, options ...UpdateOptions) (WriteResult, error) {
	return c.update(Write{Filter: filter, Update: update, Multi: true}, operators, options)
}

// ReplaceOne replaces all of one match but its _id.
func (c *Collection) ReplaceOne(filter, doc any, options ...UpdateOptions) (WriteResult, error) {
	return c.update(Write{Filter: filter, Update: doc}, replacement, options)
}

// DeleteOne deletes one match.
func (c *Collection) DeleteOne(filter any) (WriteResult, error) {
	return c.write(Write{Filter: filter, Delete: true}, manner{retryable: true})
}

// DeleteMany deletes every match.
func (c *Collection) DeleteMany(filter any) (WriteResult, error) {
	return c.write(Write{Filter: filter, Delete: true, Multi: true}, manner{})
}

// BulkWrite runs statements in turn, and returns a result for each that it reached.
// If some are refused, the error is a [*BatchError].
func (c *Collection) BulkWrite(writes []Write, options ...BulkOptions) ([]WriteResult, error) {
	o, err := option.One(options)
	if err != nil {
		return nil, err
	}
	results := make([]WriteResult, 0, len(writes))
	var failures BatchError
	for i, w := range writes {
		result, err := c.write(w, manner{retryable: o.Retryable, explain: o.Explain, inBatch: len(writes) > 1})
		results = append(results, result)
		if failures.add(i, err); err != nil && !o.Unordered {
			break
		}
	}
	return results, failures.orNil()
}

func (c *Collection) update(w Write, form updateForm, options []UpdateOptions) (WriteResult, error) {
	o, err := option.One(options)
	if err != nil {
		return WriteResult{}, err
	}
	w.Upsert, w.Hint = o.Upsert, o.Hint
	return c.write(w, manner{retryable: !w.Multi, form: form})
}

func (c *Collection) write(w Write, m manner) (WriteResult, error) {
	s, err := c.compileStatement(w, nil, m)
	if err != nil {
		return WriteResult{}, err
	}
	err = s.run()
	return s.result, err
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
		return mongoerr.New(mongoerr.FailedToParse, "the update has no operator such as $set; to replace a document, call ReplaceOne")
	case f == replacement && !replaces:
		return mongoerr.New(mongoerr.FailedToParse, "a replacement cannot hold update operators; to apply them, call UpdateOne")
	}
	return nil
}
