// Package bounds holds intervals of BSON's order, which say where in an index or along a shard key
// the matches of a filter can lie.
package bounds

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// An Interval is a stretch of BSON's order. An open end is left out of it.
type Interval struct {
	Low, High         bson.RawValue
	LowOpen, HighOpen bool
}

// Everything is the interval of all values.
var Everything = Interval{Low: value.MinKey, High: value.MaxKey}

// Point is the interval of one value.
func Point(v bson.RawValue) Interval { return Interval{Low: v, High: v} }

// UpTo is the interval from low up to, but without, high.
func UpTo(low, high bson.RawValue) Interval { return Interval{Low: low, High: high, HighOpen: true} }

// brackets holds, for each type, the interval of the values that compare with it.
// Types that compare with one another share a pointer.
var brackets = func() (table [256]*Interval) {
	zeros := func(t bson.Type, size int) bson.RawValue { return bson.RawValue{Type: t, Value: make([]byte, size)} }
	ones := func(t bson.Type, size int) bson.RawValue {
		return bson.RawValue{Type: t, Value: bytes.Repeat([]byte{0xFF}, size)}
	}
	date := func(ms int64) bson.RawValue {
		return bson.RawValue{Type: bson.TypeDateTime, Value: value.Int64(ms).Value}
	}
	var (
		binary   = zeros(bson.TypeBinary, 5)
		objectID = zeros(bson.TypeObjectID, 12)
		pointer  = bson.RawValue{Type: bson.TypeDBPointer, Value: bsoncore.AppendDBPointer(nil, "", [12]byte{})}
		code     = bson.RawValue{Type: bson.TypeJavaScript, Value: value.String("").Value}
		noCode   = bsoncore.AppendCodeWithScope(nil, "", value.EmptyDocument.Value)
		scoped   = bson.RawValue{Type: bson.TypeCodeWithScope, Value: noCode}
	)
	for _, bracket := range []Interval{
		Point(value.MinKey), Point(value.Undefined), Point(value.Null),
		{Low: value.Double(math.NaN()), High: value.Double(math.Inf(1))},
		UpTo(value.String(""), value.EmptyDocument), UpTo(value.EmptyDocument, value.EmptyArray),
		UpTo(value.EmptyArray, binary), UpTo(binary, objectID),
		{Low: objectID, High: ones(bson.TypeObjectID, 12)},
		{Low: zeros(bson.TypeBoolean, 1), High: bson.RawValue{Type: bson.TypeBoolean, Value: []byte{1}}},
		{Low: date(math.MinInt64), High: date(math.MaxInt64)},
		{Low: zeros(bson.TypeTimestamp, 8), High: ones(bson.TypeTimestamp, 8)},
		UpTo(value.Regex("", ""), pointer), UpTo(pointer, code), UpTo(code, scoped), UpTo(scoped, value.MaxKey),
		Point(value.MaxKey),
	} {
		table[bracket.Low.Type] = &bracket
	}
	for _, t := range []bson.Type{bson.TypeInt32, bson.TypeInt64, bson.TypeDecimal128} {
		table[t] = table[bson.TypeDouble]
	}
	table[bson.TypeSymbol] = table[bson.TypeString]
	table[value.Missing.Type] = table[bson.TypeNull]
	return table
}()

// String prints the interval as explain does: (12, 25] or [25, inf.0].
func (i Interval) String() string {
	opening, closing := "[", "]"
	if i.LowOpen {
		opening = "("
	}
	if i.HighOpen {
		closing = ")"
	}
	return opening + formatBound(i.Low) + ", " + formatBound(i.High) + closing
}

// Backward returns the interval as explain prints one that is read from its high end.
func (i Interval) Backward() string {
	return Interval{Low: i.High, High: i.Low, LowOpen: i.HighOpen, HighOpen: i.LowOpen}.String()
}

func formatBound(v bson.RawValue) string {
	switch v.Type {
	case bson.TypeDouble:
		text := strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(v.Double(), 'g', 16, 64), "+"))
		if !strings.ContainsAny(text, ".") {
			text += ".0"
		}
		return text
	case bson.TypeInt32, bson.TypeInt64:
		return strconv.FormatInt(v.AsInt64(), 10)
	case bson.TypeString:
		if key, isKey := strings.CutPrefix(v.StringValue(), collation.KeyMark); isKey {
			return fmt.Sprintf("CollationKey(0x%x)", key)
		}
		return `"` + v.StringValue() + `"`
	case bson.TypeEmbeddedDocument, bson.TypeArray:
		return formatContainer(v)
	case bson.TypeDecimal128:
		return v.Decimal128().String()
	case bson.TypeDateTime:
		return fmt.Sprintf("new Date(%d)", v.DateTime())
	case bson.TypeObjectID:
		return fmt.Sprintf("ObjectId('%s')", v.ObjectID().Hex())
	case bson.TypeBinary:
		subtype, data := v.Value[4], v.Value[5:] // Binary panics if the old subtype 2 has a wrong inner length
		return fmt.Sprintf("BinData(%d, %X)", subtype, data)
	}
	return rawbson.Format(v)
}

func formatContainer(v bson.RawValue) string {
	var parts []string
	for name, part := range rawbson.Elements(v.Value) {
		if value.IsArray(v) {
			parts = append(parts, formatBound(part))
		} else {
			parts = append(parts, value.View(name)+": "+formatBound(part))
		}
	}
	inside := strings.Join(parts, ", ")
	if inside != "" {
		inside = " " + inside + " "
	}
	if value.IsArray(v) {
		return "[" + inside + "]"
	}
	return "{" + inside + "}"
}

// IsEmpty reports whether no value lies in the interval.
func (i Interval) IsEmpty() bool {
	c := order.Compare(i.Low, i.High)
	return c > 0 || c == 0 && (i.LowOpen || i.HighOpen)
}

// Contains reports whether v lies in the interval.
func (i Interval) Contains(v bson.RawValue) bool {
	return compareLows(i, Point(v)) <= 0 && compareHighs(i, Point(v)) >= 0
}

func compareLows(a, b Interval) int {
	return cmp.Or(order.Compare(a.Low, b.Low), compareOpenness(a.LowOpen, b.LowOpen))
}

func compareHighs(a, b Interval) int {
	return cmp.Or(order.Compare(a.High, b.High), compareOpenness(b.HighOpen, a.HighOpen))
}

func compareOpenness(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// Unite sorts intervals and joins those that touch, in place.
func Unite(intervals []Interval) []Interval {
	slices.SortFunc(intervals, compareLows)
	united := intervals[:0]
	for _, next := range intervals {
		if len(united) == 0 || !Gap(united[len(united)-1], next).IsEmpty() {
			united = append(united, next)
		} else if last := &united[len(united)-1]; compareHighs(next, *last) > 0 {
			last.High, last.HighOpen = next.High, next.HighOpen
		}
	}
	return united
}

// Gap returns what lies between two intervals.
func Gap(before, after Interval) Interval {
	return Interval{Low: before.High, LowOpen: !before.HighOpen, High: after.Low, HighOpen: !after.LowOpen}
}

// Complement returns the gaps around sorted, disjoint intervals.
func Complement(intervals []Interval) []Interval {
	gaps := make([]Interval, 0, len(intervals)+1)
	before := Interval{High: value.MinKey, HighOpen: true}
	for _, next := range intervals {
		gaps = append(gaps, Gap(before, next))
		before = next
	}
	gaps = append(gaps, Gap(before, Interval{Low: value.MaxKey, LowOpen: true}))
	return slices.DeleteFunc(gaps, Interval.IsEmpty)
}

// Intersect returns what all the sorted, disjoint lists share. Halving keeps many lists at n log n.
func Intersect(lists [][]Interval) []Interval {
	if len(lists) == 1 {
		return lists[0]
	}
	a, b := Intersect(lists[:len(lists)/2]), Intersect(lists[len(lists)/2:])
	var shared []Interval
	for len(a) > 0 && len(b) > 0 {
		if compareHighs(a[0], b[0]) > 0 {
			a, b = b, a
		}
		overlap := a[0]
		if compareLows(b[0], overlap) > 0 {
			overlap.Low, overlap.LowOpen = b[0].Low, b[0].LowOpen
		}
		if !overlap.IsEmpty() {
			shared = append(shared, overlap)
		}
		a = a[1:]
	}
	return shared
}

// A Field is one field of an index or a shard key.
// Multikey says that some document has an array on the path.
type Field struct {
	Path             string
	Hashed, Multikey bool
	Collator         *collation.Collator // of the index; a shard key has none
}

// Bracket returns the interval of the values that compare with a type. Types that compare share a pointer.
func Bracket(t bson.Type) *Interval { return brackets[t] }
