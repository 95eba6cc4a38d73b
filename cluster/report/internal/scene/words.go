package scene

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// Brief cuts the middle out of text with more than so many letters. Names and keys often differ only at the end.
func Brief(text string, most int) string {
	letters := []rune(text)
	if len(letters) <= most {
		return text
	}
	if most < 2 {
		return ""
	}
	tail := most / 3
	return string(letters[:most-tail-1]) + "…" + string(letters[len(letters)-tail:])
}

// Capital begins text with a capital letter.
func Capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// KeyText prints a key with its fields' names, in a line or so.
func KeyText(k shardkey.Key) string { return Brief(k.String(), 100) }

// KeyLabel prints a key's values as briefly as an axis needs.
func KeyLabel(pattern shardkey.Pattern, k shardkey.Key) string {
	var values []string
	for _, v := range rawbson.Elements(k.Document()) {
		switch {
		case v.Type == bson.TypeInt64 && len(values) == pattern.HashedField():
			values = append(values, strings.Replace(fmt.Sprintf("hash %.2g", float64(v.Int64())), "e+", "e", 1))
		case v.Type == bson.TypeDateTime:
			values = append(values, v.Time().UTC().Format(time.DateTime[:16]))
		case v.Type == bson.TypeObjectID:
			values = append(values, Brief(v.ObjectID().Hex(), 14))
		default:
			values = append(values, rawbson.Format(v))
		}
	}
	for len(values) > 1 && values[len(values)-1] == "MinKey" { // padding, as in a zone's bounds
		values = values[:len(values)-1]
	}
	return strings.Join(values, ", ")
}

var clockUnits = []struct {
	length time.Duration
	name   string
}{{24 * time.Hour, "d"}, {time.Hour, "h"}, {time.Minute, "min"}, {time.Second, "s"}}

// Clock prints a duration such as "2 h 5 min", finely enough to tell it from one that differs by gap.
// Fractions of a second are shown only within the first minute.
func Clock(d, gap time.Duration) string {
	if d < time.Minute && gap < time.Second {
		precision := time.Millisecond
		if gap >= 100*time.Millisecond {
			precision = 100 * time.Millisecond
		}
		return fmt.Sprintf("%.5g s", d.Truncate(precision).Seconds())
	}
	var parts []string
	for _, unit := range clockUnits {
		if n := d / unit.length; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, unit.name))
			d -= n * unit.length
		}
		if unit.length <= gap && len(parts) > 0 {
			break
		}
	}
	if len(parts) == 0 {
		return "0 s"
	}
	return strings.Join(parts, " ")
}
