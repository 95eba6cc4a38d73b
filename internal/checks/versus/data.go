package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

const (
	ordersPerUser = 10
	products      = 500
	batch         = 1000
)

var statuses = []string{"new", "paid", "sent"}

// scatter spreads successive calls over n values.
func scatter(i, n int) int { return i * 7919 % n }

// userOf is the shard key of an order, given its _id.
func userOf(id int) int { return id % (*documents / ordersPerUser) }

// someOrder picks a loaded order for call i.
func someOrder(i int) int { return scatter(i, *documents) }

func order(id int) bson.Raw {
	r := rand.New(rand.NewPCG(uint64(id), 1))
	line := func(n int) bson.D { return d("sku", n, "quantity", 1+r.IntN(5)) }
	tag := func() string { return fmt.Sprint("tag", r.IntN(40)) }
	return must(bson.Marshal(d(
		"_id", id, "user", userOf(id), "status", statuses[r.IntN(len(statuses))],
		"at", id*7919%1_000_003, "total", r.IntN(100_000), "product", r.IntN(products),
		"tags", bson.A{tag(), tag(), tag()}, "lines", bson.A{line(1), line(2)},
		"note", strings.Repeat("x", *padding),
	)))
}

func orders(from, n int) []bson.Raw {
	docs := make([]bson.Raw, n)
	for i := range docs {
		docs[i] = order(from + i)
	}
	return docs
}

// load makes the orders, with three indexes beside _id, and the products that they join.
func (s *side) load(n int) {
	if s.isSharded {
		s.admin(d("shardCollection", "shop.orders", "key", d("user", "hashed")))
	}
	must(s.orders.Indexes().CreateMany(ctx, []mongo.IndexModel{
		{Keys: d("user", "hashed")}, {Keys: d("status", 1)}, {Keys: d("at", 1)},
	}))
	for from := 0; from < n; from += batch {
		must(s.orders.InsertMany(ctx, orders(from, min(batch, n-from))))
	}
	var catalogue []bson.D
	for id := range products {
		catalogue = append(catalogue, d("_id", id, "name", fmt.Sprint("product ", id)))
	}
	must(s.db.Collection("products").InsertMany(ctx, catalogue))
}

// d makes a document of names and values in turn.
func d(pairs ...any) bson.D {
	doc := make(bson.D, 0, len(pairs)/2)
	for i := 0; i < len(pairs); i += 2 {
		doc = append(doc, bson.E{Key: pairs[i].(string), Value: pairs[i+1]})
	}
	return doc
}

// drain counts a cursor's documents.
func drain(cursor *mongo.Cursor, err error) (n int) {
	check(err)
	for cursor.Next(ctx) {
		n++
	}
	check(cursor.Err())
	return n
}
