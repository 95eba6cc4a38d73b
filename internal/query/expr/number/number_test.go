package number_test

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/internal/proptest"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/value"
)

func TestMain(m *testing.M) { proptest.Main(m) }

func TestLongsAreExactUntilTheyOverflow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := rapid.Int64().Draw(t, "a"), rapid.Int64().Draw(t, "b")
		x, y := number.Integer(a, number.Long), number.Integer(b, number.Long)
		check := func(got number.Number, exactly func(result, a, b *big.Int) *big.Int) {
			if want := exactly(new(big.Int), big.NewInt(a), big.NewInt(b)); want.IsInt64() {
				assert.Equal(t, value.Int64(want.Int64()), got.Value())
			} else {
				assert.Equal(t, number.Double, got.Kind())
			}
		}
		check(number.Add(x, y), (*big.Int).Add)
		check(number.Subtract(x, y), (*big.Int).Sub)
		check(number.Multiply(x, y), (*big.Int).Mul)
	})
}

func TestShardsSumLongsExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var merger number.Sum
		want := new(big.Int)
		for _, longs := range rapid.SliceOfN(rapid.SliceOfN(rapid.Int64(), 1, 5), 1, 4).Draw(t, "shards") {
			var shard number.Sum
			for _, n := range longs {
				shard.Add(value.Int64(n))
				want.Add(want, big.NewInt(n))
			}
			merger.Merge(shard.Partial())
		}
		if nearest, _ := want.Float64(); want.IsInt64() {
			assert.Equal(t, value.Int64(want.Int64()), merger.Total())
		} else {
			assert.InEpsilon(t, nearest, merger.Total().Double(), 1e-15)
		}
	})
}

func TestShardsShareAMeanAndADeviation(t *testing.T) {
	var sum number.Sum
	var deviation number.Deviation
	for _, shard := range [][]int32{{2, 4, 4}, {}, {4, 5, 5, 7, 9}} {
		var s number.Sum
		var d number.Deviation
		for _, n := range shard {
			s.Add(value.Int32(n))
			d.Add(value.Int32(n))
		}
		sum.Merge(s.Partial())
		deviation.Merge(d.Partial())
	}
	assert.Equal(t, value.Int32(40), sum.Total())
	assert.Equal(t, value.Double(5), sum.Mean())
	assert.InDelta(t, 2, deviation.Population().Double(), 1e-12)
}
