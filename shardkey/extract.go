package shardkey

import (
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
		v, err := f.in(raw)
		if err != nil {
			return Key{}, err
		}
		values = append(values, f.keyValue(v))
	}
	return p.key(values), nil
}

// AppendKey appends the [Key.Ordered] bytes of a document's key, without allocating.
// The document must be valid BSON; [Pattern.KeyOf] checks one that may not be.
func (p Pattern) AppendKey(dst []byte, doc bson.Raw) ([]byte, error) {
	start := len(dst)
	for i := range p.fields {
		f := &p.fields[i]
		v, err := f.in(doc)
		if err != nil {
			return dst[:start], err
		}
		dst = f.appendOrdered(dst, v)
	}
	return dst, nil
}

// in returns the field's value in a document, which is null if the path leads nowhere.
func (f *field) in(doc bson.Raw) (bson.RawValue, error) {
	v := rawbson.Lookup(doc, f.steps[0])
	for _, step := range f.steps[1:] {
		if v.Type == bson.TypeEmbeddedDocument {
			v = rawbson.Lookup(v.Value, step)
		} else if v.Type != bson.TypeArray {
			v = bson.RawValue{}
		}
	}
	switch v.Type {
	case 0:
		v.Type = bson.TypeNull
	case bson.TypeArray:
		return v, f.holdsArray()
	}
	return v, nil
}

func (f *field) holdsArray() error {
	return mongoerr.New(mongoerr.ShardKeyNotFound,
		"the shard key field %q is an array or lies inside one; a key needs a single value", f.Path)
}

// keyValue returns what a key holds for a document's value.
func (f *field) keyValue(v bson.RawValue) bson.RawValue {
	if f.Hashed {
		return bson.RawValue{Type: bson.TypeInt64, Value: bsoncore.AppendInt64(nil, hash.Raw(v))}
	}
	return v
}

func (f *field) appendOrdered(dst []byte, v bson.RawValue) []byte {
	if f.Hashed {
		return order.AppendInt64(dst, hash.Raw(v))
	}
	return order.Append(dst, v)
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
