package hash_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/hash"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// Neighbouring numbers land far apart, but a fraction makes no difference.
func ExampleValue() {
	for _, v := range []any{1, 2, 2.9, "abc"} {
		h, _ := hash.Value(v)
		fmt.Println(v, h)
	}
	// Output:
	// 1 5902408780260971510
	// 2 848411777775835583
	// 2.9 848411777775835583
	// abc 8478485326885698097
}

// The file holds the answers of $toHashedIndexKey on MongoDB 8.0.23.
func TestAgreesWithMongoDB(t *testing.T) {
	recorded, err := os.ReadFile("testdata/hashes.jsonl")
	require.NoError(t, err)
	types := map[bson.Type]bool{}
	for line := range bytes.Lines(recorded) {
		var doc bson.Raw
		require.NoError(t, bson.UnmarshalExtJSON(line, false, &doc))
		got, err := hash.Value(doc.Lookup("value"))
		require.NoError(t, err)
		assert.Equal(t, doc.Lookup("hash").Int64(), got, "%s", line)
		types[doc.Lookup("value").Type] = true
	}
	assert.Len(t, types, 21, "every BSON type is recorded")
}

func TestMissingHashesAsNull(t *testing.T) {
	assert.Equal(t, int64(2338878944348059895), hash.Raw(bson.RawValue{}))
}

func TestValueRefusesWhatIsNotBSON(t *testing.T) {
	_, err := hash.Value(make(chan int))
	require.ErrorIs(t, err, mongoerr.BadValue)
	_, err = hash.Value(bson.RawValue{Type: bson.TypeDouble, Value: []byte{1}})
	require.ErrorIs(t, err, mongoerr.InvalidBSON)
}

func TestScalarsDoNotAllocate(t *testing.T) {
	for _, v := range []any{1, int64(1), 2.5, "abc", strings.Repeat("x", 1000), bson.ObjectID{}} {
		raw, err := rawbson.ValueOf(v)
		require.NoError(t, err)
		assert.Zero(t, testing.AllocsPerRun(10, func() { hash.Raw(raw) }), "%T", v)
	}
}

func BenchmarkRaw(b *testing.B) {
	raw, err := rawbson.ValueOf(int64(42))
	require.NoError(b, err)
	for b.Loop() {
		hash.Raw(raw)
	}
}
