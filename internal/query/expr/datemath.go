package expr

import (
	"math"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/expr/calendar"
	"github.com/shardarium/shardarium/internal/query/value"
)

func (s *site) unit(v bson.RawValue) calendar.Unit {
	return must(calendar.ParseUnit(s.text(v, 5439013, "unit")))
}

func (s *site) weekday(v bson.RawValue) time.Weekday {
	return must(calendar.ParseWeekday(s.text(v, 5439015, "startOfWeek")))
}

// dateSyntax reads a form and, like MongoDB, looks at its constant settings before any document is read:
// a wrong one is an error, and a null one makes the whole call null.
func dateSyntax(f form) syntax {
	return func(c *compiler, s *site, operand bson.RawValue) {
		if f.named(c, s, operand); !slices.ContainsFunc(s.args, varies) {
			return
		}
		for i, arg := range s.args {
			checkSetting := settingChecks[f.params[i].name]
			if checkSetting == nil || arg == nil || !arg.isConstant {
				continue
			}
			if value.IsNullish(arg.constant) {
				s.replacement = constant(null)
				return
			}
			c.precompute(func() { checkSetting(call{site: s}, i) })
		}
	}
}

var settingChecks = map[string]func(c call, i int){
	"unit":        func(c call, i int) { c.unit(c.arg(i)) },
	"startOfWeek": func(c call, i int) { c.weekday(c.arg(i)) },
	"binSize":     func(c call, i int) { c.binSize(c.arg(i)) },
	"timezone":    func(c call, i int) { c.zone(i) },
}

var dateAddForm = form{5166400, 5166401, []param{
	{"startDate", 5166402}, {"unit", 5166402}, {"amount", 5166402}, {"timezone", optional},
}}

// dateAdd is $dateAdd for a direction of +1, and $dateSubtract for -1.
func dateAdd(direction int64) function {
	return func(c call) bson.RawValue {
		start := c.arg(0)
		if value.IsNullish(start) {
			return null
		}
		unitName := c.arg(1)
		if value.IsNullish(unitName) {
			return null
		}
		unit := c.unit(unitName)
		amount := c.arg(2)
		if value.IsNullish(amount) {
			return null
		}
		zone, ok := c.zone(3)
		if !ok {
			return null
		}
		t := c.instant(start, 5166403, "startDate").In(zone)
		n := c.long(amount, 5166405, "amount")
		if direction < 0 && n == math.MinInt64 {
			raise(6045000, "$dateSubtract cannot negate the least long")
		}
		return value.Date(must(calendar.Add(t, unit, direction*n)).UnixMilli())
	}
}

var dateDiffForm = form{5166301, 5166302, []param{
	{"startDate", 5166303}, {"endDate", 5166304}, {"unit", 5166305}, {"timezone", optional}, {"startOfWeek", optional},
}}

func dateDiff(c call) bson.RawValue {
	start := c.arg(0)
	if value.IsNullish(start) {
		return null
	}
	end := c.arg(1)
	if value.IsNullish(end) {
		return null
	}
	period, ok := c.period(2, 3, 4)
	if !ok {
		return null
	}
	from, to := c.instant(start, 5166307, "startDate"), c.instant(end, 5166307, "endDate")
	return value.Int64(must(period.Between(from, to)))
}

// period evaluates a unit with its time zone and the start of its week. It reports false if one is null.
func (c call) period(unitArg, zoneArg, weekStartArg int) (p calendar.Period, ok bool) {
	unit := c.arg(unitArg)
	if value.IsNullish(unit) {
		return p, false
	}
	p.Unit = c.unit(unit)
	if p.Unit == calendar.Weeks && c.has(weekStartArg) {
		day := c.arg(weekStartArg)
		if value.IsNullish(day) {
			return p, false
		}
		p.WeekStart = c.weekday(day)
	}
	p.Zone, ok = c.zone(zoneArg)
	return p, ok
}

var dateTruncForm = form{5439007, 5439008, []param{
	{"date", 5439009}, {"unit", 5439010}, {"binSize", optional}, {"timezone", optional}, {"startOfWeek", optional},
}}

func (s *site) binSize(v bson.RawValue) int64 {
	return int64(s.atLeast(1, int(s.long(v, 5439017, "binSize")), 5439018, "binSize"))
}

func dateTrunc(c call) bson.RawValue {
	date := c.arg(0)
	if value.IsNullish(date) {
		return null
	}
	count := c.argOr(2, intValue(1))
	if value.IsNullish(count) {
		return null
	}
	size := c.binSize(count)
	period, ok := c.period(1, 3, 4)
	if !ok {
		return null
	}
	return value.Date(must(period.Truncate(c.instant(date, 5439012, "date"), size)).UnixMilli())
}
