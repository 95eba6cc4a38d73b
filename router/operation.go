package router

import (
	"bytes"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// A Namespace names a collection as "database.collection".
type Namespace = chunk.Namespace

// A Command is a kind of operation, under MongoDB's name for it.
type Command string

// The commands that a router serves.
const (
	Insert        Command = "insert"
	Find          Command = "find"
	Count         Command = "count"
	Distinct      Command = "distinct"
	Aggregate     Command = "aggregate"
	Update        Command = "update"
	Delete        Command = "delete"
	FindAndModify Command = "findAndModify"
)

// Reads reports whether the command only reads. An aggregation may still end in $merge or $out.
func (c Command) Reads() bool { return c == Find || c == Count || c == Distinct || c == Aggregate }

// An Operation is one statement that an application sends. A field that does not apply is left at zero.
type Operation struct {
	Namespace Namespace
	Command   Command

	// Filter is nil for an insert. An aggregation's is that of its leading $match stages.
	Filter bson.Raw
	// Update holds operators or a replacement, and Pipeline the stages of an aggregation or of an update.
	// A findAndModify with neither deletes.
	Update   bson.Raw
	Pipeline []bson.Raw

	Sort, Projection bson.Raw
	Skip, Limit      int64
	Multi, Upsert    bool
	ArrayFilters     []bson.Raw
	// Hint is an index's name or key.
	Hint           bson.RawValue
	Collation, Let bson.Raw

	// Application, Comment and CallSite say who sent it.
	Application, Comment, CallSite string
	// Transaction is the ID of the one that it is a statement of, or 0.
	Transaction uint64

	// Key, Route and Err say what came of it, once it has been served. Key is the
	// collection's shard key, or the zero Pattern if it was not sharded.
	Key   shardkey.Pattern
	Route Route
	Err   error
	// Documents are those that it tried to insert or, of those that it changed, some before and after.
	Documents []bson.Raw

	// refusalIfMoved is what a change of the shard key meets if the new value is another shard's.
	refusalIfMoved error
	// compiled is the filter as the router read it. It is set only while observers look.
	compiled *match.Filter
}

// Clone returns a copy that shares no bytes with op.
func (op Operation) Clone() Operation {
	for _, doc := range []*bson.Raw{&op.Filter, &op.Update, &op.Sort, &op.Projection, &op.Collation, &op.Let} {
		*doc = bytes.Clone(*doc)
	}
	for _, docs := range []*[]bson.Raw{&op.Pipeline, &op.ArrayFilters, &op.Documents} {
		*docs = slices.Clone(*docs)
		detach(*docs)
	}
	op.Hint.Value = bytes.Clone(op.Hint.Value)
	op.Route = op.Route.Clone()
	op.compiled = nil
	return op
}

func (op *Operation) updates() bool { return op.Update != nil || op.Pipeline != nil }

// arguments turns a caller's Go values into the BSON of an Operation. It keeps the first error.
// Marshalling may run the caller's own code, so it is done before the lock is taken.
type arguments struct{ err error }

func (a *arguments) fail(err error) {
	if a.err == nil {
		a.err = err
	}
}

// filter gives an empty document for nil.
func (a *arguments) filter(filter any) bson.Raw {
	doc, err := rawbson.FromCommand(filter)
	a.fail(err)
	return doc
}

func (a *arguments) optional(doc any) bson.Raw {
	if doc == nil {
		return nil
	}
	return a.filter(doc)
}

func (a *arguments) sort(sort any) bson.Raw {
	if sort == nil {
		return nil
	}
	a.fail(rawbson.CheckOrdered(sort, "a sort"))
	return a.filter(sort)
}

// bound reads a find's min or max. An empty one is none.
func (a *arguments) bound(key any) bson.Raw {
	if key == nil {
		return nil
	}
	a.fail(rawbson.CheckOrdered(key, "min or max"))
	if doc := a.filter(key); a.err == nil && len(rawbson.Body(doc)) > 0 {
		return doc
	}
	return nil
}

func (a *arguments) hint(hint any) bson.RawValue {
	if hint == nil {
		return bson.RawValue{}
	}
	a.fail(rawbson.CheckOrdered(hint, "a hint"))
	v, err := rawbson.ValueOf(hint)
	a.fail(err)
	return v
}

// documents takes a slice of documents of any kind. The result is not nil.
func (a *arguments) documents(slice any) []bson.Raw {
	entries, err := entriesOf(slice)
	a.fail(err)
	docs := make([]bson.Raw, len(entries))
	for i, e := range entries {
		e.validate()
		a.fail(e.err)
		docs[i] = e.doc
	}
	return docs
}

// change reads an update, which is a document or a slice of stages, and its array filters.
func (a *arguments) change(op *Operation, update, arrayFilters any) {
	if isDocumentList(update) {
		op.Pipeline = a.documents(update)
	} else {
		op.Update = a.optional(update)
	}
	if arrayFilters != nil {
		op.ArrayFilters = a.documents(arrayFilters)
	}
}

// detach replaces each document with a copy, so that the caller cannot reach what is stored.
func detach(docs []bson.Raw) {
	size := 0
	for _, doc := range docs {
		size += len(doc)
	}
	room := make([]byte, size)
	for i, doc := range docs {
		n := copy(room, doc)
		docs[i] = room[:n:n]
		room = room[n:]
	}
}
