// Package hash computes the 64-bit hash that MongoDB gives a value under a hashed shard key or
// index, bit for bit: what $toHashedIndexKey and the shell's convertShardKeyToHashed return.
//
// The hash is the first eight bytes of an MD5 over the value's type and bytes. Neighbouring values
// therefore land far apart, which spreads a rising key over all shards, and leaves a range query
// no choice but to ask them all. Every number is made an int64 first, so 2, 2.2 and 2.9 collide.
package hash

import (
	"crypto/md5"
	"encoding/binary"
	"math"
	"math/big"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/rawbson"
)

// Value returns the hash of any Go value that the driver can encode. The order of a document's
// fields matters, so use a bson.D; a Go map is hashed with its keys sorted.
func Value(v any) (int64, error) {
	raw, err := rawbson.ValueOf(v)
	if err != nil {
		return 0, err
	}
	return Raw(raw), nil
}

// Raw returns the hash of a value that is known to be valid BSON; [Value] checks one that is not.
// The zero value, which stands for a missing field, hashes as null.
func Raw(v bson.RawValue) int64 {
	const seed = 0
	var scratch [128]byte
	input := appendRank(binary.LittleEndian.AppendUint32(scratch[:0], seed), v.Type)
	if len(v.Value) > len(scratch)-len(input) && (v.Type == bson.TypeString || v.Type == bson.TypeBinary) {
		return hashLong(input, v.Value)
	}
	sum := md5.Sum(appendValue(input, v))
	return int64(binary.LittleEndian.Uint64(sum[:]))
}

// hashLong hashes a long scalar where it lies, without a copy.
func hashLong(header, value []byte) int64 {
	digest := md5.New()
	digest.Write(header)
	digest.Write(value)
	var sum [md5.Size]byte
	return int64(binary.LittleEndian.Uint64(digest.Sum(sum[:0])))
}

func appendRank(dst []byte, t bson.Type) []byte {
	return binary.LittleEndian.AppendUint32(dst, uint32(rawbson.Rank(t)))
}

// appendValue calls itself directly: recursion through a second function would force dst onto the heap.
func appendValue(dst []byte, v bson.RawValue) []byte {
	doc := bson.Raw(v.Value)
	switch v.Type {
	case bson.TypeInt32:
		return appendInt64(dst, int64(int32(binary.LittleEndian.Uint32(v.Value))))
	case bson.TypeDouble:
		return appendInt64(dst, truncate(v.Double()))
	case bson.TypeDecimal128:
		return appendInt64(dst, round(rawbson.DecimalOf(v)))
	case bson.TypeCodeWithScope:
		code, scope := rawbson.CodeAndScope(v)
		dst, doc = append(append(dst, code...), 0), scope
	case bson.TypeEmbeddedDocument, bson.TypeArray:
	default:
		return append(dst, v.Value...)
	}
	for rest := rawbson.Body(doc); len(rest) > 0; {
		name, value, after := rawbson.Next(rest)
		dst = append(append(appendRank(dst, value.Type), name...), 0)
		dst, rest = appendValue(dst, value), after
	}
	return binary.LittleEndian.AppendUint32(dst, 0)
}

func appendInt64(dst []byte, n int64) []byte { return binary.LittleEndian.AppendUint64(dst, uint64(n)) }

// truncate drops a double's fraction and clamps it. Exactly 2^63 wraps round to the lowest int64,
// as it does in MongoDB.
func truncate(f float64) int64 {
	switch {
	case math.IsNaN(f):
		return 0
	case f > 1<<63:
		return math.MaxInt64
	case f == 1<<63 || f < -(1<<63):
		return math.MinInt64
	}
	return int64(f)
}

// round takes a decimal to the nearest int64, and a tie to the even one.
func round(d rawbson.Decimal) int64 {
	if d.Coefficient == nil {
		return truncate(d.NonFinite)
	}
	value := d.Rat()
	nearest, remainder := new(big.Int).DivMod(value.Num(), value.Denom(), new(big.Int))
	if c := remainder.Lsh(remainder, 1).Cmp(value.Denom()); c > 0 || (c == 0 && nearest.Bit(0) == 1) {
		nearest.Add(nearest, big.NewInt(1))
	}
	if !nearest.IsInt64() {
		return truncate(math.Inf(nearest.Sign()))
	}
	return nearest.Int64()
}
