package shardkey

import (
	"cmp"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/hash"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// usualFields sizes the scratch lists that stay on the stack.
const usualFields = 6

var errNoPattern = mongoerr.New(mongoerr.BadValue, "the shard key pattern is empty; make one with shardkey.Parse")

// KeyOf returns the key of a document: a bson.Raw, bson.D, bson.M or struct. A missing field counts
// as null. An array on a field's path is refused, since a document can live in only one chunk.
func (p Pattern) KeyOf(doc any) (Key, error) {
	if p.IsZero() {
		return Key{}, errNoPattern
	}
	raw, err := rawbson.From(doc)
	if err != nil {
		return Key{}, err
	}
	values := make([]bson.RawValue, 0, usualFields)
	for i := range p.fields {
		f := &p.fields[i]
		t, value := f.in(raw)
		if t == bson.TypeArray {
			return Key{}, f.holdsArray()
		}
		values = append(values, f.keyValue(bson.RawValue{Type: t, Value: value}))
	}
	return p.key(values), nil
}

// AppendKey appends the [Key.Ordered] bytes of a document's key, without allocating.
// The document must be valid BSON; [Pattern.KeyOf] checks one that may not be.
func (p Pattern) AppendKey(dst []byte, doc bson.Raw) ([]byte, error) {
	start := len(dst)
	for i := range p.fields {
		f := &p.fields[i]
		t, value := f.in(doc)
		if t == bson.TypeArray {
			return dst[:start], f.holdsArray()
		}
		dst = f.appendOrdered(dst, t, value)
	}
	return dst, nil
}

// in returns the field's value in a document: null if the path leads nowhere, and any array that is in its way.
func (f *field) in(doc []byte) (bson.Type, []byte) {
	t := bson.TypeEmbeddedDocument
	for _, step := range f.steps {
		if t != bson.TypeEmbeddedDocument {
			return bson.TypeNull, nil
		}
		if t, doc = rawbson.Find(doc, step); t == bson.TypeArray {
			break
		}
	}
	return cmp.Or(t, bson.TypeNull), doc
}

func (f *field) holdsArray() error {
	return mongoerr.BadKeyValue.New(mongoerr.ShardKeyNotFound,
		"the shard key field %q is an array or lies inside one; a key needs a single value", f.Path)
}

// keyValue returns what a key holds for a document's value.
func (f *field) keyValue(v bson.RawValue) bson.RawValue {
	if f.Hashed {
		return bson.RawValue{Type: bson.TypeInt64, Value: bsoncore.AppendInt64(nil, hash.Raw(v))}
	}
	return v
}

func (f *field) appendOrdered(dst []byte, t bson.Type, value []byte) []byte {
	if f.Hashed {
		return order.AppendInt64(dst, hash.Raw(bson.RawValue{Type: t, Value: value}))
	}
	return order.Append(dst, bson.RawValue{Type: t, Value: value})
}

// key makes a Key of one value for each field. Its two strings share one allocation.
func (p Pattern) key(values []bson.RawValue) Key {
	if p.IsZero() {
		return Key{}
	}
	var scratch [192]byte
	ordered := scratch[:0]
	for _, v := range values {
		ordered = order.Append(ordered, v)
	}
	both := string(p.appendDocument(ordered, values))
	return Key{both[:len(ordered)], both[len(ordered):]}
}
