package convert

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/value"
)

// A Format is a way of writing binary data as a string.
type Format string

// The formats.
const (
	Auto      Format = "auto" // a UUID as such, and the rest in base64
	Base64    Format = "base64"
	Base64URL Format = "base64url"
	Hex       Format = "hex"
	UTF8      Format = "utf8"
	UUID      Format = "uuid"
)

// ParseFormat checks the name of a format.
func ParseFormat(name string) (Format, error) {
	if !slices.Contains([]Format{Auto, Base64, Base64URL, Hex, UTF8, UUID}, Format(name)) {
		return "", mongoerr.New(4341125, "%q is not a format; give base64, base64url, hex, utf8 or uuid", name)
	}
	return Format(name), nil
}

const uuidSize = 16

var uuidPattern = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)

func (f Format) encode(subtype byte, data []byte) bson.RawValue {
	isUUID := subtype == bson.TypeBinaryUUID && len(data) == uuidSize
	switch {
	case isUUID && (f == UUID || f == Auto):
		return value.String(fmt.Sprintf("%x-%x-%x-%x-%x", data[:4], data[4:6], data[6:8], data[8:10], data[10:]))
	case f == Base64, f == Auto:
		return value.String(base64.StdEncoding.EncodeToString(data))
	case f == Base64URL:
		return value.String(base64.RawURLEncoding.EncodeToString(data))
	case f == Hex:
		return value.String(fmt.Sprintf("%X", data))
	}
	return onlyIf(f == UTF8 && utf8.Valid(data), value.String(value.View(data)))
}

func (f Format) decode(text string) (data []byte, ok bool) {
	var err error
	switch f {
	case Base64:
		data, err = base64.StdEncoding.DecodeString(text)
	case Base64URL:
		data, err = base64.RawURLEncoding.DecodeString(strings.TrimRight(text, "="))
	case Hex:
		data, err = hex.DecodeString(text)
	case UUID:
		data, _ = hex.DecodeString(strings.ReplaceAll(text, "-", ""))
		return data, uuidPattern.MatchString(text)
	default:
		return []byte(text), f == UTF8
	}
	// Go's base64 passes over line breaks, which MongoDB refuses.
	return data, err == nil && !strings.ContainsAny(text, "\r\n")
}

func (t Target) toBinary(v bson.RawValue) bson.RawValue {
	if t.Version < 8 {
		return value.Missing
	}
	if v.Type == bson.TypeBinary {
		const subtypeOffset = 4
		v.Value = slices.Clone(v.Value)
		v.Value[subtypeOffset] = t.Subtype
		return v
	}
	if !value.IsString(v) || (t.Format == UUID) != (t.Subtype == bson.TypeBinaryUUID) {
		return value.Missing
	}
	data, ok := t.Format.decode(value.Text(v))
	header := append(binary.LittleEndian.AppendUint32(nil, uint32(len(data))), t.Subtype)
	return onlyIf(ok, bson.RawValue{Type: bson.TypeBinary, Value: append(header, data...)})
}
