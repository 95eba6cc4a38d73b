package sizes

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/rawbson"
)

// A ruler marks off the values between two others in equal steps. For 0 < step < steps, value(step) rises and lies
// strictly between the two, and step undoes it. The zero ruler says that no such values are known.
type ruler struct {
	steps uint64
	value func(step uint64) bson.RawValue
	step  func(bson.RawValue) uint64 // anything, for a value that is not a mark
}

func isMeasurable(t bson.Type) bool {
	switch t {
	case bson.TypeInt32, bson.TypeInt64, bson.TypeDouble, bson.TypeDateTime, bson.TypeObjectID, bson.TypeString, bson.TypeBinary:
		return true
	}
	return false
}

// rulerBetween returns the ruler from one value up to another. In a key's last field, a narrow range of integers
// has only so many values, and its documents share them. In an earlier field the later ones would tell them apart,
// for which fractions stand in.
func rulerBetween(from, to bson.RawValue, documents uint64, isLast bool) ruler {
	low, isWhole := integerOf(from)
	high, endsWhole := integerOf(to)
	switch {
	case !isMeasurable(from.Type) || !isMeasurable(to.Type):
		return ruler{}
	case isWhole && endsWhole && (isLast || !from.IsNumber() || uint64(high-low) >= documents):
		return integerRuler(max(from.Type, to.Type), low, high) // an int64 if either is one
	case from.IsNumber():
		return fractionRuler(magnitude(from), magnitude(to))
	case from.Type == bson.TypeString:
		return textRuler(rawbson.Text(from), rawbson.Text(to))
	case len(from.Value) == len(to.Value) && (from.Type == bson.TypeObjectID || from.Value[4] == to.Value[4]):
		return bytesRuler(from, to)
	}
	return ruler{} // binary data of two lengths or subtypes
}

func hashRuler(from, to bson.RawValue) ruler {
	low, high := int64(math.MinInt64), int64(math.MaxInt64)
	if from.Type != bson.TypeMinKey {
		low, _ = integerOf(from)
	}
	if to.Type != bson.TypeMaxKey {
		high, _ = integerOf(to)
	}
	if low >= high {
		return ruler{}
	}
	return integerRuler(bson.TypeInt64, low, high)
}

func integerOf(v bson.RawValue) (int64, bool) {
	switch v.Type {
	case bson.TypeInt32, bson.TypeInt64:
		return v.AsInt64(), true
	case bson.TypeDateTime:
		return v.DateTime(), true
	}
	return 0, false
}

func integerValue(t bson.Type, n int64) bson.RawValue {
	if t == bson.TypeInt32 {
		return bson.RawValue{Type: t, Value: bsoncore.AppendInt32(nil, int32(n))}
	}
	return bson.RawValue{Type: t, Value: bsoncore.AppendInt64(nil, n)}
}

func doubleValue(x float64) bson.RawValue {
	return bson.RawValue{Type: bson.TypeDouble, Value: bsoncore.AppendDouble(nil, x)}
}

func stringValue(text []byte) bson.RawValue {
	return bson.RawValue{Type: bson.TypeString, Value: bsoncore.AppendString(nil, string(text))}
}

func integerRuler(t bson.Type, low, high int64) ruler {
	return ruler{
		steps: uint64(high - low),
		value: func(step uint64) bson.RawValue { return integerValue(t, low+int64(step)) },
		step: func(v bson.RawValue) uint64 {
			n, _ := integerOf(v)
			return uint64(n - low)
		},
	}
}

func fractionRuler(low, high float64) ruler {
	// Steps of many times the rounding error keep the marks apart.
	finest := max(math.Abs(low), math.Abs(high), 1e-290) * 0x1p-48
	steps := math.Floor(min((high-low)/finest, 0x1p40))
	width := (high - low) / steps
	if !(steps > 1) || math.IsInf(width, 0) {
		return ruler{}
	}
	return ruler{
		steps: uint64(steps),
		value: func(step uint64) bson.RawValue { return doubleValue(low + float64(float64(step)*width)) },
		step:  func(v bson.RawValue) uint64 { return uint64(math.Round((magnitude(v) - low) / width)) },
	}
}

// A numeral reads the eight bytes after a prefix as a number, whose digits are the bytes from lowest to highest.
type numeral struct {
	prefix          []byte
	lowest, highest byte
	digits          int
}

func (n numeral) base() uint64 { return uint64(n.highest-n.lowest) + 1 }

// read takes the end of the text, or a byte that is no digit, for a run of the nearest digit.
func (n numeral) read(text []byte) (number uint64) {
	text, _ = bytes.CutPrefix(text, n.prefix)
	var padding uint64
	for range n.digits {
		digit := padding
		switch {
		case len(text) == 0:
		case text[0] < n.lowest:
			text = nil
		case text[0] > n.highest:
			digit, padding, text = n.base()-1, n.base()-1, nil
		default:
			digit, text = uint64(text[0]-n.lowest), text[1:]
		}
		number = number*n.base() + digit
	}
	return number
}

func (n numeral) write(number uint64) []byte {
	text := append(slices.Clone(n.prefix), make([]byte, n.digits)...)
	for i := len(text) - 1; i >= len(n.prefix); i-- {
		text[i] = n.lowest + byte(number%n.base())
		number /= n.base()
	}
	return text
}

func sharedBytes(a, b []byte) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// textRuler invents strings of printable ASCII after what the two have in common.
func textRuler(from, to []byte) ruler {
	shared := sharedBytes(from, to)
	for shared > 0 && shared < len(to) && !utf8.RuneStart(to[shared]) {
		shared--
	}
	n := numeral{prefix: from[:shared], lowest: ' ', highest: '~', digits: 8}
	low, high := n.read(from), n.read(to)
	if high <= low+1 {
		return ruler{}
	}
	return ruler{
		steps: high - low,
		value: func(step uint64) bson.RawValue { return stringValue(n.write(low + step)) },
		step: func(v bson.RawValue) uint64 {
			text, _ := v.StringValueOK()
			return n.read([]byte(text)) - low
		},
	}
}

// bytesRuler is for ObjectIds, and for binary data of one length, such as UUIDs.
func bytesRuler(from, to bson.RawValue) ruler {
	shared := sharedBytes(from.Value, to.Value)
	n := numeral{prefix: from.Value[:shared], highest: 0xff, digits: min(8, len(from.Value)-shared)}
	low := n.read(from.Value)
	return ruler{
		steps: n.read(to.Value) - low,
		value: func(step uint64) bson.RawValue {
			value := make([]byte, len(from.Value))
			copy(value, n.write(low+step))
			return bson.RawValue{Type: from.Type, Value: value}
		},
		step: func(v bson.RawValue) uint64 { return n.read(v.Value) - low },
	}
}

// magnitude returns a number, a date's milliseconds or an ObjectId's seconds. It is NaN for anything else.
func magnitude(v bson.RawValue) float64 {
	if n, isWhole := integerOf(v); isWhole {
		return float64(n)
	}
	switch v.Type {
	case bson.TypeDouble:
		return v.Double()
	case bson.TypeObjectID:
		return float64(binary.BigEndian.Uint32(v.Value))
	}
	return math.NaN()
}

// beyond returns a value of the same type whose magnitude differs by about so much. Strings and binary data,
// which have no magnitude, go to the end of their type. Any other value is returned as it is.
func beyond(v bson.RawValue, distance float64) bson.RawValue {
	moved := func(lowest, highest float64) float64 {
		return min(max(magnitude(v)+math.Copysign(max(math.Abs(distance), 2), distance), lowest), highest)
	}
	end := bson.RawValue{Type: v.Type, Value: slices.Clone(v.Value)}
	switch v.Type {
	case bson.TypeInt32:
		return integerValue(v.Type, int64(moved(math.MinInt32, math.MaxInt32)))
	case bson.TypeInt64, bson.TypeDateTime:
		if math.Abs(magnitude(v)) < 0x1p52 {
			return integerValue(v.Type, int64(moved(-0x1p62, 0x1p62)))
		}
		if distance < 0 {
			return integerValue(v.Type, math.MinInt64)
		}
		return integerValue(v.Type, math.MaxInt64)
	case bson.TypeDouble:
		return doubleValue(magnitude(v) + distance)
	case bson.TypeObjectID:
		binary.BigEndian.PutUint32(end.Value, uint32(moved(0, math.MaxUint32)))
	case bson.TypeString:
		if distance < 0 {
			return stringValue(nil)
		}
		return stringValue([]byte(max("~", v.StringValue()+"~")))
	case bson.TypeBinary:
		for i := 5; i < len(end.Value); i++ { // after the length and the subtype
			if end.Value[i] = 0xff; distance < 0 {
				end.Value[i] = 0
			}
		}
	}
	return end
}
