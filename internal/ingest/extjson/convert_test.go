package extjson

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/internal/proptest"
)

func TestMain(m *testing.M) { proptest.Main(m) }

const textPattern = `"([a-z$ é😀{}\[\],:/]|\\["\\/bfnrt]|\\u00[1-7e][0-9a-f]|\\ud83d\\ude00){0,5}"`

var scalars = func() (all []*rapid.Generator[string]) {
	for _, pattern := range []string{
		textPattern, `true|false|null`, `-?(0|[1-9]\d{0,17}|214748364[6-9])`, `-?(0|[1-9]\d{0,20})(\.\d{1,20}|(\.\d)?[eE][+-]?\d{1,3})`,
		`\{"\$oid": ?"([0-9a-fA-F]{24}|[0-9g]{23,25})"\}`,
		`\{"\$date":"\d{4}-(0[1-9]|1[0-3])-[0-2][1-9]T[01]\d:[0-5]\d:[0-6]\d(\.\d{1,10})?(Z|[+-][01]\d:?[03]0)"\}`,
		`\{"\$date":(-?[1-9]\d{0,14}|\{"\$number(Long|Int)":"-?\d{1,14}"\})\}`,
		`\{"\$number(Int|Long|Double|Decimal)":("[+-]?(\d{1,20}|\d\.\d(E\+\d)?|Infinity|NaN)"|7)\}`,
		`\{"\$binary":\{"base64":"(AAEC){0,3}","subType":"0[024]"\}\}`, `\{"\$uuid":"4e016de1-bdaa-457a-8286-c1f4138166f[0-9g]"\}`,
		`\{"\$timestamp":\{"t":\d,"i":\d\}\}`, `\{"\$regularExpression":\{"pattern":"a*","options":"x?i?"\}\}`,
		`\{"\$(minKey|maxKey)":1\}|\{"\$undefined":true\}|\{"\$symbol":"s"\}|\{"\$code":"f"(,"\$scope":\{"n":\{"\$numberLong":"1"\}\})?\}`,
		`\{"\$dbPointer":\{"\$ref":"c","\$id":\{"\$oid":"[0-9a-f]{24}"\}\}\}`, `\{"\$(ref|regex|gt|type)":"c"(,"\$id":1)?\}`,
	} {
		all = append(all, rapid.StringMatching(pattern))
	}
	return all
}()

var (
	names  = rapid.StringMatching(textPattern)
	spaces = rapid.SampledFrom([]string{"", "", " ", "\r\n\t"})
)

func drawValue(t *rapid.T, depth int) string {
	if depth > 0 && (depth > 3 || rapid.IntRange(0, 3).Draw(t, "nests") > 0) {
		return rapid.OneOf(scalars...).Draw(t, "scalar")
	}
	isArray := depth > 0 && rapid.Bool().Draw(t, "array")
	items := make([]string, rapid.IntRange(0, 4).Draw(t, "length"))
	for i := range items {
		space := spaces.Draw(t, "space")
		if items[i] = space + drawValue(t, depth+1) + space; !isArray {
			items[i] = space + names.Draw(t, "name") + space + ":" + items[i]
		}
	}
	if isArray {
		return "[" + strings.Join(items, ",") + "]"
	}
	return "{" + strings.Join(items, ",") + "}"
}

func TestConversionAgreesWithTheDriver(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var c converter
		for range 10 {
			text := []byte(drawValue(t, 0))
			var want bson.Raw
			wantErr := bson.UnmarshalExtJSON(text, false, &want)
			got, err := c.parse(Piece{Text: text, Line: 1})
			require.Equal(t, wantErr == nil, err == nil, "%s: %v, and the driver: %v", text, err, wantErr)
			if err == nil {
				require.Equal(t, want, got, "%s", text)
			}
		}
	})
}

func TestOnlyJSONIsConverted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := []byte(drawValue(t, 0))
		for range 20 {
			at := rapid.IntRange(0, len(whole)-1).Draw(t, "at")
			stray := rapid.SliceOfN(rapid.SampledFrom([]byte("{}[]\",:\\-+.0e_x \n\x00")), 0, 1).Draw(t, "stray")
			text := slices.Concat(whole[:at], stray, whole[at+rapid.IntRange(0, 1).Draw(t, "dropped"):])
			if _, err := new(converter).convert(Piece{Text: text, Line: 1}); err == nil {
				require.True(t, json.Valid(text), "%s", text)
			} else if _, err := (Piece{Text: text, Line: 1}).Parse(); err != nil { // it may be the shell's syntax
				require.ErrorContains(t, err, "line ")
			}
		}
	})
}
