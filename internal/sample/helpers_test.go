package sample_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/proptest"
	"github.com/shardarium/shardarium/internal/sample"
	"github.com/shardarium/shardarium/shardkey"
)

func TestMain(m *testing.M) { proptest.Main(m) }

const (
	terabyte  = 1 << 40
	chunkSize = 128 << 20
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// events returns n documents that span 200 days, with a field of each kind of key.
func events(n int) []bson.Raw {
	random := rand.New(rand.NewPCG(1, 2))
	tenants := rand.NewZipf(random, 1.2, 1, 49)
	docs := make([]bson.Raw, n)
	for i := range int64(n) {
		late, hot := i, random.Int64()
		if random.IntN(10) < 3 {
			late, hot = -1, 0
		}
		docs[i] = bson.Raw(bsoncore.NewDocumentBuilder().
			AppendInt64("serial", i).
			AppendInt64("countdown", -i).
			AppendInt64("jittery", i+random.Int64N(10)).
			AppendInt64("late", late).
			AppendDateTime("day", i*200/int64(n)*24*time.Hour.Milliseconds()).
			AppendDateTime("week", i*4/int64(n)*7*24*time.Hour.Milliseconds()).
			AppendInt64("session", i/20*7919%10007).
			AppendInt64("random", random.Int64()).
			AppendInt64("user", random.Int64N(2*int64(n))).
			AppendInt64("hot", hot).
			AppendInt64("tenant", int64(tenants.Uint64())).
			AppendInt64("status", random.Int64N(4)).
			Build())
	}
	return docs
}

func model(pattern string, docs []bson.Raw, bytes int64) (*sample.Model, shardkey.Pattern) {
	p := shardkey.MustParse(pattern)
	return must(sample.New(p, docs, bytes, sample.Options{})), p
}

func whole(p shardkey.Pattern) chunk.Range { return chunk.Range{Min: p.Min(), Max: p.Max()} }

// firstTable returns the table that an empty collection has on 8.0.
func firstTable(p shardkey.Pattern, shards int) *chunk.Table {
	l := chunk.Layout{Pattern: p, Primary: "shard0"}
	for i := range shards {
		l.Shards = append(l.Shards, chunk.ShardID(fmt.Sprint("shard", i)))
	}
	return must(chunk.NewTable(p, must(chunk.FirstChunks(l))))
}

func ignore(chunk.Chunk, chunk.Size) {}

func filled(pattern string, docs []bson.Raw, bytes int64) (*sample.Model, shardkey.Pattern) {
	m, p := model(pattern, docs, bytes)
	m.Arrive(m.Total().Bytes, firstTable(p, 1), nil, ignore)
	return m, p
}

// equalChunks cuts what has arrived into n parts, or fewer if values are in the way.
func equalChunks(m *sample.Model, p shardkey.Pattern, n int64) *chunk.Table {
	table := firstTable(p, 1)
	for i := int64(1); i < n; i++ {
		if key, _, ok := m.Nth(whole(p), i*m.Arrived().Documents/n); ok && table.Find(key).Min.Compare(key) != 0 {
			must(table.Split(key))
		}
	}
	return table
}

// busiestShare lets bytes arrive, and returns the largest part that one chunk took.
func busiestShare(m *sample.Model, table *chunk.Table, bytes int64) (share float64, busiest chunk.Chunk) {
	took := map[string]int64{}
	m.Arrive(bytes, table, nil, func(c chunk.Chunk, s chunk.Size) {
		if took[c.Min.Ordered()] += s.Bytes; took[c.Min.Ordered()] >= took[busiest.Min.Ordered()] {
			busiest = c
		}
	})
	return float64(took[busiest.Min.Ordered()]) / float64(bytes), busiest
}
