package rawbson

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// constants are the shell's words that stand for a value, with their Extended JSON.
var constants = map[string]string{
	"true": "true", "false": "false", "null": "null",
	"undefined": `{"$undefined":true}`,
	"NaN":       `{"$numberDouble":"NaN"}`,
	"MinKey":    `{"$minKey":1}`,
	"MaxKey":    `{"$maxKey":1}`,
}

// wrappers are the constructors whose one argument Extended JSON takes as a string.
var wrappers = map[string]string{
	"NumberInt": "$numberInt", "Int32": "$numberInt",
	"NumberLong": "$numberLong", "Long": "$numberLong",
	"NumberDecimal": "$numberDecimal", "Decimal128": "$numberDecimal",
	"Double": "$numberDouble", "ObjectId": "$oid", "Code": "$code", "BSONSymbol": "$symbol",
}

// constructorJSON returns the Extended JSON for a word and its arguments. An error says what was expected.
func constructorJSON(name string, arguments []string) (string, error) {
	if constant, ok := constants[name]; ok && len(arguments) == 0 {
		return constant, nil
	}
	switch len(arguments) {
	case 1:
		if wrapper, ok := wrappers[name]; ok {
			return fmt.Sprintf(`{%q:%s}`, wrapper, quote(arguments[0])), nil
		}
		switch name {
		case "ISODate":
			return dateJSON(arguments[0])
		case "Date":
			if milliseconds, err := strconv.ParseInt(arguments[0], 10, 64); err == nil {
				return millisecondsJSON(milliseconds), nil
			}
			return dateJSON(arguments[0])
		case "ObjectID", "ObjectId.createFromHexString":
			return constructorJSON("ObjectId", arguments)
		case "Binary.createFromBase64":
			return binaryJSON("0", arguments[0])
		case "MD5":
			return hexJSON("5", arguments[0])
		case "LUUID": // Robo 3T's name for the legacy subtype
			return hexJSON("3", strings.ReplaceAll(arguments[0], "-", ""))
		case "UUID":
			return uuidJSON(arguments[0])
		case "RegExp":
			return regexJSON(arguments[0], "")
		}
	case 2:
		switch name {
		case "Binary.createFromBase64":
			return binaryJSON(arguments[1], arguments[0])
		case "HexData":
			return hexJSON(arguments[0], arguments[1])
		case "BSONRegExp":
			return regexJSON(arguments[0], arguments[1])
		case "BinData":
			return binaryJSON(arguments[0], arguments[1])
		case "RegExp":
			return regexJSON(arguments[0], arguments[1])
		case "Timestamp":
			return timestampJSON(arguments[0], arguments[1])
		}
	}
	return "", errors.New(`a fixed value, such as 1, "text" in quotes, ObjectId("…") or ISODate("2024-01-31"),`)
}

// numberJSON keeps a whole number an integer if it fits one. No integer is a negative zero.
func numberJSON(number string) string {
	if n, err := strconv.ParseInt(number, 10, 64); err == nil && number != "-0" {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf(`{"$numberDouble":%q}`, strings.TrimPrefix(number, "+"))
}

func regexJSON(pattern, options string) (string, error) {
	if strings.ContainsRune(pattern+options, 0) {
		return "", errors.New("a regular expression without zero bytes")
	}
	return fmt.Sprintf(`{"$regularExpression":{"pattern":%s,"options":%s}}`, quote(pattern), quote(options)), nil
}

func millisecondsJSON(milliseconds int64) string {
	return fmt.Sprintf(`{"$date":{"$numberLong":"%d"}}`, milliseconds)
}

func dateJSON(text string) (string, error) {
	for _, layout := range []string{
		"2006-01", "2006-01-02", "2006-01-02T15", "2006-01-02T15:04", "2006-01-02T15:04:05", "20060102", "20060102T150405",
	} {
		for _, zone := range []string{"", "Z07:00", "Z0700"} {
			if date, err := time.Parse(layout+zone, strings.Replace(text, " ", "T", 1)); err == nil {
				return millisecondsJSON(date.UnixMilli()), nil
			}
		}
	}
	if milliseconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		return millisecondsJSON(milliseconds), nil
	}
	return "", errors.New(`a date such as "2024-01-31" or "2024-01-31T09:30:00Z"`)
}

func uuidJSON(text string) (string, error) {
	id, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
	if err != nil || len(id) != 16 {
		return "", errors.New("a UUID of 32 hexadecimal digits")
	}
	return binaryJSON("4", base64.StdEncoding.EncodeToString(id))
}

func hexJSON(subtype, digits string) (string, error) {
	data, err := hex.DecodeString(digits)
	if err != nil {
		return "", errors.New("pairs of hexadecimal digits")
	}
	return binaryJSON(subtype, base64.StdEncoding.EncodeToString(data))
}

func binaryJSON(subtype, data string) (string, error) {
	n, err := strconv.ParseUint(subtype, 10, 8)
	if err != nil {
		return "", errors.New("a binary subtype from 0 to 255")
	}
	return fmt.Sprintf(`{"$binary":{"base64":%s,"subType":"%02x"}}`, quote(data), n), nil
}

func timestampJSON(seconds, increment string) (string, error) {
	t, errT := strconv.ParseUint(seconds, 10, 32)
	i, errI := strconv.ParseUint(increment, 10, 32)
	if errT != nil || errI != nil {
		return "", errors.New("a timestamp of two unsigned 32-bit integers")
	}
	return fmt.Sprintf(`{"$timestamp":{"t":%d,"i":%d}}`, t, i), nil
}
