package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc64"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/configserver/configdb"
	"github.com/shardarium/shardarium/internal/ingest/dump"
)

const largeShards, largeCollections = 100, 2000

// writeLarge makes up the dump and the sizes of an 8.0 cluster at rest, with so many chunks of 100 MB.
// The nth largest collection has an nth of the largest's chunks.
func writeLarge(_ context.Context, dir string, arguments []string) error {
	total, err := strconv.Atoi(append(arguments, "1000000")[0])
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	docs := configdb.Documents{Databases: []configdb.Database{{Name: "db", Primary: "shard0"}}}
	for i := range largeShards {
		docs.Shards = append(docs.Shards, configdb.Shard{Name: fmt.Sprint("shard", i)})
	}
	random, harmonic := rand.New(rand.NewPCG(1, 1)), math.Log(largeCollections)+0.5775
	var distribution []any
	for i := range largeCollections {
		chunks := int(math.Ceil(float64(total) / harmonic / float64(i+1)))
		distribution = append(distribution, addCollection(&docs, i, chunks, random))
	}
	random.Shuffle(len(docs.Chunks), func(i, j int) { docs.Chunks[i], docs.Chunks[j] = docs.Chunks[j], docs.Chunks[i] })
	fmt.Println(len(docs.Chunks), "chunks")
	return errors.Join(
		writeJSON(filepath.Join(dir, distributionFile), distribution),
		writeArchive(filepath.Join(dir, dumpFile), &docs),
	)
}

// addCollection deals a collection's chunks to the shards, and returns its row of $shardedDataDistribution.
func addCollection(docs *configdb.Documents, number, chunks int, random *rand.Rand) any {
	key, bound := largeKey(number, chunks)
	col := configdb.Collection{Namespace: fmt.Sprint("db.c", number), Key: key}
	binary.BigEndian.PutUint64(col.UUID[:], uint64(number))
	docs.Collections = append(docs.Collections, col)
	order, counts, at := random.Perm(largeShards), make([]int64, largeShards), configdb.TimestampOf(time.Unix(1.7e9, 0))
	for i := range chunks {
		shard := order[i%largeShards]
		counts[shard]++
		name := docs.Shards[shard].Name
		docs.Chunks = append(docs.Chunks, configdb.Chunk{
			ID:                  bson.NewObjectID(),
			UUID:                col.UUID,
			Min:                 bound(i),
			Max:                 bound(i + 1),
			Shard:               name,
			LastMod:             bson.Timestamp{T: uint32(i + 1)},
			OnCurrentShardSince: at,
			History:             []configdb.Owner{{ValidAfter: at, Shard: name}, {ValidAfter: at, Shard: "shard0"}},
		})
	}
	var shards []map[string]any
	for shard, n := range counts {
		if n > 0 {
			shards = append(shards, map[string]any{
				"shardName": docs.Shards[shard].Name, "numOwnedDocuments": n * 100 << 10, "ownedSizeBytes": n * 100 << 20,
				"numOrphanedDocs": 0, "orphanedSizeBytes": 0,
			})
		}
	}
	return map[string]any{"ns": col.Namespace, "shards": shards}
}

// largeKey returns a compound, a hashed or a date key in turn, and the function that gives its ith bound.
func largeKey(number, chunks int) (bson.Raw, func(i int) bson.Raw) {
	pattern := []bson.D{{{Key: "tenant", Value: 1}, {Key: "n", Value: 1}}, {{Key: "_id", Value: "hashed"}}, {{Key: "at", Value: 1}}}[number%3]
	key, _ := bson.Marshal(pattern)
	return key, func(i int) bson.Raw {
		values := [][]any{
			{fmt.Sprintf("tenant-%06d", i/8), int64(i%8) << 20},
			{math.MinInt64 + int64(uint64(i)*(math.MaxUint64/uint64(chunks)))},
			{time.Unix(1.6e9+int64(i)*600, 0)},
		}[number%3]
		doc := slices.Clone(pattern)
		for field := range doc {
			doc[field].Value = values[field]
			switch i {
			case 0:
				doc[field].Value = bson.MinKey{}
			case chunks:
				doc[field].Value = bson.MaxKey{}
			}
		}
		raw, _ := bson.Marshal(doc)
		return raw
	}
}

// writeArchive writes what `mongodump --gzip --archive` would.
func writeArchive(path string, docs *configdb.Documents) error {
	var out bytes.Buffer
	write := func(doc bson.M) {
		raw, _ := bson.Marshal(doc)
		out.Write(raw)
	}
	const terminator = "\xff\xff\xff\xff"
	out.WriteString(dump.ArchiveMagic)
	write(bson.M{"version": "0.1", "server_version": "8.0.23"})
	for _, name := range configdb.Names {
		write(bson.M{"db": "config", "collection": name})
	}
	out.WriteString(terminator)
	for _, name := range configdb.Names {
		write(bson.M{"db": "config", "collection": name})
		checksum := crc64.New(crc64.MakeTable(crc64.ECMA))
		for _, doc := range docs.Encode(name) {
			out.Write(doc)
			checksum.Write(doc)
		}
		out.WriteString(terminator)
		write(bson.M{"db": "config", "collection": name, "EOF": true, "CRC": int64(checksum.Sum64())})
		out.WriteString(terminator)
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	zipped := gzip.NewWriter(file)
	_, err = out.WriteTo(zipped)
	return errors.Join(err, zipped.Close(), file.Close())
}
