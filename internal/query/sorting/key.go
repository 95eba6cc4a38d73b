package sorting

import (
	"bytes"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// AppendKey appends bytes that compare as the documents sort.
//
// A document with an array has a key for each element, as it would in an index, and sorts by the first of them.
// Fields that go through one array take their values from the same element. Fields in two arrays are an error.
func (s *Sort) AppendKey(dst []byte, doc bson.Raw) ([]byte, error) {
	start := len(dst)
	for _, field := range s.Fields() {
		v, _ := fieldpath.Descend(value.Document(doc), field.Path)
		if value.IsArray(v) {
			key, err := s.firstKey(doc)
			return append(dst[:start], key...), err
		}
		dst = s.appendField(dst, field, v)
	}
	return dst, nil
}

func (s *Sort) appendField(dst []byte, field Field, v bson.RawValue) []byte {
	start := len(dst)
	dst = s.collator.Append(dst, v)
	for i := start; field.Descending && i < len(dst); i++ {
		dst[i] = ^dst[i]
	}
	return dst
}

// A cursor is how far one field's path has been followed: to its end, or to an array.
type cursor struct {
	at   bson.RawValue
	rest string // of the path
	// settled says that at is the field's value. Until then it is an array, whose elements are to be tried.
	settled bool
}

// follow goes along a path through documents.
func follow(v bson.RawValue, path string) cursor {
	for path != "" && value.IsDocument(v) {
		var name string
		name, path, _ = strings.Cut(path, ".")
		v = rawbson.Lookup(v.Value, name)
	}
	if path != "" && !value.IsArray(v) {
		v = value.Missing
	}
	return cursor{at: v, rest: path, settled: !value.IsArray(v)}
}

// into moves a cursor from its array to one element.
func (c cursor) into(element bson.RawValue) cursor {
	switch {
	case c.rest == "":
		return cursor{at: element, settled: true}
	case value.IsDocument(element):
		return follow(element, c.rest)
	}
	return cursor{settled: true}
}

// byPosition moves a cursor whose path names an element of its array, as "a.0" does. That element is not opened.
func (c cursor) byPosition() (moved cursor, ok bool, err error) {
	name, rest, _ := strings.Cut(c.rest, ".")
	if _, isPosition := value.Position(name); !isPosition {
		return c, false, nil
	}
	named := rawbson.Lookup(c.at.Value, name)
	if value.IsMissing(named) {
		return c, false, nil
	}
	for _, element := range rawbson.Elements(c.at.Value) {
		if value.IsDocument(element) && !value.IsMissing(rawbson.Lookup(element.Value, name)) {
			return c, false, mongoerr.New(codeAmbiguousPosition,
				"cannot sort by %q, which is both a position in an array and a field of its elements", name)
		}
	}
	if rest == "" {
		if named.Equal(value.EmptyArray) {
			named = value.Undefined
		}
		return cursor{at: named, settled: true}, true, nil
	}
	return follow(named, rest), true, nil
}

func (s *Sort) firstKey(doc bson.Raw) ([]byte, error) {
	cursors := make([]cursor, len(s.fields))
	for i, field := range s.fields {
		cursors[i] = follow(value.Document(doc), field.Path)
	}
	var first, key []byte
	err := eachCombination(cursors, func(settled []cursor) {
		key = key[:0]
		for i, field := range s.fields {
			key = s.appendField(key, field, settled[i].at)
		}
		if first == nil || bytes.Compare(key, first) < 0 {
			first, key = key, first
		}
	})
	return first, err
}

// eachCombination calls visit with each way to settle the cursors.
func eachCombination(cursors []cursor, visit func([]cursor)) error {
	var array []byte
	for _, c := range cursors {
		if c.settled {
			continue
		}
		if array != nil && &array[0] != &c.at.Value[0] {
			return value.Bad("cannot sort by two fields that lie in different arrays of one document")
		}
		array = c.at.Value
	}
	if array == nil {
		visit(cursors)
		return nil
	}
	next := slices.Clone(cursors)
	var varying []int // the cursors that go into each element in turn
	for i, c := range cursors {
		if c.settled {
			continue
		}
		moved, ok, err := c.byPosition()
		if err != nil {
			return err
		}
		if ok {
			next[i] = moved
		} else {
			varying = append(varying, i)
		}
	}
	if value.IsEmpty(array) || len(varying) == 0 {
		array = value.DocumentWith("0", value.Undefined) // an empty array sorts below null
	}
	for _, element := range rawbson.Elements(array) {
		for _, i := range varying {
			next[i] = cursors[i].into(element)
		}
		if err := eachCombination(next, visit); err != nil {
			return err
		}
	}
	return nil
}
