package table

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

// A dateStyle reads dates however they are spelled. Its order matters only to those like 01/02/2024.
type dateStyle struct{ dayFirst bool }

// spelledDate is three parts of a day, perhaps after its weekday, then perhaps a time and a zone.
var spelledDate = regexp.MustCompile(`(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?` +
	`(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/. ]|\. )(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?([-/. ]|[.,] )(\d{1,4})` +
	`(?:(?:T|,? +(?:at )?)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?[ \x{202f}]?([ap]m)?` +
	` ?(?:Z|UTC|GMT)?(?:([+-])(\d\d):?(\d\d)?)?(?: UTC)?)?$`)

func (s dateStyle) append(dst []byte, cell string) ([]byte, bsoncore.Type) {
	const shortest, longest = len("1/1/24"), 64
	if len(cell) < shortest || len(cell) > longest || !strings.ContainsAny(cell, "-/. ") {
		return dst, none
	}
	t, err := time.Parse(time.RFC3339, cell)
	if err != nil {
		var ok bool
		if t, ok = s.parse(cell); !ok {
			return dst, none
		}
	}
	return bsoncore.AppendDateTime(dst, t.UnixMilli()), bsoncore.TypeDateTime
}

// appendPlainDate reads a date that means the same in either order.
func appendPlainDate(dst []byte, cell string) ([]byte, bsoncore.Type) {
	monthFirst, _ := dateStyle{}.append(nil, cell)
	dayFirst, kind := dateStyle{dayFirst: true}.append(nil, cell)
	if kind != none && string(dayFirst) == string(monthFirst) {
		return append(dst, dayFirst...), kind
	}
	return dst, none
}

// parse takes a time without a zone as UTC.
func (s dateStyle) parse(cell string) (time.Time, bool) {
	parts := spelledDate.FindStringSubmatch(cell)
	if parts == nil {
		return time.Time{}, false
	}
	year, month, day, ok := s.order(parts[1], parts[3], parts[5], parts[2], parts[4])
	hour, minute, second := atoi(parts[6]), atoi(parts[7]), atoi(parts[8])
	if half := strings.ToLower(parts[10]); half != "" {
		ok = ok && 1 <= hour && hour <= 12
		if hour %= 12; half == "pm" {
			hour += 12
		}
	}
	t := time.Date(year, time.Month(month), day, hour, minute, second, atoi((parts[9] + "000000000")[:9]), time.UTC)
	// Date carries 30 February into March; a real moment comes back unchanged.
	ok = ok && int(t.Month()) == month && t.Day() == day && t.Hour() == hour && t.Minute() == minute
	offset := time.Duration(atoi(parts[12]))*time.Hour + time.Duration(atoi(parts[13]))*time.Minute
	if parts[11] == "-" {
		offset = -offset
	}
	return t.Add(-offset), ok
}

// order says which of a day's three parts is which.
func (s dateStyle) order(a, b, c, firstGap, secondGap string) (year, month, day int, ok bool) {
	var y, m, d string
	numeric := isDigits(a) && isDigits(b)
	switch {
	case numeric && (firstGap != secondGap || firstGap == " "):
		return 0, 0, 0, false
	case len(a) == 4 && isDigits(a):
		y, m, d = a, b, c
	case numeric && len(c) == 2 && firstGap != "/" && len(a)+len(b) < 4: // a version, such as 1.2.10
		return 0, 0, 0, false
	case !isDigits(b) || numeric && s.dayFirst:
		y, m, d = c, b, a
	default:
		y, m, d = c, a, b
	}
	if year = atoi(y); len(y) == 2 {
		short, _ := time.Parse("06", y) // 69 to 99 are last century's
		year = short.Year()
	}
	return year, monthNumber(m), atoi(d), len(y) == 2 || len(y) == 4
}

func monthNumber(text string) int {
	for m := time.January; m <= time.December && len(text) >= 3; m++ {
		if name := m.String(); len(text) <= len(name) && strings.EqualFold(text, name[:len(text)]) {
			return int(m)
		}
	}
	return atoi(text)
}

// atoi is 0 for anything but a number.
func atoi(text string) int {
	if !isDigits(text) {
		return 0
	}
	n, _ := strconv.Atoi(text)
	return n
}

// declaredDate reads dates in a layout of Go's.
// One that gives only the day also settles the order for cells with a time.
func declaredDate(layout string) reading {
	styles := map[string]dateStyle{"1/2/2006": {}, "2/1/2006": {dayFirst: true}}
	if style, ok := styles[layout]; ok {
		return style.append
	}
	return func(dst []byte, cell string) ([]byte, bsoncore.Type) {
		t, err := time.ParseInLocation(layout, cell, time.UTC)
		if err != nil {
			return dst, none
		}
		return bsoncore.AppendDateTime(dst, t.UnixMilli()), bsoncore.TypeDateTime
	}
}
