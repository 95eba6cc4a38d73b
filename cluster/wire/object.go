package wire

import (
	"math"
	"strconv"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/rawbson"
)

// An object is the fields of a document that is being written. Each method appends one,
// and like append it may reuse the receiver's room.
type object []byte

func (o object) raw() bson.Raw { return bsoncore.BuildDocument(nil, o) }

func (o object) text(name, v string) object       { return bsoncore.AppendStringElement(o, name, v) }
func (o object) flag(name string, v bool) object  { return bsoncore.AppendBooleanElement(o, name, v) }
func (o object) long(name string, v int64) object { return bsoncore.AppendInt64Element(o, name, v) }
func (o object) null(name string) object          { return bsoncore.AppendNullElement(o, name) }

func (o object) double(name string, v float64) object {
	return bsoncore.AppendDoubleElement(o, name, v)
}

// number is an int32 if it fits, as MongoDB's counts are.
func (o object) number(name string, v int64) object {
	if v < math.MinInt32 || v > math.MaxInt32 {
		return o.long(name, v)
	}
	return bsoncore.AppendInt32Element(o, name, int32(v))
}

func (o object) count(name string, v int) object { return o.number(name, int64(v)) }

func (o object) date(name string, v time.Time) object { return bsoncore.AppendTimeElement(o, name, v) }

func (o object) timestamp(name string, t, i uint32) object {
	return bsoncore.AppendTimestampElement(o, name, t, i)
}

func (o object) objectID(name string, v bson.ObjectID) object {
	return bsoncore.AppendObjectIDElement(o, name, v)
}

func (o object) value(name string, v bson.RawValue) object {
	return append(bsoncore.AppendHeader(o, bsoncore.Type(v.Type), name), v.Value...)
}

func (o object) document(name string, v bson.Raw) object {
	return bsoncore.AppendDocumentElement(o, name, v)
}

func (o object) object(name string, v object) object {
	return bsoncore.BuildDocumentElement(o, name, v)
}

// appendArray appends a field that holds the items, each written by one of object's methods.
func appendArray[T any](o object, name string, items []T, write func(object, string, T) object) object {
	start, o := bsoncore.AppendArrayElementStart(o, name)
	for i, item := range items {
		o = write(o, strconv.Itoa(i), item)
	}
	return rawbson.End(o, start)
}

func (o object) texts(name string, v []string) object { return appendArray(o, name, v, object.text) }
func (o object) objects(name string, v []object) object {
	return appendArray(o, name, v, object.object)
}
func (o object) longs(name string, v []int64) object { return appendArray(o, name, v, object.long) }

func (o object) documents(name string, v []bson.Raw) object {
	return appendArray(o, name, v, object.document)
}
