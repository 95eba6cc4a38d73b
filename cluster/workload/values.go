package workload

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/splitmix"
)

// maxRanks bounds the table of eight bytes a rank that Zipf keeps.
const maxRanks = 10_000_000

// integers writes each number as the Go driver writes an int: in 32 bits if it fits.
func integers(next func(*draw) int64) Generator {
	return Generator{write: func(dst []byte, d *draw) ([]byte, bson.Type) {
		n := next(d)
		if n == int64(int32(n)) {
			return bsoncore.AppendInt32(dst, int32(n)), bson.TypeInt32
		}
		return bsoncore.AppendInt64(dst, n), bson.TypeInt64
	}}
}

// Counter counts up from first, as invoice numbers do.
func Counter(first int64) Generator {
	return integers(func(d *draw) int64 { return first + d.position })
}

// ObjectID makes ids as one client would: the time of the insert, then a count. They always rise.
func ObjectID() Generator {
	return Generator{write: func(dst []byte, d *draw) ([]byte, bson.Type) {
		dst = binary.BigEndian.AppendUint32(dst, uint32(d.millis/1000))
		client := splitmix.Scramble(d.seed^d.salt) >> 1 &^ (1<<24 - 1)
		return binary.BigEndian.AppendUint64(dst, client+uint64(d.position)), bson.TypeObjectID
	}}
}

// Time gives the virtual time of the insert.
func Time() Generator {
	return Generator{write: func(dst []byte, d *draw) ([]byte, bson.Type) {
		return bsoncore.AppendDateTime(dst, d.millis), bson.TypeDateTime
	}}
}

// UUID makes random (version 4) UUIDs.
func UUID() Generator {
	return Generator{write: func(dst []byte, d *draw) ([]byte, bson.Type) {
		var id [16]byte
		binary.BigEndian.PutUint64(id[:8], d.rand.Uint64())
		binary.BigEndian.PutUint64(id[8:], d.rand.Uint64())
		id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
		return bsoncore.AppendBinary(dst, bson.TypeBinaryUUID, id[:]), bson.TypeBinary
	}}
}

// Uniform draws whole numbers from low to high, both included.
func Uniform(low, high int64) Generator {
	if low > high {
		return invalid("Uniform(%d, %d) is empty; put the lower bound first", low, high)
	}
	count := uint64(high-low) + 1
	if count == 0 { // every int64
		return integers(func(d *draw) int64 { return int64(d.rand.Uint64()) })
	}
	return integers(func(d *draw) int64 { return low + int64(d.rand.Uint64N(count)) })
}

// Normal draws doubles from a bell curve.
func Normal(mean, deviation float64) Generator {
	if !isAmount(math.Abs(mean)) || !isAmount(deviation) {
		return invalid("Normal(%g, %g) needs a finite mean and a deviation of 0 or more", mean, deviation)
	}
	return Generator{write: func(dst []byte, d *draw) ([]byte, bson.Type) {
		// The conversion stops a fused multiply-add, which rounds differently on some processors.
		return bsoncore.AppendDouble(dst, mean+float64(deviation*d.rand.NormFloat64())), bson.TypeDouble
	}}
}

// Zipf draws ranks from 1 to n, rank k in proportion to 1/k^skew. A skew of 0
// is uniform; at 1, the first rank is twice as common as the second.
func Zipf(n int, skew float64) Generator {
	if n < 1 || n > maxRanks || !isAmount(skew) {
		return invalid("Zipf(%d, %g) needs 1 to %d ranks and a skew of 0 or more", n, skew, maxRanks)
	}
	ranks := make(lottery, 0, n)
	for k := range n {
		ranks = ranks.add(math.Pow(float64(k+1), -skew))
	}
	return integers(func(d *draw) int64 { return int64(ranks.pick(d)) + 1 })
}

// Tenants draws "tenant-1" to "tenant-n", with the few giants and the long
// tail of a real service: tenant k has 1/k as much as the first.
func Tenants(n int) Generator { return Label("tenant-", Zipf(n, 1)) }

// Label makes strings of a prefix and another generator's values, such as "user-42".
func Label(prefix string, values Generator) Generator {
	return compose(func(dst []byte, d *draw) ([]byte, bson.Type) {
		start := len(dst)
		dst, kind := values.write(dst, d)
		value := bson.RawValue{Type: kind, Value: dst[start:]}
		text := append(make([]byte, 0, 64), prefix...)
		switch kind {
		case bson.TypeInt32, bson.TypeInt64:
			text = strconv.AppendInt(text, value.AsInt64(), 10)
		case bson.TypeString:
			text = append(text, value.StringValue()...)
		default:
			text = append(text, rawbson.Format(value)...)
		}
		dst = bsoncore.AppendInt32(dst[:start], int32(len(text)+1))
		return append(append(dst, text...), 0), bson.TypeString
	}, values)
}

// A Share is one outcome of [Weighted]: a constant or a [Generator], and its relative weight.
type Share struct {
	Value  any
	Weight float64
}

// Weighted picks among outcomes in proportion to their weights.
func Weighted(shares ...Share) Generator {
	var odds lottery
	outcomes := make([]Generator, len(shares))
	for i, share := range shares {
		if !isAmount(share.Weight) {
			return invalid("a weight of %g is not possible; use 0 or more", share.Weight)
		}
		odds, outcomes[i] = odds.add(share.Weight), generatorOf(share.Value)
	}
	if !isAmount(odds.total()) || odds.total() == 0 {
		return invalid("there is nothing to choose from; give a value with a weight above 0")
	}
	return compose(func(dst []byte, d *draw) ([]byte, bson.Type) {
		return outcomes[odds.pick(d)].write(dst, d)
	}, outcomes...)
}

// Choice picks evenly among constants or generators.
func Choice(values ...any) Generator {
	shares := make([]Share, len(values))
	for i, value := range values {
		shares[i] = Share{value, 1}
	}
	return Weighted(shares...)
}

// Hot gives one value to a fraction of the documents, and draws the others from rest.
func Hot(value any, fraction float64, rest Generator) Generator {
	if !isAmount(fraction) || fraction > 1 {
		return invalid("Hot needs a fraction from 0 to 1, not %g", fraction)
	}
	return Weighted(Share{value, fraction}, Share{rest, 1 - fraction})
}

// isAmount is false for negative numbers, infinity and NaN.
func isAmount(x float64) bool { return x >= 0 && x <= math.MaxFloat64 }

// A lottery holds the running totals of its outcomes' weights.
type lottery []float64

func (l lottery) add(weight float64) lottery { return append(l, l.total()+weight) }

func (l lottery) total() float64 {
	if len(l) == 0 {
		return 0
	}
	return l[len(l)-1]
}

func (l lottery) pick(d *draw) int {
	// The ticket is above 0, so an outcome of no weight never wins.
	i, _ := slices.BinarySearch(l, (1-d.rand.Float64())*l.total())
	return i
}
