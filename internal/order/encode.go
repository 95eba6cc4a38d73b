package order

import (
	"encoding/binary"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/rawbson"
)

// end closes a string, document or array. It is below every tag, so the shorter value sorts first.
const end = 0

// tag returns the byte that begins a value of the type: its rank, moved to leave room for the
// range of tags that numbers use.
func tag(t bson.Type) byte {
	rank := rawbson.Rank(t)
	if rank > rawbson.Rank(bson.TypeDouble) {
		rank += tagAboveInt64 - tagNaN
	}
	return byte(rank + 2)
}

// Append appends bytes that sort as v does. Equal values give equal bytes, and no value's bytes
// begin with another's, so the fields of a key can be joined. The first byte is never 0x00 or 0xFF.
func Append(dst []byte, v bson.RawValue) []byte {
	switch v.Type {
	case bson.TypeInt32, bson.TypeInt64:
		return AppendInt64(dst, integer(v.Value))
	case bson.TypeDouble:
		return appendDouble(dst, double(v.Value))
	case bson.TypeDecimal128:
		return appendDecimal(dst, rawbson.DecimalOf(v))
	}
	dst = append(dst, tag(v.Type))
	switch v.Type {
	case bson.TypeString, bson.TypeSymbol, bson.TypeJavaScript:
		return appendText(dst, v.Value[4:len(v.Value)-1])
	case bson.TypeDateTime:
		return binary.BigEndian.AppendUint64(dst, uint64(integer(v.Value))^signBit)
	case bson.TypeTimestamp:
		return binary.BigEndian.AppendUint64(dst, uint64(integer(v.Value)))
	case bson.TypeBinary, bson.TypeDBPointer: // the shorter first
		return append(appendLength(dst, binary.LittleEndian.Uint32(v.Value)), v.Value[4:]...)
	case bson.TypeCodeWithScope:
		code, scope := rawbson.CodeAndScope(v)
		dst, v.Value = appendText(dst, code), scope
	case bson.TypeEmbeddedDocument, bson.TypeArray:
	default: // the remaining types sort by their own bytes
		return append(dst, v.Value...)
	}
	// Append calls itself directly: recursion through a second function would force dst onto the heap.
	for rest := rawbson.Body(v.Value); len(rest) > 0; {
		name, value, after := rawbson.Next(rest)
		if v.Type != bson.TypeArray { // fields sort by type, then by name, and only then by value
			dst = append(append(append(dst, tag(value.Type)), name...), end)
		}
		dst, rest = Append(dst, value), after
	}
	return append(dst, end)
}

// appendText writes 0 as 1 1 and 1 as 1 2, which frees 0 to end the text.
func appendText(dst, text []byte) []byte {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	plain := 0
	for ; plain+8 <= len(text); plain += 8 {
		if word := binary.LittleEndian.Uint64(text[plain:]); (word-2*ones)&^word&highs != 0 {
			break // one of these eight bytes is below 2
		}
	}
	copied := 0
	for i := plain; i < len(text); i++ {
		if text[i] < 2 {
			dst = append(append(dst, text[copied:i]...), 1, text[i]+1)
			copied = i + 1
		}
	}
	return append(append(dst, text[copied:]...), end)
}

func appendLength(dst []byte, n uint32) []byte {
	if n < 0xFF {
		return append(dst, byte(n))
	}
	return binary.BigEndian.AppendUint32(append(dst, 0xFF), n)
}
