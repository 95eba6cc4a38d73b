// Package order holds BSON's order of values, and an encoding of values as bytes that sort the same way.
//
// Values sort by type first: MinKey, undefined, null, numbers, strings, documents, arrays, binary,
// ObjectId, booleans, dates, timestamps, regular expressions, DBPointer, code, code with scope, MaxKey.
// Numbers of all four types compare by exact value, with NaN lowest. A missing value is null.
package order

import (
	"bytes"
	"cmp"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/rawbson"
)

// Compare returns -1, 0 or 1 as a sorts before, with or after b.
func Compare(a, b bson.RawValue) int {
	if a.Type == b.Type {
		switch a.Type {
		case bson.TypeString:
			return bytes.Compare(a.Value[4:], b.Value[4:]) // no byte sorts below the final zero, so it can stay
		case bson.TypeInt64, bson.TypeInt32, bson.TypeDateTime:
			return cmp.Compare(integer(a.Value), integer(b.Value))
		case bson.TypeDouble:
			return cmp.Compare(double(a.Value), double(b.Value))
		case bson.TypeObjectID, bson.TypeBoolean:
			return bytes.Compare(a.Value, b.Value)
		case bson.TypeEmbeddedDocument, bson.TypeArray:
			return compareElements(a, b)
		}
	} else if c := compareRanks(a.Type, b.Type); c != 0 {
		return c
	}
	if x, ok := asDouble(a.Type, a.Value); ok {
		if y, ok := asDouble(b.Type, b.Value); ok {
			return cmp.Compare(x, y)
		}
	}
	return compareEncoded(a, b)
}

func compareRanks(a, b bson.Type) int { return cmp.Compare(rawbson.Rank(a), rawbson.Rank(b)) }

func compareEncoded(a, b bson.RawValue) int {
	var x, y [48]byte
	return bytes.Compare(Append(x[:0], a), Append(y[:0], b))
}

// compareElements stops at the first difference, where encoding would read both values to their ends.
func compareElements(a, b bson.RawValue) int {
	restA, restB := rawbson.Body(a.Value), rawbson.Body(b.Value)
	for len(restA) > 0 && len(restB) > 0 {
		nameA, valueA, afterA := rawbson.Next(restA)
		nameB, valueB, afterB := rawbson.Next(restB)
		c := compareRanks(valueA.Type, valueB.Type)
		if c == 0 && a.Type != bson.TypeArray {
			c = bytes.Compare(nameA, nameB)
		}
		if c == 0 {
			c = Compare(valueA, valueB)
		}
		if c != 0 {
			return c
		}
		restA, restB = afterA, afterB
	}
	return cmp.Compare(len(restA), len(restB))
}
