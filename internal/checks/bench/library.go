package main

import (
	"fmt"
	"runtime"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
)

const (
	namespace = "bench.c"
	batchSize = 10_000

	scanJob    = "Scatter scan, ns a document"
	heapJob    = "Heap, bytes a document"
	settleJob  = "Settling from one shard onto four, ns a document"
	ourOwnLoad = "loading them"
)

func insertJob(s shape) string { return "InsertMany, " + s.name + ", ns a document" }
func findJob(s shape) string   { return "Targeted Find, " + s.name + ", ns" }

var matchNothing = bson.Raw(must(bson.Marshal(bson.M{"pad": "y"})))

func newCollection(options cluster.Options, key shardkey.Pattern) *cluster.Collection {
	return must(must(cluster.New(options)).ShardCollection(namespace, key))
}

// presplit cuts a ranged key at the quartiles of a sample, so that the load is over four shards as a hashed one is.
func presplit(key shardkey.Pattern, docs []bson.Raw) *cluster.Collection {
	col := newCollection(cluster.Options{}, key)
	if key.HashedField() >= 0 {
		return col
	}
	var sample []shardkey.Key
	for i := 0; i < len(docs); i += max(len(docs)/1000, 1) {
		sample = append(sample, must(key.KeyOf(docs[i])))
	}
	slices.SortFunc(sample, shardkey.Key.Compare)
	for i := 1; i < 4; i++ {
		at := sample[i*len(sample)/4]
		check(col.Cluster().SplitAt(namespace, at))
		check(col.Cluster().MoveChunk(namespace, at.Document(), cluster.ShardID(fmt.Sprint("shard", i))))
	}
	return col
}

func load(col *cluster.Collection, docs []bson.Raw) *cluster.Collection {
	for batch := range slices.Chunk(docs, batchSize) {
		expect("inserted", must(col.InsertMany(batch)).Inserted, len(batch))
	}
	return col
}

func timeShape(s shape) []comparison {
	n, key := *documents, shardkey.MustParse(s.key)
	data := s.generate(n)
	first := s.name == shapes[0].name
	loaders := []contender{
		{us, func() func() {
			col := presplit(key, data.docs)
			return func() { load(col, data.docs) }
		}},
		ready(plainTree, func() { loadPlain(key, data.docs) }),
	}
	if first {
		loaders = append(loaders, ready(memDB, func() { loadMemDB(data.docs) }))
	}
	race(insertJob(s), n, loaders...)

	weighed := heapJob + ", " + s.name
	col := weigh(weighed, us, n, func() *cluster.Collection { return load(presplit(key, data.docs), data.docs) })
	tree := weigh(weighed, plainTree, n, func() plain { return loadPlain(key, data.docs) })
	keys := tree.keysOf(data.filters)
	race(findJob(s), n, ready(us, func() {
		for _, filter := range data.filters {
			expect("found", len(must(col.Find(filter)).Docs), 1)
		}
	}), ready(plainTree, func() { tree.read(keys) }))

	rows := []comparison{{insertJob(s), plainTree}, {insertJob(s), memDB}, {findJob(s), plainTree}}
	if !first {
		return rows
	}
	race(scanJob, n, ready(us, func() {
		_, examined := must(col.Find(matchNothing)).Route.Examined()
		expect("examined", examined, n)
	}), ready(plainTree, tree.scan))
	weigh(weighed, memDB, n, func() any { return loadMemDB(data.docs) })
	runtime.KeepAlive(data)
	return append(rows, comparison{scanJob, plainTree}, comparison{weighed, plainTree}, comparison{weighed, memDB})
}

func timeSettling() []comparison {
	docs, ranged := shapes[0].generate(*documents).docs, shardkey.MustParse(`{k: 1}`)
	options := cluster.Options{ChunkSize: max(int64(*documents), 1000)} // a hundred chunks' worth
	race(settleJob, len(docs), contender{us, func() func() {
		col := load(newCollection(options, ranged), docs)
		return func() {
			check(col.Cluster().Settle())
			if imbalance := col.Distribution().Spread().Imbalance; imbalance > 1.1 {
				check(fmt.Errorf("imbalance after settling: %v", imbalance))
			}
		}
	}}, ready(ourOwnLoad, func() { load(newCollection(options, ranged), docs) }))
	return []comparison{{settleJob, ourOwnLoad}}
}
