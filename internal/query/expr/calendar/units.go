package calendar

import (
	"math"
	"strings"
	"time"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
)

// A Unit is a length of time. Days and longer ones follow the calendar, so their length varies.
type Unit int

// The units, shortest first.
const (
	Milliseconds Unit = iota
	Seconds
	Minutes
	Hours
	Days
	Weeks
	Months
	Quarters
	Years
)

const millisPerDay = 24 * 60 * 60 * 1000

// units gives each unit's name, and its length in milliseconds, days or months.
var units = [...]struct {
	name   string
	length int64
}{
	{"millisecond", 1}, {"second", 1000}, {"minute", 60 * 1000}, {"hour", 60 * 60 * 1000},
	{"day", 1}, {"week", 7},
	{"month", 1}, {"quarter", 3}, {"year", 12},
}

// ParseUnit reads a name such as "day".
func ParseUnit(name string) (Unit, error) {
	for unit := range units {
		if units[unit].name == name {
			return Unit(unit), nil
		}
	}
	return 0, mongoerr.New(mongoerr.FailedToParse, `%q is not a unit of time; give one such as "day" or "month"`, name)
}

// ParseWeekday reads a day's name or its first three letters, in either case.
func ParseWeekday(name string) (time.Weekday, error) {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if isNamed(name, day.String()) {
			return day, nil
		}
	}
	return 0, mongoerr.New(5439016, "%q is not a day of the week", name)
}

func isNamed(word, name string) bool {
	return strings.EqualFold(word, name) || strings.EqualFold(word, name[:3])
}

// spanOfDates is about how many years lie between the least date and the greatest.
const spanOfDates = 584_942_417

var errOutOfRange = mongoerr.New(5166406, "the date would be out of range")

// isVast reports whether so many units are more than lie between any two dates.
func (u Unit) isVast(count int64) bool {
	most := int64(math.MaxInt64)
	switch {
	case u >= Months:
		most = spanOfDates * 12 / units[u].length
	case u >= Days:
		most = spanOfDates * 366 / units[u].length
	case u > Milliseconds:
		most = most / units[u].length * 2
	}
	return count > most || count < -most-1
}

// Add moves a time by some units. Days and longer ones keep the time of day in t's zone,
// and a month that is too short ends on its last day.
func Add(t time.Time, unit Unit, count int64) (time.Time, error) {
	if unit.isVast(count) {
		return t, mongoerr.New(5976500, "%d %ss are more than lie between any two dates", count, units[unit].name)
	}
	year, month, day := t.Date()
	if unit != Milliseconds && t.Unix() < 0 && t.Nanosecond() != 0 {
		t = t.Add(-time.Second) // MongoDB loses a second on a date before 1970 that has milliseconds
	}
	length := units[unit].length
	var moved time.Time
	switch wall := wallOf(t); {
	case unit == Milliseconds:
		moved = time.Unix(t.Unix()+count/1000, int64(t.Nanosecond())+count%1000*int64(time.Millisecond))
	case unit < Days:
		moved = time.Unix(t.Unix()+count*(length/1000), int64(t.Nanosecond()))
	case unit < Months:
		moved = nearWall(wall.AddDate(0, 0, int(count*length)), t)
	default:
		months := int(count * length)
		lastDay := Date(year, int(month)+months+1, 0).Day()
		moved = nearWall(wall.AddDate(0, months, min(0, lastDay-day)), t)
	}
	return moved, checkRange(moved)
}

// nearWall is FromWall in start's zone, but keeps start's offset for a time that the clocks show twice.
func nearWall(wall, start time.Time) time.Time {
	if t, ok := atOffset(wall.In(start.Location()), offsetOf(start)); ok {
		return t
	}
	return FromWall(wall, start.Location())
}

func checkRange(t time.Time) error {
	if t.Before(time.UnixMilli(math.MinInt64)) || t.After(time.UnixMilli(math.MaxInt64)) {
		return errOutOfRange
	}
	return nil
}

// A Period is a unit as it is counted in some place.
type Period struct {
	Unit      Unit
	Zone      *time.Location
	WeekStart time.Weekday
}

func floorDivide(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// ordinal numbers the periods, and returns the one that holds a wall time.
func (p Period) ordinal(wall time.Time) int64 {
	length := units[p.Unit].length
	day := floorDivide(wall.Unix(), millisPerDay/1000)
	switch {
	case p.Unit >= Months:
		return floorDivide(int64(wall.Year()*12+Month(wall)-1), length)
	case p.Unit == Weeks:
		return floorDivide(day+int64(time.Thursday-p.WeekStart), length) // 1970 began on a Thursday
	case p.Unit == Days:
		return day
	}
	return floorDivide(wall.Unix(), length/1000)
}

// Between counts how many times a new period begins on the way from one time to another.
func (p Period) Between(from, to time.Time) (int64, error) {
	if p.Unit == Milliseconds {
		millis := to.UnixMilli() - from.UnixMilli()
		if (millis < 0) != to.Before(from) {
			return 0, mongoerr.New(5166308, "the milliseconds between the dates do not fit a long")
		}
		return millis, nil
	}
	from, to = from.In(p.Zone), to.In(p.Zone)
	count := p.ordinal(wallOf(to)) - p.ordinal(wallOf(from))
	if p.Unit < Days {
		// Putting the clocks forward does not make time pass.
		count -= int64(offsetOf(to)-offsetOf(from)) * 1000 / units[p.Unit].length
	}
	return count, nil
}

// Truncate returns the start of the bin that holds t. Bins are size periods long, and one begins with the year 2000.
func (p Period) Truncate(t time.Time, size int64) (time.Time, error) {
	origin := Date(2000, 1, 1)
	length, fits := number.MultiplyInt64(size, units[p.Unit].length)
	if p.Unit < Days {
		if !fits {
			return t, mongoerr.New(5439002, "a bin of %d %ss is too long", size, units[p.Unit].name)
		}
		start := FromWall(origin, p.Zone).UnixMilli()
		return time.UnixMilli(start + floorDivide(t.UnixMilli()-start, length)*length), nil
	}
	if size > 100_000_000_000 {
		return t, mongoerr.New(5439006, "a bin of %d %ss is too long", size, units[p.Unit].name)
	}
	if p.Unit == Weeks {
		origin = origin.AddDate(0, 0, int(p.WeekStart-origin.Weekday()+7)%7)
	}
	bins := floorDivide(p.ordinal(wallOf(t.In(p.Zone)))-p.ordinal(origin), size)
	wall, err := Add(origin, p.Unit, bins*size)
	return FromWall(wall, p.Zone), err
}
