package update

import (
	"bytes"
	"encoding/binary"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// WithIDFirst returns a document as MongoDB stores it, with its _id in front. That is doc itself if it is so already.
// A document without an _id gets the one that newID returns; if newID is nil, it stays without.
// One with two is refused.
func WithIDFirst(doc bson.Raw, newID func() bson.RawValue) (bson.Raw, error) {
	var id bson.RawValue
	var before, after []byte // the other fields
	before = rawbson.Body(doc)
	for rest := before; len(rest) > 0; {
		name, v, next := rawbson.Next(rest)
		if string(name) == "_id" {
			if !value.IsMissing(id) {
				return nil, value.Bad("the document has two _id fields")
			}
			id = v
			before, after = before[:len(before)-len(rest)], next
		}
		rest = next
	}
	switch {
	case !value.IsMissing(id) && len(before) == 0:
		return doc, nil
	case value.IsMissing(id) && newID != nil:
		id = newID()
	}
	if value.IsMissing(id) {
		return doc, nil
	}
	const header = len("\x00_id\x00")
	start, stored := bsoncore.AppendDocumentStart(make([]byte, 0, len(doc)+header+len(id.Value)))
	stored = bsoncore.AppendHeader(stored, bsoncore.Type(id.Type), "_id")
	stored = append(append(append(stored, id.Value...), before...), after...)
	if len(stored) >= rawbson.MaxSize {
		return nil, mongoerr.New(mongoerr.BSONObjectTooLarge, "with its _id, the document is over the limit of 16 MB")
	}
	return rawbson.End(stored, start), nil
}

// AsStored is [WithIDFirst] for a whole new document. It also gives the present time
// to each empty timestamp at the top level, but for an _id.
func AsStored(doc bson.Raw, env *expr.Env, newID func() bson.RawValue) (bson.Raw, error) {
	doc, err := WithIDFirst(doc, newID)
	if err != nil || !hasEmptyTimestamp(doc) {
		return doc, err
	}
	doc = bytes.Clone(doc)
	for name, v := range rawbson.Elements(doc) {
		if isEmptyTimestamp(name, v) {
			copy(v.Value, currentTimestamp(env).Value)
		}
	}
	return doc, nil
}

func hasEmptyTimestamp(doc bson.Raw) bool {
	for name, v := range rawbson.Elements(doc) {
		if isEmptyTimestamp(name, v) {
			return true
		}
	}
	return false
}

func isEmptyTimestamp(name []byte, v bson.RawValue) bool {
	return v.Type == bson.TypeTimestamp && binary.LittleEndian.Uint64(v.Value) == 0 && string(name) != "_id"
}
