package number

import (
	"encoding/binary"
	"math"
	"math/big"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/expr/precise"
	"github.com/shardarium/shardarium/internal/query/value"
)

// A Sum is the state of $sum and $avg. It adds the numbers and ignores other values. The zero Sum is empty.
//
// Integers and doubles are added with the rounding error carried along, which keeps about 106 bits.
// So integers stay exact, and the order in which shards answer hardly matters.
type Sum struct {
	kind     Kind
	count    int64
	total    float64
	lost     float64 // what rounding has taken from total
	plain    float64 // the sum without that care, which is right once an infinity has made total NaN
	decimals Number
}

// Add adds a value, if it is a number.
func (s *Sum) Add(v bson.RawValue) {
	n, ok := Of(v)
	if !ok {
		return
	}
	s.kind = max(s.kind, n.kind)
	s.count++
	switch n.kind {
	case Decimal:
		s.decimals = Add(s.decimals, n)
	case Long:
		// A double holds each half exactly.
		low := n.integer() % (1 << 32)
		s.addFloat(float64(low))
		s.addFloat(float64(n.integer() - low))
	default:
		s.addFloat(n.Float64())
	}
}

func (s *Sum) addFloat(f float64) {
	s.plain += f
	corrected := f + s.lost
	s.lost -= corrected - f
	total, lost := precise.TwoSum(s.total, corrected)
	s.total = total
	s.lost += lost
}

// Total returns the sum, in the widest type that was added or that it needs.
func (s *Sum) Total() bson.RawValue { return s.number().Value() }

// Mean returns the average, or null if no number was added.
func (s *Sum) Mean() bson.RawValue {
	if s.count == 0 {
		return value.Null
	}
	return Divide(s.number(), Integer(s.count, Long)).Value()
}

// RoundedMean is Mean as a $group has it before 8.0, which leaves out what rounding took from a sum of longs.
func (s *Sum) RoundedMean() bson.RawValue {
	if s.kind != Long {
		return s.Mean()
	}
	return value.Double(s.total / float64(s.count))
}

func (s *Sum) number() Number {
	finite := Float(s.total).IsFinite()
	switch {
	case s.kind == Decimal && finite:
		others := decimalOperation(decimal128.Add).of(nearestDecimal(s.total), nearestDecimal(s.lost))
		return Add(s.decimals, fromDecimal(others))
	case s.kind == Decimal:
		return Add(s.decimals, Float(s.plain))
	case !finite:
		return Float(s.plain)
	case s.kind == Double:
		return Float(s.total)
	case math.Abs(s.total) < 1<<62:
		return Integer(int64(s.total)+int64(s.lost), s.kind)
	}
	exact, _ := big.NewFloat(s.total).Int(nil)
	if exact.Add(exact, big.NewInt(int64(s.lost))).IsInt64() {
		return Integer(exact.Int64(), Long)
	}
	return Float(s.total)
}

// Partial returns the whole state, for a shard to send to the merger.
func (s *Sum) Partial() bson.RawValue {
	words := []uint64{
		uint64(s.kind), uint64(s.count), math.Float64bits(s.total), math.Float64bits(s.lost), math.Float64bits(s.plain),
		s.decimals.bits, s.decimals.high,
	}
	if s.kind != Decimal {
		words = words[:len(words)-2]
	}
	return pack(words...)
}

// Merge adds another Sum's Partial.
func (s *Sum) Merge(partial bson.RawValue) {
	var kind, count, total, lost, plain uint64
	decimals := Number{kind: Decimal}
	unpack(partial, &kind, &count, &total, &lost, &plain, &decimals.bits, &decimals.high)
	s.kind = max(s.kind, Kind(kind))
	s.count += int64(count)
	if Kind(kind) == Decimal {
		s.decimals = Add(s.decimals, decimals)
	}
	plainSum := s.plain + math.Float64frombits(plain)
	s.addFloat(math.Float64frombits(total))
	s.addFloat(math.Float64frombits(lost))
	s.plain = plainSum
}

const (
	wordSize     = 8
	binaryHeader = 5 // the length and the subtype
)

// pack returns words as binary data, which is several times quicker to write and read than an array of numbers.
func pack(words ...uint64) bson.RawValue {
	size := len(words) * wordSize
	data := make([]byte, binaryHeader+size)
	binary.LittleEndian.PutUint32(data, uint32(size))
	for i, word := range words {
		binary.LittleEndian.PutUint64(data[binaryHeader+i*wordSize:], word)
	}
	return bson.RawValue{Type: bson.TypeBinary, Value: data}
}

// unpack sets as many of the words as were packed.
func unpack(packed bson.RawValue, words ...*uint64) {
	data := packed.Value[binaryHeader:]
	for i := range len(data) / wordSize {
		*words[i] = binary.LittleEndian.Uint64(data[i*wordSize:])
	}
}

// A Deviation is the state of $stdDevPop and $stdDevSamp, by Welford's method. The zero Deviation is empty.
type Deviation struct {
	count   float64
	mean    float64
	squares float64 // the sum of the squared distances from the mean
}

// Add adds a value, if it is a number.
func (d *Deviation) Add(v bson.RawValue) {
	n, ok := Of(v)
	if !ok {
		return
	}
	d.count++
	if distance := n.Float64() - d.mean; distance != 0 {
		d.mean += distance / d.count
		d.squares += float64(distance * (n.Float64() - d.mean)) // the conversion forbids a fused multiply-add
	}
}

// Population returns the standard deviation of the numbers, or null if there are none.
func (d *Deviation) Population() bson.RawValue { return d.over(d.count) }

// Sample estimates the standard deviation of what the numbers were drawn from. It is null for fewer than two.
func (d *Deviation) Sample() bson.RawValue { return d.over(d.count - 1) }

func (d *Deviation) over(count float64) bson.RawValue {
	if count <= 0 {
		return value.Null
	}
	return value.Double(math.Sqrt(d.squares / count))
}

// Partial returns the whole state, for a shard to send to the merger.
func (d *Deviation) Partial() bson.RawValue {
	return pack(math.Float64bits(d.count), math.Float64bits(d.mean), math.Float64bits(d.squares))
}

// Merge adds another Deviation's Partial.
func (d *Deviation) Merge(partial bson.RawValue) {
	var count, mean, squares uint64
	unpack(partial, &count, &mean, &squares)
	added := math.Float64frombits(count)
	if added == 0 {
		return
	}
	both := d.count + added
	if distance := math.Float64frombits(mean) - d.mean; distance != 0 {
		d.mean = (float64(d.count*d.mean) + float64(added*math.Float64frombits(mean))) / both
		d.squares += float64(distance * distance * (d.count * added / both))
	}
	d.squares += math.Float64frombits(squares)
	d.count = both
}
