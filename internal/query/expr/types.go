package expr

import (
	"encoding/binary"
	"errors"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/hash"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr/convert"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func typeOf(c call) bson.RawValue { return value.String(value.TypeName(c.arg(0).Type)) }

func is(test func(bson.RawValue) bool) function {
	return func(c call) bson.RawValue { return value.Bool(test(c.arg(0))) }
}

func binarySize(c call) bson.RawValue {
	v := c.arg(0)
	switch {
	case value.IsNullish(v):
		return null
	case v.Type == bson.TypeBinary:
		return intValue(int(binary.LittleEndian.Uint32(v.Value)))
	case value.IsString(v):
		return intValue(len(value.Text(v)))
	}
	panic(c.wrongType(v, 51276, "argument", "a string or binary data"))
}

func bsonSize(c call) bson.RawValue {
	v := c.arg(0)
	if value.IsNullish(v) {
		return null
	}
	return intValue(len(c.document(v, 31393, "argument").Value))
}

func toHashedIndexKey(c call) bson.RawValue { return value.Int64(hash.Raw(value.OrNull(c.arg(0)))) }

// convertTo is $toInt and its kin. Between a string and binary data they know only UUIDs and base64.
func convertTo(kind bson.Type) function {
	return func(c call) bson.RawValue {
		v := c.arg(0)
		if value.IsNullish(v) {
			return null
		}
		target := convert.Target{Type: kind, Version: c.version, Format: convert.Auto}
		if kind == bson.TypeBinary {
			target.Format, target.Subtype = convert.UUID, bson.TypeBinaryUUID
		}
		return must(target.Convert(v))
	}
}

var convertForm = form{mongoerr.FailedToParse, mongoerr.FailedToParse, []param{
	{"input", mongoerr.FailedToParse}, {"to", mongoerr.FailedToParse},
	{"onError", optional}, {"onNull", optional}, {"format", optional},
}}

func convertSyntax(c *compiler, s *site, operand bson.RawValue) {
	if convertForm.named(c, s, operand); s.has(4) && s.version < 8 {
		raise(mongoerr.FailedToParse, "$convert has no format before MongoDB 8.0")
	}
}

func convertAsAsked(c call) bson.RawValue {
	to, input, format := c.arg(1), c.arg(0), c.arg(4)
	subtype := missing
	if value.IsDocument(to) && c.version >= 8 {
		to, subtype = rawbson.Lookup(to.Value, "type"), rawbson.Lookup(to.Value, "subtype")
		if value.IsMissing(to) {
			raise(mongoerr.FailedToParse, `a document as the "to" of $convert needs a type`)
		}
	}
	target := convert.Target{Version: c.version}
	if !value.IsNullish(to) {
		target.Type = c.targetType(to)
	}
	switch {
	case value.IsNullish(input):
		return c.argOr(3, null)
	case value.IsNullish(to):
		return null
	case !value.IsNullish(format):
		target.Format = must(convert.ParseFormat(c.text(format, 4341114, "format")))
	}
	if target.Type == bson.TypeBinary && !value.IsNullish(subtype) {
		target.Subtype = c.subtype(subtype)
	}
	converted, err := target.Convert(input)
	return c.orOnError(2, converted, err)
}

// orOnError returns a converted value or, if the conversion failed, the argument onError.
func (c call) orOnError(onError int, converted bson.RawValue, err error) bson.RawValue {
	if c.has(onError) && errors.Is(err, mongoerr.ConversionFailure) {
		return c.arg(onError)
	}
	return must(converted, err)
}

func (s *site) subtype(v bson.RawValue) byte {
	n := s.integer(v, 4341108, 4341106, "subtype")
	if known := n >= 0 && n <= 9 || n >= 128 && n <= 255; !known {
		raise(4341107, "%d is not a subtype of binary data", n)
	}
	return byte(n)
}

// targetType reads a type's name or number.
func (s *site) targetType(to bson.RawValue) bson.Type {
	if value.IsString(to) {
		kind, known := value.TypeNamed(value.Text(to))
		if !known {
			raise(mongoerr.BadValue, "$convert knows no type named %q", value.Text(to))
		}
		return kind
	}
	n := s.integer(to, mongoerr.FailedToParse, mongoerr.FailedToParse, `"to"`)
	if n != int(int8(n)) || value.TypeName(bson.Type(n)) == "" {
		raise(mongoerr.FailedToParse, "$convert knows no type with the number %d", n)
	}
	return bson.Type(n)
}
