package arrival

import (
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/rawbson"
)

// TimeOf returns the time that a value carries: a date, a date as text, seconds or milliseconds
// since 1970, or an identifier that begins with its time of making.
func TimeOf(v bson.RawValue) (time.Time, bool) {
	t, kind := readTime(v)
	return t, kind != ""
}

// What readTime calls its forms, to follow "which is".
const (
	aDate      = "a date"
	anObjectID = "an ObjectId"
	aUUID      = "a UUID with a time"
	aULID      = "a ULID"
)

func readTime(v bson.RawValue) (t time.Time, kind string) {
	switch v.Type {
	case bson.TypeDateTime:
		return time.UnixMilli(v.DateTime()), aDate
	case bson.TypeTimestamp:
		seconds, _ := v.Timestamp()
		return time.Unix(int64(seconds), 0), aDate
	case bson.TypeObjectID:
		return v.ObjectID().Timestamp(), anObjectID
	case bson.TypeInt32, bson.TypeInt64, bson.TypeDouble:
		return timeOfNumber(v.AsFloat64())
	case bson.TypeBinary:
		_, data := v.Binary()
		return timeOfUUID(data)
	case bson.TypeString:
		return timeOfText(string(rawbson.Text(v)))
	}
	return t, ""
}

// timeOfNumber takes a number for a time if it falls in the years 2001 to 2065.
func timeOfNumber(n float64) (time.Time, string) {
	const earliest, latest = 1e9, 3e9
	switch {
	case n >= earliest && n < latest:
		return time.UnixMilli(int64(n * 1000)), aDate
	case n >= earliest*1000 && n < latest*1000:
		return time.UnixMilli(int64(n)), aDate
	}
	return time.Time{}, ""
}

// uuidVersion returns 0 for bytes that are no UUID of RFC 9562.
func uuidVersion(id []byte) byte {
	if len(id) != 16 || id[8]>>6 != 0b10 {
		return 0
	}
	return id[6] >> 4
}

func timeOfUUID(id []byte) (time.Time, string) {
	// Versions 1 and 6 count 100 ns from the start of the Gregorian calendar.
	const ticksBefore1970, ticksPerMilli = 122_192_928_000_000_000, 10_000
	version := uuidVersion(id)
	if version == 0 {
		return time.Time{}, ""
	}
	high := binary.BigEndian.Uint64(id)
	var ticks uint64
	switch version {
	case 7:
		return time.UnixMilli(int64(high >> 16)), aUUID
	case 6:
		ticks = high>>16<<12 | high&0xfff
	case 1:
		ticks = high&0xfff<<48 | high>>16&0xffff<<32 | high>>32
	default:
		return time.Time{}, ""
	}
	return time.UnixMilli((int64(ticks) - ticksBefore1970) / ticksPerMilli), aUUID
}

// uuidOfText returns nil unless the text is a UUID, with its dashes or without.
func uuidOfText(text string) []byte {
	if len(text) != 32 && len(text) != 36 {
		return nil
	}
	id, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
	if err != nil {
		return nil
	}
	return id
}

var dateLayouts = []string{
	time.RFC3339,
	"2006-01-02T15:04:05",
	time.DateTime,
	"2006-01-02T15:04",
	"2006-01-02T15",
	time.DateOnly,
	"2006-01",
}

func timeOfText(text string) (time.Time, string) {
	if len(text) >= len("2006-01") && text[4] == '-' {
		for _, layout := range dateLayouts {
			if t, err := time.Parse(layout, text); err == nil {
				return t, aDate
			}
		}
	}
	if id, err := bson.ObjectIDFromHex(text); err == nil {
		return id.Timestamp(), anObjectID
	}
	if id := uuidOfText(text); id != nil {
		return timeOfUUID(id)
	}
	return timeOfULID(text)
}

// timeOfULID reads 26 digits of Crockford's base 32, of which the first ten are milliseconds.
func timeOfULID(text string) (time.Time, string) {
	const digits, length, timeDigits = "0123456789ABCDEFGHJKMNPQRSTVWXYZ", 26, 10
	if len(text) != length || text[0] > '7' {
		return time.Time{}, ""
	}
	var millis int64
	for i, c := range strings.ToUpper(text) {
		digit := strings.IndexRune(digits, c)
		if digit < 0 {
			return time.Time{}, ""
		}
		if i < timeDigits {
			millis = millis<<5 | int64(digit)
		}
	}
	return time.UnixMilli(millis), aULID
}
