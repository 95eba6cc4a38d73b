package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// A shape is a shard key with the values that documents have for it.
type shape struct {
	name, key string
	fields    func(i int, r *rand.Rand) bson.D
}

func k(value any) bson.D { return bson.D{{Key: "k", Value: value}} }

func randomBytes(r *rand.Rand) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, r.Uint64()), r.Uint64())
}

var shapes = []shape{
	{"hashed int64", `{k: "hashed"}`, func(_ int, r *rand.Rand) bson.D { return k(r.Int64()) }},
	{"common prefix", `{k: 1}`, func(_ int, r *rand.Rand) bson.D {
		return k(fmt.Sprintf("https://example.com/user/%015d", r.Int64N(1e15)))
	}},
	{"compound", `{tenant: 1, k: 1}`, func(_ int, r *rand.Rand) bson.D {
		return append(bson.D{{Key: "tenant", Value: fmt.Sprintf("tenant-%03d", r.IntN(500))}}, k(r.Int64())...)
	}},
	{"ObjectId", `{k: 1}`, func(_ int, r *rand.Rand) bson.D { return k(bson.ObjectID(randomBytes(r))) }},
	{"UUID", `{k: 1}`, func(_ int, r *rand.Rand) bson.D {
		return k(bson.Binary{Subtype: bson.TypeBinaryUUID, Data: randomBytes(r)})
	}},
	{"rising", `{k: 1}`, func(i int, _ *rand.Rand) bson.D { return k(int64(i)) }},
}

const documentBytes = 100

// A dataset is encoded before any clock starts. Each filter finds one document.
type dataset struct{ docs, filters []bson.Raw }

func (s shape) generate(n int) dataset {
	r := rand.New(rand.NewPCG(1, 2))
	data := dataset{make([]bson.Raw, n), make([]bson.Raw, n)}
	for i := range n {
		fields := s.fields(i, r)
		doc := append(append(bson.D{{Key: "_id", Value: bson.NewObjectID()}}, fields...), bson.E{Key: "pad", Value: ""})
		doc[len(doc)-1].Value = strings.Repeat("x", documentBytes-len(must(bson.Marshal(doc))))
		data.docs[i] = must(bson.Marshal(doc))
	}
	for i := range n {
		elements := must(data.docs[r.IntN(n)].Elements())
		var filter bson.D
		for _, e := range elements[1 : len(elements)-1] {
			filter = append(filter, bson.E{Key: e.Key(), Value: e.Value()})
		}
		data.filters[i] = must(bson.Marshal(filter))
	}
	return data
}
