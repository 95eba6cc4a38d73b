package pipeline

import (
	"encoding/binary"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A slot is a document cut open at one path, so that one value after another can be put there by three copies.
type slot struct {
	head, tail []byte
	name       string
	levels     []slotLevel // the documents around the cut, whose lengths depend on the value
}

// A slotLevel is a document that starts at an offset in the head, and ends at one in the tail.
type slotLevel struct{ start, end int }

// cut opens doc at path, and drops its fields that are not wanted. Whatever on the way is not a document becomes one.
func (s *slot) cut(doc bson.Raw, path string, wanted fieldSet) {
	s.head, s.tail, s.levels = s.head[:0], s.tail[:0], s.levels[:0]
	s.cutLevel(doc, path, wanted)
}

func (s *slot) cutLevel(doc bson.Raw, path string, wanted fieldSet) {
	target, below, nested := strings.Cut(path, ".")
	start := len(s.head)
	s.head = append(s.head, 0, 0, 0, 0)
	var old bson.RawValue
	rest := rawbson.Body(doc)
	if wanted.isWithin(target) { // as before a $group on the path, so there is nothing to copy
		old, rest = rawbson.Lookup(doc, target), nil
	}
	for len(rest) > 0 && value.IsMissing(old) {
		name, v, after := rawbson.Next(rest)
		if value.View(name) == target {
			old = v
		} else if wanted.has(value.View(name)) {
			s.head = append(s.head, rest[:len(rest)-len(after)]...)
		}
		rest = after
	}
	s.name = target
	if nested {
		s.head = bsoncore.AppendHeader(s.head, bsoncore.TypeEmbeddedDocument, target)
		inside, _ := old.DocumentOK()
		s.cutLevel(inside, below, allFields)
	}
	for len(rest) > 0 {
		name, _, after := rawbson.Next(rest)
		if wanted.has(value.View(name)) {
			s.tail = append(s.tail, rest[:len(rest)-len(after)]...)
		}
		rest = after
	}
	s.tail = append(s.tail, 0)
	s.levels = append(s.levels, slotLevel{start, len(s.tail)})
}

const framing = 2 // the bytes of an element for its type and the end of its name

// fill returns a new document with v in the slot. A missing value leaves the field out.
func (s *slot) fill(v bson.RawValue) bson.Raw {
	doc := make([]byte, 0, len(s.head)+framing+len(s.name)+len(v.Value)+len(s.tail))
	doc = appendField(append(doc, s.head...), s.name, v)
	for _, level := range s.levels {
		binary.LittleEndian.PutUint32(doc[level.start:], uint32(len(doc)+level.end-level.start))
	}
	return append(doc, s.tail...)
}

// withField returns doc with v at path.
func withField(doc bson.Raw, path string, v bson.RawValue) bson.Raw {
	if len(doc) > 0 && path == topField(path) && rawbson.Lookup(doc, path).IsZero() { // a new last field: one copy, not two
		grown := make([]byte, 0, len(doc)+framing+len(path)+len(v.Value))
		grown = append(grown, doc[:len(doc)-1]...)
		return rawbson.End(appendField(grown, path, v), 0)
	}
	var s slot
	s.cut(doc, path, allFields)
	return s.fill(v)
}

// appendField appends an element to a document under construction, unless the value is missing.
func appendField(dst []byte, name string, v bson.RawValue) []byte {
	if value.IsMissing(v) {
		return dst
	}
	return append(bsoncore.AppendHeader(dst, bsoncore.Type(v.Type), name), v.Value...)
}

// A field is a name with its value.
type field struct {
	name  string
	value bson.RawValue
}

// documentOf returns a document of those fields that are not missing. Between stages, it may pass 16 MB.
func documentOf(fields ...field) bson.RawValue {
	size := len(value.EmptyDocument.Value)
	for _, f := range fields {
		size += len(f.name) + len(f.value.Value) + 2
	}
	start, doc := bsoncore.AppendDocumentStart(make([]byte, 0, size))
	for _, f := range fields {
		doc = appendField(doc, f.name, f.value)
	}
	return value.Document(rawbson.End(doc, start))
}

// single returns a document of one field.
func single(name string, v bson.RawValue) bson.RawValue { return documentOf(field{name, v}) }

// A list is an array under construction. The zero value is empty.
type list struct {
	bytes []byte
	count int
}

// add appends a value, unless it is missing.
func (l *list) add(v bson.RawValue) {
	if value.IsMissing(v) {
		return
	}
	if l.count == 0 {
		l.bytes = make([]byte, 4, 4+len(v.Value)+4)
	}
	l.bytes = strconv.AppendInt(append(l.bytes, byte(v.Type)), int64(l.count), 10)
	l.bytes = append(append(l.bytes, 0), v.Value...)
	l.count++
}

// array ends the list.
func (l *list) array() bson.RawValue {
	if l.count == 0 {
		return value.EmptyArray
	}
	return bson.RawValue{Type: bson.TypeArray, Value: rawbson.End(l.bytes, 0)}
}

func arrayOf(values ...bson.RawValue) bson.RawValue {
	var l list
	for _, v := range values {
		l.add(v)
	}
	return l.array()
}
