package expressions

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/rawbson"
)

// choices holds the kinds of value that are drawn from a list.
var choices = map[string]bson.A{
	"edge": shell(`0, -0.0, 1, -1, 0.5, 2.5, -1.5, NaN, Infinity, -Infinity, 2147483647, -2147483648, 1e15, 1e21,
		1e-7, NumberLong("2147483648"), NumberLong("9223372036854775807"), NumberLong("-9223372036854775808"),
		NumberLong("9007199254740993"), 1.7e308, NumberDecimal("NaN"), NumberDecimal("-Infinity"),
		NumberDecimal("0.00"), NumberDecimal("1E+40"), NumberDecimal("0.1234567890123456789012345678901234")`),
	"rare": shell(`null, MinKey, MaxKey, /a/i, ObjectId("65e07f2a0102030405060708"), {$undefined: true},
		{$symbol: "sym"}, {$code: "f()"}, "65e07f2a0102030405060708", "123e4567-e89b-12d3-a456-426614174000"`),
	"encoded": shell(`BinData(0, "aGk/Pz4+"), BinData(0, "//4="), BinData(4, "Ej5FZ+ibEtOkVkJmFBdAAA=="), "aGk=",
		"aGk", "00fF", "_-4", "é", "", "123e4567-e89b-12d3-a456-426614174000"`),
	"encoding": shell(`"base64", "base64url", "hex", "utf8", "uuid", "auto", "other"`),
	"binaryType": shell(`"string", "string", "binData", {type: "binData", subtype: 4}, {type: 5, subtype: 128},
		{type: 5, subtype: 40}`),
	"type": shell(`"double", "string", "objectId", "bool", "date", "int", "long", "decimal", "array", "other", 1,
		2, 8, 9, 16, 18.0, 19, 1.5, 99`),
	"bool":  {true, false},
	"name":  shell(`"a", "a", "a", "b", "c", "a.b"`),
	"piece": shell(`"a", "b", "ab", " ", ",", "é", "", "A", "日", "1"`),
	"numeral": shell(`"12", "-7", "+3", "007", "1.50", ".5", "5.", "1e3", "2E-2", " 1", "1 ", "", "abc", "0x1A",
		"1_000", "-0", "2147483648", "9223372036854775808", "1e400", "1e-400", "NaN", "Infinity", "-inf", "1,5",
		"1.23456789012345678901234567890123456789"`),
	"regex": shell(`/a/, /^a/i, /(a)(b)?/, /\d+/, /[a-z]*/, /\s|,/, /(?<x>é)/, /b$/m, /a(?=b)/, "a.", "(.)\\1",
		"", "\\w+", "(", "A|日"`),
	"flags": shell(`"i", "m", "s", "x", "im", "", "", "q"`),
	"zone": shell(`"UTC", "America/New_York", "America/New_York", "Europe/Berlin", "Europe/Berlin",
		"Asia/Kolkata", "Australia/Lord_Howe", "America/Sao_Paulo", "Europe/London", "GMT", "+02", "-0330",
		"+05:45", "+00:00", "Mars/Base"`),
	"unit": shell(`"millisecond", "second", "minute", "hour", "day", "week", "month", "quarter", "year", "day",
		"Days"`),
	"weekday": shell(`"monday", "MON", "Sunday", "sat", "thursday", "mo"`),
	"format": shell(`"%Y-%m-%d", "%H:%M:%S.%L", "%G-W%V-%u", "%j %w %U", "%z %Z", "%d %b %Y", "%B %%", "",
		"%Y-%m-%dT%H:%M%z", "%q", "%"`),
	"dayFormat": shell(`"%Y-%m-%d", "%Y-%m-%d", "%d-%m-%Y", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M:%S.%L%z",
		"%G-%V-%u", "%d %b %Y", "%Y-%j", "%Y-%m-%d %Z", "%Y-%m", "%w"`),
	"method":    shell(`"approximate", "approximate", "approximate", "approximate", "exact"`),
	"direction": shell(`1, -1, 1, -1, 1.0, 0`),
	"sort":      shell(`{a: 1}, {a: -1}, {b: 1, a: -1}, {"a.b": 1}, {"a.0": -1}, {a: 2}, {}`),
}

func shell(values string) bson.A {
	var doc bson.D
	raw, err := rawbson.ParseShell("{values: [" + values + "]}")
	if err == nil {
		err = bson.Unmarshal(raw, &doc)
	}
	if err != nil {
		panic(err)
	}
	return doc[0].Value.(bson.A)
}

var anyKinds = []string{
	"number", "number", "small", "small", "string", "string", "bool", "date", "timestamp", "array", "object",
	"rare", "numeral", "encoded",
}

func (g *generator) value(kind string) any {
	if list, ok := choices[kind]; ok {
		return pick(g, list)
	}
	switch kind {
	case "number":
		return g.number()
	case "small":
		return g.inAnyType(g.IntN(8) - g.IntN(2)*g.IntN(5))
	case "part":
		return g.inAnyType(g.IntN(30) + g.IntN(2)*(g.IntN(200)-100))
	case "year":
		return g.inAnyType(1960 + g.IntN(90))
	case "integer":
		return pick(g, bson.A{g.Int32() - 1<<30, g.Int64() - 1<<62, g.Int32N(16)})
	case "fraction":
		return g.Float64()*2.1 - 1.05
	case "fractions":
		return g.several(func() any { return float64(g.IntN(22)) / 20 })
	case "string":
		return g.text()
	case "date":
		return bson.NewDateTimeFromTime(g.time())
	case "timestamp":
		return bson.Timestamp{T: 1 + g.Uint32N(1<<31-1), I: g.Uint32N(9)}
	case "dateText":
		return g.dateText(dateLayouts)
	case "dayText":
		return g.dateText(dayLayouts)
	case "array":
		return g.array(pick(g, []string{"small", "small", "piece", "any"}))
	case "numbers":
		return g.array("number")
	case "objects":
		return g.array("object")
	case "pairs":
		return g.pairs()
	case "object":
		return g.object()
	}
	return g.value(pick(g, anyKinds))
}

func (g *generator) inAnyType(n int) any {
	decimal, _ := bson.ParseDecimal128(strconv.Itoa(n))
	return pick(g, bson.A{int32(n), int32(n), int32(n), int32(n), int32(n), int64(n), float64(n), float64(n), decimal})
}

func (g *generator) number() any {
	cents := g.IntN(100_000) - 20_000
	switch n := g.IntN(100); {
	case n < 30:
		return g.value("small")
	case n < 45:
		return g.value("integer")
	case n < 60:
		return float64(cents) / 100
	case n < 75:
		return g.NormFloat64() * math.Pow10(g.IntN(7)-2)
	case n < 85:
		decimal, _ := bson.ParseDecimal128(fmt.Sprintf("%dE-%d", cents, g.IntN(5)))
		return decimal
	}
	return g.value("edge")
}

func (g *generator) text() string {
	var text strings.Builder
	for range g.IntN(8) {
		text.WriteString(g.value("piece").(string))
	}
	return text.String()
}

// clockChanges are days on which clocks were changed, or a month or a year ends.
var clockChanges = []string{
	"2021-03-14", "2021-11-07", "2021-03-28", "2021-10-31", "2018-11-04", "2018-02-18", "2021-04-03", "2021-10-02",
	"2020-02-29", "2021-01-31", "2020-12-31", "2000-01-01", "1970-01-01",
}

func (g *generator) time() time.Time {
	if g.chance(50) {
		const year = 365 * 24 * 60 * 60 * 1000
		return time.UnixMilli(g.Int64N(100*year) - 30*year).UTC()
	}
	day, _ := time.Parse(time.DateOnly, pick(g, clockChanges))
	return day.AddDate(0, 0, pick(g, []int{0, 0, 0, -1, 1, -7})).Add(time.Duration(g.IntN(24)-4) * 30 * time.Minute)
}

var (
	dateLayouts = []string{
		time.RFC3339, time.RFC3339Nano, time.DateOnly, time.DateTime, time.RFC1123, time.RFC1123Z,
		"2006-01-02T15:04", "2006-01-02T15:04:05.000", "2006-01-02T15:04:05.000Z", "2006-01-02T15:04:05-0700",
		"2006-01-02 15:04:05 -07:00", "2006/01/02", "01/02/2006", "02.01.2006", "20060102", "20060102T150405Z",
		"Jan 2, 2006", "2 January 2006 3:04 PM", "2006-01", "15:04:05", "2006", "2006-01-31", "2006-02-01",
		"2006-01-02 15:04 EST",
	}
	dayLayouts = []string{
		time.DateOnly, time.DateOnly, time.DateOnly, "2006-1-2", "02-01-2006", time.DateTime,
		"2006-01-02 15:04:05.000-0700", "2006-01-02 15:04:05.9Z", "2006-04-3", "02 Jan 2006", "2006-002",
		"2006-01-02 +90", "2006-01", "06-01-02",
	}
)

func (g *generator) dateText(layouts []string) string {
	zone := pick(g, []*time.Location{time.UTC, time.UTC, time.FixedZone("PST", -8*3600), time.FixedZone("", 19800)})
	return g.time().In(zone).Format(pick(g, layouts))
}

func (g *generator) array(kind string) bson.A {
	items := bson.A{}
	for range g.IntN(5) {
		if g.chance(6) {
			items = append(items, g.value("rare"))
		} else {
			items = append(items, g.value(kind))
		}
	}
	return items
}

func (g *generator) object() bson.D {
	doc := bson.D{}
	for _, i := range g.Perm(3)[:g.IntN(4)] {
		kind := pick(g, []string{"small", "small", "small", "piece", "any", "object", "array"})
		doc = append(doc, bson.E{Key: "abc"[i : i+1], Value: g.value(kind)})
	}
	return doc
}

func (g *generator) pairs() bson.A {
	asArrays := g.chance(50)
	return g.several(func() any {
		name, v := g.value("name"), g.value("any")
		switch {
		case g.chance(8):
			return g.value(pick(g, []string{"array", "object", "any"}))
		case asArrays:
			return bson.A{name, v}
		}
		return bson.D{{Key: "k", Value: name}, {Key: "v", Value: v}}
	})
}
