package main

import (
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// keyOf is a filter for one order, with its shard key.
func keyOf(id int) bson.D { return d("_id", id, "user", userOf(id)) }

func finds(name string, filter func(i int) bson.D, o *options.FindOptionsBuilder) operation {
	return operation{name: name, call: func(s *side, i int) int { return drain(s.orders.Find(ctx, filter(i), o)) }}
}

func always(filter bson.D) func(int) bson.D { return func(int) bson.D { return filter } }

func counts(name string, filter bson.D, o *options.CountOptionsBuilder) operation {
	return operation{name: name, call: func(s *side, _ int) int { return int(must(s.orders.CountDocuments(ctx, filter, o))) }}
}

var reads = []operation{
	{name: "findOne by key", call: func(s *side, i int) int {
		return len(must(s.orders.FindOne(ctx, keyOf(someOrder(i))).Raw()))
	}},
	{name: "findOne by _id alone", call: func(s *side, i int) int {
		return len(must(s.orders.FindOne(ctx, d("_id", someOrder(i))).Raw()))
	}},
	finds("one user's orders, sorted and projected", func(i int) bson.D { return d("user", userOf(someOrder(i))) },
		options.Find().SetSort(d("total", -1)).SetProjection(d("total", 1, "status", 1))),
	finds("$in of twenty keys", func(i int) bson.D {
		var users bson.A
		for n := range 20 {
			users = append(users, userOf(someOrder(i*20+n)))
		}
		return d("user", d("$in", users))
	}, options.Find()),
	finds("an indexed range, first hundred", func(i int) bson.D { return d("at", d("$gte", scatter(i, 800_000))) },
		options.Find().SetSort(d("at", 1)).SetLimit(100)),
	finds("an indexed $or beside a condition", func(i int) bson.D {
		either := bson.A{d("at", someOrder(i)*7919%1_000_003), d("user", userOf(someOrder(i+1)))}
		return d("total", d("$gte", 0), "$or", either)
	}, options.Find()),
	finds("an unindexed top ten", always(d()), options.Find().SetSort(d("total", -1)).SetLimit(10)),
	finds("a scan for $elemMatch", always(d("lines", d("$elemMatch", d("sku", 2, "quantity", 5)), "product", d("$lt", 20))),
		options.Find()),
	finds("a scan for a regular expression", always(d("tags", bson.Regex{Pattern: "g3[0-9]$"}, "total", d("$lt", 5000))),
		options.Find()),
	finds("reading everything", always(d()), options.Find()),
	{name: "a first batch", call: func(s *side, _ int) int {
		cursor := must(s.orders.Find(ctx, d()))
		defer func() { check(cursor.Close(ctx)) }()
		return cursor.RemainingBatchLength()
	}},
	counts("count by an index", d("status", "paid"), options.Count()),
	counts("count by a scan", d("total", d("$lt", 50_000)), options.Count()),
	counts("count with a limit of 1", d("status", "paid"), options.Count().SetLimit(1)),
	{name: "distinct on an index", call: func(s *side, _ int) int {
		return len(must(must(s.orders.Distinct(ctx, "status", d()).Raw()).Values()))
	}},
}

func aggregates(name string, stages ...bson.D) operation {
	return operation{name: name, call: func(s *side, _ int) int { return drain(s.orders.Aggregate(ctx, stages)) }}
}

// aTenth matches a tenth of the orders by an index.
var aTenth = d("$match", d("at", d("$lt", 100_000)))

var pipelines = []operation{
	aggregates("indexed sort and limit, as a pipeline", d("$sort", d("at", -1)), d("$limit", 10)),
	aggregates("$group", d("$group", d("_id", "$product", "sum", d("$sum", "$total"), "mean", d("$avg", "$total")))),
	aggregates("$unwind and $sortByCount", d("$unwind", "$tags"), d("$sortByCount", "$tags")),
	aggregates("expressions", aTenth, d("$project", d(
		"label", d("$concat", bson.A{d("$toUpper", "$status"), "-", d("$toString", "$product")}),
		"net", d("$cond", bson.A{d("$gt", bson.A{"$total", 5000}), d("$multiply", bson.A{"$total", 0.9}), "$total"}),
		"items", d("$sum", d("$map", d("input", "$lines", "in", "$$this.quantity"))),
	))),
	aggregates("$lookup", aTenth,
		d("$lookup", d("from", "products", "localField", "product", "foreignField", "_id", "as", "what")),
		d("$group", d("_id", "$what.name"))),
	aggregates("$facet", aTenth, d("$facet", d(
		"count", bson.A{d("$count", "n")},
		"page", bson.A{d("$sort", d("total", 1)), d("$limit", 20)},
	))),
	aggregates("$setWindowFields", aTenth,
		d("$setWindowFields", d("partitionBy", "$status", "sortBy", d("at", 1), "output", d("rank", d("$rank", d())))),
		d("$match", d("rank", d("$lte", 3)))),
}
