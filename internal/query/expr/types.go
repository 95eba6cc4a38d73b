package expr

import (
	"encoding/binary"
	"errors"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/hash"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr/convert"
	"github.com/shardarium/shardarium/internal/query/expr/val"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func typeOf(c call) value { return val.String(val.TypeName(c.arg(0).Type)) }

func is(test func(value) bool) function {
	return func(c call) value { return val.Bool(test(c.arg(0))) }
}

func binarySize(c call) value {
	v := c.arg(0)
	switch {
	case val.IsNullish(v):
		return null
	case v.Type == bson.TypeBinary:
		return intValue(int(binary.LittleEndian.Uint32(v.Value)))
	case val.IsString(v):
		return intValue(len(val.Text(v)))
	}
	panic(c.wrongType(v, 51276, "argument", "a string or binary data"))
}

func bsonSize(c call) value {
	v := c.arg(0)
	if val.IsNullish(v) {
		return null
	}
	return intValue(len(c.document(v, 31393, "argument").Value))
}

func toHashedIndexKey(c call) value { return val.Int64(hash.Raw(val.OrNull(c.arg(0)))) }

// convertTo is $toInt and its kin. Between a string and binary data they know only UUIDs and base64.
func convertTo(kind bson.Type) function {
	return func(c call) value {
		v := c.arg(0)
		if val.IsNullish(v) {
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

func convertSyntax(c *compiler, s *site, operand value) {
	if convertForm.named(c, s, operand); s.has(4) && s.version < 8 {
		raise(mongoerr.FailedToParse, "$convert has no format before MongoDB 8.0")
	}
}

func convertAsAsked(c call) value {
	to, input, format := c.arg(1), c.arg(0), c.arg(4)
	subtype := missing
	if val.IsDocument(to) && c.version >= 8 {
		to, subtype = rawbson.Lookup(to.Value, "type"), rawbson.Lookup(to.Value, "subtype")
		if val.IsMissing(to) {
			raise(mongoerr.FailedToParse, `a document as the "to" of $convert needs a type`)
		}
	}
	target := convert.Target{Version: c.version}
	if !val.IsNullish(to) {
		target.Type = c.targetType(to)
	}
	switch {
	case val.IsNullish(input):
		return c.argOr(3, null)
	case val.IsNullish(to):
		return null
	case !val.IsNullish(format):
		target.Format = must(convert.ParseFormat(c.text(format, 4341114, "format")))
	}
	if target.Type == bson.TypeBinary && !val.IsNullish(subtype) {
		target.Subtype = c.subtype(subtype)
	}
	converted, err := target.Convert(input)
	return c.orOnError(2, converted, err)
}

// orOnError returns a converted value or, if the conversion failed, the argument onError.
func (c call) orOnError(onError int, converted value, err error) value {
	if c.has(onError) && errors.Is(err, mongoerr.ConversionFailure) {
		return c.arg(onError)
	}
	return must(converted, err)
}

func (s *site) subtype(v value) byte {
	n := s.integer(v, 4341108, 4341106, "subtype")
	if known := n >= 0 && n <= 9 || n >= 128 && n <= 255; !known {
		raise(4341107, "%d is not a subtype of binary data", n)
	}
	return byte(n)
}

// targetType reads a type's name or number.
func (s *site) targetType(to value) bson.Type {
	if val.IsString(to) {
		kind, known := val.TypeNamed(val.Text(to))
		if !known {
			raise(mongoerr.BadValue, "$convert knows no type named %q", val.Text(to))
		}
		return kind
	}
	n := s.integer(to, mongoerr.FailedToParse, mongoerr.FailedToParse, `"to"`)
	if n != int(int8(n)) || val.TypeName(bson.Type(n)) == "" {
		raise(mongoerr.FailedToParse, "$convert knows no type with the number %d", n)
	}
	return bson.Type(n)
}
