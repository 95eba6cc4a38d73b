// Package calendar does what MongoDB's date operators need: time zones, weeks, adding and counting units,
// and writing and reading dates as text.
//
// A wall time is what a local clock shows, held as the time.Time at which a clock in UTC shows the same.
package calendar

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // so that zones work on a machine that has no database of them

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// zones remembers the named zones, of which there are a few hundred.
var zones sync.Map

// Zone finds a time zone by its name, such as "Europe/Berlin", or by its offset: "+02", "+0530" or "-03:30".
func Zone(name string) (*time.Location, error) {
	if known, ok := zones.Load(name); ok {
		return known.(*time.Location), nil
	}
	if offset, ok := parseOffset(name); ok {
		if offset == 0 {
			return time.UTC, nil
		}
		return time.FixedZone("", offset), nil
	}
	if zoneName.MatchString(name) && name != "Local" {
		if zone, err := time.LoadLocation(strings.Clone(name)); err == nil {
			zones.Store(zone.String(), zone)
			return zone, nil
		}
	}
	return nil, mongoerr.New(40485, "%q is not a time zone; give one such as Europe/Berlin or +02:00", name)
}

// zoneName keeps out the other files that a machine's database has, and other spellings of a path.
var zoneName = regexp.MustCompile(`^[A-Z][\w+-]*(/[A-Z][\w+-]*)*$`)

// parseOffset reads ±hh, ±hhmm or ±hh:mm as seconds east of UTC.
func parseOffset(text string) (int, bool) {
	if len(text) < 3 || text[0] != '+' && text[0] != '-' {
		return 0, false
	}
	hours, minutes := text[1:3], strings.TrimPrefix(text[3:], ":")
	if len(text) == 3 {
		minutes = "00"
	}
	if len(minutes) != 2 || !isDigits(hours) || !isDigits(minutes) {
		return 0, false
	}
	return signed(text, (atoi(hours)*60+atoi(minutes))*60), true
}

// signed gives n the sign that text begins with.
func signed(text string, n int) int {
	if text[0] == '-' {
		return -n
	}
	return n
}

func isDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

// atoi reads a few digits that have been checked. None are zero.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func offsetOf(t time.Time) int {
	_, offset := t.Zone()
	return offset
}

func shifted(t time.Time, seconds int) time.Time { return t.Add(time.Duration(seconds) * time.Second) }

func wallOf(t time.Time) time.Time { return shifted(t, offsetOf(t)).UTC() }

// FromWall returns when the clocks of a zone show a wall time. If they show it twice, that is the second time.
// If they skip it, it is read by the offset from before the change.
func FromWall(wall time.Time, zone *time.Location) time.Time {
	wall = wall.In(zone)
	if t, ok := atOffset(wall, offsetOf(wall.Add(24*time.Hour))); ok {
		return t
	}
	return shifted(wall, -offsetOf(wall.Add(-24*time.Hour)))
}

// atOffset reads a wall time by an offset, and reports whether its zone has that offset then.
func atOffset(wall time.Time, offset int) (time.Time, bool) {
	t := shifted(wall, -offset)
	return t, offsetOf(t) == offset
}

// Millis returns a time that was read from text as a date. MongoDB cuts off microseconds towards 1970.
func Millis(t time.Time) int64 { return t.UnixMicro() / 1000 }

// Date returns the wall time at which a day begins. A month or a day out of range carries over.
func Date(year, month, day int) time.Time {
	return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
}

// ISODate is Date for an ISO week date. The first week is the one with the fourth of January.
func ISODate(year, week, day int) time.Time {
	return Date(year, 1, 4-ISODayOfWeek(Date(year, 1, 4))+(week-1)*7+day)
}

// Month returns 1 to 12.
func Month(t time.Time) int { return int(t.Month()) }

// Millisecond returns 0 to 999.
func Millisecond(t time.Time) int { return t.Nanosecond() / int(time.Millisecond) }

// DayOfWeek returns 1 for Sunday to 7 for Saturday.
func DayOfWeek(t time.Time) int { return int(t.Weekday()) + 1 }

// ISODayOfWeek returns 1 for Monday to 7 for Sunday.
func ISODayOfWeek(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }

// Week returns 0 to 53. Week 1 begins on the year's first Sunday.
func Week(t time.Time) int { return (t.YearDay() + 6 - int(t.Weekday())) / 7 }

// ISOWeek returns 1 to 53.
func ISOWeek(t time.Time) int {
	_, week := t.ISOWeek()
	return week
}

// ISOYear returns the year that the ISO week belongs to.
func ISOYear(t time.Time) int {
	year, _ := t.ISOWeek()
	return year
}
