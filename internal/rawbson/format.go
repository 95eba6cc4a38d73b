package rawbson

import (
	"encoding/base64"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// FormatDocument prints a document as the shell does: {age: 20, k: MinKey}.
func FormatDocument(doc bson.Raw) string {
	return Format(bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: doc})
}

// Format prints a value as the shell does, but with integers of either width as plain digits.
// A missing value prints as null.
func Format(v bson.RawValue) string {
	var out strings.Builder
	format(&out, v)
	return out.String()
}

var bareName = regexp.MustCompile(`^[\pL_$][\pL\d_$]*$`)

func format(out *strings.Builder, v bson.RawValue) {
	isArray := v.Type == bson.TypeArray
	if !isArray && v.Type != bson.TypeEmbeddedDocument {
		out.WriteString(formatScalar(v))
		return
	}
	brackets, separator := "{}", ""
	if isArray {
		brackets = "[]"
	}
	out.WriteByte(brackets[0])
	for name, value := range Elements(v.Value) {
		out.WriteString(separator)
		separator = ", "
		switch {
		case isArray:
		case bareName.Match(name):
			out.WriteString(string(name) + ": ")
		default:
			out.WriteString(formatString(string(name)) + ": ")
		}
		format(out, value)
	}
	out.WriteByte(brackets[1])
}

func formatScalar(v bson.RawValue) string {
	switch v.Type {
	case bson.TypeMinKey:
		return "MinKey"
	case bson.TypeMaxKey:
		return "MaxKey"
	case bson.TypeUndefined:
		return "undefined"
	case bson.TypeInt32, bson.TypeInt64:
		return strconv.FormatInt(v.AsInt64(), 10)
	case bson.TypeDouble:
		return formatDouble(v.Double())
	case bson.TypeDecimal128:
		return fmt.Sprintf("NumberDecimal(%q)", v.Decimal128())
	case bson.TypeString:
		return formatString(string(Text(v)))
	case bson.TypeSymbol:
		return "BSONSymbol(" + formatString(string(Text(v))) + ")"
	case bson.TypeBinary:
		return formatBinary(Binary(v))
	case bson.TypeObjectID:
		return fmt.Sprintf(`ObjectId("%x")`, v.Value)
	case bson.TypeBoolean:
		return strconv.FormatBool(v.Boolean())
	case bson.TypeDateTime:
		return formatDate(v.DateTime())
	case bson.TypeTimestamp:
		seconds, increment := v.Timestamp()
		return fmt.Sprintf("Timestamp(%d, %d)", seconds, increment)
	case bson.TypeRegex:
		return formatRegex(v.Regex())
	case bson.TypeDBPointer:
		namespace, id := v.DBPointer()
		return fmt.Sprintf("DBPointer(%q, ObjectId(%q))", namespace, id.Hex())
	case bson.TypeJavaScript:
		return "Code(" + formatString(string(Text(v))) + ")"
	case bson.TypeCodeWithScope:
		code, scope := CodeAndScope(v)
		return fmt.Sprintf("Code(%q, %s)", code, FormatDocument(scope))
	default:
		return "null"
	}
}

var goEscape = regexp.MustCompile(`\\(?:U.{8}|.)`)

// formatString quotes as Go does, but without the two escapes that JavaScript lacks.
func formatString(text string) string {
	return goEscape.ReplaceAllStringFunc(strconv.Quote(text), func(escape string) string {
		switch escape[1] {
		case 'a':
			return `\x07`
		case 'U':
			character, _, _, _ := strconv.UnquoteChar(escape, 0)
			return string(character)
		}
		return escape
	})
}

func formatDouble(f float64) string {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case size >= 1<<53 || (size < 1e-6 && size != 0): // plain digits would read as some other integer
		return strconv.FormatFloat(f, 'e', -1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

func formatBinary(subtype byte, data []byte) string {
	if subtype == bson.TypeBinaryUUID && len(data) == 16 {
		return fmt.Sprintf(`UUID("%x-%x-%x-%x-%x")`, data[:4], data[4:6], data[6:8], data[8:10], data[10:])
	}
	return fmt.Sprintf("BinData(%d, %q)", subtype, base64.StdEncoding.EncodeToString(data))
}

func formatDate(milliseconds int64) string {
	date := time.UnixMilli(milliseconds).UTC()
	if date.Year() < 0 || date.Year() > 9999 {
		return fmt.Sprintf("new Date(%d)", milliseconds)
	}
	return fmt.Sprintf("ISODate(%q)", date.Format(time.RFC3339Nano))
}

// formatRegex uses slashes where the pattern can stand between them as it is.
func formatRegex(pattern, options string) string {
	slashed := "/" + pattern + "/" + options
	if strings.Contains(pattern, "/") || !strconv.CanBackquote(slashed) || regexToken.FindString(slashed) != slashed {
		return "RegExp(" + formatString(pattern) + ", " + formatString(options) + ")"
	}
	return slashed
}
