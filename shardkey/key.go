package shardkey

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/rawbson"
)

// A Key is a position in the order of a [Pattern]: a document's shard key, or a chunk's bound.
// It is immutable. Use [Key.Compare] rather than ==, since 1 and 1.0 are the same position
// but keep their types.
type Key struct {
	ordered string // the values as bytes that sort, then the suffix
	source  string // the values as a BSON document, then the suffix: what After and Offset have added
}

// aboveAll is the ordered form of [Pattern.Max]. No value's bytes begin with it.
const aboveAll = "\xff"

const fractionSize = 8

// Compare returns -1, 0 or 1 as k lies before, at or after other.
func (k Key) Compare(other Key) int { return strings.Compare(k.ordered, other.ordered) }

// Ordered returns bytes that sort as keys do. For a document's key, they are those of [Pattern.AppendKey].
func (k Key) Ordered() string { return k.ordered }

// Document returns the key's fields, named by their dotted paths. A hashed field holds the hash.
// It is nil for the zero Key. For a bound that may lie between two keys, see [Key.Position].
func (k Key) Document() bson.Raw {
	if k.IsZero() {
		return nil
	}
	return bson.Raw(k.source[:k.documentSize()])
}

func (k Key) documentSize() int {
	if k.IsZero() {
		return 0
	}
	return int(binary.LittleEndian.Uint32([]byte(k.source[:4])))
}

func (k Key) suffix() string { return k.source[k.documentSize():] }

func (k Key) withSuffix(suffix string) Key {
	if k.IsZero() {
		return k
	}
	return Key{k.ordered + suffix, k.source + suffix}
}

// IsZero reports whether k is the zero Key, which is no position at all.
func (k Key) IsZero() bool { return k.source == "" }

// IsMin reports whether k is the lowest position: every field is MinKey.
func (k Key) IsMin() bool { return k.suffix() == "" && k.all(bson.TypeMinKey) }

// IsMax reports whether every field is MaxKey, as in [Pattern.Max] or the key of a document that holds MaxKey.
func (k Key) IsMax() bool { return k.all(bson.TypeMaxKey) }

func (k Key) all(t bson.Type) bool {
	if k.IsZero() || bson.Type(k.source[4]) != t { // the first field nearly always settles it
		return false
	}
	for _, v := range rawbson.Elements(k.Document()) {
		if v.Type != t {
			return false
		}
	}
	return true
}

// After returns the lowest position above k: the end of a half-open range whose last key is k.
func (k Key) After() Key { return k.withSuffix("\x00") }

// Offset returns a position that lies fraction/2^64 of the way from k's base to whatever key a
// document has next. When a sample stands for a larger collection, chunks are cut at such positions,
// among the keys that the sample left out.
func (k Key) Offset(fraction uint64) Key {
	if fraction == 0 {
		return k.Base()
	}
	return k.Base().withSuffix(string(binary.BigEndian.AppendUint64(nil, fraction)))
}

// Fraction returns what was given to [Key.Offset], or 0 for any other key.
func (k Key) Fraction() uint64 {
	if suffix := k.suffix(); len(suffix) >= fractionSize {
		return binary.BigEndian.Uint64([]byte(suffix[:fractionSize]))
	}
	return 0
}

// Base returns k as it was before [Key.Offset] or [Key.After].
func (k Key) Base() Key {
	size := k.documentSize()
	return Key{k.ordered[:len(k.ordered)-(len(k.source)-size)], k.source[:size]}
}

// String prints the key as the shell does: {age: 20}. The position after it is {age: 20}+,
// and one a quarter of the way to the next key is {age: 20}+25%.
func (k Key) String() string {
	text := rawbson.FormatDocument(k.Document())
	switch {
	case k.Fraction() != 0:
		return fmt.Sprintf("%s+%.4g%%", text, 100*float64(k.Fraction())/(1<<64))
	case k.suffix() != "":
		return text + "+"
	}
	return text
}

// offsetField holds, in hexadecimal, what [Key.Offset] or [Key.After] added. No field of a key can have its name.
const offsetField = "$offset"

// Position is [Key.Document] for a chunk's bound, which may lie between two keys. Such a bound has one more
// field, as in {age: 20, $offset: "4000000000000000"}, so that positions differ and sort as documents too.
// [Pattern.Bound] reads it back.
func (k Key) Position() bson.Raw {
	if k.suffix() == "" {
		return k.Document()
	}
	offset := bsoncore.AppendStringElement(nil, offsetField, hex.EncodeToString([]byte(k.suffix())))
	return bsoncore.BuildDocument(nil, rawbson.Body(k.Document()), offset)
}

// MarshalJSON writes [Key.Position] as relaxed Extended JSON, and the zero Key as null.
func (k Key) MarshalJSON() ([]byte, error) {
	if k.IsZero() {
		return []byte("null"), nil
	}
	return bson.MarshalExtJSON(k.Position(), false, false)
}

// MarshalBSON lets a key stand wherever a document does, as in the bounds of a split or a move.
func (k Key) MarshalBSON() ([]byte, error) {
	if k.IsZero() {
		return rawbson.From(nil)
	}
	return k.Position(), nil
}
