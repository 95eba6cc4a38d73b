package rawbson

import (
	"math"
	"strconv"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

// An Object is the fields of a document that is being written. Each method appends one,
// and like append it may reuse the receiver's room.
type Object []byte

func (o Object) Raw() bson.Raw { return bsoncore.BuildDocument(nil, o) }

func (o Object) Text(name, v string) Object       { return bsoncore.AppendStringElement(o, name, v) }
func (o Object) Flag(name string, v bool) Object  { return bsoncore.AppendBooleanElement(o, name, v) }
func (o Object) Long(name string, v int64) Object { return bsoncore.AppendInt64Element(o, name, v) }
func (o Object) Null(name string) Object          { return bsoncore.AppendNullElement(o, name) }

func (o Object) Double(name string, v float64) Object {
	return bsoncore.AppendDoubleElement(o, name, v)
}

// Number is an int32 if it fits, as MongoDB's counts are.
func (o Object) Number(name string, v int64) Object {
	if v < math.MinInt32 || v > math.MaxInt32 {
		return o.Long(name, v)
	}
	return bsoncore.AppendInt32Element(o, name, int32(v))
}

func (o Object) Count(name string, v int) Object { return o.Number(name, int64(v)) }

func (o Object) Date(name string, v time.Time) Object { return bsoncore.AppendTimeElement(o, name, v) }

func (o Object) Timestamp(name string, t, i uint32) Object {
	return bsoncore.AppendTimestampElement(o, name, t, i)
}

func (o Object) ObjectID(name string, v bson.ObjectID) Object {
	return bsoncore.AppendObjectIDElement(o, name, v)
}

func (o Object) Value(name string, v bson.RawValue) Object {
	return append(bsoncore.AppendHeader(o, bsoncore.Type(v.Type), name), v.Value...)
}

func (o Object) Document(name string, v bson.Raw) Object {
	return bsoncore.AppendDocumentElement(o, name, v)
}

func (o Object) Object(name string, v Object) Object {
	return bsoncore.BuildDocumentElement(o, name, v)
}

// AppendArray appends a field that holds the items, each written by one of Object's methods.
func AppendArray[T any](o Object, name string, items []T, write func(Object, string, T) Object) Object {
	start, o := bsoncore.AppendArrayElementStart(o, name)
	for i, item := range items {
		o = write(o, strconv.Itoa(i), item)
	}
	return End(o, start)
}

func (o Object) Texts(name string, v []string) Object { return AppendArray(o, name, v, Object.Text) }
func (o Object) Objects(name string, v []Object) Object {
	return AppendArray(o, name, v, Object.Object)
}
func (o Object) Longs(name string, v []int64) Object { return AppendArray(o, name, v, Object.Long) }

func (o Object) Documents(name string, v []bson.Raw) Object {
	return AppendArray(o, name, v, Object.Document)
}

// End closes the document or array whose length was reserved at start.
func End(dst []byte, start int32) []byte {
	return bsoncore.UpdateLength(append(dst, 0), start, int32(len(dst)+1)-start)
}
