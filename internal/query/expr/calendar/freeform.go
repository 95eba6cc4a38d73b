package calendar

import (
	"regexp"
	"strings"
	"time"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// dayPatterns are the ways of writing a day that Parse knows. A group's name is its format specifier.
var dayPatterns = compileAll(
	`(?P<Y>\d{4})-(?P<m>\d\d?)-(?P<d>\d\d?)`,
	`(?P<Y>\d{4})/(?P<m>\d\d?)/(?P<d>\d\d?)`,
	`(?P<Y>\d{4})(?P<m>\d\d)(?P<d>\d\d)(?P<H>\d\d)(?P<M>\d\d)(?P<S>\d\d)$`,
	`(?P<Y>\d{4})(?P<m>\d\d)(?P<d>\d\d)`,
	`(?P<m>\d\d?)/(?P<d>\d\d?)/(?P<Y>\d{4})`,
	`(?P<d>\d\d?)[.-](?P<m>\d\d?)[.-](?P<Y>\d{4})`,
	`(?P<b>[A-Za-z]{3,9})\.? (?P<d>\d\d?)(?:st|nd|rd|th)?,? (?P<Y>\d{4})`,
	`(?P<d>\d\d?)(?:st|nd|rd|th)?[ -](?P<b>[A-Za-z]{3,9})[ -](?P<Y>\d{4})`,
	`(?P<Y>\d{4})-(?P<b>[A-Za-z]{3})-(?P<d>\d\d)`,
	`(?P<m>\d\d?)/(?P<d>\d\d?)/(?P<y>\d\d)\b`,
	`(?P<d>\d\d?)-(?P<b>[A-Za-z]{3})-(?P<y>\d\d)\b`,
	`(?P<b>[A-Za-z]{3}) +(?P<d>\d\d?) (?P<H>\d\d):(?P<M>\d\d):(?P<S>\d\d) (?P<Y>\d{4})$`, // C's asctime
	`(?P<Y>\d{4})-(?P<m>\d\d)$`,
	`(?P<b>[A-Za-z]{3,9}) (?P<Y>\d{4})$`,
)

var clockPatterns = compileAll(
	`(?:[Tt]|,? +)(?P<H>\d\d?):(?P<M>\d\d?)(?::(?P<S>\d\d?)(?:\.(?P<L>\d+))?)?`,
	`T(?P<H>\d\d)(?P<M>\d\d)(?P<S>\d\d)`,
	`T(?P<H>\d\d)$`,
)

var (
	weekdayPattern  = regexp.MustCompile(`^([A-Za-z]+),? +`)
	meridianPattern = regexp.MustCompile(`^(?i) ?([ap])m\b`)

	// neverDate matches common mistakes: a time of day alone, seconds or milliseconds since 1970, an ObjectId,
	// a UUID, a day of three digits, and the two zones that JavaScript's toString and Go's String write.
	neverDate = regexp.MustCompile(`^([\d.]{1,2}(:[\d.]{1,6}){1,2}|\d{10}|\d{13}|[\da-f]{24}|` +
		`[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|\d{4}-\d\d-\d{3}|` +
		`.* GMT[+-]\d{4} \([A-Za-z ]+\)|.* [+-]\d{4} [A-Z]{3,4})$`)

	// couldBeDate matches whatever has enough in it for a year, a month and a day.
	couldBeDate = regexp.MustCompile(`(?is)\d\D+\d+\D+\d|\d{7}|\d{4}[-.w]\d|\d{4}-w|@-?\d|` +
		`(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*\d|\d.*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)`)
)

func compileAll(patterns ...string) []*regexp.Regexp {
	compiled := make([]*regexp.Regexp, len(patterns))
	for i, pattern := range patterns {
		compiled[i] = regexp.MustCompile("^" + pattern)
	}
	return compiled
}

// Parse reads a date without a format: ISO 8601, and the usual ways of writing one in English.
// MongoDB reads more. Other text that might be a date is refused as unsupported, so that no onError hides it.
func Parse(text string, zone *time.Location) (time.Time, error) {
	if t, ok := parseUTC(text); ok && zone == time.UTC {
		return t, nil
	}
	r := reading{text: text, parts: map[byte]int{'d': 1}}
	weekday, rest, hasWeekday := cutWeekday(strings.TrimSpace(text))
	rest, ok := r.readFirst(dayPatterns, rest)
	if ok {
		rest, _ = r.readFirst(clockPatterns, rest)
		rest = strings.TrimSpace(r.readMeridian(rest))
	}
	if ok && rest != "" {
		rest, ok = r.readZone(rest)
	}
	// MongoDB moves a date on to the weekday that stands before it.
	wrongWeekday := hasWeekday && Date(r.parts['Y'], r.parts['m'], r.parts['d']).Weekday() != weekday
	switch {
	case ok && rest == "" && !wrongWeekday:
		return r.instant(zone)
	case couldBeDate.MatchString(text) && !neverDate.MatchString(text):
		return time.Time{}, mongoerr.Unsupported("reading a date such as %q without a format", text)
	}
	return time.Time{}, r.failure("it needs a year, a month and a day")
}

// parseUTC is a short cut for the form that programs write.
func parseUTC(text string) (time.Time, bool) {
	t, err := time.Parse(time.RFC3339, text)
	return t, err == nil && !strings.Contains(text, ",")
}

func cutWeekday(text string) (day time.Weekday, rest string, found bool) {
	if m := weekdayPattern.FindStringSubmatch(text); m != nil {
		if day, err := ParseWeekday(m[1]); err == nil {
			return day, text[len(m[0]):], true
		}
	}
	return 0, text, false
}

// readFirst reads the first pattern that fits the start of text, and returns the rest.
func (r *reading) readFirst(patterns []*regexp.Regexp, text string) (rest string, ok bool) {
	for _, pattern := range patterns {
		m := pattern.FindStringSubmatch(text)
		if m == nil {
			continue
		}
		ok = true
		for i, name := range pattern.SubexpNames()[1:] {
			switch found := m[i+1]; name {
			case "b":
				r.parts['m'], ok = monthNamed(found)
			case "y": // from 1970 to 2069
				r.parts['Y'] = 1970 + (atoi(found)+30)%100
			case "L":
				r.parts['L'] = microsOfFraction(found)
			default:
				r.parts[name[0]] = atoi(found)
			}
		}
		return text[len(m[0]):], ok
	}
	return text, false
}

// readMeridian reads AM or PM after a time of day, and returns the rest.
func (r *reading) readMeridian(text string) string {
	m := meridianPattern.FindStringSubmatch(text)
	if m == nil || r.parts['H'] < 1 || r.parts['H'] > 12 {
		return text
	}
	r.parts['H'] %= 12
	if strings.EqualFold(m[1], "p") {
		r.parts['H'] += 12
	}
	return text[len(m[0]):]
}
