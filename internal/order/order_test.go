package order_test

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/proptest"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func TestMain(m *testing.M) { proptest.Main(m) }

func valueOf(t require.TestingT, v any) bson.RawValue {
	raw, err := rawbson.ValueOf(v)
	require.NoError(t, err)
	return raw
}

// The file holds documents as MongoDB 8.0.23 sorted them by {k: 1, _id: 1}.
func TestAgreesWithMongoDB(t *testing.T) {
	recorded, err := os.ReadFile("testdata/sorted.jsonl")
	require.NoError(t, err)
	for line := range bytes.Lines(recorded) {
		var list struct {
			Name   string
			Sorted []bson.Raw
		}
		require.NoError(t, bson.UnmarshalExtJSON(line, false, &list))
		require.NotEmpty(t, list.Sorted)
		key := func(doc bson.Raw) []byte { return order.Append(order.Append(nil, doc.Lookup("k")), doc.Lookup("_id")) }
		for i, a := range list.Sorted {
			for _, b := range list.Sorted[i+1:] {
				assert.Negative(t, bytes.Compare(key(a), key(b)), "%s: %v, %v", list.Name, a, b)
				assert.LessOrEqual(t, order.Compare(a.Lookup("k"), b.Lookup("k")), 0, "%s: %v, %v", list.Name, a, b)
			}
		}
	}
}

func checkPairs(t *rapid.T, values []any) {
	raws, encoded := make([]bson.RawValue, len(values)), make([][]byte, len(values))
	for i, v := range values {
		raws[i] = valueOf(t, v)
		encoded[i] = order.Append(nil, raws[i])
		require.NotContains(t, []byte{0, 0xFF}, encoded[i][0])
	}
	for i, a := range values {
		for j, b := range values {
			want := modelCompare(a, b)
			require.Equal(t, want, bytes.Compare(encoded[i], encoded[j]), "Append of %v and %v", raws[i], raws[j])
			require.Equal(t, want, order.Compare(raws[i], raws[j]), "Compare of %v and %v", raws[i], raws[j])
			require.Equal(t, want == 0, bytes.HasPrefix(encoded[i], encoded[j]), "prefix: %v and %v", raws[i], raws[j])
		}
	}
}

func TestAllTypesSortAsTheModelDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkPairs(t, rapid.SliceOfN(anyValue(2), 30, 30).Draw(t, "values")) })
}

func TestNumbersSortByExactValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkPairs(t, slices.Concat(neighbours.Draw(t, "near one number"), rapid.SliceOfN(number, 8, 8).Draw(t, "others")))
	})
}

func TestOverlongDecimalIsZero(t *testing.T) {
	overlong := bson.NewDecimal128(0x3041FFFFFFFFFFFF, 1<<64-1)
	assert.Zero(t, order.Compare(valueOf(t, overlong), valueOf(t, 0)))
}

var commonValues = []struct {
	name  string
	value any
	size  int
}{
	{"small", 7, 3},
	{"int64", int64(-1 << 63), 10},
	{"ObjectId", bson.ObjectID{1}, 13},
	{"date", bson.DateTime(1), 9},
	{"string", "customer-00000012345", 22},
	{"UUID", bson.Binary{Subtype: 4, Data: make([]byte, 16)}, 19},
}

func TestCommonValuesAreCompactAndDoNotAllocate(t *testing.T) {
	dst, double := make([]byte, 0, 64), valueOf(t, 2.5)
	for _, c := range commonValues {
		v := valueOf(t, c.value)
		assert.Len(t, order.Append(nil, v), c.size, c.name)
		assert.Zero(t, testing.AllocsPerRun(10, func() {
			order.Append(dst, v)
			order.Compare(v, v)
			order.Compare(v, double)
		}), c.name)
	}
}

func BenchmarkAppend(b *testing.B) {
	for _, c := range commonValues {
		b.Run(c.name, func(b *testing.B) {
			v, dst := valueOf(b, c.value), make([]byte, 0, 64)
			for b.Loop() {
				order.Append(dst, v)
			}
		})
	}
}
