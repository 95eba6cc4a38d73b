package store

import (
	"bytes"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/hash"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const codeHashedArray mongoerr.Code = 16766

var (
	null          = bson.RawValue{Type: bson.TypeNull}
	emptyDocument = bson.Raw{5, 0, 0, 0, 0}
)

// A field is one part of an index's key.
type field struct {
	path               string
	hashed, descending bool
	special            bool // text, geospatial or a wildcard; it keeps the field from equalling a plain one
	collator           *collation.Collator
}

// appendValue encodes a document's value.
func (f field) appendValue(dst []byte, v bson.RawValue) []byte {
	if f.collator != nil {
		v = f.collator.Key(v)
	}
	if f.hashed {
		return order.AppendInt64(dst, hash.Raw(v))
	}
	return f.appendBound(dst, v)
}

// appendBound encodes a value as the index holds it: a hash, or with collation keys for its strings.
func (f field) appendBound(dst []byte, v bson.RawValue) []byte {
	start := len(dst)
	dst = order.Append(dst, v)
	if f.descending {
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst
}

// A keyList is a reusable buffer for the distinct keys of one document, in order.
type keyList struct {
	bytes    []byte
	extents  []extent
	multikey fieldSet
}

type extent struct{ start, end int }

func (l *keyList) len() int            { return len(l.extents) }
func (l *keyList) at(i int) []byte     { return l.cut(l.extents[i]) }
func (l *keyList) cut(e extent) []byte { return l.bytes[e.start:e.end] }

func (l *keyList) setOnly(key []byte) {
	l.bytes, l.extents, l.multikey = append(l.bytes[:0], key...), append(l.extents[:0], extent{0, len(key)}), 0
}

func (l *keyList) equal(other *keyList) bool {
	return l.multikey == other.multikey && slices.Equal(l.extents, other.extents) && bytes.Equal(l.bytes, other.bytes)
}

// keysOf fills the list with the keys that the index holds for doc.
func (ix *index) keysOf(l *keyList, doc bson.Raw) error {
	l.bytes, l.extents, l.multikey = l.bytes[:0], l.extents[:0], 0
	if ix.holds != nil {
		if held, err := ix.holds.Matches(doc); !held {
			return err
		}
	}
	var room [4]column
	columns := room[:0]
	for i, f := range ix.fields {
		col := columnOf(doc, f.path)
		if col.multikey {
			l.multikey |= 1 << i
		}
		columns = append(columns, col)
	}
	if l.multikey != 0 && slices.ContainsFunc(ix.fields, func(f field) bool { return f.hashed }) {
		return mongoerr.New(codeHashedArray, "the hashed index %s cannot hold an array: use a ranged index for these fields", ix.spec.Name)
	}
	if err := ix.expand(l, columns); err != nil {
		return err
	}
	if l.len() > 1 {
		slices.SortFunc(l.extents, func(a, b extent) int { return bytes.Compare(l.cut(a), l.cut(b)) })
		l.extents = slices.CompactFunc(l.extents, func(a, b extent) bool { return bytes.Equal(l.cut(a), l.cut(b)) })
	}
	return nil
}

// A column is what one field of an index finds at a path in a document.
type column struct {
	doc      bson.Raw
	path     string
	only     bson.RawValue   // if it is not multikey
	values   []bson.RawValue // if it is
	multikey bool
}

func columnOf(doc bson.Raw, path string) column {
	if _, _, v := firstArray(doc, path); v.Type != bson.TypeArray {
		if v.Type == 0 {
			v = null
		}
		return column{only: v}
	}
	values, _ := fieldpath.IndexValues(doc, path)
	return column{doc: doc, path: path, values: values, multikey: true}
}

// firstArray follows a path until it ends or meets an array. It returns the value there, with the parts
// of the path before and after it.
func firstArray(doc bson.Raw, path string) (walked, rest string, v bson.RawValue) {
	for rest = path; ; doc = v.Value {
		var name string
		name, rest, _ = strings.Cut(rest, ".")
		v = rawbson.Lookup(doc, name)
		switch {
		case rest == "":
			return path, "", v
		case v.Type == bson.TypeArray:
			return path[:len(path)-len(rest)-1], rest, v
		case v.Type != bson.TypeEmbeddedDocument:
			return path, "", bson.RawValue{}
		}
	}
}

// expand adds the keys of the columns. Several may pass through one array, and then pair up element by
// element. Different arrays would multiply out, so MongoDB refuses them.
func (ix *index) expand(l *keyList, columns []column) error {
	var array bson.RawValue
	var arrayPath string
	through, positional := 0, false
	for _, col := range columns {
		if !col.multikey {
			continue
		}
		walked, rest, v := firstArray(col.doc, col.path)
		if through++; through > 1 && walked != arrayPath {
			return mongoerr.New(mongoerr.CannotIndexParallelArrays,
				"the index %s cannot hold the parallel arrays %s and %s: only one may be an array in a document", ix.spec.Name, arrayPath, walked)
		}
		array, arrayPath = v, walked
		positional = positional || rest != "" && '0' <= rest[0] && rest[0] <= '9'
	}
	if through < 2 || positional || len(array.Value) == len(emptyDocument) {
		ix.addRows(l, columns)
		return nil
	}
	inner := slices.Clone(columns)
	for _, element := range rawbson.Elements(array.Value) {
		for i, col := range columns {
			if col.multikey {
				inner[i] = col.within(element)
			}
		}
		if err := ix.expand(l, inner); err != nil {
			return err
		}
	}
	return nil
}

// within narrows a column to one element of its first array.
func (col column) within(element bson.RawValue) column {
	switch _, rest, _ := firstArray(col.doc, col.path); {
	case rest == "":
		return column{only: element}
	case element.Type == bson.TypeEmbeddedDocument:
		return columnOf(element.Value, rest)
	}
	return column{only: null}
}

// addRows reads the columns side by side, a short one repeating its last value.
func (ix *index) addRows(l *keyList, columns []column) {
	for row, more := 0, true; more; row++ {
		start := len(l.bytes)
		more = false
		for i := range columns {
			col := &columns[i]
			v := col.only
			if col.multikey {
				v = col.values[min(row, len(col.values)-1)]
				more = more || row+1 < len(col.values)
			}
			l.bytes = ix.fields[i].appendValue(l.bytes, v)
		}
		l.extents = append(l.extents, extent{start, len(l.bytes)})
	}
}
