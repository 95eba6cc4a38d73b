package workload

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/parallel"
	"github.com/shardarium/shardarium/internal/prose"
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
	err := checkEach(ctx, docs, func(run []bson.Raw) (int, error) {
		var scratch []byte
		for i, doc := range run {
			err := rawbson.Validate(doc)
			if err == nil {
				scratch, err = key.AppendKey(scratch[:0], doc)
			}
			if err != nil {
				return i, err
			}
		}
		return 0, nil
	})
	if err != nil {
		return nil, err
	}
	docs = withIDs(docs)
	for _, field := range key.Fields() {
		if err := someHave(docs, field.Path); err != nil {
			return nil, err
		}
	}
	return docs, distinctIDs(ctx, docs)
}

// checkEach spreads runs of the documents over the cores, and returns the first fault that check finds and places in its run.
func checkEach(ctx context.Context, docs []bson.Raw, check func(run []bson.Raw) (int, error)) error {
	errs := make([]error, len(docs)/cancelEvery+1)
	parallel.Runs(len(docs), cancelEvery, func(from, to int) {
		if ctx.Err() != nil {
			return
		}
		if i, err := check(docs[from:to]); err != nil {
			errs[from/cancelEvery] = inDocument(from+i, err)
		}
	})
	return cmp.Or(ctx.Err(), cmp.Or(errs...))
}

func inDocument(index int, err error) error { return fmt.Errorf("document %d: %w", index+1, err) }

func idOf(doc bson.Raw) bson.RawValue { return rawbson.Lookup(doc, "_id") }

// WithIDs returns the dataset as a driver would insert it, with a rising ObjectId in each document that
// has no _id. Bytes grows for the whole file as it does for the sample. The receiver is left as it is.
func (d *Dataset) WithIDs() *Dataset {
	with := *d
	before := sizeOf(with.Docs)
	if !with.Sampled() {
		with.Documents, with.Bytes = before.Documents, before.Bytes
	}
	var added int64
	if with.Docs = withIDs(d.Docs); len(d.Docs) > 0 && &with.Docs[0] != &d.Docs[0] {
		added = sizeOf(with.Docs).Bytes - before.Bytes
	}
	with.Bytes = max(with.Bytes, before.Bytes) + added*with.Documents/max(before.Documents, 1)
	return &with
}

// withIDs returns the same slice if no document lacks an _id.
func withIDs(docs []bson.Raw) []bson.Raw {
	var some atomic.Bool
	parallel.Runs(len(docs), cancelEvery, func(from, to int) {
		if slices.ContainsFunc(docs[from:to], lacksID) {
			some.Store(true)
		}
	})
	if !some.Load() {
		return docs
	}
	docs = slices.Clone(docs)
	for i, doc := range docs {
		if lacksID(doc) {
			docs[i] = withID(doc, uint64(i))
		}
	}
	return docs
}

func lacksID(doc bson.Raw) bool {
	t, _ := rawbson.Find(doc, "_id")
	return t == 0
}

func withID(doc bson.Raw, serial uint64) bson.Raw {
	var id bson.ObjectID
	binary.BigEndian.PutUint32(id[:], uint32(defaultStart.Unix()))
	binary.BigEndian.PutUint64(id[4:], serial)
	start, with := bsoncore.AppendDocumentStart(make([]byte, 0, len(doc)+len("\x07_id\x00")+len(id)))
	with = bsoncore.AppendObjectIDElement(with, "_id", id)
	return rawbson.End(append(with, doc[4:len(doc)-1]...), start)
}

// someHave refuses a field that no document has. MongoDB would take it as null throughout, but it is surely a slip.
func someHave(docs []bson.Raw, path string) error {
	steps := strings.Split(path, ".")
	if slices.ContainsFunc(docs, func(doc bson.Raw) bool { return !rawbson.Follow(doc, steps).IsZero() }) {
		return nil
	}
	return mongoerr.New(mongoerr.ShardKeyNotFound, "no document has the key's field %q; the first has %s", path, prose.FirstFew(rawbson.Names(docs[0]), 20))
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
