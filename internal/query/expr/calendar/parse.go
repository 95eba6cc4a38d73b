package calendar

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// A reading holds the parts of a date that were found in a text, by their format specifiers.
type reading struct {
	text        string
	parts       map[byte]int // L counts microseconds
	offset      int          // seconds east of UTC
	hasOffset   bool
	strangeZone bool // it has a short name that may be one of the many zones that MongoDB knows
}

func (r *reading) failure(reason string) error {
	return mongoerr.New(mongoerr.ConversionFailure, "%q cannot be read as a date: %s", r.text, reason)
}

func (r *reading) has(specifiers string) bool {
	for _, specifier := range []byte(specifiers) {
		if _, found := r.parts[specifier]; !found {
			return false
		}
	}
	return true
}

// instant puts the parts together. The zone is for a text that gives none.
func (r *reading) instant(zone *time.Location) (time.Time, error) {
	p := r.parts
	var day time.Time
	switch {
	case r.has("G") && (r.has("Y") || r.has("m") || r.has("d")), !r.has("G") && (r.has("V") || r.has("u")):
		return day, r.failure("it mixes an ISO week date with a calendar date")
	case r.has("G"):
		day = ISODate(p['G'], cmp.Or(p['V'], 1), cmp.Or(p['u'], 1))
	case r.has("Yj"):
		day = Date(p['Y'], 1, p['j']+1)
	case r.has("Ymd"):
		if day = Date(p['Y'], p['m'], p['d']); Month(day) != p['m'] || day.Day() != p['d'] {
			return day, r.failure("there is no such day")
		}
	default:
		return day, r.failure("it needs a year, a month and a day")
	}
	if p['H'] > 23 || p['M'] > 59 || p['S'] > 59 {
		return day, r.failure("there is no such time of day")
	}
	if r.hasOffset && zone != time.UTC {
		return day, r.failure("it has a time zone, and another was given beside it")
	}
	wall := shifted(day, (p['H']*60+p['M'])*60+p['S']-r.offset).Add(time.Duration(p['L']) * time.Microsecond)
	return FromWall(wall, zone), nil
}

// abbreviations gives the hours east of UTC for the common short names of zones.
var abbreviations = map[string]int{
	"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3,
	"JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "HST": -10, "AKST": -9, "AKDT": -8,
	"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CST": -6, "CDT": -5, "EST": -5, "EDT": -4,
}

var (
	offsetPattern       = regexp.MustCompile(`^(?i:GMT)?([+-])(\d\d?):?(\d\d)?`)
	abbreviationPattern = regexp.MustCompile(`^[A-Za-z]+`)
)

// readZone reads an offset or a short name from the start of text, and returns the rest.
func (r *reading) readZone(text string) (rest string, ok bool) {
	r.hasOffset = true
	if m := offsetPattern.FindStringSubmatch(text); m != nil {
		hours, minutes := m[2], m[3]
		if digits := len(m[0]); minutes == "" && len(hours) == 2 && leadingDigits(text[digits:], 1) != "" {
			// Three digits are h and mm.
			r.offset = signed(m[1], (atoi(hours[:1])*60+atoi(text[digits-1:digits+1]))*60)
			return text[digits+1:], true
		}
		r.offset = signed(m[1], (atoi(hours)*60+atoi(minutes))*60)
		return text[len(m[0]):], true
	}
	name := abbreviationPattern.FindString(text)
	hours, ok := abbreviations[strings.ToUpper(name)]
	r.offset = hours * 60 * 60
	r.strangeZone = !ok && name != "" && len(name) <= 5
	return text[len(name):], ok
}

func leadingDigits(text string, most int) string {
	n := 0
	for n < min(most, len(text)) && isDigits(text[n:n+1]) {
		n++
	}
	return text[:n]
}

// microsOfFraction reads the digits after a second's point.
func microsOfFraction(digits string) int { return atoi((digits + "000000")[:6]) }

func monthNamed(word string) (int, bool) {
	for month := time.January; month <= time.December; month++ {
		if isNamed(word, month.String()) {
			return int(month), true
		}
	}
	return int(time.September), strings.EqualFold(word, "sept")
}

// ParseFormat reads a date by a format that has passed CheckParseFormat.
func ParseFormat(text, format string, zone *time.Location) (time.Time, error) {
	r := reading{text: text, parts: map[byte]int{}}
	for i := 0; i < len(format); i++ {
		var ok bool
		if format[i] == '%' {
			i++
			text, ok = r.readField(text, format[i])
		} else {
			text, ok = strings.CutPrefix(text, format[i:i+1])
		}
		if r.strangeZone {
			return time.Time{}, mongoerr.Unsupported("the name of the time zone in %q", r.text)
		}
		if !ok {
			return time.Time{}, r.failure("it does not fit the format " + strconv.Quote(format))
		}
	}
	if text != "" {
		return time.Time{}, r.failure("it goes on after the end of the format")
	}
	return r.instant(zone)
}

// readField reads what one specifier stands for from the start of text, and returns the rest.
func (r *reading) readField(text string, specifier byte) (rest string, ok bool) {
	switch specifier {
	case '%':
		return strings.CutPrefix(text, "%")
	case 'z':
		return r.readZone(text)
	case 'Z':
		if text == "" || text[0] != '+' && text[0] != '-' {
			return text, false
		}
		minutes := leadingDigits(text[1:], 9)
		r.offset, r.hasOffset = signed(text, atoi(minutes)*60), true
		return text[1+len(minutes):], minutes != ""
	case 'b', 'B':
		word := abbreviationPattern.FindString(text)
		r.parts['m'], ok = monthNamed(word)
		return text[len(word):], ok
	}
	width := numericFields[specifier].width
	digits := leadingDigits(text, width)
	n := atoi(digits)
	ok = digits != ""
	switch specifier {
	case 'L':
		n = microsOfFraction(digits)
	case 'M', 'S':
		ok = len(digits) == width
	case 'u':
		ok = n >= 1 && n <= 7
	case 'V':
		ok = n >= 1 && n <= 53
	case 'j':
		ok = ok && n <= 366 && r.has("Y")
	}
	r.parts[specifier] = n
	return text[len(digits):], ok
}
