package workload

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// Passes over documents look for cancellation this often.
const cancelEvery = 4096

// admit checks that one collection could hold the documents under a key, and gives each an _id.
// A sample is never inserted, so nothing later would notice these faults.
func admit(ctx context.Context, docs []bson.Raw, key shardkey.Pattern) ([]bson.Raw, error) {
	if len(docs) == 0 {
		return nil, mongoerr.New(mongoerr.BadValue, "there are no documents to simulate")
	}
	var scratch []byte
	for i, doc := range docs {
		if i%cancelEvery == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		err := rawbson.Validate(doc)
		if err == nil {
			scratch, err = key.AppendKey(scratch[:0], doc)
		}
		if err != nil {
			return nil, inDocument(i, err)
		}
	}
	docs = WithIDs(docs)
	for _, field := range key.Fields() {
		if err := someHave(docs, field.Path); err != nil {
			return nil, err
		}
	}
	return docs, distinctIDs(ctx, docs)
}

func inDocument(index int, err error) error { return fmt.Errorf("document %d: %w", index+1, err) }

func idOf(doc bson.Raw) bson.RawValue { return rawbson.Lookup(doc, "_id") }

// WithIDs gives rising ObjectIds to the documents without an _id, as a driver does. The documents
// must be valid BSON. They are left as they are, and returned in the same slice if none lacks one.
func WithIDs(docs []bson.Raw) []bson.Raw {
	copied := false
	for i, doc := range docs {
		if idOf(doc).IsZero() {
			if !copied {
				docs, copied = slices.Clone(docs), true
			}
			docs[i] = withID(doc, uint64(i))
		}
	}
	return docs
}

func withID(doc bson.Raw, serial uint64) bson.Raw {
	var id bson.ObjectID
	binary.BigEndian.PutUint32(id[:], uint32(defaultStart.Unix()))
	binary.BigEndian.PutUint64(id[4:], serial)
	start, with := bsoncore.AppendDocumentStart(make([]byte, 0, len(doc)+len("\x07_id\x00")+len(id)))
	with = bsoncore.AppendObjectIDElement(with, "_id", id)
	return closeDocument(append(with, doc[4:len(doc)-1]...), start)
}

// someHave refuses a field that no document has. MongoDB would take it as null throughout, but it is surely a slip.
func someHave(docs []bson.Raw, path string) error {
	steps := strings.Split(path, ".")
	if slices.ContainsFunc(docs, func(doc bson.Raw) bool { return !valueAt(doc, steps).IsZero() }) {
		return nil
	}
	var names []string
	for name := range rawbson.Elements(docs[0]) {
		if len(names) == 20 {
			names = append(names, "…")
			break
		}
		names = append(names, string(name))
	}
	return mongoerr.New(mongoerr.ShardKeyNotFound, "no document has the key's field %q; the first has %s", path, strings.Join(names, ", "))
}

// valueAt follows a path through embedded documents. It returns the zero value if that leads nowhere.
func valueAt(doc bson.Raw, steps []string) bson.RawValue {
	for _, step := range steps[:len(steps)-1] {
		if doc = documentField(doc, step); doc == nil {
			return bson.RawValue{}
		}
	}
	return rawbson.Lookup(doc, steps[len(steps)-1])
}

// distinctIDs refuses a repeated _id. Shards would each accept one, and then fail to migrate them.
func distinctIDs(ctx context.Context, docs []bson.Raw) error {
	var id, previous []byte
	rising := true // as in most exports, which spares the map
	for i := 0; rising && i < len(docs); i++ {
		id, previous = order.Append(previous[:0], idOf(docs[i])), id
		rising = bytes.Compare(previous, id) < 0
	}
	if rising {
		return nil
	}
	seen := make(map[string]int, len(docs))
	for i, doc := range docs {
		if i%cancelEvery == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		id = order.Append(id[:0], idOf(doc))
		if first, repeated := seen[string(id)]; repeated {
			return inDocument(i, mongoerr.New(mongoerr.DuplicateKey, "its _id, %s, is that of document %d too; remove one of them", rawbson.Format(idOf(doc)), first+1))
		}
		seen[string(id)] = i
	}
	return nil
}
