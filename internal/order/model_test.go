package order_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"
)

// This file states BSON's order a second time, on Go values and with none of the package's code.

var typesInOrder = []string{
	"bson.MinKey", "bson.Undefined", "<nil>", "int32 int64 float64 bson.Decimal128", "string bson.Symbol", "bson.D",
	"bson.A", "bson.Binary", "bson.ObjectID", "bool", "bson.DateTime", "bson.Timestamp", "bson.Regex",
	"bson.DBPointer", "bson.JavaScript", "bson.CodeWithScope", "bson.MaxKey",
}

func modelRank(v any) int {
	name := fmt.Sprintf("%T", v)
	return slices.IndexFunc(typesInOrder, func(names string) bool { return slices.Contains(strings.Fields(names), name) })
}

func modelCompare(a, b any) int {
	if c := cmp.Compare(modelRank(a), modelRank(b)); c != 0 {
		return c
	}
	switch a := a.(type) {
	case int32, int64, float64, bson.Decimal128:
		classA, x := modelNumber(a)
		classB, y := modelNumber(b)
		return cmp.Or(cmp.Compare(classA, classB), x.Cmp(y))
	case string, bson.Symbol, bson.JavaScript, bool:
		return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b))
	case bson.D:
		return slices.CompareFunc(a, b.(bson.D), func(x, y bson.E) int {
			return cmp.Or(cmp.Compare(modelRank(x.Value), modelRank(y.Value)), cmp.Compare(x.Key, y.Key), modelCompare(x.Value, y.Value))
		})
	case bson.A:
		return slices.CompareFunc(a, b.(bson.A), modelCompare)
	case bson.Binary:
		b := b.(bson.Binary)
		return cmp.Or(cmp.Compare(len(a.Data), len(b.Data)), cmp.Compare(a.Subtype, b.Subtype), bytes.Compare(a.Data, b.Data))
	case bson.ObjectID:
		return cmp.Compare(a.Hex(), b.(bson.ObjectID).Hex())
	case bson.DateTime:
		return cmp.Compare(a, b.(bson.DateTime))
	case bson.Timestamp:
		return a.Compare(b.(bson.Timestamp))
	case bson.Regex:
		b := b.(bson.Regex)
		return cmp.Or(cmp.Compare(a.Pattern, b.Pattern), cmp.Compare(a.Options, b.Options))
	case bson.DBPointer:
		b := b.(bson.DBPointer)
		return cmp.Or(cmp.Compare(len(a.DB), len(b.DB)), cmp.Compare(a.DB, b.DB), modelCompare(a.Pointer, b.Pointer))
	case bson.CodeWithScope:
		b := b.(bson.CodeWithScope)
		return cmp.Or(cmp.Compare(a.Code, b.Code), modelCompare(a.Scope, b.Scope))
	}
	return 0
}

// modelNumber returns a number's class (NaN, -Inf, finite, +Inf) and, if finite, its exact value.
func modelNumber(v any) (int, *big.Rat) {
	text := fmt.Sprint(v)
	if class, ok := map[string]int{"NaN": -2, "-Inf": -1, "-Infinity": -1, "+Inf": 1, "Infinity": 1}[text]; ok {
		return class, new(big.Rat)
	}
	if f, ok := v.(float64); ok {
		return 0, new(big.Rat).SetFloat64(f)
	}
	exact, _ := new(big.Rat).SetString(text)
	return 0, exact
}

func decimal(text string) bson.Decimal128 {
	d, err := bson.ParseDecimal128(text)
	if err != nil {
		panic(err)
	}
	return d
}

var (
	double = rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{
		0, math.Copysign(0, -1), 0.1, -0.5, 255, 256, -256, -257, 1 << 53, 1 << 63, -1 << 63,
		math.MaxFloat64, -math.MaxFloat64, 5e-324, -5e-324, math.Inf(1), math.Inf(-1), math.NaN(),
	}))
	number = rapid.OneOf(rapid.Int32().AsAny(), rapid.Int64().AsAny(), double.AsAny(), rapid.Custom(func(t *rapid.T) any {
		exponent := rapid.OneOf(rapid.IntRange(-40, 20), rapid.IntRange(-6100, 6100)).Draw(t, "exponent")
		return decimal(fmt.Sprintf("%sE%d", rapid.StringMatching(`-?[0-9]{1,34}`).Draw(t, "digits"), exponent))
	}))

	// neighbours are numbers of every type that equal one double, or nearly do.
	neighbours = rapid.Map(double, func(f float64) []any {
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return []any{f, decimal(strings.TrimPrefix(fmt.Sprint(f), "+"))}
		}
		near := []any{f, math.Nextafter(f, math.Inf(1)), math.Nextafter(f, math.Inf(-1)), int64(f) - 1, int64(f), int64(f) + 1}
		for _, digits := range []int{-1, 17, 20, 32, 33} {
			near = append(near, decimal(strconv.FormatFloat(f, 'E', digits, 64)))
		}
		return near
	})

	text = rapid.StringOfN(rapid.SampledFrom([]rune("aaaaaaa\x00\x01\x02é")), 0, 20, -1)
	name = rapid.SampledFrom([]string{"", "a", "a\x01", "ab", "b"})
)

func anyValue(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{
		number, text.AsAny(), rapid.Int64Range(0, 2).AsAny(),
		rapid.SampledFrom([]any{nil, true, false, bson.MinKey{}, bson.MaxKey{}, bson.Undefined{}}),
		rapid.Custom(func(t *rapid.T) any {
			s, n, word := text.Draw(t, "text"), rapid.Int64().Draw(t, "n"), name.Draw(t, "word")
			id := bson.ObjectID{byte(n), 11: byte(n >> 8)}
			return rapid.SampledFrom([]any{
				bson.Symbol(s), bson.JavaScript(s), bson.DateTime(n), id,
				bson.Timestamp{T: uint32(n), I: uint32(n >> 32)},
				bson.Regex{Pattern: word, Options: "i"[:n&1]},
				bson.DBPointer{DB: word, Pointer: id},
				bson.Binary{Subtype: byte(n) & 0x84, Data: bytes.Repeat([]byte(word), len(s)*16)},
			}).Draw(t, "value")
		}),
	}
	if depth > 0 {
		inner := anyValue(depth - 1)
		document := rapid.Map(rapid.SliceOfN(rapid.Custom(func(t *rapid.T) bson.E {
			return bson.E{Key: name.Draw(t, "name"), Value: inner.Draw(t, "value")}
		}), 0, 3), func(fields []bson.E) bson.D { return append(bson.D{}, fields...) })
		kinds = append(kinds, document.AsAny(),
			rapid.Map(rapid.SliceOfN(inner, 0, 3), func(values []any) any { return append(bson.A{}, values...) }),
			rapid.Custom(func(t *rapid.T) any {
				return bson.CodeWithScope{Code: bson.JavaScript(name.Draw(t, "code")), Scope: document.Draw(t, "scope")}
			}))
	}
	return rapid.OneOf(kinds...)
}
