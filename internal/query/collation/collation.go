// Package collation compares values whose strings follow the rules of a language.
//
// All comparing goes through keys. A string's key is bytes that sort as the string should, and that are
// the same for strings which the collation finds equal. [Collator.Key] puts the key in place of each string
// in a value, and from there on BSON's plain order does the rest, for filters, sorts and indexes alike.
//
// MongoDB uses ICU 57. The weights here are those of golang.org/x/text, from Unicode 6.2, so a character
// that is newer than that is told apart from others, but sorts after them.
package collation

import (
	"sync"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A Collator orders values. The nil Collator is the simple collation, which compares strings by their bytes.
// It is safe for concurrent use.
type Collator struct {
	spec    spec
	writers sync.Pool // of *keyWriter
}

// Equal reports whether two collators are the same collation.
func (c *Collator) Equal(other *Collator) bool {
	if c == nil || other == nil {
		return c == other
	}
	return c.spec == other.spec
}

// Compare returns -1, 0 or 1 as a sorts before, with or after b.
func (c *Collator) Compare(a, b bson.RawValue) int {
	if !c.Affects(a) || !c.Affects(b) {
		return order.Compare(a, b)
	}
	return order.Compare(c.Key(a), c.Key(b))
}

// Append appends bytes that sort as v does. Equal values give equal bytes.
func (c *Collator) Append(dst []byte, v bson.RawValue) []byte {
	if c != nil {
		v = c.Key(v)
	}
	return order.Append(dst, v)
}

// Affects reports whether the collation can matter to v: it is not the simple one, and v is a string or may hold one.
func (c *Collator) Affects(v bson.RawValue) bool { return c != nil && Collatable(v) }

// Collatable reports whether v is a string, a document or an array.
func Collatable(v bson.RawValue) bool {
	switch v.Type {
	case bson.TypeString, bson.TypeSymbol, bson.TypeEmbeddedDocument, bson.TypeArray:
		return true
	}
	return false
}

// KeyMark begins every key. No UTF-8 text holds it.
const KeyMark = "\xff"

// Key returns v with each string in it replaced by its key. The result is only for comparing and hashing.
func (c *Collator) Key(v bson.RawValue) bson.RawValue {
	if !c.Affects(v) {
		return v
	}
	w, ok := c.writers.Get().(*keyWriter)
	if !ok {
		w = newKeyWriter(c.spec)
	}
	defer c.writers.Put(w)
	return bson.RawValue{Type: v.Type, Value: w.appendValue(nil, v)}
}

func (w *keyWriter) appendValue(dst []byte, v bson.RawValue) []byte {
	if !Collatable(v) {
		return append(dst, v.Value...)
	}
	start, dst := bsoncore.ReserveLength(dst)
	if v.Type == bson.TypeString || v.Type == bson.TypeSymbol {
		dst = append(dst, KeyMark...)
		dst = append(w.appendKey(dst, rawbson.Text(v)), 0)
		return bsoncore.UpdateLength(dst, start, int32(len(dst))-start-4)
	}
	for name, field := range rawbson.Elements(v.Value) {
		dst = bsoncore.AppendHeader(dst, bsoncore.Type(field.Type), string(name))
		dst = w.appendValue(dst, field)
	}
	return rawbson.End(dst, start)
}
