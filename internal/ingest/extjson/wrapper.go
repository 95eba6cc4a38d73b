package extjson

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"regexp"
	"slices"
	"strconv"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// wrappers are the names that, as an object's first, make it stand for a value of another type.
var wrappers = []string{
	"$oid", "$date", "$numberInt", "$numberLong", "$numberDouble", "$numberDecimal", "$binary", "$uuid", "$timestamp",
	"$regularExpression", "$symbol", "$code", "$scope", "$dbPointer", "$minKey", "$maxKey", "$undefined",
}

// unwrap replaces the object just written at start with the value that it stands for, if it is a wrapper.
func (c *converter) unwrap(text []byte, start int) (bsoncore.Type, error) {
	body := rawbson.Body(c.out[start:])
	if len(body) == 0 || body[1] != '$' {
		return bsoncore.TypeEmbeddedDocument, nil
	}
	name, inner, others := rawbson.Next(body)
	if !slices.Contains(wrappers, string(name)) {
		return bsoncore.TypeEmbeddedDocument, nil
	}
	if len(others) == 0 {
		var room [12]byte // apart from c.out, which must stay whole if this fails
		if value, kind, ok := appendUsual(room[:0], string(name), inner); ok {
			c.out = append(c.out[:start], value...)
			return kind, nil
		}
	}
	value, err := c.driver.value(text)
	if err != nil && looseDate.Match(text) {
		value, err = c.driver.value(looseDate.ReplaceAllFunc(text, strictDate))
	}
	if err != nil && c.keepsBadWrappers {
		return bsoncore.TypeEmbeddedDocument, nil
	}
	if err != nil {
		return 0, input.Refuse(c.Line, "the document is not valid Extended JSON: %s; "+
			`write values as mongoexport does, such as {"$date": "2024-01-31T08:00:00Z"}`, input.Excerpt(err.Error()))
	}
	c.out = append(c.out[:start], value.Value...)
	return bsoncore.Type(value.Type), nil
}

// appendUsual reads the wrappers that fill an export: ids, dates and numbers. The rest are the driver's.
func appendUsual(dst []byte, name string, inner bson.RawValue) (_ []byte, _ bsoncore.Type, ok bool) {
	if name == "$date" && inner.Type == bson.TypeInt64 {
		return append(dst, inner.Value...), bsoncore.TypeDateTime, true
	}
	if inner.Type != bson.TypeString {
		return nil, 0, false
	}
	switch text := inner.Value[4 : len(inner.Value)-1]; name {
	case "$oid":
		var id bson.ObjectID
		if len(text) == hex.EncodedLen(len(id)) {
			_, err := hex.Decode(id[:], text)
			return append(dst, id[:]...), bsoncore.TypeObjectID, err == nil
		}
	case "$date":
		var t time.Time
		err := t.UnmarshalText(text)
		return bsoncore.AppendDateTime(dst, t.UnixMilli()), bsoncore.TypeDateTime, err == nil
	case "$numberInt":
		n, err := strconv.ParseInt(string(text), 10, 32)
		return bsoncore.AppendInt32(dst, int32(n)), bsoncore.TypeInt32, err == nil
	case "$numberLong":
		n, err := strconv.ParseInt(string(text), 10, 64)
		return bsoncore.AppendInt64(dst, n), bsoncore.TypeInt64, err == nil
	case "$numberDouble":
		x, err := strconv.ParseFloat(string(text), 64)
		return bsoncore.AppendDouble(dst, x), bsoncore.TypeDouble, err == nil
	}
	return nil, 0, false
}

// A driver keeps the official driver's decoder between values, since setting one up is dear.
type driver struct {
	text    bytes.Reader
	decoder *bson.Decoder
}

func (d *driver) value(text []byte) (bson.RawValue, error) {
	d.text.Reset(slices.Concat([]byte(`{"":`), text, []byte("}")))
	if d.decoder == nil {
		values, err := bson.NewExtJSONValueReader(&d.text, false)
		if err != nil {
			return bson.RawValue{}, err
		}
		d.decoder = bson.NewDecoder(values)
	}
	var doc bson.Raw
	if err := d.decoder.Decode(&doc); err != nil {
		d.decoder = nil // it stopped inside the document
		return bson.RawValue{}, err
	}
	return rawbson.Lookup(doc, ""), nil
}

// looseDate is a $date in ISO 8601 that may have a space for the T, or lack the zone, the seconds or the time.
var looseDate = regexp.MustCompile(`\{\s*"\$date"\s*:\s*"(\d{4}-\d\d-\d\d)` +
	`(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?(Z|[+-]\d\d:?\d\d)?)?"`)

// strictDate completes a looseDate. Without a zone it is in UTC, as MongoDB's dates are.
func strictDate(match []byte) []byte {
	part := looseDate.FindStringSubmatch(string(match))
	clock := cmp.Or(part[2], "00:00") + cmp.Or(part[3], ":00") + cmp.Or(part[4], "Z")
	return []byte(`{"$date":"` + part[1] + "T" + clock + `"`)
}
