package cluster_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/shardkey"
)

// These are for profiling. internal/checks/bench times the same jobs beside the peers.

const million = 1_000_000

func scattered(i int) bson.D { return d("k", int64(uint64(i)*0x9e3779b97f4a7c15)) }

func loadHashed(b *testing.B, docs []bson.Raw, indexes ...string) *cluster.Collection {
	c, err := cluster.New(cluster.Options{})
	require.NoError(b, err)
	col, err := c.ShardCollection(ns, shardkey.MustParse(`{k: "hashed"}`))
	require.NoError(b, err)
	for _, field := range indexes {
		_, err := col.CreateIndex(d(field, 1))
		require.NoError(b, err)
	}
	for batch := range slices.Chunk(docs, 10_000) {
		_, err := col.InsertMany(batch)
		require.NoError(b, err)
	}
	return col
}

func BenchmarkInsertMany(b *testing.B) {
	docs := documents(b, 0, million, 100, func(i int) bson.D {
		return append(scattered(i), d("a", i*2654435761%million, "b", i*40503%million)...)
	})
	for _, indexes := range [][]string{nil, {"a", "b"}} {
		b.Run(fmt.Sprint(len(indexes), "Indexes"), func(b *testing.B) {
			for b.Loop() {
				loadHashed(b, docs, indexes...)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/million, "ns/document")
		})
	}
}

func BenchmarkInsertOne(b *testing.B) {
	type keyed struct{ K int }
	col := loadHashed(b, nil)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if _, err := col.InsertOne(keyed{i}); err != nil {
			b.Fatal(err)
		}
	}
}

// On a thousand documents, nothing waits for memory.
func BenchmarkTargeted(b *testing.B) {
	for _, n := range []int{1000, million} {
		b.Run(fmt.Sprint(n), func(b *testing.B) { benchmarkTargeted(b, n) })
	}
}

func benchmarkTargeted(b *testing.B, n int) {
	col := loadHashed(b, documents(b, 0, n, 100, scattered))
	filters := make([]any, n)
	for i := range filters {
		filter, err := bson.Marshal(scattered(i * 7919 % n))
		require.NoError(b, err)
		filters[i] = bson.Raw(filter)
	}
	b.Run("Find", func(b *testing.B) {
		b.ReportAllocs()
		for i := 0; b.Loop(); i++ {
			if found, err := col.Find(filters[i%n]); err != nil || len(found.Docs) != 1 {
				b.Fatal(found, err)
			}
		}
	})
	b.Run("Count", func(b *testing.B) {
		b.ReportAllocs()
		for i := 0; b.Loop(); i++ {
			if _, err := col.Count(filters[i%n]); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("UpdateOne", func(b *testing.B) {
		update := d("$inc", d("n", 1))
		b.ReportAllocs()
		for i := 0; b.Loop(); i++ {
			if result, err := col.UpdateOne(filters[i%n], update); err != nil || result.Modified != 1 {
				b.Fatal(result, err)
			}
		}
	})
}

func BenchmarkNew(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		loadHashed(b, nil)
	}
}
