package calendar

import (
	"strconv"
	"strings"
	"time"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// ISOFormat writes a date as 2024-02-29T13:05:09.123Z.
const ISOFormat = "%Y-%m-%dT%H:%M:%S.%LZ"

// numericFields gives each specifier that stands for a number its width and its meaning.
var numericFields = map[byte]struct {
	width int
	of    func(time.Time) int
}{
	'Y': {4, time.Time.Year}, 'm': {2, Month}, 'd': {2, time.Time.Day}, 'j': {3, time.Time.YearDay},
	'H': {2, time.Time.Hour}, 'M': {2, time.Time.Minute}, 'S': {2, time.Time.Second}, 'L': {3, Millisecond},
	'G': {4, ISOYear}, 'V': {2, ISOWeek}, 'u': {1, ISODayOfWeek}, 'U': {2, Week}, 'w': {1, DayOfWeek},
}

// CheckFormat checks a format for Format, as a major version of MongoDB would.
func CheckFormat(format string, version int) error {
	if version < 7 {
		return checkSpecifiers(format, "%dGHjLmMSuUVwYzZ")
	}
	return checkSpecifiers(format, "%bBdGHjLmMSuUVwYzZ")
}

// CheckParseFormat checks a format for ParseFormat, as a major version of MongoDB would.
func CheckParseFormat(format string, version int) error {
	if version < 7 {
		return checkSpecifiers(format, "%dGHLmMSuVYzZ")
	}
	return checkSpecifiers(format, "%bBdGHjLmMSuVYzZ")
}

func checkSpecifiers(format, allowed string) error {
	for {
		_, rest, found := strings.Cut(format, "%")
		switch {
		case !found:
			return nil
		case rest == "":
			return mongoerr.New(18535, "a date format cannot end with a lone %%")
		case strings.IndexByte(allowed, rest[0]) < 0:
			return mongoerr.New(18536, "%%%c cannot be used in this date format", rest[0])
		}
		format = rest[1:]
	}
}

// Format writes a time in its own zone. The format must have passed CheckFormat.
func Format(t time.Time, format string) (string, error) {
	text := make([]byte, 0, 64)
	for i := 0; i < len(format); i++ {
		if format[i] != '%' {
			text = append(text, format[i])
			continue
		}
		i++
		switch specifier := format[i]; specifier {
		case '%':
			text = append(text, '%')
		case 'b':
			text = append(text, t.Month().String()[:3]...)
		case 'B':
			text = append(text, t.Month().String()...)
		case 'z':
			text = t.AppendFormat(text, "-0700")
		case 'Z':
			text = strconv.AppendInt(text, int64(offsetOf(t)/60), 10)
		default:
			field := numericFields[specifier]
			n := field.of(t)
			if n < 0 || n > 9999 {
				return "", mongoerr.New(18537, "only the years 0 to 9999 can be written, not %d", n)
			}
			text = appendPadded(text, n, field.width)
		}
	}
	return string(text), nil
}

func appendPadded(text []byte, n, width int) []byte {
	for limit := 10; width > 1; width-- {
		if n < limit {
			text = append(text, '0')
		}
		limit *= 10
	}
	return strconv.AppendInt(text, int64(n), 10)
}
