package shardkey

import (
	"encoding/hex"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// Min returns the lower bound of the first chunk: MinKey in every field.
func (p Pattern) Min() Key { return p.padded(nil, bson.TypeMinKey) }

// Max returns the upper bound of the last chunk: MaxKey in every field. It lies above even the key
// of a document that holds MaxKey, so that the last chunk is half-open like the others.
func (p Pattern) Max() Key { return p.padded(nil, bson.TypeMaxKey) }

// padded makes a bound of leading values, with the remaining fields all MinKey or all MaxKey.
func (p Pattern) padded(values []bson.RawValue, padding bson.Type) Key {
	for len(values) < len(p.fields) {
		values = append(values, bson.RawValue{Type: padding})
	}
	return p.key(values).asBound()
}

func (k Key) asBound() Key {
	if k.IsMax() {
		k.ordered = aboveAll
	}
	return k
}

// Bound reads a chunk's bound from a document that has each field of the key, by its dotted path
// and in any order. A hashed field holds the hash itself; see [Pattern.ValidHash].
func (p Pattern) Bound(doc any) (Key, error) { return p.bound(doc, len(p.fields)) }

// PrefixBound is [Pattern.Bound] for a zone's range, which may give only the leading fields.
// The rest are MinKey, at either end of the range.
func (p Pattern) PrefixBound(doc any) (Key, error) { return p.bound(doc, 1) }

func (p Pattern) bound(doc any, leastFields int) (Key, error) {
	if p.IsZero() {
		return Key{}, errNoPattern
	}
	raw, err := rawbson.From(doc)
	if err != nil {
		return Key{}, err
	}
	misfit := func(problem, path string) (Key, error) {
		return Key{}, mongoerr.New(mongoerr.ShardKeyNotFound,
			"the bound %.200s does not fit the shard key %v: it %s the field %.100q",
			rawbson.FormatDocument(raw), p, problem, path)
	}
	values := make([]bson.RawValue, len(p.fields))
	given := 0
	var suffix []byte
	for name, v := range rawbson.Elements(raw) {
		i := p.index(string(name))
		switch {
		case string(name) == offsetField && v.Type == bson.TypeString:
			if suffix, err = hex.DecodeString(v.StringValue()); err != nil {
				return misfit("has no hexadecimal number in", offsetField)
			}
			continue
		case i < 0:
			return misfit("adds", string(name))
		case values[i].Type != 0:
			return misfit("repeats", string(name))
		case v.Type == bson.TypeArray:
			return Key{}, p.fields[i].holdsArray()
		}
		values[i] = v
		given++
	}
	for i, v := range values[:max(given, leastFields)] {
		if v.Type == 0 {
			return misfit("lacks", p.fields[i].Path)
		}
	}
	return p.padded(values[:given], bson.TypeMinKey).withSuffix(string(suffix)), nil
}

// Extend returns a bound of a shorter pattern as a bound of p, which refines that pattern.
// No document changes sides: the new fields are MinKey, except at the very top, where they are MaxKey.
func (p Pattern) Extend(k Key) Key {
	switch {
	case k.IsZero():
		return k
	case k.IsMax():
		return p.Max()
	}
	var values []bson.RawValue
	for _, v := range rawbson.Elements(k.Document()) {
		if len(values) < len(p.fields) {
			values = append(values, v)
		}
	}
	return p.padded(values, bson.TypeMinKey).withSuffix(k.suffix())
}

// ValidHash reports whether k's hashed field, if p has one, holds something that can bound hashes:
// an int64, MinKey or MaxKey.
func (p Pattern) ValidHash(k Key) bool {
	i := p.HashedField()
	if i < 0 {
		return true
	}
	t := rawbson.Lookup(k.Document(), p.fields[i].Path).Type
	return t == bson.TypeInt64 || t == bson.TypeMinKey || t == bson.TypeMaxKey
}
