package expr

import (
	"math"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr/calendar"
	"github.com/shardarium/shardarium/internal/query/expr/convert"
	"github.com/shardarium/shardarium/internal/query/value"
)

// instant reads a date, or the time in a timestamp or an ObjectId.
func (s *site) instant(v bson.RawValue, code mongoerr.Code, role string) time.Time {
	millis, ok := convert.Instant(v)
	if !ok {
		panic(s.wrongType(v, code, role, "a date, a timestamp or an ObjectId"))
	}
	return time.UnixMilli(millis)
}

// zone evaluates an optional time zone. It reports false if that is null.
func (c call) zone(i int) (*time.Location, bool) { return c.zoneOr(i, 40517) }

func (c call) zoneOr(i int, notString mongoerr.Code) (*time.Location, bool) {
	if !c.has(i) {
		return time.UTC, true
	}
	name := c.arg(i)
	if value.IsNullish(name) {
		return nil, false
	}
	return must(calendar.Zone(c.text(name, notString, "timezone"))), true
}

var datePartForm = form{unknown: 40535, params: []param{{"date", 40539}, {"timezone", optional}}}

// datePartSyntax takes a date, [date] or {date, timezone}.
func datePartSyntax(c *compiler, s *site, operand bson.RawValue) {
	if isNamedArguments(operand) {
		datePartForm.named(c, s, operand)
	} else {
		lone(40536)(c, s, operand)
	}
	if s.has(1) && varies(s.args[0]) && s.args[1].isConstant {
		c.precompute(func() { call{site: s}.zoneOr(1, 40533) })
	}
}

// localTime evaluates the arguments of datePartSyntax. It reports false if either is null.
func (c call) localTime() (t time.Time, ok bool) {
	date := c.arg(0)
	if value.IsNullish(date) {
		return t, false
	}
	t = c.instant(date, 16006, "date")
	zone, ok := c.zoneOr(1, 40533)
	if !ok {
		return t, false
	}
	return t.In(zone), true
}

func datePart(part func(time.Time) int) function {
	return func(c call) bson.RawValue {
		t, ok := c.localTime()
		if !ok {
			return null
		}
		return intValue(part(t))
	}
}

// isoWeekYear is the one part that MongoDB gives as a long.
func isoWeekYear(c call) bson.RawValue {
	t, ok := c.localTime()
	if !ok {
		return null
	}
	return value.Int64(int64(calendar.ISOYear(t)))
}

var dateToPartsForm = form{40524, 40520, []param{{"date", 40522}, {"timezone", optional}, {"iso8601", optional}}}

func dateToParts(c call) bson.RawValue {
	date := c.arg(0)
	zone, ok := c.zone(1)
	if !ok {
		return null
	}
	iso := c.argOr(2, value.False)
	if value.IsNullish(iso) {
		return null
	}
	if c.expect(iso, bson.TypeBoolean, 40521, "iso8601"); value.IsNullish(date) {
		return null
	}
	t := c.instant(date, 16006, "date").In(zone)
	var parts value.Builder
	if iso.Boolean() {
		parts.Field("isoWeekYear", intValue(calendar.ISOYear(t)))
		parts.Field("isoWeek", intValue(calendar.ISOWeek(t)))
		parts.Field("isoDayOfWeek", intValue(calendar.ISODayOfWeek(t)))
	} else {
		parts.Field("year", intValue(t.Year()))
		parts.Field("month", intValue(calendar.Month(t)))
		parts.Field("day", intValue(t.Day()))
	}
	parts.Field("hour", intValue(t.Hour()))
	parts.Field("minute", intValue(t.Minute()))
	parts.Field("second", intValue(t.Second()))
	parts.Field("millisecond", intValue(calendar.Millisecond(t)))
	return must(parts.Document())
}

// The places of $dateFromParts's arguments.
const (
	partYear = iota
	partMonth
	partDay
	partISOYear
	partISOWeek
	partISODay
	partHour
	partMinute
	partSecond
	partMillisecond
	partZone
)

var dateFromPartsForm = form{40519, 40518, []param{
	{name: "year"}, {name: "month"}, {name: "day"},
	{name: "isoWeekYear"}, {name: "isoWeek"}, {name: "isoDayOfWeek"},
	{name: "hour"}, {name: "minute"}, {name: "second"}, {name: "millisecond"}, {name: "timezone"},
}}

func dateFromPartsSyntax(c *compiler, s *site, operand bson.RawValue) {
	switch dateSyntax(dateFromPartsForm)(c, s, operand); {
	case !s.has(partYear) && !s.has(partISOYear):
		raise(40516, "$dateFromParts needs a year or an isoWeekYear")
	case s.has(partYear) && (s.has(partISOYear) || s.has(partISOWeek) || s.has(partISODay)):
		raise(40489, "$dateFromParts cannot mix a year with the parts of an ISO week date")
	case s.has(partISOYear) && (s.has(partMonth) || s.has(partDay)):
		raise(40525, "$dateFromParts cannot mix an isoWeekYear with a month or a day")
	}
}

// part evaluates one number of $dateFromParts. It reports false if that is null.
func (c call) part(i int) (int, bool) {
	name := dateFromPartsForm.params[i].name
	v := c.argOr(i, value.Int32(0))
	if !c.has(i) && i < partHour {
		v = value.Int32(1)
	}
	if value.IsNullish(v) {
		return 0, false
	}
	n := int(c.long(v, 40515, name))
	least, most, code := math.MinInt16, math.MaxInt16, mongoerr.Code(31034)
	switch i {
	case partYear:
		least, most, code = 1, 9999, 40523
	case partISOYear:
		least, most, code = 1, 9999, 31095
	case partSecond, partMillisecond:
		return n, true
	}
	if n < least || n > most {
		raise(code, "the %s of $dateFromParts must be from %d to %d, not %d", name, least, most, n)
	}
	return n, true
}

func dateFromParts(c call) bson.RawValue {
	var parts [partZone]int
	evaluate := func(first, last int) (ok bool) {
		for i := first; i <= last; i++ {
			if parts[i], ok = c.part(i); !ok {
				break
			}
		}
		return ok
	}
	if !evaluate(partHour, partMillisecond) {
		return null
	}
	zone, ok := c.zone(partZone)
	var day time.Time
	switch {
	case ok && c.has(partYear) && evaluate(partYear, partDay):
		day = calendar.Date(parts[partYear], parts[partMonth], parts[partDay])
	case ok && c.has(partISOYear) && evaluate(partISOYear, partISODay):
		day = calendar.ISODate(parts[partISOYear], parts[partISOWeek], parts[partISODay])
	default:
		return null
	}
	seconds := parts[partMillisecond] / 1000
	seconds += (parts[partHour]*60+parts[partMinute])*60 + parts[partSecond]
	wall := time.Unix(day.Unix()+int64(seconds), 0)
	if math.Abs(float64(wall.Unix())) >= math.MaxInt64/1000 {
		raise(mongoerr.DurationOverflow, "the date would be out of range")
	}
	return value.Date(calendar.FromWall(wall, zone).UnixMilli() + int64(parts[partMillisecond]%1000))
}

var dateToStringForm = form{18629, 18534, []param{
	{"date", 18628}, {"format", optional}, {"timezone", optional}, {"onNull", optional},
}}

func dateToString(c call) bson.RawValue {
	date, format := c.arg(0), c.arg(1)
	layout := c.textOrEmpty(format, 18533, "format")
	check(calendar.CheckFormat(layout, c.version))
	zone, ok := c.zone(2)
	switch {
	case !ok:
		return null
	case value.IsNullish(date):
		return c.argOr(3, null)
	case c.has(1) && value.IsNullish(format):
		return null
	case !c.has(1) && (zone == time.UTC || c.version < 8):
		layout = calendar.ISOFormat
	case !c.has(1):
		layout = strings.TrimSuffix(calendar.ISOFormat, "Z")
	}
	text := must(calendar.Format(c.instant(date, 16006, "date").In(zone), layout))
	checkSize(len(text))
	return value.String(text)
}

var dateFromStringForm = form{40540, 40541, []param{
	{"dateString", 40542}, {"format", optional}, {"timezone", optional}, {"onNull", optional}, {"onError", optional},
}}

func dateFromString(c call) bson.RawValue {
	input, format := c.arg(0), c.arg(1)
	layout := c.textOrEmpty(format, 40684, "format")
	check(calendar.CheckParseFormat(layout, c.version))
	zone, ok := c.zone(2)
	switch {
	case value.IsNullish(input):
		return c.argOr(3, null)
	case !value.IsString(input):
		return c.orOnError(4, missing, c.wrongType(input, mongoerr.ConversionFailure, "dateString", "a string").err)
	case !ok, c.has(1) && value.IsNullish(format):
		return null
	}
	var t time.Time
	var err error
	if c.has(1) {
		t, err = calendar.ParseFormat(value.Text(input), layout, zone)
	} else {
		t, err = calendar.Parse(value.Text(input), zone)
	}
	return c.orOnError(4, value.Date(calendar.Millis(t)), err)
}

func tsSecond(c call) bson.RawValue {
	return timestampPart(c, 5687301, func(seconds, _ uint32) uint32 { return seconds })
}

func tsIncrement(c call) bson.RawValue {
	return timestampPart(c, 5687302, func(_, increment uint32) uint32 { return increment })
}

func timestampPart(c call, code mongoerr.Code, choose func(seconds, increment uint32) uint32) bson.RawValue {
	v := c.arg(0)
	if value.IsNullish(v) {
		return null
	}
	return value.Int64(int64(choose(c.expect(v, bson.TypeTimestamp, code, "argument").Timestamp())))
}
