package match

import (
	"encoding/binary"
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A bitTest is $bitsAllSet or one of its kin. Bit 0 is the lowest of a number, or of binary data's first byte.
type bitTest struct {
	bitRule
	// The bits to look at are given in one of these two ways.
	positions []int
	mask      []byte
}

type bitRule struct{ all, set bool }

var bitOperators = map[string]bitRule{
	"$bitsAllSet":   {all: true, set: true},
	"$bitsAllClear": {all: true},
	"$bitsAnySet":   {set: true},
	"$bitsAnyClear": {},
}

func parseBits(path, name string, operand bson.RawValue) (node, error) {
	test := &bitTest{bitRule: bitOperators[name]}
	switch {
	case value.IsArray(operand):
		for _, v := range rawbson.Elements(operand.Value) {
			position, ok := number.WholeOf(v)
			if !ok || position < 0 || position > math.MaxInt32 {
				return node{}, value.Bad("a bit's position is a whole number from 0 up, not %s", rawbson.Format(v))
			}
			test.positions = append(test.positions, int(position))
		}
	case operand.Type == bson.TypeBinary:
		test.mask, _, _ = bitsOf(operand)
	case operand.IsNumber():
		mask, negative, ok := bitsOf(operand)
		if !ok || negative {
			return node{}, mongoerr.New(mongoerr.FailedToParse,
				"the mask of %s is a whole number from 0 up, not %s", name, rawbson.Format(operand))
		}
		test.mask = mask
	default:
		return node{}, value.Bad("%s takes a number, binary data or an array of positions, not %s", name, operand.Type)
	}
	return leaf(opBits, path, &arguments{bits: test}), nil
}

// bitsOf returns the bytes of binary data or a whole number, lowest first. Beyond them, a negative number has ones.
func bitsOf(v bson.RawValue) (data []byte, negative, ok bool) {
	if v.Type == bson.TypeBinary {
		const header = 5 // the length and the subtype
		return v.Value[header:], false, true
	}
	n, ok := number.WholeOf(v)
	return binary.LittleEndian.AppendUint64(nil, uint64(n)), n < 0, ok
}

func isSet(data []byte, position int) bool { return data[position/8]>>(position%8)&1 == 1 }

func (b *bitTest) accepts(v bson.RawValue) bool {
	data, negative, ok := bitsOf(v)
	if !ok {
		return false
	}
	// One bit that is as wanted settles "any", and one that is not settles "all".
	settles := func(position int) bool {
		bit := negative
		if position < 8*len(data) {
			bit = isSet(data, position)
		}
		return (bit == b.set) != b.all
	}
	settled := slices.ContainsFunc(b.positions, settles)
	for position := 0; position < 8*len(b.mask) && !settled; position++ {
		settled = isSet(b.mask, position) && settles(position)
	}
	return settled != b.all
}
