package update

import (
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/mongoerr"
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
