package main

import (
	"context"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// New orders take their _id from ranges of their own.
const (
	insertedAlone  = 100_000_000
	insertedInBulk = 200_000_000
	upserted       = 300_000_000
	deleted        = 400_000_000
)

var increment = d("$inc", d("total", 1))

var writes = []operation{
	{name: "updateOne", call: func(s *side, i int) int {
		return int(must(s.orders.UpdateOne(ctx, keyOf(someOrder(i)), increment)).ModifiedCount)
	}},
	{name: "a positional update", call: func(s *side, i int) int {
		filter := append(keyOf(someOrder(i)), d("lines.sku", 2)...)
		return int(must(s.orders.UpdateOne(ctx, filter, d("$inc", d("lines.$.quantity", 1)))).ModifiedCount)
	}},
	{name: "findOneAndUpdate with $push", call: func(s *side, i int) int {
		return len(must(s.orders.FindOneAndUpdate(ctx, keyOf(someOrder(i)), d("$push", d("tags", "seen"))).Raw()))
	}},
	{name: "updateMany of a tenth", call: func(s *side, _ int) int {
		return int(must(s.orders.UpdateMany(ctx, aTenth[0].Value, increment)).ModifiedCount)
	}},
	{name: "bulkWrite of a hundred updates", call: func(s *side, i int) int {
		var models []mongo.WriteModel
		for n := range 100 {
			models = append(models, mongo.NewUpdateOneModel().SetFilter(keyOf(someOrder(i*100+n))).SetUpdate(increment))
		}
		return int(must(s.orders.BulkWrite(ctx, models)).ModifiedCount)
	}},
	{name: "an upsert", call: func(s *side, i int) int {
		return int(must(s.orders.UpdateOne(ctx, keyOf(upserted+i), increment, options.UpdateOne().SetUpsert(true))).UpsertedCount)
	}},
	{name: "insertOne", call: func(s *side, i int) int {
		must(s.orders.InsertOne(ctx, order(insertedAlone+i)))
		return 1
	}},
	{name: "insertMany of a thousand", call: func(s *side, i int) int {
		return len(must(s.orders.InsertMany(ctx, orders(insertedInBulk+i*batch, batch))).InsertedIDs)
	}},
	{name: "insertOne, then deleteOne", call: func(s *side, i int) int {
		must(s.orders.InsertOne(ctx, order(deleted+i)))
		return int(must(s.orders.DeleteOne(ctx, keyOf(deleted+i))).DeletedCount)
	}},
	{name: "make, fill and drop a database", call: func(s *side, _ int) int {
		db := s.client.Database("scratch")
		must(db.Collection("c").Indexes().CreateOne(ctx, mongo.IndexModel{Keys: d("user", 1)}))
		inserted := must(db.Collection("c").InsertMany(ctx, orders(0, 100)))
		check(db.Drop(ctx))
		return len(inserted.InsertedIDs)
	}},
	{name: "a transaction of two updates", call: transfer, needsReplicaSet: true},
	{name: "an insert and its change event", call: watchInsert, needsReplicaSet: true},
}

func transfer(s *side, i int) int {
	const holders = 1000
	accounts := s.db.Collection("accounts")
	if i == 0 {
		if s.isSharded {
			s.admin(d("shardCollection", "shop.accounts", "key", d("_id", "hashed")))
		}
		var docs []bson.D
		for id := range holders {
			docs = append(docs, d("_id", id, "total", 0))
		}
		must(accounts.InsertMany(ctx, docs))
	}
	session := must(s.client.StartSession())
	defer session.EndSession(ctx)
	return must(session.WithTransaction(ctx, func(ctx context.Context) (any, error) {
		modified := 0
		for _, id := range []int{scatter(i, holders), scatter(i+1, holders)} {
			result, err := accounts.UpdateByID(ctx, id, increment)
			if err != nil {
				return nil, err
			}
			modified += int(result.ModifiedCount)
		}
		return modified, nil
	})).(int)
}

func watchInsert(s *side, i int) int {
	events := s.db.Collection("events")
	if i == 0 {
		check(s.db.CreateCollection(ctx, "events"))
		s.stream = must(events.Watch(ctx, mongo.Pipeline{}))
	}
	must(events.InsertOne(ctx, order(i)))
	s.stream.Next(ctx)
	check(s.stream.Err())
	return len(s.stream.Current.Lookup("fullDocument").Value)
}
