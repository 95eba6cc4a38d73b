package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/btree"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/shardkey"
)

type keyKind struct {
	name, pattern string
	fields        func(b *bsoncore.DocumentBuilder, i int, random uint64)
}

func randomBytes(random uint64) []byte {
	return binary.BigEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, random), random)
}

var keyKinds = []keyKind{
	{"hashed", `{k: "hashed"}`, func(b *bsoncore.DocumentBuilder, _ int, r uint64) { b.AppendInt64("k", int64(r)) }},
	{"rising", "{k: 1}", func(b *bsoncore.DocumentBuilder, i int, _ uint64) { b.AppendInt64("k", int64(i)) }},
	{"objectID", "{k: 1}", func(b *bsoncore.DocumentBuilder, _ int, r uint64) { b.AppendObjectID("k", [12]byte(randomBytes(r))) }},
	{"uuid", "{k: 1}", func(b *bsoncore.DocumentBuilder, _ int, r uint64) { b.AppendBinary("k", 4, randomBytes(r)) }},
	{"prefixed", "{k: 1}", func(b *bsoncore.DocumentBuilder, _ int, r uint64) {
		b.AppendString("k", fmt.Sprintf("tenant/customer/%012d", r%1e12))
	}},
	{"compound", "{r: 1, k: 1}", func(b *bsoncore.DocumentBuilder, _ int, r uint64) {
		b.AppendString("r", fmt.Sprint("region-", r%8)).AppendInt64("k", int64(r>>8))
	}},
}

// A load is documents of 100 bytes with random _ids.
type load struct {
	pattern shardkey.Pattern
	docs    []bson.Raw
}

func newLoad(kind keyKind, n int) load {
	l := load{shardkey.MustParse(kind.pattern), make([]bson.Raw, n)}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range l.docs {
		b := bsoncore.NewDocumentBuilder().AppendObjectID("_id", [12]byte(randomBytes(random.Uint64())))
		kind.fields(b, i, random.Uint64())
		doc := b.Build()
		doc = bsoncore.AppendStringElement(doc[:len(doc)-1], "pad", strings.Repeat("x", 90-len(doc)))
		l.docs[i] = bson.Raw(bsoncore.UpdateLength(append(doc, 0), 0, 100))
	}
	return l
}

func (l load) emptyShard() *Collection {
	c := New()
	if err := c.CreateIndex(must(NewIndexSpec(IndexSpec{Key: l.pattern.Document()}))); err != nil {
		panic(err)
	}
	return must(c, c.SetShardKey(l.pattern))
}

// onShards deals the documents to four shards on one core, a batch at a time as a router would.
func (l load) onShards() []*Collection {
	shards := []*Collection{l.emptyShard(), l.emptyShard(), l.emptyShard(), l.emptyShard()}
	var key []byte
	for i, doc := range l.docs {
		key = must(l.pattern.AppendKey(key[:0], doc))
		must(shards[shardOf(i)].Insert(doc, key))
	}
	return shards
}

func shardOf(i int) int { return i / 2500 % 4 }

// move migrates all but the first documents in key order.
func (l load) move(donor, recipient *Collection, kept int64) {
	r := chunk.Range{Min: l.pattern.Min(), Max: l.pattern.Max()}
	r.Min, _, _ = donor.Nth(r, kept)
	for _, doc := range donor.InRange(r) {
		must(0, recipient.Adopt(doc))
	}
	donor.DeleteRange(r)
}

type plainEntry struct{ key, doc []byte }

// plainKey joins the key's values as they are stored, unhashed, but with integers big-endian.
func plainKey(dst []byte, fields []shardkey.Field, doc bson.Raw) []byte {
	for _, f := range fields {
		if v := doc.Lookup(f.Path); v.Type == bson.TypeInt64 {
			dst = binary.BigEndian.AppendUint64(dst, uint64(v.Int64()))
		} else {
			dst = append(dst, v.Value...)
		}
	}
	return dst
}

func (l load) inPlainTree() *btree.BTreeG[plainEntry] {
	plain := btree.NewG(32, func(a, b plainEntry) bool { return bytes.Compare(a.key, b.key) < 0 })
	fields := l.pattern.Fields()
	for _, doc := range l.docs {
		plain.ReplaceOrInsert(plainEntry{plainKey(nil, fields, doc), slices.Clone(doc)})
	}
	return plain
}

const million = 1_000_000

// nanosEach times a job of n steps, from a heap without garbage.
func nanosEach(n int, job func()) float64 {
	runtime.GC()
	began := time.Now()
	job()
	return float64(time.Since(began)) / float64(n)
}

// BenchmarkBesidePlainTree loads, reads and scans a million documents, here and in a B-tree of byte slices.
func BenchmarkBesidePlainTree(b *testing.B) {
	for _, kind := range keyKinds {
		b.Run(kind.name, func(b *testing.B) {
			l := newLoad(kind, million)
			fields := l.pattern.Fields()
			const reads = 200_000
			filters := make([]bson.Raw, reads)
			for i := range filters {
				filter := bsoncore.NewDocumentBuilder()
				for _, f := range fields {
					v := l.docs[i*7919%million].Lookup(f.Path)
					filter.AppendValue(f.Path, bsoncore.Value{Type: bsoncore.Type(v.Type), Data: v.Value})
				}
				filters[i] = bson.Raw(filter.Build())
			}
			for b.Loop() {
				plain, ours := l.timePlainTree(filters), l.timeShards(b, filters)
				for i, job := range []string{"insert", "read", "scan"} {
					b.ReportMetric(ours[i], job+"-ns")
					b.ReportMetric(plain[i]/ours[i], job+"-speedup")
				}
			}
		})
	}
}

func (l load) timePlainTree(filters []bson.Raw) [3]float64 {
	var plain *btree.BTreeG[plainEntry]
	return [3]float64{
		nanosEach(million, func() { plain = l.inPlainTree() }),
		nanosEach(len(filters), func() {
			var key []byte
			fields := l.pattern.Fields()
			for _, filter := range filters {
				key = plainKey(key[:0], fields, filter)
				plain.Get(plainEntry{key: key})
			}
		}),
		nanosEach(million, func() {
			plain.Ascend(func(e plainEntry) bool { return bson.Raw(e.doc).Lookup("pad").StringValue() != "y" })
		}),
	}
}

func (l load) timeShards(b *testing.B, filters []bson.Raw) [3]float64 {
	var shards []*Collection
	var found []Match
	before := heap()
	loading := nanosEach(million, func() { shards = l.onShards() })
	b.ReportMetric(float64(heap()-before)/million, "B/doc")
	return [3]float64{
		loading,
		nanosEach(len(filters), func() {
			for i, filter := range filters {
				found, _, _ = shards[shardOf(i*7919%million)].Find(found[:0], Query{Filter: must(match.Compile(filter, nil))})
				if len(found) == 0 {
					b.Fatal("lost", filter)
				}
			}
		}),
		nanosEach(million, func() {
			for _, shard := range shards {
				found, _, _ = shard.Find(found[:0], ask(`{pad: "y"}`, ""))
			}
		}),
	}
}

// BenchmarkMigration compares moving three quarters of a million documents with loading them all.
func BenchmarkMigration(b *testing.B) {
	for _, kind := range keyKinds[:2] {
		b.Run(kind.name, func(b *testing.B) {
			l := newLoad(kind, million)
			for b.Loop() {
				donor, recipient := l.emptyShard(), l.emptyShard()
				loading := nanosEach(million, func() {
					for _, doc := range l.docs {
						must(donor.Insert(doc, nil))
					}
				})
				b.ReportMetric(nanosEach(million, func() { l.move(donor, recipient, million/4) })/loading, "move/load")
			}
		})
	}
}

// escaped keeps a result on the heap, where a cluster would have it.
var escaped *Collection

func BenchmarkNew(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		escaped = New()
	}
	runtime.KeepAlive(escaped)
}

func BenchmarkClone(b *testing.B) {
	shard := newLoad(keyKinds[0], million).onShards()[0]
	b.ReportAllocs()
	for b.Loop() {
		shard.Clone()
	}
}
