package workload

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/keysort"
	"github.com/shardarium/shardarium/internal/keystats"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/parallel"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// Passes over documents look for cancellation this often.
const cancelEvery = 4096

var errNoDocuments = mongoerr.New(mongoerr.BadValue, "there are no documents to simulate")

// admit checks that one collection could hold the documents under the key, and gives each an _id.
// A sample is never inserted, so nothing later would notice these faults.
func (s *Simulation) admit(ctx context.Context) (err error) {
	if len(s.Docs) == 0 {
		return errNoDocuments
	}
	if s.prepared != nil && fingerprintOf(s.Docs) != fingerprintOf(s.prepared.Docs) {
		s.prepared = nil // the caller has put other documents in their place
	}
	if s.prepared == nil {
		if err := (&Dataset{Docs: s.Docs}).Validate(); err != nil {
			return err
		}
	}
	if err := checkKeys(ctx, s.Docs, s.Key); err != nil {
		if s.prepared != nil { // the user counts documents in the file's order
			return cmp.Or(checkKeys(ctx, s.prepared.data.Docs, s.Key), err)
		}
		return err
	}
	if s.prepared == nil {
		if s.Docs, err = withoutCopies(s.Docs); err != nil {
			return err
		}
		s.Docs = withIDs(s.Docs)
	}
	for _, field := range s.Key.Fields() {
		if err := keystats.CheckPresent(s.Docs, field.Path); err != nil {
			return err
		}
	}
	return nil
}

func checkKeys(ctx context.Context, docs []bson.Raw, key shardkey.Pattern) error {
	return checkEach(ctx, docs, func(run []bson.Raw) (i int, err error) {
		var scratch []byte
		for i, doc := range run {
			if scratch, err = key.AppendKey(scratch[:0], doc); err != nil {
				return i, err
			}
		}
		return 0, nil
	})
}

// checkEach spreads runs of the documents over the cores,
// and returns the first fault that check finds and places in its run.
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

func lacksID(doc bson.Raw) bool { return idOf(doc).IsZero() }

// withIDs gives a rising ObjectId to each document that has no _id. It returns the same slice if all have one.
func withIDs(docs []bson.Raw) []bson.Raw {
	if !slices.ContainsFunc(docs, lacksID) {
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

func withID(doc bson.Raw, serial uint64) bson.Raw {
	var id bson.ObjectID
	binary.BigEndian.PutUint32(id[:], uint32(defaultStart.Unix()))
	binary.BigEndian.PutUint64(id[4:], serial)
	start, with := bsoncore.AppendDocumentStart(make([]byte, 0, len(doc)+len("\x07_id\x00")+len(id)))
	with = bsoncore.AppendObjectIDElement(with, "_id", id)
	return rawbson.End(append(with, doc[4:len(doc)-1]...), start)
}

// withoutCopies drops exact copies of a document, which $sample may return. It refuses different
// documents with one _id: shards would each accept one, and then fail to migrate them.
func withoutCopies(docs []bson.Raw) ([]bson.Raw, error) {
	if idsRise(docs) {
		return docs, nil
	}
	byID, _ := keysort.Sort(len(docs), func(dst []byte, i int) ([]byte, error) {
		if lacksID(docs[i]) {
			return order.AppendInt64(append(dst, 0), int64(i)), nil
		}
		return order.Append(append(dst, 1), idOf(docs[i])), nil
	})
	kept := slices.Clone(docs)
	for place := 1; place < len(docs); place++ {
		if !byID.Repeats(place) {
			continue
		}
		earlier, later := byID.Item(place-1), byID.Item(place)
		if !bytes.Equal(docs[earlier], docs[later]) {
			return nil, inDocument(later, mongoerr.New(mongoerr.DuplicateKey, "its _id, %s, is that of document %d "+
				"too; remove one of them",
				rawbson.Format(idOf(docs[later])), earlier+1))
		}
		kept[later] = nil
	}
	return slices.DeleteFunc(kept, func(doc bson.Raw) bool { return doc == nil }), nil
}

// idsRise holds for most exports, and spares them a sort.
func idsRise(docs []bson.Raw) bool {
	var previous bson.RawValue
	for _, doc := range docs {
		id := idOf(doc)
		if id.IsZero() {
			continue
		}
		if !previous.IsZero() && order.Compare(previous, id) >= 0 {
			return false
		}
		previous = id
	}
	return true
}
