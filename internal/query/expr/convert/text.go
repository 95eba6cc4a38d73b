package convert

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr/calendar"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func (t Target) toString(v bson.RawValue) bson.RawValue {
	switch v.Type {
	case bson.TypeString:
		return v
	case bson.TypeBoolean:
		return value.String(strconv.FormatBool(v.Boolean()))
	case bson.TypeObjectID:
		return value.String(v.ObjectID().Hex())
	case bson.TypeBinary:
		return onlyIf(t.Version >= 8, t.Format.encode(rawbson.Binary(v)))
	case bson.TypeDouble:
		return value.String(t.formatDouble(v.Double()))
	case bson.TypeInt32, bson.TypeInt64, bson.TypeDecimal128:
		text, _ := LooseText(v)
		return value.String(text)
	}
	return value.Missing
}

// formatDouble writes the fewest digits that tell a double from its neighbours.
func (t Target) formatDouble(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case t.Version < 7:
		return sixDigits(f)
	case size != 0 && size < 1e-4, size >= 1e16:
		return strconv.FormatFloat(f, 'e', -1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

// sixDigits writes a double as C's %g does.
func sixDigits(f float64) string {
	return strings.TrimPrefix(strings.ToLower(fmt.Sprintf("%.6g", f)), "+")
}

// LooseText reads a value as $toLower, $substr and $strcasecmp do: a number or a date is written out,
// and null is empty.
func LooseText(v bson.RawValue) (string, error) {
	switch v.Type {
	case bson.TypeString, bson.TypeSymbol, bson.TypeJavaScript:
		return value.Text(v), nil
	case bson.TypeInt32, bson.TypeInt64:
		return strconv.FormatInt(v.AsInt64(), 10), nil
	case bson.TypeDouble:
		return sixDigits(v.Double()), nil
	case bson.TypeDecimal128:
		return v.Decimal128().String(), nil
	case bson.TypeDateTime:
		return calendar.Format(time.UnixMilli(v.DateTime()).UTC(), calendar.ISOFormat)
	case bson.TypeTimestamp:
		seconds, increment := v.Timestamp()
		return fmt.Sprintf("%s:%d", time.Unix(int64(seconds), 0).UTC().Format(time.Stamp), increment), nil
	}
	if value.IsNullish(v) {
		return "", nil
	}
	return "", mongoerr.New(16007, "a value of type %s cannot be used as a string", value.TypeName(v.Type))
}
