// Package convert turns a BSON value into one of another type, as $convert does.
//
// A value that cannot be converted gives the code ConversionFailure, which is the only one that onError catches.
package convert

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr/calendar"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A Target is what to convert to.
type Target struct {
	Type    bson.Type
	Subtype byte   // of binary data
	Format  Format // of a string that is converted to or from binary data
	Version int    // MongoDB's major version
}

// Convert converts a value that is not null or missing.
func (t Target) Convert(v bson.RawValue) (bson.RawValue, error) {
	isBinary := v.Type == bson.TypeBinary || t.Type == bson.TypeBinary
	if isBinary && t.Version >= 8 && (value.IsString(v) || t.Type == bson.TypeString) && t.Format == "" {
		return value.Missing, mongoerr.New(4341115, "converting between a string and binary data needs a format")
	}
	converted := value.Missing
	switch t.Type {
	case bson.TypeBoolean:
		converted = toBool(v)
	case bson.TypeInt32, bson.TypeInt64:
		converted = toInteger(v, t.Type)
	case bson.TypeDouble:
		converted = toDouble(v)
	case bson.TypeDecimal128:
		converted = toDecimal(v)
	case bson.TypeObjectID:
		converted = toObjectID(v)
	case bson.TypeBinary:
		converted = t.toBinary(v)
	case bson.TypeString:
		if v.Type == bson.TypeDateTime {
			text, err := LooseText(v)
			return value.String(text), err
		}
		converted = t.toString(v)
	case bson.TypeDateTime:
		if value.IsString(v) {
			date, err := calendar.Parse(value.Text(v), time.UTC)
			return value.Date(calendar.Millis(date)), err
		}
		converted = onlyIf(t.Version >= 7 || v.Type != bson.TypeTimestamp, toDate(v))
	}
	if value.IsMissing(converted) {
		return converted, mongoerr.New(mongoerr.ConversionFailure, "the %s %.80s cannot be converted to %s",
			value.TypeName(v.Type), rawbson.Format(v), value.TypeName(t.Type))
	}
	return converted, nil
}

// The functions below give a missing value for what they cannot convert.

func onlyIf(ok bool, v bson.RawValue) bson.RawValue {
	if !ok {
		return value.Missing
	}
	return v
}

func toBool(v bson.RawValue) bson.RawValue {
	n, ok := numeric(v)
	return value.Bool(!ok || !n.IsZero() || v.Type == bson.TypeDateTime)
}

// numeric reads a number, a boolean as 0 or 1, or a date as its milliseconds.
func numeric(v bson.RawValue) (number.Number, bool) {
	switch v.Type {
	case bson.TypeBoolean:
		return number.Integer(int64(v.Value[0]), number.Int), true
	case bson.TypeDateTime:
		return number.Integer(v.DateTime(), number.Long), true
	}
	return number.Of(v)
}

func toInteger(v bson.RawValue, kind bson.Type) bson.RawValue {
	var whole int64
	n, ok := numeric(v)
	if ok {
		whole, ok = n.Truncated()
	} else if value.IsString(v) {
		var err error
		whole, err = strconv.ParseInt(value.Text(v), 10, 64)
		ok = err == nil
	}
	if kind == bson.TypeInt64 {
		return onlyIf(ok, value.Int64(whole))
	}
	return onlyIf(ok && whole == int64(int32(whole)) && v.Type != bson.TypeDateTime, value.Int32(int32(whole)))
}

// numeral matches the numbers that MongoDB reads: no spaces, no hexadecimal and no underscores.
var numeral = regexp.MustCompile(`^[+-]?(?i:(\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)$`)

func toDouble(v bson.RawValue) bson.RawValue {
	if value.IsString(v) {
		return parseDouble(value.Text(v))
	}
	n, ok := numeric(v)
	f := n.Float64()
	if n.Kind() == number.Decimal && n.IsFinite() {
		ok = !math.IsInf(f, 0) && !underflows(f, n.IsZero())
	}
	return onlyIf(ok, value.Double(f))
}

// underflows reports whether a number lost digits by being too small for a double.
func underflows(f float64, wasZero bool) bool { return math.Abs(f) < 0x1p-1022 && !wasZero }

func parseDouble(text string) bson.RawValue {
	parts := numeral.FindStringSubmatch(text)
	if parts == nil {
		return value.Missing
	}
	if strings.EqualFold(strings.TrimLeft(text, "+-"), "nan") {
		return value.Double(math.NaN())
	}
	f, err := strconv.ParseFloat(text, 64)
	return onlyIf(err == nil && !underflows(f, strings.Trim(parts[1], "0.") == ""), value.Double(f))
}

func toDecimal(v bson.RawValue) bson.RawValue {
	n, ok := numeric(v)
	if value.IsString(v) && numeral.MatchString(value.Text(v)) {
		n, ok = number.ParseDecimal(value.Text(v))
	}
	return onlyIf(ok, n.AsDecimal().Value())
}

func toObjectID(v bson.RawValue) bson.RawValue {
	if !value.IsString(v) {
		return onlyIf(v.Type == bson.TypeObjectID, v)
	}
	id, err := bson.ObjectIDFromHex(value.Text(v))
	return onlyIf(err == nil, bson.RawValue{Type: bson.TypeObjectID, Value: id[:]})
}

func toDate(v bson.RawValue) bson.RawValue {
	millis, ok := Instant(v)
	if n, isNumber := number.Of(v); isNumber && n.Kind() != number.Int {
		millis, ok = n.Truncated()
	}
	return onlyIf(ok, value.Date(millis))
}

// Instant returns the milliseconds since 1970 of a date, a timestamp or an ObjectId.
func Instant(v bson.RawValue) (millis int64, ok bool) {
	switch v.Type {
	case bson.TypeDateTime:
		return v.DateTime(), true
	case bson.TypeTimestamp:
		seconds, _ := v.Timestamp()
		return int64(seconds) * 1000, true
	case bson.TypeObjectID:
		return v.ObjectID().Timestamp().UnixMilli(), true
	}
	return 0, false
}
