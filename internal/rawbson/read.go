// Package rawbson checks, reads, builds and prints BSON as bytes.
//
// A document is checked once, where it enters the library, by [Validate] or [From]. Everything
// after that trusts its lengths, which is what lets [Lookup] and [Elements] be fast.
package rawbson

import (
	"encoding/binary"
	"iter"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// Lookup returns the first field of doc with that name, or the zero value. Dots are not special.
func Lookup(doc bson.Raw, name string) bson.RawValue {
	t, value := Find(doc, name)
	return bson.RawValue{Type: t, Value: value}
}

// Follow is [Lookup] along a path through embedded documents.
func Follow(doc bson.Raw, steps []string) bson.RawValue {
	for _, step := range steps[:len(steps)-1] {
		doc, _ = Lookup(doc, step).DocumentOK()
	}
	return Lookup(doc, steps[len(steps)-1])
}

// Find is [Lookup] for hot loops. It returns the value's parts, since a bson.RawValue is slow to copy whole.
func Find(doc bson.Raw, name string) (bson.Type, []byte) {
	for at := 4; at < len(doc)-1; {
		t, start := bson.Type(doc[at]), nameEnd(doc, at+1)+1
		end := start + int(fixedSize[t]) - 1
		if end < start {
			end = start + variableSize(t, doc[start:])
		}
		if start-at-2 == len(name) && spells(doc[at+1:], name) {
			return t, doc[start:end:end]
		}
		at = end
	}
	return 0, nil
}

// spells reports whether b begins with name. With no call in its loop, Find keeps everything in registers.
func spells(b []byte, name string) bool {
	for i, c := range b[:len(name)] {
		if c != name[i] {
			return false
		}
	}
	return true
}

// Elements yields the names and values of a document or array, in order. Both point into doc.
func Elements(doc bson.Raw) iter.Seq2[[]byte, bson.RawValue] {
	return func(yield func([]byte, bson.RawValue) bool) {
		for rest := Body(doc); len(rest) > 0; {
			name, value, after := Next(rest)
			if !yield(name, value) {
				return
			}
			rest = after
		}
	}
}

// Names returns the names of a valid document's fields, in order.
func Names(doc bson.Raw) (names []string) {
	for name := range Elements(doc) {
		names = append(names, string(name))
	}
	return names
}

// IsReferenceField reports whether a name is one of a DBRef's, which begin with $ and are no operators.
func IsReferenceField(name string) bool { return name == "$ref" || name == "$id" || name == "$db" }

// Body returns a document's elements without its length and its final zero.
func Body(doc bson.Raw) []byte {
	if len(doc) < emptySize {
		return nil
	}
	return doc[4 : len(doc)-1]
}

// Next cuts the first element off a [Body] that is not empty.
func Next(body []byte) (name []byte, value bson.RawValue, rest []byte) {
	t, start := bson.Type(body[0]), nameEnd(body, 1)+1
	end := start + int(fixedSize[t]) - 1
	if end < start {
		end = start + variableSize(t, body[start:])
	}
	return body[1 : start-1 : start-1], bson.RawValue{Type: t, Value: body[start:end:end]}, body[end:]
}

// Text returns the bytes of a string, symbol or code value, without copying them.
func Text(v bson.RawValue) []byte { return v.Value[4 : len(v.Value)-1] }

// Binary returns the parts of binary data. The old subtype 2 repeats its length inside the data, which
// MongoDB does not check, so the driver's own method may panic on a valid document.
func Binary(v bson.RawValue) (subtype byte, data []byte) {
	subtype, data = v.Value[4], v.Value[5:]
	if subtype == bson.TypeBinaryBinaryOld && len(data) >= 4 && length(data) == len(data)-4 {
		data = data[4:]
	}
	return subtype, data
}

// CodeAndScope returns the two parts of code with scope.
func CodeAndScope(v bson.RawValue) (code []byte, scope bson.Raw) {
	end := 8 + length(v.Value[4:])
	return v.Value[8 : end-1], v.Value[end:]
}

// fixedSize holds one more than the size of each type whose size is fixed, so that 0 can mean "varies".
var fixedSize = [256]uint8{
	bson.TypeMinKey: 1, bson.TypeMaxKey: 1, bson.TypeNull: 1, bson.TypeUndefined: 1,
	bson.TypeBoolean: 1 + 1, bson.TypeInt32: 1 + 4,
	bson.TypeInt64: 1 + 8, bson.TypeDouble: 1 + 8, bson.TypeDateTime: 1 + 8, bson.TypeTimestamp: 1 + 8,
	bson.TypeObjectID: 1 + 12, bson.TypeDecimal128: 1 + 16,
}

// uncounted is how many bytes of a value its leading length leaves out.
var uncounted = [256]uint8{
	bson.TypeString: 4, bson.TypeSymbol: 4, bson.TypeJavaScript: 4, bson.TypeBinary: 5, bson.TypeDBPointer: 4 + 12,
}

func variableSize(t bson.Type, value []byte) int {
	if t != bson.TypeRegex {
		return length(value) + int(uncounted[t])
	}
	size := 0
	for zeros := 0; zeros < 2; size++ { // one ends the pattern, and one the options
		if value[size] == 0 {
			zeros++
		}
	}
	return size
}

func length(b []byte) int { return int(binary.LittleEndian.Uint32(b)) }

// nameEnd returns the index of the first zero from at on. Names are too short for bytes.IndexByte to pay.
func nameEnd(b []byte, at int) int {
	for b[at] != 0 {
		at++
	}
	return at
}
