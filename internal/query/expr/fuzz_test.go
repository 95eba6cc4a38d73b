package expr_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/expr/calendar"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// FuzzExpression reads a text as an expression in the shell's syntax, and as a date. The number is a date too.
func FuzzExpression(f *testing.F) {
	written, err := os.ReadFile("testdata/written.txt")
	require.NoError(f, err)
	for lines := range slices.Chunk(strings.Split(string(written), "\n"), 5) {
		f.Add(lines[0], int64(0))
	}
	for _, text := range []string{
		`2024-02-29T13:05:09.123+05:30`, `Thu, 29 Feb 2024 1:05 pm EST`, `20240229T130509Z`,
		`{$dateFromString: {dateString: "29 Feb 2024 -0330", format: "%d %b %Y %z", onError: "$s"}}`,
		`{$dateTrunc: {date: "$d", unit: "week", binSize: "$n", timezone: "America/New_York", startOfWeek: "mon"}}`,
		`{$dateDiff: {startDate: "$d", endDate: {$dateAdd: {startDate: "$d", unit: "month", amount: "$n"}}, unit: "hour"}}`,
		`{$dateToString: {date: {$dateFromParts: {isoWeekYear: 2020, isoWeek: "$n"}}, format: "%G-%V %j %Z"}}`,
		`{$reduce: {input: "$l", initialValue: "$m", in: {$round: [{$multiply: ["$$value", "$$this", "$x"]}, 2]}}}`,
		`{$let: {vars: {v: {$split: ["$s", " "]}}, in: {$zip: {inputs: ["$$v", {$slice: ["$l", -2, "$n"]}]}}}}`,
		`{$filter: {input: {$objectToArray: "$o"}, as: "e", cond: {$in: ["$$e.v", {$setUnion: ["$l", [null]]}]}}}`,
		`{$switch: {branches: [{case: {$regexMatch: {input: "$s", regex: /é/i}}, then: {$substrCP: ["$s", 1, "$n"]}}]}}`,
		`{$convert: {input: {$pow: [{$mod: ["$m", "$n"]}, 2]}, to: "long", onError: {$sortArray: {input: "$o.a", sortBy: {b: 1}}}}}`,
	} {
		f.Add(text, int64(1_709_211_909_123))
	}
	doc := parse(f, `{n: 3, x: -2.5, m: NumberDecimal("1.50"), s: "aé b", l: [2, 1, NumberLong(2)], o: {a: [{b: 1}, 2], c: null}}`)
	f.Fuzz(func(t *testing.T, text string, millis int64) {
		requireDatesAgreeWithGo(t, text, millis)
		if spec, err := rawbson.ParseShell("{v: " + text + "}"); err == nil {
			requireSoundResult(t, spec.Lookup("v"), rawbson.Object(slices.Clone(rawbson.Body(doc))).Value("d", value.Date(millis)).Raw())
		}
	})
}

// requireSoundResult wants an error with a code, or valid BSON, and the document left as it was.
func requireSoundResult(t *testing.T, spec bson.RawValue, doc bson.Raw) {
	var result bson.RawValue
	before := slices.Clone(doc)
	e, err := expr.Compile(spec, nil)
	if err == nil {
		result, err = e.Eval(doc)
	}
	require.Equal(t, before, doc)
	if err != nil {
		require.NotEqual(t, mongoerr.UnknownError, mongoerr.CodeOf(err))
		return
	}
	require.NotErrorIs(t, rawbson.Validate(rawbson.Object{}.Value("v", value.OrNull(result)).Raw()), mongoerr.InvalidBSON)
}

func requireDatesAgreeWithGo(t *testing.T, text string, millis int64) {
	// A space for the T keeps the text from the short cut that is Go's own parser.
	got, err := calendar.Parse(strings.Replace(text, "T", " ", 1), time.UTC)
	if want, goErr := time.Parse(time.RFC3339, text); goErr == nil && !strings.Contains(text, ",") {
		require.NoError(t, err)
		require.Equal(t, want.UnixMicro(), got.UnixMicro())
	}

	date := time.UnixMilli(millis).UTC()
	if date.Year() < 1 || date.Year() > 9998 {
		return
	}
	for _, format := range []string{calendar.ISOFormat, "%G-%V-%u %H:%M:%S.%L %z", "%d %B %Y %H%M%S%L"} {
		written, err := calendar.Format(date, format)
		require.NoError(t, err)
		read, err := calendar.ParseFormat(written, format, time.UTC)
		require.NoError(t, err)
		require.Equal(t, date, read, written)
	}
}
