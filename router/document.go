package router

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// An entry is one document of a batch.
type entry struct {
	doc    bson.Raw
	key    []byte
	owner  chunk.ShardID
	err    error
	valid  bool // doc is known to be well-formed BSON
	rises  bool // its _id is above that of the entry before
	badKey bool // err came of the shard key, and lapses if that changes
	state  entryState
}

type entryState uint8

const (
	pending entryState = iota
	inserted
	retried // an earlier try of the write inserted it
)

// isDue reports whether the document has neither gone in nor been refused.
func (e *entry) isDue() bool { return e.state == pending && e.err == nil }

// entriesOf takes the documents of any slice. Raw ones are left for validate, which can run in parallel.
func entriesOf(docs any) ([]entry, error) {
	if raws, ok := docs.([]bson.Raw); ok {
		entries := make([]entry, len(raws))
		for i, doc := range raws {
			entries[i].doc = doc
		}
		return entries, nil
	}
	slice := reflect.ValueOf(docs)
	if !isDocumentList(docs) {
		return nil, mongoerr.New(mongoerr.TypeMismatch, "want a slice of documents, got %T", docs)
	}
	entries := make([]entry, slice.Len())
	for i := range entries {
		entries[i] = entryOf(slice.Index(i).Interface())
	}
	return entries, nil
}

func entryOf(doc any) entry {
	if doc == nil {
		return entry{err: mongoerr.New(mongoerr.BadValue, "the document is nil")}
	}
	raw, err := rawbson.From(doc)
	return entry{doc: raw, err: err, valid: true}
}

func (e *entry) validate() {
	if !e.valid && e.err == nil {
		e.err, e.valid = rawbson.Validate(e.doc), true
	}
}

// idFirst reports whether a valid document begins with its _id, as stored ones do.
func idFirst(doc bson.Raw) bool { return len(doc) > 9 && string(doc[5:9]) == "_id\x00" }

// checkID refuses the kinds of _id that MongoDB does.
func checkID(doc bson.Raw) error {
	if idFirst(doc) && bson.Type(doc[4]) == bson.TypeObjectID {
		return nil
	}
	switch id := rawbson.Lookup(doc, "_id"); id.Type {
	case bson.TypeArray, bson.TypeRegex, bson.TypeUndefined:
		return mongoerr.New(mongoerr.InvalidIDField, "_id cannot be of type %s: %s", id.Type, rawbson.Format(id))
	case bson.TypeEmbeddedDocument:
		return checkNamesInID(id)
	}
	return nil
}

func checkNamesInID(v bson.RawValue) error {
	if v.Type != bson.TypeEmbeddedDocument && v.Type != bson.TypeArray {
		return nil
	}
	for name, inner := range rawbson.Elements(v.Value) {
		if bytes.HasPrefix(name, []byte("$")) && !rawbson.IsReferenceField(string(name)) {
			return mongoerr.New(mongoerr.DollarPrefixedFieldName, "a field inside _id cannot begin with $: %s", name)
		}
		if err := checkNamesInID(inner); err != nil {
			return err
		}
	}
	return nil
}

// objectID makes the _id for a document that has none, from the time and a serial.
func objectID(now time.Time, serial uint64) bson.RawValue {
	id := binary.BigEndian.AppendUint32(make([]byte, 0, len(bson.ObjectID{})), uint32(now.Unix()))
	return bson.RawValue{Type: bson.TypeObjectID, Value: binary.BigEndian.AppendUint64(id, serial)}
}

// idOf returns a copy of a document's _id.
func idOf(doc bson.Raw) bson.RawValue {
	id := rawbson.Lookup(doc, "_id")
	id.Value = bytes.Clone(id.Value)
	return id
}

func idRises(before, doc bson.Raw) bool {
	return order.Compare(rawbson.Lookup(before, "_id"), rawbson.Lookup(doc, "_id")) < 0
}

// isDocumentList reports whether a value is a slice, and not one of the slices that make one document.
func isDocumentList(v any) bool {
	if _, one := v.(bson.D); one || v == nil {
		return false
	}
	t := reflect.TypeOf(v)
	return t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8 && t.Elem() != reflect.TypeFor[bson.E]()
}
