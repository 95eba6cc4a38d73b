// Package javascript writes users' text and values as expressions for mongosh.
//
// Whatever they hold, they stay data, and mongosh sends them with the same types and in the same order.
package javascript

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// String quotes text in printable ASCII, so that nothing in it can end the string or hide from a reader.
func String(text string) (string, error) {
	if !utf8.ValidString(text) {
		return "", mongoerr.New(mongoerr.BadValue, "%q is not UTF-8, so a script cannot hold it", text)
	}
	var quoted strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case unit == '"' || unit == '\\':
			fmt.Fprintf(&quoted, `\%c`, unit)
		case unit < ' ' || unit > '~':
			fmt.Fprintf(&quoted, `\u%04x`, unit)
		default:
			quoted.WriteByte(byte(unit))
		}
	}
	return `"` + quoted.String() + `"`, nil
}

// An object would move a name of digits to the front, and these others mean something to JavaScript or to the driver.
var unsafeInObject = regexp.MustCompile(`^(\d+|__proto__|_bsontype|toBSON|then|constructor)$`)

// Document writes an object or, where that would not keep the names and their order, a Map.
func Document(doc bson.Raw) (string, error) {
	pair, whole := "%s: %s", "{ %s }"
	if slices.ContainsFunc(rawbson.Names(doc), unsafeInObject.MatchString) {
		pair, whole = "[%s, %s]", "new Map([%s])"
	}
	var pairs []string
	for name, v := range rawbson.Elements(doc) {
		quoted, err := String(string(name))
		if err != nil {
			return "", err
		}
		value, err := Value(v)
		if err != nil {
			return "", err
		}
		pairs = append(pairs, fmt.Sprintf(pair, quoted, value))
	}
	return fmt.Sprintf(whole, strings.Join(pairs, ", ")), nil
}

// Value writes an expression that mongosh sends with the same type and value.
func Value(v bson.RawValue) (string, error) {
	switch v.Type {
	case bson.TypeString:
		return String(v.StringValue())
	case bson.TypeEmbeddedDocument:
		return Document(v.Value)
	case bson.TypeArray:
		return arrayOf(v.Value)
	case bson.TypeInt64:
		return fmt.Sprintf(`Long("%d")`, v.Int64()), nil
	case bson.TypeDouble:
		return "Double(" + rawbson.Format(v) + ")", nil
	case bson.TypeMinKey, bson.TypeMaxKey:
		return rawbson.Format(v) + "()", nil
	case bson.TypeDateTime:
		return dateOf(v.DateTime())
	case bson.TypeInt32, bson.TypeDecimal128, bson.TypeBoolean, bson.TypeNull, bson.TypeObjectID, bson.TypeTimestamp,
		bson.TypeBinary:
		return rawbson.Format(v), nil
	}
	return "", mongoerr.Unsupported("a value of type %s in a script", v.Type)
}

func arrayOf(array bson.Raw) (string, error) {
	var elements []string
	for _, v := range rawbson.Elements(array) {
		element, err := Value(v)
		if err != nil {
			return "", err
		}
		elements = append(elements, element)
	}
	return "[" + strings.Join(elements, ", ") + "]", nil
}

func dateOf(milliseconds int64) (string, error) {
	const farthest = 8.64e15 // that a Date holds
	switch date := time.UnixMilli(milliseconds).UTC(); {
	case milliseconds < -farthest || milliseconds > farthest:
		return "", mongoerr.Unsupported("a date over 100 million days from 1970 in a script")
	case date.Year() >= 0 && date.Year() <= 9999:
		return fmt.Sprintf("new Date(%q)", date.Format("2006-01-02T15:04:05.000Z")), nil
	}
	return fmt.Sprintf("new Date(%d)", milliseconds), nil
}
