package linearizable

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/anishathalye/porcupine"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// Each key is a register: a document with a value, or none.
const absent = 0

type verb int

const (
	read    verb = iota // finds it by its key
	scatter             // finds it by another field, on every shard
	write               // upserts a value
	swap                // upserts a value and returns the old one
	remove              // deletes it and returns the old value
	verbs
)

// A request's value is one that no other request writes.
type request struct {
	verb       verb
	key, value int
}

var registers = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		byKey := map[int][]porcupine.Operation{}
		for _, op := range history {
			key := op.Input.(request).key
			byKey[key] = append(byKey[key], op)
		}
		return slices.Collect(maps.Values(byKey))
	},
	Init: func() any { return absent },
	Step: func(state, input, output any) (bool, any) {
		switch r := input.(request); r.verb {
		case write:
			return true, r.value
		case swap:
			return output == state, r.value
		case remove:
			return output == state, absent
		default:
			return output == state, state
		}
	},
}

type document struct{ Value int }

// send returns the value that the request saw.
func (r request) send(ctx context.Context, col *mongo.Collection) (int, error) {
	// The _id is the key, so it cannot meet an orphan outside its own chunk.
	filter, update := bson.M{"k": r.key, "_id": r.key}, bson.M{"$set": bson.M{"value": r.value, "name": r.key}}
	switch r.verb {
	case write:
		_, err := col.UpdateOne(ctx, filter, update, options.UpdateOne().SetUpsert(true))
		return absent, err
	case swap:
		return valueOf(col.FindOneAndUpdate(ctx, filter, update, options.FindOneAndUpdate().SetUpsert(true)))
	case remove:
		return valueOf(col.FindOneAndDelete(ctx, filter))
	case scatter:
		return findOnly(ctx, col, bson.M{"name": r.key})
	default:
		return findOnly(ctx, col, filter)
	}
}

func valueOf(result *mongo.SingleResult) (int, error) {
	var doc document
	if err := result.Decode(&doc); !errors.Is(err, mongo.ErrNoDocuments) {
		return doc.Value, err
	}
	return absent, nil
}

func findOnly(ctx context.Context, col *mongo.Collection, filter bson.M) (int, error) {
	cursor, err := col.Find(ctx, filter)
	if err != nil {
		return absent, err
	}
	var docs []document
	if err := cursor.All(ctx, &docs); err != nil || len(docs) == 0 {
		return absent, err
	}
	if len(docs) > 1 {
		return absent, errors.New("one key has several documents")
	}
	return docs[0].Value, nil
}
